"""The horizons of a prediction, and the windows in which a signal is read for each."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from ..math.history import Array, Signal
from .tuning import SPACING_S

# A signal is read as its mean in twenty windows. The first eight lie in the past, and have these
# edges, in sample periods before the start.
PAST_PERIODS = np.array([24, 14, 9, 6, 4, 3, 2, 1, 0])
# The next eight are as long as the horizon, and have these delays.
TAPS_S = np.array([0.0, 0.05, 0.1, 0.16, 0.24, 0.35, 0.5, 0.75])
# The last four have these edges, before the horizon's end.
ENDINGS_S = np.array([0.0, 0.05, 0.13, 0.26, 0.5])

# A trajectory has knots a stride apart up to the present, and closer from there on.
STRIDE_S, KNOT_S = 0.2, 0.05
RESOLUTION_S = 0.01  # of the knot at the present, so that successive ticks share their horizons


class Horizons:
    """Time intervals that share their starts and ends, so a signal is read once at each of those.

    Times are in seconds after an `origin`. Means are (channel, window, horizon, plan).
    """

    def __init__(self, times: Array, starts: Array, ends: Array, period: float) -> None:
        """Take the indices into `times` of each horizon, and the period of PAST_PERIODS."""
        self.values: Array = times[ends] - times[starts]
        self._times, self._starts, self._ends, self._period = times[:, None], starts, ends, period

    @classmethod
    def from_origin(cls, values: Sequence[float], period: float) -> 'Horizons':
        """Return horizons that all start at the origin."""
        ends = np.arange(1, len(values) + 1)
        return cls(np.array([0.0, *values]), np.zeros_like(ends), ends, period)

    def past(self, signal: Signal, origin: float, edges: Array = PAST_PERIODS) -> Array:
        """Return a signal's means before each start."""
        return signal.means(self._before(self._period * edges, origin)).take(self._starts, 2)

    def ahead(self, signal: Signal, origin: float) -> Array:
        """Return a signal's means in the taps, and then in the windows before each end."""
        integral = signal.integral(self._before(TAPS_S, origin))
        taps = integral.take(self._ends, 2) - integral.take(self._starts, 2)
        endings = signal.means(self._before(ENDINGS_S, origin)).take(self._ends, 2)
        return np.concatenate((taps / self.values[:, None], endings), axis=1)

    def _before(self, offsets: Array, origin: float) -> Array:
        """Return each start or end less each offset: (offset, time, 1)."""
        times: Array = (origin - offsets)[:, None, None] + self._times
        return times


def past_period(period: float) -> float:
    """Return the multiple of a track's period that is nearest to SPACING_S, to a millisecond."""
    count = math.ceil(SPACING_S / (period + 1e-9) - 0.51) or 1
    return round(1e3 * min(count * (period + 1e-9), 2.5 * SPACING_S)) * 1e-3


def knots(present: float, until: float) -> tuple[float, ...]:
    """Return the horizons at which the model is evaluated, for a trajectory up to `until`."""
    first = RESOLUTION_S * math.ceil(present / RESOLUTION_S - 1e-3) if present > 1e-4 else KNOT_S
    return _knots(first, math.ceil((until - first) / KNOT_S - 1e-3))


@functools.lru_cache(maxsize=256)
def _knots(first: float, later: int) -> tuple[float, ...]:
    strides = [STRIDE_S * i for i in range(1, math.ceil(first / STRIDE_S - 0.06))]
    return *strides, *(first + KNOT_S * i for i in range(max(later, 0) + 1))
