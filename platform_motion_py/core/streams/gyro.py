"""An IMU's samples, and the yaw rate that they stand for."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..adapters.message import NOT_AVAILABLE, PlatformMotionMessage
from ..adapters.planar import MAX_RATE, check_values
from ..diagnostics.faults import BadInput, Faults
from ..math.history import Array, History, Placed
from ..math.packing import unpacked
from .agreement import CHUNK, Agreement, scale_cause
from .gate import SpikeFilter
from .repeats import out_of_order
from .screening import Sample
from .stamps import Stamps
from .timeline import Timeline
from .track import SPAN, TRAVEL, Track

RESOLUTION = 0.004  # s; of samples closer together than this, the last stands for all
HOLD = 0.06  # s, or two of its periods, for which a gyro's last word is taken to stand
MEMORY = 120.0  # s over which the mounting, the scale and the bias are fitted
LEAST_TURN = 0.04  # rad in a chunk; less is no evidence against a gyro
SPIKE = 2.0  # rad/s from one sample to the next; a larger change is not believed at once
GRAVITY = 9.81  # m/s^2
MAX_FORCE = 20.0 * GRAVITY  # m/s^2; past the range of a robot's accelerometer
PRESUMED = 1.0  # (rad/s)^2 of turning that gravity's word on the vertical is worth
EXPLAINED = 0.5  # share of the variance of the yaw rate that a gyro must explain, to be used


class Gyro:
    """The rates about the IMU's own three axes, the accelerations along them, and 1."""

    def __init__(self, faults: Faults, timeline: Timeline) -> None:
        """Start with nothing heard."""
        self.stamps = Stamps('imu', faults, timeline)
        self.history: History[float] = History(SPAN, (*[0.0] * 6, 1.0))  # item: unbroken since
        self.up: Array | None = None  # in its own axes, if it senses gravity
        self._faults, self._timeline = faults, timeline
        self._source = 0, ''
        self._rates = SpikeFilter(SPIKE)

    def add(self, message: PlatformMotionMessage, stamp: int, timeout: float) -> bool:
        """Take a sample, and tell whether it was used."""
        try:
            t = self.stamps.time_of(stamp, timeout)
            self._check(message, t, self._timeline.arrival - self.stamps.newest > timeout)
        except BadInput as fault:
            self._faults.drop('imu', fault)
            return False
        history, times, hold = self.history, self.history.times, self._hold
        rates = [0.0 if rate == NOT_AVAILABLE else rate for rate in message.rotation_rate]
        if not self._rates.take(rates, first=not times or t - times[-1] > hold):
            self._faults.note('imu mended: spike')
        # A sound gyro is of use beside an accelerometer that is absent or broken.
        forces = [value if abs(value) < MAX_FORCE else 0.0 for value in message.acceleration]
        rates = [*self._rates.value, *forces, 1.0]
        if len(times) > 1 and times[-1] - times[-2] < RESOLUTION:
            history.pop()
        if times and t - times[-1] < 4.0 * hold:
            history.append(t, history.items[-1], rates, 0.5 * (times[-1] + t))
        else:
            history.append(t, t, rates, times[-1] if times else t - SPAN)
        self.stamps.use(t)
        if self.up is None:
            size = math.hypot(*message.acceleration)
            if abs(size - GRAVITY) < 1.0 or abs(size - 1.0) < 0.1:  # Some drivers report in g.
                self.up = np.array(message.acceleration) / size
        return True

    def covers(self, start: float) -> float:
        """Return the time up to which the rates are known without a break from `start`."""
        if not self.history.items or self.history.items[-1] > start:
            return -math.inf
        return self.history.times[-1] + self._hold

    @property
    def _hold(self) -> float:
        return max(HOLD, min(2.0 * self.stamps.interval, 0.25))

    def _check(self, message: PlatformMotionMessage, t: float, stale: bool) -> None:
        if message.rotation_rate.count(NOT_AVAILABLE) == 3:
            raise BadInput('incomplete', 'is missing its rotation rate')
        check_values(message.rotation_rate, MAX_RATE)
        source = message.header.src_guid, message.child_frame_id or message.frame_id
        if source != self._source and not stale:
            raise BadInput(
                'second source',
                f'comes from two sources: keeping to {self._source} and ignoring {source}; give '
                'each a topic of its own',
            )
        if t <= self.stamps.newest:
            raise out_of_order(same=t == self.stamps.newest)
        self._source = source


class YawRate(NamedTuple):
    """A gyro read as the base's yaw rate, which is known from `since` to `until`."""

    gyro: Gyro
    reading: Array  # (7, 4); gives the yaw rate less its bias, and passes the accelerations on
    since: float
    until: float

    @property
    def fresh(self) -> float:
        """The time by which its next sample is due."""
        return min(
            self.until, self.gyro.history.times[-1] + 1.5 * self.gyro.stamps.interval + 0.005
        )

    def within(self, windows: Placed) -> Array:
        """Return the mean yaw rate and accelerations in each window."""
        result: Array = self.gyro.history.within(windows).dot(self.reading)
        return result

    def between(self, start: float, end: float) -> float:
        """Return the angle turned."""
        before, after = self.gyro.history.integral(np.array((start, end))) @ self.reading[:, 0]
        return float(after - before)


