"""The filter that keeps transforms continuous."""

import math

import numpy as np
import pytest

from platform_motion_py.core import Pose, Twist
from platform_motion_py.core.math.geometry import advance
from platform_motion_py.ros.continuity import ContinuousPose

TICK = 0.02


def filtered(estimate, seconds):
    """Return the times, and the output for each `estimate(t)` of pose, twist and segment."""
    follower, times = ContinuousPose(), np.arange(0.0, seconds, TICK)
    return times, np.array([follower.update(round(t * 1e9), *estimate(t)) for t in times])


@pytest.mark.parametrize('twist', [Twist(0.5, 0.2, 3.0), Twist(30.0, 0.0, -0.2)])
def test_an_estimate_without_jumps_passes_unchanged(twist):
    times, poses = filtered(lambda t: (advance(Pose(), twist, t), twist, 0), 3.0)
    assert poses.tolist() == [list(advance(Pose(), twist, t)) for t in times]


def test_a_car_whose_twist_is_a_few_percent_off_does_not_trail():
    times, poses = filtered(lambda t: (Pose(30.0 * t), Twist(29.0), 0), 3.0)
    assert poses[:, 0] == pytest.approx(30.0 * times)


@pytest.mark.parametrize(('before', 'after'), [(0.5, 0.0), (0.0, 0.5)])
def test_an_abrupt_stop_or_start_that_is_seen_late_enters_slowly_and_settles(before, after):
    def estimate(t):
        if t < 1.33:
            return Pose(before * t), Twist(before), 0
        return Pose(before + after * (t - 1.0)), Twist(after), 0

    times, poses = filtered(estimate, 3.0)
    assert np.abs(np.diff(poses[:, 0])).max() < 1.2 * TICK
    assert poses[times > 1.83, 0] == pytest.approx(before + after * (times[times > 1.83] - 1.0))


def test_a_large_correction_is_spread_too_and_settles_in_about_a_second():
    times, poses = filtered(lambda t: (Pose(0.0, 2.0 * (t > 1.0)), Twist(), 0), 3.0)
    assert np.diff(poses[:, 1]).max() < 0.15
    assert set(poses[times > 2.2, 1]) == {2.0}


def test_yaw_is_corrected_the_short_way_round():
    _, poses = filtered(lambda t: (Pose(theta=-3.0 if t > 0.1 else 3.0), Twist(), 0), 0.6)
    steps = np.diff(np.unwrap(poses[:, 2]))
    assert (steps.min(), steps.max()) == pytest.approx((0.0, TICK))
    assert steps.sum() == pytest.approx(math.tau - 6.0)


@pytest.mark.parametrize(('stamp', 'segment'), [(10**9 + 10**7, 1), (0, 0)])
def test_a_reset_of_the_odometry_or_of_the_clock_is_followed_at_once(stamp, segment):
    follower = ContinuousPose()
    follower.update(10**9, Pose(5.0, 5.0, 1.0), Twist(), 0)
    assert follower.update(stamp, Pose(), Twist(), segment) == Pose()
