import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from platform_motion_py.core import Pose, Twist
from platform_motion_py.core.math import quaternion
from platform_motion_py.core.math.geometry import advance, twist_between, wrap

numbers, angles, durations = st.floats(-5, 5), st.floats(-3, 3), st.floats(0.01, 0.5)
poses = st.builds(Pose, numbers, numbers, angles)
twists = st.builds(Twist, numbers, numbers, numbers)
rotations = st.tuples(*[st.floats(-1, 1)] * 4).map(quaternion.normalized).filter(bool)


def assert_same_pose(a, b):
    assert (a.x - b.x, a.y - b.y, wrap(a.theta - b.theta)) == pytest.approx((0, 0, 0), abs=1e-9)


@given(poses, twists, durations, durations)
def test_two_steps_along_an_arc_equal_one(pose, twist, first, second):
    stepped = advance(advance(pose, twist, first), twist, second)
    assert_same_pose(stepped, advance(pose, twist, first + second))


@given(poses, twists, durations)
def test_going_back_in_time_undoes_a_step(pose, twist, dt):
    assert_same_pose(advance(advance(pose, twist, dt), twist, -dt), pose)


@given(poses, twists, durations)
def test_the_logarithm_inverts_the_exponential(pose, twist, dt):
    assert twist_between(pose, advance(pose, twist, dt), dt) == pytest.approx(twist, abs=1e-9)


def test_sideways_motion_follows_its_circle():
    quarter_turn = advance(Pose(), Twist(0.0, 1.0, 1.0), math.pi / 2)
    assert quarter_turn == pytest.approx((-1.0, 1.0, math.pi / 2))


@pytest.mark.parametrize('omega', [0.0, 5e-324, 1e-300, 1e-12])
def test_a_vanishing_yaw_rate_gives_a_straight_line(omega):
    assert advance(Pose(), Twist(1.0, 2.0, omega), 1.0) == pytest.approx((1, 2, 0), abs=1e-11)


@given(rotations, rotations, st.tuples(numbers, numbers, numbers))
def test_a_product_of_rotations_applies_both(a, b, vector):
    in_turn = quaternion.apply(a, quaternion.apply(b, vector))
    assert quaternion.apply(quaternion.multiply(a, b), vector) == pytest.approx(in_turn, abs=1e-9)


@given(angles)
def test_changing_the_yaw_keeps_the_tilt(yaw):
    tilted = quaternion.normalized((0.1, -0.2, 0.3, 0.9))
    turned = quaternion.with_yaw(tilted, yaw)
    up = [quaternion.apply(quaternion.inverse(q), (0, 0, 1)) for q in (tilted, turned)]
    assert quaternion.yaw_of(turned) == pytest.approx(yaw, abs=1e-9)
    assert up[1] == pytest.approx(up[0])
