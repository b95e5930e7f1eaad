"""Keeps a transform continuous, as REP 105 requires of the one from odom to base_link."""

import math
from collections.abc import Hashable

from ..core import Pose, Twist
from ..core.math.geometry import advance, wrap

# A correction enters at these rates, plus a share of the robot's own.
CORRECTION_SPEED_M_S = 0.5
CORRECTION_RATE_RAD_S = 1.0
SHARE_OF_MOTION = 0.1
# A large one decays with this time constant instead, or it would take seconds to settle.
TIME_CONSTANT_S = 0.3


class ContinuousPose:
    """Follows a pose estimate, and spreads each of its jumps over time.

    The output moves as the estimate's twist says, and then toward the estimate at a limited rate.
    Without jumps, it equals the estimate.
    """

    def __init__(self) -> None:
        """Start at the first estimate."""
        self._last: tuple[int, Pose, Twist, Hashable] | None = None

    def update(self, stamp: int, pose: Pose, twist: Twist, segment: Hashable) -> Pose:
        """Return the pose to publish at `stamp` (ns). A new `segment` is followed at once."""
        if self._last:
            last_stamp, last_pose, last_twist, last_segment = self._last
            if segment == last_segment and stamp > last_stamp:
                mean = Twist(*(0.5 * (a + b) for a, b in zip(last_twist, twist, strict=True)))
                dt = (stamp - last_stamp) * 1e-9
                pose = _approach(advance(last_pose, mean, dt), pose, mean, dt)
        self._last = stamp, pose, twist, segment
        return pose


def _approach(start: Pose, target: Pose, twist: Twist, dt: float) -> Pose:
    dx, dy, turn = start.x - target.x, start.y - target.y, wrap(start.theta - target.theta)
    speed = CORRECTION_SPEED_M_S + SHARE_OF_MOTION * math.hypot(twist.vx, twist.vy)
    rate = CORRECTION_RATE_RAD_S + SHARE_OF_MOTION * abs(twist.omega)
    linear, angular = _share_left(math.hypot(dx, dy), speed, dt), _share_left(abs(turn), rate, dt)
    theta = wrap(target.theta + angular * turn)
    return Pose(target.x + linear * dx, target.y + linear * dy, theta)


def _share_left(error: float, rate: float, dt: float) -> float:
    step = max(rate, error / TIME_CONSTANT_S) * dt
    return 1.0 - step / error if error > step else 0.0
