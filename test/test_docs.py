"""The docs, held to the code."""

import json
import re

import pytest

from platform_motion_py.core.config.limits import LIMIT_SPECS
from platform_motion_py.core.config.settings import SETTING_SPECS

from support import ROOT

PAGES = [ROOT / 'README.md', *sorted(ROOT.glob('docs/*.md'))]


def parameter_table():
    lines = ['| Parameter | Default | Live | Allowed | Meaning |', '|---|---|---|---|---|']
    for name, spec in {**SETTING_SPECS, **LIMIT_SPECS}.items():
        default = 'unset' if spec.default in ((), '') else json.dumps(spec.default).strip('"')
        cells = f'`{name}`', default, 'yes' * spec.live, spec.constraint, spec.description
        lines.append(f'| {" | ".join(cells)} |')
    return '\n'.join(lines)


def test_the_parameter_table_is_the_one_in_the_code():
    table = parameter_table()
    assert f'\n{table}\n\n' in (ROOT / 'docs/node.md').read_text(), f'It should be:\n{table}'


def test_every_reason_for_a_fault_is_in_the_troubleshooting_table():
    source = ''.join(path.read_text() for path in ROOT.glob('platform_motion_py/core/*.py'))
    reasons = set(re.findall(r"((?:dropped|mended): [^']+|\w+ \w+ followed)'", source))
    page = (ROOT / 'docs/troubleshooting.md').read_text()
    assert len(reasons) > 10
    assert [reason for reason in reasons if f'`{reason}`' not in page] == []


@pytest.mark.parametrize('page', PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r'\]\((?!https:)([^)#]+)', page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_predictor_example_runs():
    example = re.search(r'```python\n(.*?)```', (ROOT / 'docs/api.md').read_text(), re.DOTALL)
    names = {}
    exec(example[1], names)
    assert names['prediction'].stamp == 10_200_000_000
