"""The docs, held to the code."""

import ast
import json
import re

import pytest
import yaml

from platform_motion_py.core import Predictor
from platform_motion_py.core.config.limits import LIMIT_SPECS
from platform_motion_py.core.config.settings import SETTING_SPECS
from platform_motion_py.core.model.adaptive.features import Regime
from platform_motion_py.core.model.adaptive.regression import Regression
from platform_motion_py.core.model.adaptive.stages import AXES
from platform_motion_py.core.model.adaptive.tuning import Tuning
from platform_motion_py.core.model.base_model import Axis, Drive, Wheels

from support import ROOT

PAGES = [ROOT / 'README.md', *sorted(ROOT.glob('docs/*.md'))]


def parameter_table():
    lines = ['| Parameter | Default | Live | Allowed | Meaning |', '|---|---|---|---|---|']
    for name, spec in {**SETTING_SPECS, **LIMIT_SPECS}.items():
        default = 'unset' if spec.default in ((), '') else json.dumps(spec.default).strip('"')
        cells = f'`{name}`', default, 'yes' * spec.live, spec.constraint, spec.description
        lines.append(f'| {" | ".join(cells)} |')
    return '\n'.join(lines)


def source_nodes(pattern='**/*.py'):
    for path in (ROOT / 'platform_motion_py').glob(pattern):
        yield from ast.walk(ast.parse(path.read_text('utf-8')))


def wording(node):
    """Return the text of a string in the source, with an ellipsis for whatever is not literal."""
    if isinstance(node, ast.JoinedStr):
        return ''.join(map(wording, node.values))
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else '…'


def listed_under(heading):
    """Return what is quoted in the troubleshooting tables' first columns of this heading."""
    page = (ROOT / 'docs/troubleshooting.md').read_text('utf-8')
    rows = ''.join(re.findall(rf'^\| {heading} \|.*\n((?:\|.*\n)+)', page, re.MULTILINE))
    return set(re.findall('`([^`]+)`', ' '.join(row.split('|')[1] for row in rows.splitlines())))


def anchors(page):
    headings = re.findall('^#+ (.*)', page.read_text('utf-8'), re.MULTILINE)
    return {re.sub(r'[^\w -]', '', heading).lower().replace(' ', '-') for heading in headings}


def test_the_parameter_table_is_the_one_in_the_code():
    table = parameter_table()
    assert f'\n{table}\n\n' in (ROOT / 'docs/node.md').read_text('utf-8'), (
        f'It should be:\n{table}'
    )


def test_the_counters_in_troubleshooting_are_those_in_the_source():
    counters = set()
    for node in source_nodes():
        if isinstance(node, ast.Call) and node.args:
            called, reason = ast.unparse(node.func), wording(node.args[0])
            if called == 'BadInput':
                counters.add(f'dropped: {reason}')
            elif called.endswith('faults.note'):
                counters.add(re.sub('^.* (?=mended: )', '', reason))
    assert {'dropped: too old', 'mended: no stamp', 'clock jump followed'} <= counters
    assert listed_under('Counter') == counters


def test_the_messages_in_troubleshooting_are_worded_as_in_the_source():
    said = '\n'.join(map(wording, source_nodes()))
    messages = listed_under('Message')
    assert len(messages) > 20
    patterns = {text: '.*'.join(map(re.escape, text.split('…'))) for text in messages}
    assert [text for text, pattern in patterns.items() if not re.search(pattern, said)] == []


def test_every_value_in_the_diagnostics_is_explained():
    keys = {wording(node).removeprefix('…') for node in source_nodes('ros/diagnostics.py')}
    with_units = {key for key in keys if re.fullmatch(r'\w[\w ]* \((s|Hz|m|rad|deg)\)', key)}
    assert 'output rate (Hz)' in with_units
    patterns = {'base …', '… clock ahead (s)'}
    assert {pattern.removeprefix('…') for pattern in patterns} <= keys
    assert with_units | patterns <= listed_under('Value')


def test_every_number_of_the_base_model_is_explained():
    page = (ROOT / 'docs/method.md').read_text('utf-8')
    listed = set(
        re.findall(r'`([\w.]+)`', ' '.join(re.findall(r'^\|([^|]*)', page, re.MULTILINE)))
    )
    names = {*Drive._fields, *Axis._fields} - {*AXES} | {f'wheels.{n}' for n in Wheels._fields}
    assert names <= listed


def test_every_key_of_the_learned_state_is_explained():
    def keys(data):
        for key, value in data.items() if isinstance(data, dict) else ():
            yield key
            yield from keys(value)

    regression = Regression(Regime(commanded=True, gyro=False, wheels=False), Tuning())
    used = {*keys(Predictor().export_learned()), *regression.export_learned()}
    page = (ROOT / 'docs/learned_state.md').read_text('utf-8')
    assert used <= set(re.findall(r'\w+', ' '.join(re.findall('`([^`]+)`', page))))


@pytest.mark.parametrize('page', PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for target, anchor in re.findall(
        r'\]\((?!https:)([^)#]*)#?([^)]*)\)', page.read_text('utf-8')
    ):
        path = page.parent / target if target else page
        if not path.exists() or (anchor and anchor not in anchors(path)):
            broken.append(f'{target}#{anchor}')
    assert broken == []


def test_the_nav2_overlay_names_the_frame_that_the_recipe_publishes():
    overlay = yaml.safe_load((ROOT / 'config/nav2/overlay.yaml').read_text('utf-8'))
    (frame,) = re.findall(r'predicted_frame:=(\w+)', (ROOT / 'docs/nav2.md').read_text('utf-8'))
    for node in overlay['local_costmap']['local_costmap'], overlay['behavior_server']:
        assert node['ros__parameters']['robot_base_frame'] == frame


def test_the_predictor_examples_run():
    page, names = (ROOT / 'docs/api.md').read_text('utf-8'), {}
    section = page.partition('## KinematicParameters')[0]
    for example in re.findall(r'```python\n(.*?)```', section, re.DOTALL):
        exec(example, names)
    assert names['prediction'].stamp == 10_200_000_000
    assert names['states'].shape == (1000, 40, 6)
