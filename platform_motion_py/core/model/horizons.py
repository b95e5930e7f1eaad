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
PAST, AHEAD, ALL = slice(0, 8), slice(8, 20), slice(0, 20)
LATEST = slice(7, 20)  # the last of the past, and those ahead
OUTCOME = slice(8, 17, 8)  # the two windows that give a signal's mean, and its value at the end

# A trajectory has knots a stride apart up to the present, and closer from there on.
STRIDE_S, KNOT_S = 0.2, 0.05
RESOLUTION_S = 0.01  # of the knot at the present, so that successive ticks share their horizons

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
        self.edges = edges[..., None]  # (first or last, window, horizon, 1)

    def outcomes(self, paths: Array) -> Array:
        """Return the outcomes (axis, mean or last twist, ...) of paths (axis, point, plan)."""
        result: Array = self.weights @ paths[:, None, : self.steps + 1]
        return result

    def means(self, signal: Signal, starts: float | Array, windows: slice) -> Array:
        """Return a signal's means (channel, window, ...) for one start, or for (horizon, 1)."""
        return signal.means(self.edges[:, windows] + starts)[:, 0]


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
