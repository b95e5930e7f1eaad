"""What the wheels, and a gyro if there is one, say of the motion between two times."""

from typing import NamedTuple

import numpy as np

from ..math.geometry import Pose, Twist, advance, twist_between
from ..math.history import History
from .gyro import YawRate
from .screening import Sample
from .track import TRAVEL

REACH = 1.0  # s past the newest odometry for which its travel is taken to go on
WINDING = 2.0  # rad of turn, past which two poses no longer show the way between them


class DeadReckoning(NamedTuple):
    """The odometry's history, and the gyro as a yaw rate."""

    wheels: History[Sample]
    gyro: YawRate | None

    def between(self, start: float, end: float) -> Twist | None:
        """Return the mean twist, or None if the odometry does not cover that time."""
        wheels, gyro = self
        if not wheels.times or start < wheels.times[0] or end > wheels.times[-1] + REACH:
            return None
        dt = max(end - start, 1e-6)
        twist = self._mean(start, start + dt)
        if abs(twist.omega) * dt < WINDING:
            twist = twist_between(Pose(), follow(wheels, start, Pose(), end)[0], dt)
        if gyro and gyro.since <= start and end <= gyro.until:
            return twist._replace(omega=gyro.between(start, end) / dt)
        return twist

    def wound(self, last: Sample, t: float, pose: Pose) -> Twist:
        """Return the mean twist up to a pose as the wheels', corrected by where they end up."""
        missed = twist_between(follow(self.wheels, last.t, last.pose, t)[0], pose, t - last.t)
        return Twist(*np.add(self._mean(last.t, t), missed).tolist())

    def bend(self, start: float, end: float) -> Twist:
        """Return the wheels' mean twist less that of the one arc between their two poses.

        The two differ where the twist changed on the way, which poses far apart cannot show.
        """
        arc = twist_between(Pose(), follow(self.wheels, start, Pose(), end)[0], end - start)
        mean = self._mean(start, end)
        return Twist(mean.vx - arc.vx, mean.vy - arc.vy, 0.0)

    def _mean(self, start: float, end: float) -> Twist:
        return Twist(*self.wheels.means(np.array((start, end)))[0, TRAVEL].tolist())


def follow(wheels: History[Sample], start: float, pose: Pose, end: float) -> tuple[Pose, Twist]:
    """Return the state at time `end` of a robot that was at `pose` at time `start`."""
    first, last = sorted((start, end))
    edges = [first, *wheels.times[wheels.index(first) + 1 : wheels.index(last) + 1], last]
    integrals = wheels.integral(np.array(edges if start <= end else edges[::-1]))
    for travel in np.diff(integrals[:, TRAVEL], axis=0).tolist():
        pose = advance(pose, travel, 1.0)
    return pose, wheels.items[min(wheels.index(end - 1e-9) + 1, len(wheels.items) - 1)].twist