class GyroCheck:
    """Learns from a track's poses which way a gyro's vertical lies, its scale and its bias."""

    def __init__(self) -> None:
        """Start with no idea."""
        self.moments = np.zeros((5, 5))  # of the three rates, the yaw rate by the poses, and 1
        self._agreement = Agreement()
        self._start: Sample | None = None
        self._faulty = False
        self.refit()

    def observe(self, track: Track, sample: Sample, gyro: Gyro) -> None:
        """Take a sample of the track."""
        start = self._start
        if gyro.up is not None and self._blank:
            # Gravity gives the vertical and its sign before the first turn does.
            presumed = np.array((*gyro.up, 1.0, 0.0))
            self.moments += PRESUMED * np.outer(presumed, presumed)
            self.refit()
        if start and start.run == sample.run and 0.0 <= sample.t - start.t < CHUNK:
            return
        self._start = sample
        if not start or start.run != sample.run or not start.t < sample.t <= gyro.covers(start.t):
            return
        edges, dt = np.array((start.t, sample.t)), sample.t - start.t
        rates, turn = gyro.history.means(edges)[0, :3], track.history.means(edges)[0, TRAVEL][2]
        if self._usable:
            said = float(rates @ self._axis) - self._bias
            # Whatever the scale that fits, an offset in time shows as a miss at each change.
            trailing = 2.0 * abs(sample.twist.omega - start.twist.omega) * dt
            self._agreement.observe(said * dt, turn * dt, LEAST_TURN, trailing)
            self._faulty = (
                not self._agreement.agrees if self._faulty else self._agreement.disagrees
            )
            if not self._faulty and abs(said - turn) > SPIKE + abs(turn):
                return  # A fit would not get over one such burst for minutes.
        row = np.array((*rates, turn, 1.0))
        # Rest says nothing of the mounting, so it does not age what is known of that.
        keep = math.exp(-min(dt, 1.0) / MEMORY * (abs(turn) * dt > 0.1 * LEAST_TURN))
        self.moments *= 0.7 if self._faulty else keep
        self.moments += np.outer(row, row)
        self.refit()

    def reading(self, gyro: Gyro) -> YawRate | None:
        """Return the gyro as a yaw rate, if it is known how."""
        if not gyro.history.items or not self._usable or self._faulty:
            return None
        since = gyro.history.items[-1]
        return YawRate(gyro, self._reading, since, gyro.covers(since))

    @property
    def advice(self) -> str | None:
        """What was seen and what to check, while the gyro disagrees with the poses."""
        if self._faulty or (not self._usable and self.moments[3, 3] > 2.0):
            return (
                "gyro and pose disagree: the imu's angular_velocity does not follow the turns, "
                "so it is ignored: check that it is this robot's, and its stamps"
            )
        gain = float(np.linalg.norm(self._axis))
        if self._usable and not 0.25 < gain < 4.0:
            cause = scale_cause(gain)
            return f"gyro and pose disagree: the imu's angular_velocity {cause}, and is corrected"
        return None

    def export_learned(self) -> dict[str, Any]:
        """Return the sums that the mounting, the scale and the bias follow from."""
        return {'moments': self.moments.tolist()}

    def import_learned(self, data: Mapping[str, Any]) -> None:
        """Take what `export_learned` gave."""
        self.moments = unpacked(data['moments'], (5, 5))
        self.refit()

    def refit(self) -> None:
        """Solve for the axis and the bias, from the moments."""
        # One chunk's worth of belief in no bias lets a steady turn show the scale.
        sums, count = self.moments[4, :4], self.moments[4, 4] + 1.0
        spread = self.moments[:4, :4] - np.outer(sums, sums) / count
        shared, turns = spread[3, :3], spread[3, 3]
        size = float(np.linalg.norm(shared))
        self._axis, self._bias, self._usable = np.zeros(3), 0.0, False
        self._blank = not self.moments.any()
        if size > 0.0 and turns > 1e-3 and (count > 3.0 or turns > 0.5 * PRESUMED):
            direction = shared / size
            sensed = direction @ spread[:3, :3] @ direction
            self._usable = bool(size**2 > EXPLAINED * sensed * turns)
            self._axis = direction * math.sqrt(turns / max(sensed, 1e-12))
            self._bias = float(sums[:3] @ self._axis - sums[3]) / count
        self._reading = np.eye(7, 4, -2)
        self._reading[:3, 0], self._reading[6, 0] = self._axis, -self._bias
