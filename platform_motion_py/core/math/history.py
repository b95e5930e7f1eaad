"""The one kind of history: items in the order of their times, and the signal that they make."""

import bisect
import math
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]

_T = TypeVar('_T')

# The edges and the weights of windows in time: placed once, or with a column of edges for each of
# many times. The weights of one placing turn the lines at its edges into means: (window, 2 edge).
# Those of many only pick each window's first and last edge, with -1 and 1: (window, edge).
Placed = tuple[Array, Array]


class History(Generic[_T]):
    """The last `span` of a stream.

    Each item may bring a vector, which holds from its `start` to the next item's. The integral of
    that signal gives its mean over any window at one cost, whatever the stream's rate.
    """

    def __init__(self, span: float, before: Sequence[float] = ()) -> None:
        """Start empty. The signal is `before` until the first item."""
        self.times: list[float] = []
        self.items: list[_T] = []
        self._span = span
        # On piece i the integral is the line `intercept + value * t`. Item i has piece i + 1.
        self._starts = np.full(64, math.inf)
        self._width = len(before)
        self._lines = np.empty((65, 2 * len(before)))  # the intercepts, then the values
        self._lines[0] = [*[0.0] * len(before), *before]
        self._pieces: list[list[float]] = [self._lines[0].tolist()]  # for use without NumPy
        # The starts of the newest pieces, which enter the arrays only once those are read. A
        # message that needs no NumPy call costs much less, on a core whose caches are cold.
        self._pending: list[float] = []

    def append(
        self, t: float, item: _T, value: Sequence[float] = (), start: float | None = None
    ) -> None:
        """Add the newest item. Its `value` holds from `start`, or else from `t`."""
        if len(self.times) == len(self._starts):
            self._keep_from(self.times[-1] - self._span, self)
        start = t if start is None else start
        self.times.append(t)
        self.items.append(item)
        line, width = self._pieces[-1].copy(), self._width
        for i, new in enumerate(value):
            line[i] += (line[i + width] - new) * start
        line[width:] = value
        self._pieces.append(line)
        self._pending.append(start)

    def pop(self) -> tuple[float, _T]:
        """Take back the newest item, and return it with its time."""
        if self._pending:
            self._pending.pop()
        else:
            self._starts[len(self.times) - 1] = math.inf
        self._pieces.pop()
        return self.times.pop(), self.items.pop()

    def pop_after(self, t: float) -> list[tuple[float, _T]]:
        """Take back the items later than `t`, and return them oldest first."""
        return [self.pop() for _ in range(len(self.times) - 1 - self.index(t))][::-1]

    def index(self, t: float) -> int:
        """Return the place of the last item at or before `t`, or -1."""
        return bisect.bisect_right(self.times, t) - 1

    def value(self, t: float) -> list[float]:
        """Return the vector of the last item at or before `t`."""
        return self._pieces[bisect.bisect(self.times, t)][self._width :]

    def integral(self, times: Array) -> Array:
        """Return the integral up to each time, from an arbitrary start: (*times.shape, width)."""
        self._flush()
        # Whole rows of halves, since NumPy is slow at arithmetic on many short slices.
        halves, pieces = self._lines.reshape(-1, self._width), 2 * self._starts.searchsorted(times)
        result: Array = halves.take(pieces + 1, 0)
        result *= times.repeat(self._width).reshape(result.shape)
        result += halves.take(pieces, 0)
        return result

    def within(self, windows: Placed) -> Array:
        """Return the mean in each window: (window, width), or for many (n, window, width)."""
        edges, weights = windows
        result: Array
        if edges.ndim == 1:
            self._flush()
            lines = self._lines.take(self._starts.searchsorted(edges), 0)
            result = weights.dot(lines.reshape(-1, self._width))
        else:
            sums: Array = weights.dot(self.integral(edges).reshape(len(edges), -1))
            result = sums.reshape(len(weights), -1, self._width).swapaxes(0, 1)
            np.divide(result, weights.dot(edges).T[..., None], out=result)
        return result

    def means(self, edges: Array) -> Array:
        """Return the mean between successive `edges`, which rise along their first axis."""
        integral = self.integral(edges)
        result: Array = (integral[1:] - integral[:-1]) / (edges[1:] - edges[:-1])[..., None]
        return result

    def fork(self, since: float) -> 'History[_T]':
        """Return a copy of what holds from `since` on, which can be continued on its own."""
        result = object.__new__(History)
        result._span, result._width, result._pending = math.inf, self._width, []
        self._keep_from(since, result, 0)
        return result

    def _flush(self) -> None:
        if self._pending:
            for i, start in enumerate(self._pending, len(self.times) - len(self._pending)):
                self._starts[i], self._lines[i + 1] = start, self._pieces[i + 1]
            self._pending.clear()

    def _keep_from(self, t: float, target: 'History[_T]', growth: int = 1) -> None:
        """Give `target` what holds from `t` on, and room for `growth` times as much again."""
        self._flush()
        first, count = max(0, self.index(t) - 1), len(self.times)
        kept = count - first
        starts = np.empty(kept + growth * kept + 64)
        lines = np.empty((len(starts) + 1, 2 * self._width))
        starts[:kept], starts[kept:] = self._starts[first:count], math.inf
        lines[: kept + 1] = self._lines[first : count + 1]
        target._starts, target._lines, target._pieces = starts, lines, self._pieces[first:]
        target.times, target.items = self.times[first:], self.items[first:]
