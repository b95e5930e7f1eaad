"""Turns readings into samples that can be believed: no repeats, spikes or stray poses."""

import collections
import math
from typing import NamedTuple

from .faults import BadInput, Faults
from .geometry import Pose, Twist, twist_between
from .planar import Reading

MIN_INTERVAL = 0.0009  # s; odometry faster than about 1 kHz is thinned
MAX_REPEAT = 0.5  # s; a row repeated for longer is what the source really measures
DIFFERENCE_WINDOW = 0.09  # s of poses behind a velocity that was not reported
MAX_TWIST = Twist(200.0, 200.0, 50.0)  # no ground vehicle goes or turns faster
_SMALL_CHANGE = 0.5  # m/s or rad/s; under every tolerance, so not worth a closer look


class Sample(NamedTuple):
    """Odometry that passed screening, at time `t` in seconds."""

    t: float
    pose: Pose
    twist: Twist
    travel: Twist | None  # the mean twist since the last sample, by the poses; None at a break
    reading: Reading


class _Tolerance:
    """How far a pose may land from where it was expected, in position or in yaw.

    The constants are generous physical bounds. On top of them comes this source's own scatter,
    so that a noisy source is believed as it is.
    """

    def __init__(self, *, floor: float, step: float, acceleration: float) -> None:
        self._floor = floor
        self._step = step
        self._acceleration = acceleration
        self._scatter = 0.0

    def admits(self, miss: float, speed: float, reported_change: float, dt: float) -> bool:
        """Judge a `miss` in mean velocity over `dt`, and learn from it."""
        # A stamp that is off by 20 ms moves the pose as well, hence the term in speed alone.
        allowed = self._floor + 6.0 * self._scatter + speed * (0.02 + 0.3 * dt)
        allowed += (min(reported_change, self._step) + 0.5 * self._acceleration * dt) * dt
        self._scatter += 0.05 * (min(miss * dt, 2.0 * allowed) - self._scatter)
        return miss * dt <= allowed

    def is_spike(self, miss: float, dt: float) -> bool:
        """Judge a reported velocity by its `miss` from the nearest of what else is known."""
        allowed = 0.2 * self._step + self._acceleration * min(dt, 0.2) + 6.0 * self._scatter / dt
        return miss > allowed


class Screen:
    """Judges each reading against those before it."""

    def __init__(self, faults: Faults) -> None:
        """Start with no history, so that the first reading is believed."""
        self._faults = faults
        self._recent: collections.deque[Sample] = collections.deque(maxlen=128)
        self._reported: tuple[float | None, ...] = (None, None, None)
        self._suspect = False
        self._progressing = False
        self._position = _Tolerance(floor=0.01, step=3.0, acceleration=10.0)
        self._yaw = _Tolerance(floor=0.02, step=8.0, acceleration=40.0)

    def accept(self, t: float, reading: Reading) -> Sample:
        """Return the reading as a sample, or raise BadInput."""
        travel = self._travel(t, reading) if self._recent else None
        twist = Twist(*[self._velocity(axis, t, reading, travel) for axis in (0, 1, 2)])
        sample = Sample(t, reading.pose, twist, travel, reading)
        if travel is None:
            self._recent.clear()
        self._recent.append(sample)
        self._reported = reading.twist
        return sample

    def _travel(self, t: float, reading: Reading) -> Twist | None:
        """Return the mean twist since the last sample, or None if the pose was reset."""
        last = self._recent[-1]
        dt = t - last.t
        if dt <= 0.0:
            raise BadInput('odometry dropped: out of order')
        if dt < MIN_INTERVAL:
            raise BadInput('odometry dropped: faster than 1 kHz')
        repeated = reading.pose == last.pose and reading.twist == self._reported
        if repeated and self._progressing and dt < MAX_REPEAT and any(last.twist):
            raise BadInput('odometry dropped: repeated under a new stamp')
        self._progressing = reading.pose != last.pose
        travel = twist_between(last.pose, reading.pose, dt)
        jumped = self._is_jump(last, reading, travel, dt)
        if jumped and not self._suspect:
            self._suspect = True
            raise BadInput('odometry dropped: pose jumped')
        self._suspect = False
        if jumped:
            self._faults.note('pose reset followed')
            return None
        return travel

    def _is_jump(self, last: Sample, reading: Reading, travel: Twist, dt: float) -> bool:
        if math.hypot(travel.vx, travel.vy) > 2.0 * MAX_TWIST.vx + 10.0 / dt:
            return True
        if last.travel is None and None in last.reading.twist:
            return False  # Nothing says yet how fast this source moves.
        old, paced = last.twist, last.travel or last.twist
        vx, vy, omega = reading.twist
        in_place = self._position.admits(
            min(math.dist(travel[:2], old[:2]), math.dist(travel[:2], paced[:2])),
            math.hypot(old.vx, old.vy),
            math.inf if vx is None else math.hypot(vx - old.vx, (vy or 0.0) - old.vy),
            dt,
        )
        aligned = self._yaw.admits(
            min(abs(travel.omega - old.omega), abs(travel.omega - paced.omega)),
            abs(old.omega),
            math.inf if omega is None else abs(omega - old.omega),
            dt,
        )
        return not (in_place and aligned)

    def _velocity(self, axis: int, t: float, reading: Reading, travel: Twist | None) -> float:
        """Return one component of the twist: as reported if that is credible, else by poses."""
        value = reading.twist[axis]
        last = self._recent[-1] if self._recent else None
        if value is not None:
            spike = abs(value) > MAX_TWIST[axis]
            if last and not spike and abs(value - last.twist[axis]) > _SMALL_CHANGE:
                before, tolerance = self._reported[axis], (self._position, self._yaw)[axis == 2]
                # Against the last report too: a change that lasts is believed the second time.
                others = last.twist[axis], value if before is None else before
                miss = min(abs(value - other) for other in (*others, (travel or last.twist)[axis]))
                spike = tolerance.is_spike(miss, t - last.t)
            if not spike:
                return value
            self._faults.note('twist mended: spike')
        if last is None or travel is None:
            return last.twist[axis] if last else 0.0
        for start in reversed(self._recent):
            if t - start.t >= DIFFERENCE_WINDOW:
                break
        mean = twist_between(start.pose, reading.pose, t - start.t)[axis]
        return max(-MAX_TWIST[axis], min(mean, MAX_TWIST[axis]))
