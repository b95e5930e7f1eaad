"""When the scan behind a localiser's transform was taken, which its stamp does not say."""

import math

import numpy as np

from ..math.geometry import wrap
from ..math.history import History
from .gyro import Gyro
from .screening import Sample
from .stream_clock import StreamClock
from .time_offset import LAGS, TimeOffset
from .track import TRAVEL

PRESUMED = 0.15  # s from a scan to its transform, until the motion shows how long it is
SHORTEST, LONGEST = 0.19, 3.0  # s between the changes that are compared
STILL = 0.01  # m or rad; less travel tells nothing


class ScanTime:
    """Each change of the transform's yaw is what the wheels got wrong between two scans.

    So it follows the wheels' and the gyro's travel over that time, and no other. The stamps give
    the spacing of the scans, and the lag at which the changes fit best gives the rest.
    """

    def __init__(self) -> None:
        """Start from the usual latency."""
        self.latency = PRESUMED  # s from a scan until its transform was `sent`
        self._offset = TimeOffset(7, 1)
        self.restart()

    def restart(self) -> None:
        """Forget all times."""
        self._clock: StreamClock | None = None
        self._last = -math.inf, 0.0  # when the transform to compare with was sent, and its yaw

    def sent(self, arrival: float, age: float) -> float:
        """Take any transform's arrival and age. Return when the quickest would have arrived."""
        if self._clock is None:
            self._clock = StreamClock(arrival, age)
        else:
            self._clock.observe(arrival, age)
        return min(arrival - age + self._clock.offset(self._clock.delay.at(arrival)), arrival)

    def observe(self, sent: float, yaw: float, wheels: History[Sample], gyro: Gyro) -> None:
        """Take the yaw of a transform that has changed."""
        start, before = self._last
        if 0.0 <= sent - start < SHORTEST:
            return
        self._last = sent, yaw
        if not 0.0 < sent - start < LONGEST or start - LAGS[-1] < wheels.times[0]:
            return
        edges = np.array([[[start]], [[sent]]]) - LAGS[:, None]  # (start or end, lag, 1)
        driving = np.diff(wheels.integral(edges)[..., TRAVEL], axis=0)[0]
        turning = np.diff(gyro.history.integral(edges)[..., [0, 1, 2, 6]], axis=0)[0]
        change, travel = wrap(yaw - before), float(np.abs(driving).max())
        if travel > STILL and abs(change) < travel:  # No slip is larger than the motion.
            reference = np.concatenate((driving, turning), axis=2)
            self._offset.observe(reference, np.array([[change]]), sent - start)
            if self._offset.found is not None:
                self.latency = max(self._offset.found, 0.0)
