"""Checks a localiser's poses against the gyro and the wheels: their lag, and their mounting."""

import cmath
import math
from collections.abc import Sequence

import numpy as np

from ..config.settings import Settings
from ..diagnostics.catalogue import Finding
from ..math.gate import Gate
from ..math.geometry import Pose, clip
from ..math.history import History
from ..math.least_squares import LeastSquares
from ..streams.imu import RATES_AND_BIAS, Imu
from ..streams.sample import VELOCITY, Sample
from .lag import LAGS, MIN_STEPS, LagRegression
from .windows import Window

MAX_WINDOW_S = 1.5  # a longer one is no arc
MIN_DISPLACEMENT = 0.01  # m or rad; a smaller one says nothing, and must not age what is known
MAX_VELOCITY_CHANGE = 1.2  # m/s or rad/s between windows; a larger one may be a jump
MIN_LAG_S = 0.05  # a smaller lag is not worth a warning, nor a smaller change a restart
SLEW_S = 0.003  # by which the shift follows a smaller change, with each pose

MIN_EXPLAINED = 0.8  # of the poses' motion, by a mounting
MIN_DISTINCT = 0.08  # of the turning, that is independent of the driving; on one circle none is
SIGMAS = 4.0  # standard errors by which a mounting must differ from none
MIN_OFFSET = 0.1  # m or rad; less is within what a skidding base shows
MAX_SCALE = 2.5  # either way; no slip accounts for more


