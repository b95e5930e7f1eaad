import math

import pytest

from platform_motion_py.core import Limits, ParameterError, Settings
from platform_motion_py.core.config.settings import SETTING_SPECS


@pytest.mark.parametrize(
    'changes',
    [
        {'acc_lim_x': -1},
        {'max_vel_theta': -0.1},
        {'min_vel_x': 0.6, 'max_vel_x': 0.5},
        {'min_vel_y': 0.1},
        {'max_vel_x': math.nan},
        {'decel_lim_y': math.inf},
        {'max_vel_x': True},
        {'max_vel_x': 'fast'},
        {'max_vel_x': None},
    ],
    ids=str,
)
def test_invalid_limits_are_refused_by_name(changes):
    with pytest.raises(ParameterError, match=next(iter(changes))):
        Limits().updated(changes)


def test_integers_and_numeric_text_become_floats():
    limits = Limits().updated({'max_vel_x': 2, 'min_speed_xy': '5e-06'})
    assert (repr(limits.max_vel_x), limits.min_speed_xy) == ('2.0', 5e-06)


def test_zeros_follow_their_source():
    limits = Limits(max_vel_x=3.0, max_vel_y=4.0, acc_lim_x=2.0, decel_lim_theta=0.5)
    resolved = limits.resolved()
    assert (resolved.max_speed_xy, resolved.decel_lim_x, resolved.decel_lim_theta) == (5, -2, 0.5)
    assert resolved.unresolved() == limits


def test_negative_speed_limits_are_off():
    limits = Limits(max_vel_y=1, max_speed_xy=-1, min_speed_xy=-1, min_speed_theta=-1).resolved()
    assert limits.clamp(1.0, 1.0, 1e-9) == (1.0, 1.0, 1e-9)
    assert limits.is_valid_speed(100.0, 0.0, 0.0)


@pytest.mark.parametrize('name', [n for n, s in SETTING_SPECS.items() if type(s.default) is float])
def test_every_numeric_setting_has_bounds_and_is_refused_past_them(name):
    low, high = SETTING_SPECS[name].bounds
    assert [getattr(Settings(**{name: value}), name) for value in (low, high)] == [low, high]
    for value in low - 0.1, high + 0.1, math.nan:
        with pytest.raises(ParameterError, match=name):
            Settings(**{name: value})


@pytest.mark.parametrize(
    'changes',
    [
        {'model': 'magic'},
        {'publish_tf': 1},
        {'nav2_params_file': 3},
        {'datum': [91.0, 0.0, 0.0]},
        {'datum': [1.0, 2.0]},
        {'datum': 'here'},
    ],
    ids=str,
)
def test_other_invalid_settings_are_refused_by_name(changes):
    with pytest.raises(ParameterError, match=next(iter(changes))):
        Settings(**changes)
