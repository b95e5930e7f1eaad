"""A bounded history of a piecewise-constant signal, made for taking means over many windows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]

CAPACITY = 4096  # pieces; when full, the older half goes


class Signal:
    """Each piece holds from its start to the next one's; the ends extend for ever."""

    def __init__(self, value: Sequence[float]) -> None:
        """Start with one piece."""
        self._ends = np.full(CAPACITY, math.inf)
        # On each piece the integral is the line `intercept + value * t`.
        self._intercepts, self._values = np.zeros((2, CAPACITY, len(value)))
        self._values[0] = value
        self._last = 0
        self._start, self._line = -math.inf, ([0.0] * len(value), value)  # of the last piece

    def append(self, t: float, value: Sequence[float]) -> None:
        """Let `value` hold from `t` on, in place of any piece that starts at or after `t`."""
        if t <= self._start:
            self._keep(0, int(self._ends.searchsorted(t)))
        if self._last == CAPACITY - 1:
            self._keep(CAPACITY // 2, self._last)
        intercept = [a + (b - c) * t for a, b, c in zip(*self._line, value, strict=True)]
        self._ends[self._last] = self._start = t
        self._last += 1
        self._intercepts[self._last], self._values[self._last] = self._line = intercept, value

    def integral(self, times: Array) -> Array:
        """Return the integral up to each time, from an arbitrary start: (*times.shape, width)."""
        pieces = self._ends.searchsorted(times)
        result: Array = self._values.take(pieces, 0)
        result *= times[..., None]
        result += self._intercepts.take(pieces, 0)
        return result

    def means(self, edges: Array) -> Array:
        """Return the mean between successive `edges`, which run along their first axis."""
        integral = self.integral(edges)
        result: Array = (integral[1:] - integral[:-1]) / (edges[1:] - edges[:-1])[..., None]
        return result

    def _keep(self, first: int, last: int) -> None:
        """Drop all but the pieces from `first` to `last`."""
        if first:
            for column in self._ends, self._intercepts, self._values:
                column[: last - first + 1] = column[first : last + 1]
        self._ends[last - first : self._last] = math.inf
        self._last = last - first
        self._line = self._intercepts[self._last].tolist(), self._values[self._last].tolist()
