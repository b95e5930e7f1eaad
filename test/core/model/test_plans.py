"""Many plans at once must make the signal that the same commands make one by one."""

import itertools

import numpy as np
import pytest

from platform_motion_py.core import Limits, Twist
from platform_motion_py.core.model import rollouts as plans
from platform_motion_py.core.streams.commands import Steering, channels

WHEELBASE = 0.4
SPEEDS = -3.0, -0.6, -0.03, 0.0, 0.03, 0.15, 0.9, 3.0
TWISTS = list(itertools.product(SPEEDS, (-2.0, 0.0, 0.12), (-4.0, -0.1, 0.0, 0.7)))
STEERINGS = list(itertools.product(SPEEDS, (-1.4, -0.1, 0.0, 0.3)))
OMNI = {'min_vel_y': -0.5, 'max_vel_y': 0.8, 'acc_lim_y': 1.0}
LIMITS = {
    'default': Limits(),
    'sideways': Limits(**OMNI),
    'top speed': Limits(**OMNI, max_speed_xy=0.7),
    'dead bands': Limits(**OMNI, min_speed_xy=0.18, min_speed_theta=0.2),
    'all off': Limits(min_speed_xy=-1.0, max_speed_xy=-1.0, min_speed_theta=-1.0),
    'forward only': Limits(min_vel_x=0.0),
    'no turn': Limits(acc_lim_theta=0.0),
    'no drive': Limits(acc_lim_x=0.0),
    'huge': Limits(min_vel_x=-1e100, max_vel_x=1e100, max_vel_theta=1e100),
}


@pytest.mark.parametrize('commands', [TWISTS, STEERINGS], ids=['twists', 'steering'])
@pytest.mark.parametrize('limits', LIMITS.values(), ids=LIMITS)
def test_plans_make_the_channels_that_real_commands_do(limits, commands):
    given = plans.checked(np.reshape(commands, (4, -1, len(commands[0]))), WHEELBASE)
    found = plans.channels(given, limits.resolved(), WHEELBASE)
    for plan, values in zip(given.tolist(), found.T, strict=True):
        for row, value in zip(plan, values, strict=True):
            command = Twist(*row) if len(row) == 3 else Steering(*row)
            assert value == pytest.approx(channels(command, limits.resolved(), WHEELBASE)), row


def test_a_steering_angle_gives_the_turn_of_a_bicycle():
    plan = np.array([[[-0.5, np.arctan(0.4)]]])
    found = plans.channels(plan, Limits().resolved(), WHEELBASE)
    assert found.ravel() == pytest.approx([-0.5, 0.0, -0.5, 1.0, 0.0])