class AlignmentCheck:
    """Finds the lag and the mounting, and decides what is taken off the poses' stamps."""

    def __init__(self) -> None:
        """Start with no evidence."""
        self.shift = 0.0  # s that are taken off each stamp
        self.lag: float | None = None  # s by which the poses, as stamped, trail the reference
        self.mounting: Pose | None = None  # of the sensor, if that is clearly not the base
        self._reference = 'gyro'  # or 'odometry'
        self._stamps_at_fault = False  # whether only the poses' stamps can have caused the lag
        self._scale = 1.0  # the poses' distance for each unit of the wheels'
        self._by_gyro = LagRegression(inputs=4, outputs=1)
        self._by_wheels = LagRegression(inputs=3, outputs=3)
        self._jumps = Gate()
        self._velocity = [0.0] * 3  # in the last window

    def observe(self, windows: Sequence[Window], wheels: History[Sample], imu: Imu) -> None:
        """Fit windows of the poses that the other sensors have passed by 0.4 s."""
        steps = np.array([step for window in windows if (step := self._step(window))])
        if not len(steps):
            return
        starts, ends, displacements = steps[:, 0], steps[:, 1], steps[:, 2:]
        first, last = starts[0], ends[-1] - self.shift
        elapsed = float((ends - starts).sum())
        edges = steps.T[:2, :, None] - LAGS  # (start or end, step, lag)
        if imu.covers(first, last):
            turned = imu.history.integrals(edges)[RATES_AND_BIAS, 0].T
            self._by_gyro.observe(turned, displacements[:, 2:], elapsed)
        if wheels.times and wheels.times[0] <= first and last <= wheels.times[-1]:
            driven = wheels.integrals(edges)[VELOCITY, 0].T
            self._by_wheels.observe(driven, displacements, elapsed)
            self._fit_mounting()
        if self._by_gyro.lag is not None:
            self.lag, self._reference = self._by_gyro.lag, 'gyro'
            # A gyro cannot be measured after it arrives, so a fresh one cannot be stamped early.
            self._stamps_at_fault = imu.timing.age < 0.5 * self.lag
        elif self._by_wheels.lag is not None:
            self.lag, self._reference = self._by_wheels.lag, 'odometry'
            self._stamps_at_fault = False

    def update_shift(self, settings: Settings, *, testable: bool) -> bool:
        """Move the shift toward the lag. Return whether earlier poses were clearly mistimed.

        A stored shift is dropped unless it is `testable` against some other sensor.
        """
        if settings.align_pose is False or (self.lag is None and not testable):
            wanted = 0.0
        elif self.lag is None:
            return False
        elif settings.align_pose is True:
            # A pose cannot lead the motion. Only a misjudged clock makes it seem to.
            wanted = self.lag if settings.stamp_clock == 'own' else max(self.lag, 0.0)
        else:
            # A shift that is in use lowers the threshold, so that it does not switch to and fro.
            significant = self.lag > MIN_LAG_S - 0.5 * self.shift
            wanted = self.lag if self._stamps_at_fault and significant else 0.0
        change = wanted - self.shift
        leap = abs(change) > MIN_LAG_S
        self.shift += change if leap else clip(change, -SLEW_S, SLEW_S)
        return leap

    @property
    def lag_finding(self) -> Finding | None:
        """The lag, while it is left in the stamps."""
        if self.lag is None or self.lag - self.shift < MIN_LAG_S:
            return None
        code = 'pose stamped late' if self._stamps_at_fault else 'pose lags'
        return Finding(code, self._reference, {'lag': self.lag})

    @property
    def frame_finding(self) -> Finding | None:
        """What is wrong with the poses' frame, if the wheels show that."""
        if not 1.0 / MAX_SCALE < self._scale < MAX_SCALE:
            return Finding('pose unit', values={'ratio': self._scale})
        return self.mounting and mounting_finding(self.mounting)

    def _step(self, window: Window) -> list[float] | None:
        """Return a window's start and end as stamped, and its displacement, if that is usable."""
        if window.duration > MAX_WINDOW_S:
            return None
        step = window.displacement
        velocity = [each / window.duration for each in step]
        smooth = self._jumps.passes(math.dist(velocity, self._velocity), MAX_VELOCITY_CHANGE)
        self._velocity = velocity
        if not smooth or math.hypot(*step) < MIN_DISPLACEMENT:
            return None
        return [window.start.t + self.shift, window.end.t + self.shift, *step]

    def _fit_mounting(self) -> None:
        """Fit `pose = along * wheels + lever * turn`, with the steps as complex numbers.

        A sensor at r that is turned by yaw steps by `exp(-i yaw) (scale * wheels + i r turn)`. The
        turn is the poses', which does not slip.
        """
        self.mounting = None
        self._scale = 1.0
        # From the wheels' x, y and turn, then the poses', to the three terms of the equation.
        terms = [[1, 1j, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1], [0, 0, 0, 1, 1j, 0]]
        fit = LeastSquares(2)
        fit.moments = self._by_wheels.fit.moments[self._by_wheels.best]
        fit.transform(np.array(terms).T)
        driven, turned, moved = fit.moments.diagonal().real.tolist()
        count = self._by_wheels.fit.count
        distinct = abs(fit.moments[0, 1]) ** 2 < (1.0 - MIN_DISTINCT) * driven * turned
        if count < 1.5 * MIN_STEPS or min(driven, turned, moved) < 1e-6 or not distinct:
            return
        coefficients, inverse, (explained,) = fit.solve()
        along, lever = coefficients[:, 0].tolist()
        if explained < MIN_EXPLAINED or abs(along) < 1e-9:
            return
        noise = max(1.0 - explained, 0.0) * moved / count
        yaw_error, error = (SIGMAS * np.sqrt(noise * inverse.diagonal().real)).tolist()
        self._scale = abs(along)
        yaw = -cmath.phase(along)
        offset = lever * abs(along) / (1j * along)
        rotated = abs(yaw) > max(MIN_OFFSET, yaw_error / self._scale)
        # The figure is for the user to copy, so it waits until both parts of it are known.
        known = error < max(MIN_OFFSET, 0.5 * abs(offset))
        if known and (rotated or abs(offset) > MIN_OFFSET + 0.5 * error):
            self.mounting = Pose(offset.real, offset.imag, yaw)


def mounting_finding(mounting: Pose) -> Finding:
    """Return the finding that the poses are those of a sensor at this place on the base."""
    x, y, yaw = (round(value, 2) + 0.0 for value in mounting)
    return Finding('pose mounted', values={'x': x, 'y': y, 'yaw': yaw})
