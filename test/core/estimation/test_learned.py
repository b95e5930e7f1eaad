import gzip
import json

import pytest

from platform_motion_py.core import ParameterError, Predictor, Twist
from platform_motion_py.core.delivery import delayed
from platform_motion_py.sim.base import BaseModel, Sensors, course

from support import ROOT
from support.motion import START, compared, feed, messages, ns, rms, simulate

SLUGGISH = BaseModel(dead_time=0.3, lag=0.2, traction=Twist(0.8, 1.0, 0.7))
SENSORS = Sensors(pose_rate=5.0, imu_rate=25.0)


def trained(model, sensors=None):
    predictor = Predictor()
    feed(predictor, delayed(simulate(20, model, sensors=sensors), 0.2))
    return json.loads(json.dumps(predictor.export_learned(), allow_nan=False))


@pytest.fixture(scope='module')
def learned():
    return trained(SLUGGISH, SENSORS)


def error(state, start=0.0, end=4.0, stream='odom'):
    """Return the position error on a new drive, of a predictor that starts from `state`."""
    predictor = Predictor()
    if state:
        predictor.import_learned(state)
    events = simulate(end, SLUGGISH, commands=course(seed=3), sensors=SENSORS)
    predictions = feed(predictor, delayed(events, 0.4, stream=stream), stream)
    predictions = [p and p.in_map for p in predictions] if stream == 'pose' else predictions
    return rms(compared(predictions, messages(events, stream)), start)[0]


def test_what_is_imported_is_exported_again_and_is_no_longer_learning(learned):
    predictor = Predictor()
    assert predictor.status(START).learning
    predictor.import_learned(learned)
    assert predictor.export_learned() == learned
    status = predictor.status(START)
    assert (status.learning, 'acc_lim_theta' in status.exceeded) == (False, True)


@pytest.mark.parametrize('stream', ['odom', 'pose'])
def test_a_restart_begins_where_the_last_run_ended(learned, stream):
    assert error(learned, stream=stream) < 0.5 * error(None, stream=stream)


@pytest.mark.parametrize('stream', ['odom', 'pose'])
def test_a_state_of_version_1_still_opens_and_helps(stream):
    """The sample is `trained(SLUGGISH, SENSORS)`, as version 1 stored it."""
    stored = json.loads(gzip.decompress((ROOT / 'test/data/learned_v1.json.gz').read_bytes()))
    assert stored['version'] == 1
    assert error(stored, stream=stream) < 0.5 * error(None, stream=stream)


def test_the_state_of_another_robot_is_outvoted():
    other = trained(BaseModel(dead_time=0.0, lag=0.0, gain=Twist(0.5, 1.0, 0.6)), SENSORS)
    assert error(other, 12.0, 24.0) < 1.5 * error(None, 12.0, 24.0) + 0.002


@pytest.mark.parametrize(
    ('change', 'cause'),
    [
        pytest.param(lambda data: [], 'no version', id='a list'),
        pytest.param(lambda data: {**data, 'version': True}, 'no version', id='no number'),
        pytest.param(lambda data: {**data, 'version': 2}, 'upgrade', id='newer'),
        pytest.param(lambda data: {'version': 1}, 'damaged', id='empty'),
        pytest.param(
            lambda data: json.loads(json.dumps(data).replace('AAAA', 'AAAB', 1)),
            'damaged',
            id='one bit',
        ),
    ],
)
def test_bad_data_is_refused_and_changes_nothing(learned, change, cause):
    predictor, now = Predictor(), START + ns(3.1)
    feed(predictor, simulate(3))
    before = predictor.export_learned(), predictor.predict(now)
    with pytest.raises(ParameterError, match=cause):
        predictor.import_learned(change(learned))
    assert (predictor.export_learned(), predictor.predict(now)) == before
