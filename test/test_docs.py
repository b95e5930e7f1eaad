"""The docs, held to the code."""

import ast
import json
import re
import runpy

import pytest
import yaml

from platform_motion_py.core import Predictor
from platform_motion_py.core.config.limits import LIMIT_SPECS
from platform_motion_py.core.config.settings import SETTING_SPECS
from platform_motion_py.core.diagnostics.catalogue import CATALOGUE
from platform_motion_py.core.model.base_model import Axis, Drive, Wheels
from platform_motion_py.sim.base import Sensors

from support import ROOT
from support.motion import feed, simulate

PAGES = [*sorted(ROOT.glob('*.md')), *sorted(ROOT.glob('docs/*.md'))]
# The callables whose first argument is a code, each with what it puts before that argument.
REPORTERS = {
    'BadInput': 'dropped: ',
    'Finding': '',
    'describe': '',
    'note': '',
    '_Verdict': '',
    '_warn': '',
}


def read(name):
    return (ROOT / name).read_text('utf-8')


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


def choices(node):
    """Return the literal strings that an expression chooses from."""
    if isinstance(node, ast.IfExp):
        return choices(node.body) | choices(node.orelse)
    return {text for text in [wording(node)] if '…' not in text}


def reported_codes():
    """Return the strings that the source passes to a reporter, or assigns to `code`."""
    codes = set()
    for node in source_nodes():
        if isinstance(node, ast.Call) and node.args:
            called = ast.unparse(node.func).rpartition('.')[2]
            if called in REPORTERS:
                codes |= {REPORTERS[called] + code for code in choices(node.args[0])}
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == 'code':
            codes |= choices(node.value)
    return codes


def first_column(page, heading='.*?'):
    """Return what is quoted in the first column of a page's tables with this heading."""
    rows = ''.join(re.findall(rf'^\| {heading} \|.*\n((?:\|.*\n)+)', read(page), re.MULTILINE))
    return set(re.findall('`([^`]+)`', ' '.join(row.split('|')[1] for row in rows.splitlines())))


def anchors(page):
    prose = re.sub('```.*?```', '', read(page), flags=re.DOTALL)
    headings = re.findall('^#+ (.*)', prose, re.MULTILINE)
    return {re.sub(r'[^\w -]', '', heading).lower().replace(' ', '-') for heading in headings}


def test_the_parameter_table_is_the_one_in_the_code():
    table = parameter_table()
    assert f'\n{table}\n\n' in read('docs/node.md'), f'It should be:\n{table}'


def test_troubleshooting_is_what_its_generator_gives():
    generated = runpy.run_path(ROOT / 'scripts/troubleshooting')['generated']
    assert read('docs/troubleshooting.md') == generated(), 'Run scripts/troubleshooting.'


def test_the_source_reports_every_code_of_the_catalogue_and_no_other():
    assert reported_codes() == set(CATALOGUE)


def test_the_start_up_messages_in_troubleshooting_are_worded_as_in_the_source():
    source = '\n'.join(map(wording, source_nodes()))
    messages = first_column('docs/troubleshooting.md', 'Text')
    assert messages
    assert [text for text in messages if text not in source] == []


def test_every_value_in_the_diagnostics_is_explained():
    nodes = *source_nodes('ros/diagnostics.py'), *source_nodes('ros/status_values.py')
    keys = {wording(node).removeprefix('…') for node in nodes}
    with_units = {key for key in keys if re.fullmatch(r'\w[\w ]* \((s|Hz|m|rad|deg)\)', key)}
    assert {'output rate (Hz)', 'position error (m)'} <= with_units
    others = {'learning', 'shedding', 'dropped', 'gain over the arc'}
    others |= {'base …', 'measured beyond …', '… clock ahead (s)'}
    assert {name.removeprefix('…') for name in others} <= keys
    assert with_units | others <= first_column('docs/troubleshooting.md', 'Value')


def test_every_number_of_the_base_model_is_explained():
    names = {*Drive._fields, *Axis._fields} - {'x', 'y', 'theta'}
    assert names | {f'wheels.{name}' for name in Wheels._fields} <= first_column('docs/method.md')


def test_every_key_of_the_learned_state_is_explained():
    def keys(data):
        for key, value in data.items() if isinstance(data, dict) else ():
            yield from re.findall(r'\w+', key)
            yield from keys(value)

    predictor = Predictor()
    feed(predictor, simulate(4, sensors=Sensors(pose_rate=5.0, imu_rate=50.0)))
    state = predictor.export_learned()
    assert state['state']['odometry']['regressions']
    quoted = ' '.join(re.findall('`([^`]+)`', read('docs/learned_state.md')))
    assert set(keys(state)) - {*LIMIT_SPECS, *SETTING_SPECS} <= set(re.findall(r'\w+', quoted))


@pytest.mark.parametrize('page', PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for target, anchor in re.findall(r'\]\((?!https:)([^)#]*)#?([^)]*)\)', read(page)):
        path = page.parent / target if target else page
        if not path.exists() or (anchor and anchor not in anchors(path)):
            broken.append(f'{target}#{anchor}')
    assert broken == []


def test_the_route_through_the_code_names_what_is_in_each_file():
    steps = re.findall(r'^\| \d+ \| `(\S+\.py)` \|([^|]*)', read('docs/development.md'), re.M)
    assert steps
    for path, names in steps:
        defined = {getattr(node, 'name', '') for node in source_nodes(path)}
        assert set(re.findall(r'\w+', names)) <= defined, path


def test_the_nav2_overlay_names_the_frame_that_the_recipe_publishes():
    overlay = yaml.safe_load(read('config/nav2/overlay.yaml'))
    (frame,) = re.findall(r'predicted_frame:=(\w+)', read('docs/nav2.md'))
    for node in overlay['local_costmap']['local_costmap'], overlay['behavior_server']:
        assert node['ros__parameters']['robot_base_frame'] == frame


def test_the_predictor_examples_run():
    section, names = read('docs/api.md').partition('## KinematicParameters')[0], {}
    for example in re.findall(r'```python\n(.*?)```', section, re.DOTALL):
        exec(example, names)
    assert names['prediction'].stamp == 10_200_000_000
    assert names['states'].shape == (1000, 40, 6)
