"""The one kind of history: items in the order of their times, and the signal that they make."""

import bisect
import math
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]

_T = TypeVar('_T')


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
        self._intercepts, self._values = np.zeros((2, 65, len(before)))
        self._values[0] = before
        self._line = [0.0] * len(before), before  # of the last piece

    def append(
        self, t: float, item: _T, value: Sequence[float] = (), start: float | None = None
    ) -> None:
        """Add the newest item. Its `value` holds from `start`, or else from `t`."""
        if len(self.times) == len(self._starts):
            self._keep_from(self.times[-1] - self._span, self)
        count, start = len(self.times), t if start is None else start
        self.times.append(t)
        self.items.append(item)
        intercept = [a + (b - c) * start for a, b, c in zip(*self._line, value, strict=True)]
        self._starts[count] = start
        self._intercepts[count + 1], self._values[count + 1] = self._line = intercept, value

    def pop(self) -> tuple[float, _T]:
        """Take back the newest item, and return it with its time."""
        count = len(self.times) - 1
        self._starts[count] = math.inf
        self._line = self._intercepts[count].tolist(), self._values[count].tolist()
        return self.times.pop(), self.items.pop()

    def pop_after(self, t: float) -> list[tuple[float, _T]]:
        """Take back the items later than `t`, and return them oldest first."""
        return [self.pop() for _ in range(len(self.times) - 1 - self.index(t))][::-1]

    def index(self, t: float) -> int:
        """Return the place of the last item at or before `t`, or -1."""
        return bisect.bisect_right(self.times, t) - 1

    def value(self, t: float) -> list[float]:
        """Return the vector of the last item at or before `t`."""
        result: list[float] = self._values[self.index(t) + 1].tolist()
        return result

    def integral(self, times: Array) -> Array:
        """Return the integral up to each time, from an arbitrary start: (*times.shape, width)."""
        pieces = self._starts.searchsorted(times)
        result: Array = self._values.take(pieces, 0)
        result *= times[..., None]
        result += self._intercepts.take(pieces, 0)
        return result

    def means(self, edges: Array) -> Array:
        """Return the mean between successive `edges`, which rise along their first axis."""
        integral = self.integral(edges)
        result: Array = (integral[1:] - integral[:-1]) / (edges[1:] - edges[:-1])[..., None]
        return result

    def fork(self, since: float) -> 'History[_T]':
        """Return a copy of what holds from `since` on, which can be continued on its own."""
        result: History[_T] = History(math.inf, self._line[1])
        self._keep_from(since, result)
        return result

    def _keep_from(self, t: float, target: 'History[_T]') -> None:
        """Give `target` what holds from `t` on, and as much room again."""
        first, count = max(0, self.index(t) - 1), len(self.times)
        kept = count - first
        starts = np.full(2 * kept + 64, math.inf)
        intercepts, values = np.empty((2, len(starts) + 1, self._values.shape[1]))
        starts[:kept] = self._starts[first:count]
        intercepts[: kept + 1] = self._intercepts[first : count + 1]
        values[: kept + 1] = self._values[first : count + 1]
        target._starts, target._intercepts, target._values = starts, intercepts, values
        target.times, target.items = self.times[first:], self.items[first:]
        target._line = self._line
