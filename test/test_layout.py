"""Each part of the package imports only those before it."""

import ast
import importlib.util
import runpy

import numpy as np
import pytest

from support import ROOT

CORE = 'math', 'config', 'diagnostics', 'adapters', 'streams', 'checks', 'model', 'fusion'


def imports(folder):
    """Return the full name of everything that the modules in a folder import."""
    names = set()
    for path in (ROOT / 'platform_motion_py' / folder).rglob('*.py'):
        package = '.'.join(path.relative_to(ROOT).parent.parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name('.' * node.level + (node.module or ''), package)
                names |= {f'{base}.{alias.name}' for alias in node.names}
    assert names
    return {name.removeprefix('platform_motion_py.') for name in names}


@pytest.mark.parametrize('part', CORE)
def test_a_part_of_the_core_imports_no_later_one(part):
    used = {name.split('.')[1] for name in imports(f'core/{part}') if name.startswith('core.')}
    assert used <= set(CORE[: CORE.index(part) + 1])


@pytest.mark.parametrize(
    ('folder', 'barred'),
    [
        ('core', {'ros', 'offline', 'sim', 'demo', 'rclpy', 'time', 'pathlib', 'os'}),
        ('offline', {'ros', 'demo', 'rclpy'}),
        ('ros', {'offline', 'demo'}),
    ],
)
def test_the_sides_keep_apart(folder, barred):
    assert not {name.split('.')[0] for name in imports(folder)} & barred


def test_the_planner_in_the_example_keeps_the_simulated_car_on_its_course():
    names = runpy.run_path(ROOT / 'examples/plan_with_rollout.py', run_name='__main__')
    x, y = names['x'], names['y']
    assert x[-1] > 14.0
    assert abs(y - 0.5 * (1.0 - np.cos(x)))[x > 6.0].max() < 0.08


def test_the_scan_in_the_example_is_placed_where_the_robot_then_was():
    names = runpy.run_path(ROOT / 'examples/pose_at_scan.py')
    assert names['obstacle'] == pytest.approx((2.0 + 0.5 * 1.23, 0.0))
