"""A bounded history of a piecewise-constant signal, made for taking means over many windows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]

CAPACITY = 4096  # pieces; when full, the older half goes


class Signal:
    """Each piece holds from its start to the next one's; the ends extend for ever."""

    def __init__(self, t: float, value: Sequence[float]) -> None:
        """Start with one piece."""
        self._starts = np.zeros(CAPACITY)
        # On each piece the integral is the line `intercept + value * t`.
        self._lines = np.zeros((CAPACITY, 2, len(value)))
        self._starts[0], self._lines[0, 1] = t, value
        self._size = 1

    def append(self, t: float, value: Sequence[float]) -> None:
        """Let `value` hold from `t` on, in place of any piece that starts at or after `t`."""
        size, starts, lines = self._size, self._starts, self._lines
        while size > 1 and starts[size - 1] >= t:
            size -= 1
        if size == CAPACITY:
            size //= 2
            starts[:size], lines[:size] = starts[size:], lines[size:]
        before, line = lines[size - 1], lines[size]
        starts[size], line[1] = t, value
        line[0] = before[0] + (before[1] - line[1]) * t
        self._size = size + 1

    def integral(self, times: Array) -> Array:
        """Return the integral up to each time, from an arbitrary start: (*times.shape, width)."""
        lines = self._lines.take(self._starts[1 : self._size].searchsorted(times), axis=0)
        result: Array = lines[..., 0, :] + lines[..., 1, :] * times[..., None]
        return result

    def means(self, edges: Array) -> Array:
        """Return the mean between successive `edges`, which run along their first axis."""
        integral = self.integral(edges)
        result: Array = (integral[1:] - integral[:-1]) / (edges[1:] - edges[:-1])[..., None]
        return result
