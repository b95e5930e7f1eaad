"""The motion between two times, according to the wheels and the gyro."""

from typing import NamedTuple

import numpy as np

from ..math.geometry import Pose, State, Twist, advance, twist_between
from ..math.history import History
from .imu import Gyro
from .sample import VELOCITY, Sample
from .timing import MIN_GAP_S

MAX_EXTRAPOLATION_S = 1.0  # past the newest odometry
MAX_TURN_RAD = 2.0  # beyond this, two poses no longer show the path between them


class DeadReckoning(NamedTuple):
    """The odometry's history, and the calibrated gyro if there is one."""

    wheels: History[Sample]
    gyro: Gyro | None

    def between(self, start: float, end: float) -> Twist | None:
        """Return the twist whose arc joins the two times, or None if the odometry does not."""
        wheels, gyro = self
        if not wheels.times or start < wheels.times[0]:
            return None
        if end > wheels.times[-1] + MAX_EXTRAPOLATION_S:
            return None
        dt = max(end - start, 1e-6)
        twist = self._mean(start, start + dt)
        if abs(twist.omega) * dt < MAX_TURN_RAD:
            twist = twist_between(Pose(), follow(wheels, start, Pose(), end)[0], dt)
        if gyro and gyro.imu.covers(start, end):
            return twist._replace(omega=gyro.means(np.array((start, start + dt))).item(0))
        return twist

    def velocity(self, last: Sample, t: float, pose: Pose, expected: Twist) -> Twist:
        """Return a localiser's mean twist from `last` to a pose, given what `between` gave."""
        dt = t - last.t
        if abs(expected.omega) * dt < MAX_TURN_RAD:
            return twist_between(last.pose, pose, dt)
        residual = twist_between(follow(self.wheels, last.t, last.pose, t)[0], pose, dt)
        return Twist(*np.add(self._mean(last.t, t), residual).tolist())

    def bend(self, start: float, end: float, expected: Twist) -> tuple[float, float]:
        """Return the wheels' mean velocity less that of the one arc that `between` gave.

        The two differ where the twist changed on the way, which poses far apart cannot show.
        """
        if end - start <= MIN_GAP_S:
            return 0.0, 0.0
        mean = self._mean(start, end)
        return mean.vx - expected.vx, mean.vy - expected.vy

    def _mean(self, start: float, end: float) -> Twist:
        return Twist(*self.wheels.means(np.array((start, end)))[VELOCITY, 0].tolist())


def follow(wheels: History[Sample], start: float, pose: Pose, end: float) -> State:
    """Return the state at time `end` of a robot that was at `pose` at time `start`."""
    first, last = sorted((start, end))
    edges = [first, *wheels.times[wheels.index(first) + 1 : wheels.index(last) + 1], last]
    integrals = wheels.integrals(np.array(edges if start <= end else edges[::-1]))
    for displacement in integrals[VELOCITY].T.tolist():
        pose = advance(pose, displacement, 1.0)
    return pose, wheels.items[min(wheels.index(end - 1e-9) + 1, len(wheels.items) - 1)].twist
