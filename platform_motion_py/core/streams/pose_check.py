"""Checks a localiser's poses against the gyro and the wheels: their timing and their mounting."""

import math

import numpy as np

from ..math.geometry import Pose, twist_between
from ..math.history import History
from .gate import Gate
from .gyro import Gyro
from .mounting import MountingFit, fit_mounting
from .screening import Sample
from .time_offset import FEWEST, LAGS, TimeOffset
from .track import TRAVEL

SHORTEST, LONGEST = 0.19, 1.5  # s; of a step. A shorter is mostly noise, a longer no arc
BATCH = 2.0  # s of steps that are fitted at once
STILL = 0.01  # m or rad; a smaller step tells nothing, and must not age what is known
ACCELERATION = 3.0  # m/s^2 or rad/s^2; a step that differs more from the last may be a jump

_Step = tuple[float, float, float, float, float]  # start, end; dx, dy, turn in the pose's own axes


class PoseCheck:
    """Cuts the poses into steps, and fits those once the other sensors have caught up."""

    def __init__(self) -> None:
        """Start with no evidence."""
        self.lag: float | None = None  # s by which the poses trail
        self.reference = 'gyro'  # or 'odometry': what they trail
        self.fit: MountingFit | None = None
        self._by_gyro, self._by_wheels = TimeOffset(4, 1), TimeOffset(3, 3)
        self._jumps = Gate()
        self.restart()

    def restart(self) -> None:
        """Forget the poses that have yet to be fitted."""
        self._start: tuple[float, Pose] | None = None
        self._rates = 0.0, 0.0, 0.0
        self._steps: list[_Step] = []

    def observe(self, t: float, pose: Pose, wheels: History[Sample] | None, gyro: Gyro) -> None:
        """Take a pose with its time as stamped."""
        start = self._start
        if start and 0.0 <= t - start[0] < SHORTEST:
            return
        self._start = t, pose
        if start and 0.0 < (dt := t - start[0]) <= LONGEST:
            before, self._rates = self._rates, twist_between(start[1], pose, dt)
            x, y, turn = (rate * dt for rate in self._rates)
            smooth = self._jumps.passes(math.dist(before, self._rates), ACCELERATION * SHORTEST)
            if smooth and math.hypot(x, y, turn) > STILL:
                self._steps.append((start[0], t, x, y, turn))
        # A negative lag reads the other sensors past a step's end, so the newest steps wait.
        ripe = min(t, wheels.times[-1]) + LAGS[0] if wheels and wheels.times else t + LAGS[0]
        if self._steps and t - self._steps[0][0] > BATCH - LAGS[0]:
            due = [step for step in self._steps if step[1] <= ripe or t - step[1] > 2.0 * BATCH]
            if due:
                self._steps = self._steps[len(due) :]
                self._fit(due, wheels, gyro)

    def _fit(self, due: list[_Step], wheels: History[Sample] | None, gyro: Gyro) -> None:
        steps = np.array(due)
        edges = steps.T[:2, None] - LAGS[:, None]  # (start or end, lag, step)
        first, last = due[0][0], due[-1][1]
        elapsed = float((steps[:, 1] - steps[:, 0]).sum())
        if gyro.covers(first) >= last:
            before, after = gyro.history.integral(edges)[..., [0, 1, 2, 6]]  # the rates, and 1
            self._by_gyro.observe(after - before, steps[:, 4:], elapsed)
        if wheels and wheels.times and wheels.times[0] <= first and last <= wheels.times[-1]:
            before, after = wheels.integral(edges)[..., TRAVEL]
            self._by_wheels.observe(after - before, steps[:, 2:], elapsed)
            if self._by_wheels.count >= 2.0 * FEWEST:
                self.fit = fit_mounting(self._by_wheels.moments, self._by_wheels.count)
        for name, offset in ('gyro', self._by_gyro), ('odometry', self._by_wheels):
            if offset.found is not None:
                self.lag, self.reference = offset.found, name
                return
