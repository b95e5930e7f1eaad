"""From outcomes to poses, against the trapezoid rule in small steps."""

import math

import numpy as np
import pytest

from platform_motion_py.core import Limits, Pose, Predictor, Twist
from platform_motion_py.core.math.geometry import advance
from platform_motion_py.core.model.integration import displacement, states_along

from support.motion import START, feed, ns, simulate
from support.numerics import integral, poses_along

TIMES = np.linspace(0.0, 2.0, 2001)
# The twist at time 0, and its slope. In each, one product of the Magnus term is all of that term.
RAMPS = {
    'faster in a turn': ((0.5, 0.0, 1.0), (2.0, 0.0, 0.0)),
    'into a turn': ((2.0, 0.0, 0.0), (0.0, 0.0, -1.5)),
    'faster sideways in a turn': ((0.0, -0.5, -1.0), (0.0, -2.0, 0.0)),
    'sideways into a turn': ((0.0, 2.0, 0.0), (0.0, 0.0, 1.5)),
}


def motion(twist, slope, pose=(0.0, 0.0, 0.0)):
    """Return the outcome (time, 6) and the pose (time, 3) at each of TIMES."""
    twists = twist + np.outer(TIMES, slope)
    means = integral(TIMES, twists) / np.maximum(TIMES, 1e-9)[:, None]
    return np.hstack((means, twists)), poses_along(pose, TIMES, twists)


@pytest.mark.parametrize('first', [0, 400], ids=['from the anchor', 'from a horizon'])
@pytest.mark.parametrize('ramp', RAMPS.values(), ids=RAMPS)
def test_a_displacement_leaves_a_hundredth_of_the_error_of_the_mean_twists_arc(ramp, first):
    (outcomes, poses), last = motion(*ramp), first + 200
    twist = displacement(TIMES[first], outcomes[first], TIMES[last], outcomes[last])
    found = advance(Pose(*poses[first]), twist, 1.0)
    arc = advance(Pose(*poses[first]), outcomes[first + 100, 3:], 0.2)
    assert math.dist(arc[:2], poses[last, :2]) > 1e-3
    assert found == pytest.approx(poses[last], abs=1e-5)


def test_a_constant_twist_is_displaced_along_its_own_arc():
    outcome = [0.7, -0.2, 1.1] * 2
    assert displacement(0.5, outcome, 2.5, outcome) == pytest.approx((1.4, -0.4, 2.2))


@pytest.mark.parametrize('kind', [np.float64, np.float32])
@pytest.mark.parametrize('pose', [Pose(1.0, -2.0, 2.5), Pose(4e5, 5e6, -3.0)], ids=['near', 'UTM'])
def test_each_branch_ends_where_its_twists_lead(pose, kind):
    places = np.cumsum([30, 100, 70, *[100] * 14])
    outcomes, poses = (
        np.stack([each[places] for each in part], axis=1)
        for part in zip(*(motion(*ramp, pose) for ramp in RAMPS.values()), strict=True)
    )
    states = states_along(pose, TIMES[places], outcomes.transpose(2, 0, 1).astype(kind))
    states = states.transpose(1, 2, 0)
    assert states[..., :2] == pytest.approx(poses[..., :2], abs=3e-5)
    assert states[..., 2] == pytest.approx(np.angle(np.exp(1j * poses[..., 2])), abs=1e-5)
    assert states[..., 3:] == pytest.approx(outcomes[..., 3:], abs=1e-5)


@pytest.mark.parametrize('command', [Twist(2.5, 0.0, -2.0), Twist(-0.5, 2.0, 2.0)])
def test_the_poses_of_a_rollout_are_the_integral_of_its_twists(command):
    """With so little odometry, it is the physical model alone."""
    limits = Limits(
        max_vel_x=3, max_vel_y=2, max_vel_theta=2, acc_lim_x=2, acc_lim_y=2, acc_lim_theta=2
    )
    predictor = Predictor(limits=limits)
    feed(predictor, simulate(0.2))
    stamps = [START + ns(0.2 + t) for t in TIMES[::10]]
    found = predictor.rollout([(stamps[0], Twist(1.0, 0.0, 1.0)), (stamps[60], command)], stamps)
    poses, twists = np.array([p.pose for p in found]), np.array([p.twist for p in found])
    assert np.ptp(twists[:, 2]) > 1.5
    assert poses == pytest.approx(poses_along(poses[0], TIMES[::10], twists), abs=1e-3)
