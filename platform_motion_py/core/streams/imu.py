"""An IMU's samples in its own axes, and its gyro as the base's yaw rate."""

import math

import numpy as np

from ..adapters.message import NOT_AVAILABLE, PlatformMotionMessage
from ..adapters.planar import MAX_RATE, check_values
from ..diagnostics.faults import BadInput, Faults
from ..math.gate import Gate
from ..math.history import Array, History, Signal
from .sample import HISTORY_S
from .timeline import Timeline
from .timing import StreamTiming, gap_limit

RESOLUTION_S = 0.004  # of samples that are closer together, the last stands for all
MAX_RATE_CHANGE_RAD_S = 2.0  # between samples; a larger one must last before it is accepted
GRAVITY_M_S2 = 9.81
MAX_ACCELERATION_M_S2 = 20.0 * GRAVITY_M_S2  # beyond the range of a robot's accelerometer

# The signal's channels are the three rates, the three accelerations, and 1 for a bias.
RATES_AND_BIAS = [0, 1, 2, 6]


class Imu:
    """The history of one IMU. Each item is the time since which there has been no gap."""

    def __init__(self, faults: Faults, timeline: Timeline) -> None:
        """Start with no samples."""
        self.timing = StreamTiming('imu', faults, timeline)
        self.history: History[float] = History(HISTORY_S, (*[0.0] * 6, 1.0))
        self.up: Array | None = None  # in its own axes, if it senses gravity
        self._faults, self._timeline = faults, timeline
        self._source = 0, ''
        self._rates, self._gate, self._patience = [0.0] * 3, Gate(), 1.0

    def add(self, message: PlatformMotionMessage, stamp: int, timeout: float) -> None:
        """Append a sample, or raise BadInput."""
        t, history, times = self.timing.time_of(stamp, timeout), self.history, self.history.times
        rates = _rates(message)
        self._check_source(message, t, timeout)
        continuous = bool(times) and t - times[-1] < gap_limit(self.timing.period)
        self._filter(rates, continuous=continuous)
        # A valid gyro is useful beside an accelerometer that is absent or broken.
        forces = [
            float(a) if abs(a) < MAX_ACCELERATION_M_S2 else 0.0 for a in message.acceleration
        ]
        value = [*self._rates, *forces, 1.0]
        if len(times) > 1 and times[-1] - times[-2] < RESOLUTION_S:
            history.pop()
        if continuous:
            history.append(t, history.items[-1], value, 0.5 * (times[-1] + t))
        else:
            history.append(t, t, value, times[-1] if times else t - HISTORY_S)
        self.timing.accept(t)
        if self.up is None:
            size = math.hypot(*forces)
            # Some drivers report in g.
            if abs(size - GRAVITY_M_S2) < 1.0 or abs(size - 1.0) < 0.1:
                self.up = np.array(forces) / size

    @property
    def span(self) -> tuple[float, float]:
        """The time with no gap that is covered, up to when the next sample is due."""
        if not self.history.items:
            return math.inf, -math.inf
        due = min(1.5 * self.timing.period + 0.005, 0.25)
        return self.history.items[-1], self.history.times[-1] + due

    def covers(self, start: float, end: float) -> bool:
        """Return whether the rates are known from `start` to about `end`."""
        since, until = self.span
        return since <= start and end <= until + 0.05

    def _filter(self, rates: list[float], *, continuous: bool) -> None:
        """Hold the last rates over a spike. The larger a change, the longer it must last."""
        limit, change = self._gate.limit(MAX_RATE_CHANGE_RAD_S), math.dist(rates, self._rates)
        if continuous and change > limit * self._patience:
            self._patience *= 2.0
            self._faults.note('mended: spike', 'imu')
        else:
            self._rates, self._patience = rates, 1.0
            self._gate.learn(change, 2.0 * limit)

    def _check_source(self, message: PlatformMotionMessage, t: float, timeout: float) -> None:
        source = message.header.src_guid, message.child_frame_id or message.frame_id
        if source != self._source and self._timeline.arrival - self.timing.newest <= timeout:
            raise BadInput('second source', difference=f'{self._source}, not {source}')
        if t <= self.timing.newest:
            raise BadInput('out of order')
        self._source = source


def _rates(message: PlatformMotionMessage) -> list[float]:
    """Return the rotation rates, with 0 for one that is not available; or raise BadInput."""
    if math.hypot(*(rates := message.rotation_rate)) <= MAX_RATE:
        return [*map(float, rates)]
    if all(rate == NOT_AVAILABLE for rate in rates):
        raise BadInput('incomplete', missing='its rotation rate')
    check_values(rates, MAX_RATE)
    return [0.0 if rate == NOT_AVAILABLE else float(rate) for rate in rates]


class Gyro(Signal):
    """A calibrated IMU, as a signal of the base's yaw rate and the three accelerations."""

    def __init__(self, imu: Imu, calibration: Array) -> None:
        """Take the matrix that gives those four from the IMU's seven channels."""
        self.imu, self._calibration = imu, calibration

    def integral(self, times: Array) -> Array:
        """Return the integral at each time."""
        result: Array = self._calibration.dot(self.imu.history.integral(times.ravel()))
        return result.reshape(-1, *times.shape)
