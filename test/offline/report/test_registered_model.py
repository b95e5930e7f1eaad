import json

import pytest

from platform_motion_py.core.config.settings import MODELS
from platform_motion_py.core.model import registry
from platform_motion_py.core.model.adaptive.model import Adaptive
from platform_motion_py.core.model.adaptive.stages import DriveStage


@pytest.fixture
def twin():
    registry.register('twin', lambda: Adaptive(DriveStage))
    yield 'twin'
    MODELS.remove('twin')
    del registry.MAKERS['twin']


def test_a_registered_model_is_trained_scored_and_reported(run, folder, tmp_path, twin):
    printed = run('evaluate', folder, '--json', '--report', tmp_path / 'report.html')
    rows = json.loads(printed)['errors']
    own, same = (
        [r['position_rms_m'] for r in rows if r['method'] == m] for m in (twin, 'adaptive')
    )
    assert own == pytest.approx(
        same, rel=0.2
    )  # They take turns to learn. Untrained, it is far off.
    assert twin in (tmp_path / 'report.html').read_text()
