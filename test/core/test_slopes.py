"""On a slope the position is carried along the tilt, unless the height does not follow that."""

import math

import numpy as np
import pytest

from platform_motion_py.core import Predictor, Settings, Twist
from platform_motion_py.core.math import quaternion

from support.motion import ns, odometry

RAMP, LATENCY = math.radians(10.0), 0.3
MODELS = 'constant_twist', 'kinematic', 'adaptive'


def ramp(slope=RAMP, yaw=0.0, foot=-math.inf):
    """Return (x, y, z, roll, pitch, yaw) by time at 1 m/s, on a level floor until `foot`."""

    def state(t):
        on = t - max(foot, 0.0) if t > foot else 0.0
        run = t - on + on * math.cos(slope)
        pitch = -slope * (t > foot)
        return run * math.cos(yaw), run * math.sin(yaw), on * math.sin(slope), 0.0, pitch, yaw

    return state


def level(t):
    return t, 0.0, 0.2, 0.0, 0.0, 0.0


def planar_with_tilt(t):
    return t, 0.0, 0.0, 0.0, -RAMP, 0.0


def legged(bob, phase):
    def state(t):
        cycle = math.tau * 1.7 * t
        pitch = 0.04 + 0.06 * math.sin(cycle + phase)
        return t, 0.0, 0.3 + bob * math.sin(cycle), 0.03 * math.cos(cycle), pitch, 0.0

    return state


def message(state, t, **fields):
    x, y, z, *angles = state(t)
    orientation = list(quaternion.from_euler(*angles))
    return odometry(100.0 + t, vx=1.0, position=[x, y, z], orientation=orientation, **fields)


def errors(wheels, model, seen=None, start=1.0, end=2.5):
    """Return the largest horizontal and vertical error; in the map, if the robot is `seen`."""
    predictor, found = Predictor(Settings(model=model)), []
    for t in np.arange(0.0, end, 0.05).tolist():
        now = ns(100.0 + t + LATENCY)
        predictor.add_command(Twist(1.0), now)
        predictor.add_motion(message(wheels, t), now)
        if seen:
            predictor.add_pose(message(seen, t, frame_id='map'), now)
        if t >= start:
            p, (x, y, z, *_) = predictor.predict(now), (seen or wheels)(t + LATENCY)
            p = p.in_map if seen else p
            assert p.twist.vx == pytest.approx(1.0, abs=0.03)
            found.append((math.dist(p.pose[:2], (x, y)), abs(p.height - z)))
    return np.max(found, axis=0)


@pytest.mark.parametrize('model', MODELS)
@pytest.mark.parametrize('state', [ramp(), ramp(-RAMP, 2.0)], ids=['up', 'down'])
def test_the_position_on_a_ramp_is_right(state, model):
    assert max(errors(state, model)) < 0.001  # Holding is 52 mm off, and a level step 4.6 mm.


@pytest.mark.parametrize('model', MODELS)
@pytest.mark.parametrize('wheels', [ramp(), level], ids=['spatial', 'planar'])
def test_the_position_on_a_ramp_is_right_in_the_map(wheels, model):
    assert max(errors(wheels, model, seen=ramp(yaw=1.0))) < 0.001


@pytest.mark.parametrize('model', MODELS)
def test_a_ramp_is_followed_within_a_second_of_its_foot(model):
    assert max(errors(ramp(foot=5.0), model, start=6.0, end=7.0)) < 0.002


@pytest.mark.parametrize('model', MODELS)
@pytest.mark.parametrize('state', [level, planar_with_tilt])
def test_a_constant_height_is_held_from_the_first_sample(state, model):
    horizontal, vertical = errors(state, model, start=0.0)
    assert (horizontal < 0.001, vertical) == (True, 0.0)


@pytest.mark.parametrize('bob', [0.0, 0.015])
@pytest.mark.parametrize('phase', [0.0, 1.5, 3.0, 4.5])
def test_a_legged_robot_that_pitches_without_climbing_keeps_its_height(bob, phase):
    predictor, state = Predictor(Settings(model='constant_twist')), legged(bob, phase)
    for t in np.arange(0.0, 6.0, 0.05).tolist():
        predictor.add_motion(message(state, t), now := ns(100.0 + t + LATENCY))
        found = predictor.predict(now)
        assert (found.pose.x, found.height) == pytest.approx((t + LATENCY, state(t)[2]))
