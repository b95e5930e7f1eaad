"""From outcomes to poses, against the trapezoid rule in small steps."""

import math

import numpy as np
import pytest

from platform_motion_py.core import Limits, Pose, Predictor, Twist
from platform_motion_py.core.model.forecast import Spline
from platform_motion_py.core.streams.sample import Sample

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


@pytest.mark.parametrize('pose', [Pose(1.0, -2.0, 2.5), Pose(4e5, 5e6, -3.0)], ids=['near', 'UTM'])
@pytest.mark.parametrize('ramp', RAMPS.values(), ids=RAMPS)
def test_a_spline_follows_a_ramp_at_its_knots_and_between_them(ramp, pose):
    (outcomes, poses), knots = motion(*ramp, pose), [200, 400, 430, 630, 800]
    anchor = Sample(5.0, pose, Twist(*ramp[0]), Twist(), 0, None)
    spline = Spline(anchor, TIMES[knots].tolist(), outcomes[knots].reshape(-1, 2, 3).tolist())
    for i in range(0, 801, 40):
        (x, y, theta), twist = spline.at(5.0 + TIMES[i])
        assert (x, y, math.sin(theta - poses[i, 2])) == pytest.approx((*poses[i, :2], 0), abs=5e-5)
        assert twist == pytest.approx(outcomes[i, 3:])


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
