"""The horizons of a prediction, with all that depends on nothing but them."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from ..math.history import Array, Signal
from .physics import outcome_weights
from .tuning import SPACING_S

# A signal is read as its mean in twenty windows. The first eight lie in the past, and have these
# edges, in sample periods before the start.
PAST_PERIODS = np.array([24, 14, 9, 6, 4, 3, 2, 1, 0])
# The next eight are as long as the horizon, and have these delays.
TAPS_S = np.array([0.0, 0.05, 0.1, 0.16, 0.24, 0.35, 0.5, 0.75])
# The last four have these edges, before the horizon's end.
ENDINGS_S = np.array([0.0, 0.05, 0.13, 0.26, 0.5])
PAST, AHEAD, ALL = range(8), range(8, 20), range(20)
LATEST = range(7, 20)  # the last of the past, and those ahead
OUTCOME = range(8, 17, 8)  # the two windows that give a signal's mean, and its value at the end

# A trajectory has knots a stride apart up to the present, and closer from there on.
STRIDE_S, KNOT_S = 0.2, 0.05
RESOLUTION_S = 0.01  # of the knot at the present, so that successive ticks share their horizons
MAX_CACHED = 8  # horizons; more than a tick asks for

# The first and the last edge of each window, as multiples of the period, the horizon and 1 s.
_PERIODS, _SHARES, _OFFSETS = np.zeros((3, 2, 20))
_PERIODS[:, PAST] = -PAST_PERIODS[:-1], -PAST_PERIODS[1:]
_SHARES[0, 16:] = _SHARES[1, AHEAD] = 1.0
_OFFSETS[:, AHEAD] = -np.hstack(((TAPS_S, TAPS_S), (ENDINGS_S[1:], ENDINGS_S[:-1])))


class Horizons:
    """Times after the start of a prediction, in s. Results are (..., horizon, plan)."""

    def __init__(self, values: Sequence[float] | Array, period: float, step: float) -> None:
        """Take the period that the past is counted in, and the physical model's time step."""
        self.values = np.asarray(values)
        self.weights = outcome_weights(self.values, step)
        self.steps = self.weights.shape[-1] - 1  # that a path must have
        edges = (period * _PERIODS + _OFFSETS)[..., None] + _SHARES[..., None] * self.values
        self._edges = edges[..., None]
        self._selected: dict[range, tuple[Array, Array]] = {}  # edges and durations

    def outcomes(self, paths: Array) -> Array:
        """Return the outcomes (axis, mean or last twist, ...) of paths (axis, point, plan)."""
        result: Array = self.weights @ paths[:, None, : self.steps + 1]
        return result

    def means(self, signal: Signal, starts: float | Array, windows: range) -> Array:
        """Return a signal's means (channel, window, ...) for one start, or for (horizon, 1)."""
        if windows not in self._selected:
            edges = self._edges.take(windows, 1)
            self._selected[windows] = edges, edges[1] - edges[0]
        edges, durations = self._selected[windows]
        integral = signal.integral(edges + starts)
        result: Array = (integral[:, 1] - integral[:, 0]) / durations
        return result


_cached = functools.lru_cache(maxsize=256)(Horizons)


def horizons_at(values: Sequence[float], period: float, step: float) -> Horizons:
    """Return these horizons for a track of this period. Most ticks ask for the same ones."""
    make = _cached if len(values) <= MAX_CACHED else Horizons
    return make(tuple(values), past_period(period), step)


def past_period(period: float) -> float:
    """Return the multiple of a track's period that is nearest to SPACING_S, to a millisecond."""
    count = math.ceil(SPACING_S / (period + 1e-9) - 0.51) or 1
    return round(1e3 * min(count * (period + 1e-9), 2.5 * SPACING_S)) * 1e-3


def knots(present: float, until: float) -> list[float]:
    """Return the horizons at which the model is evaluated, for a trajectory up to `until`."""
    first = RESOLUTION_S * math.ceil(present / RESOLUTION_S - 1e-3) if present > 1e-4 else KNOT_S
    strides = [STRIDE_S * i for i in range(1, math.ceil(first / STRIDE_S - 0.06))]
    count = max(math.ceil((until - first) / KNOT_S - 1e-3), 0)
    return strides + [first + KNOT_S * i for i in range(count + 1)]
