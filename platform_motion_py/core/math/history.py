"""Time-ordered items, and the piecewise-constant signal that they define.

Arrays have the channel first and the many times or cases last, where NumPy's loops are quickest.
"""

import abc
import bisect
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]

_T = TypeVar('_T')


class Signal(abc.ABC):
    """A vector function of time. `edges` are successive times along their first axis."""

    @abc.abstractmethod
    def integral(self, times: Array) -> Array:
        """Return the integral from an arbitrary start to each time: (channel, *times.shape)."""

    def integrals(self, edges: Array) -> Array:
        """Return the integral from each edge to the next: (channel, interval, ...)."""
        integral = self.integral(edges)
        result: Array = integral[:, 1:] - integral[:, :-1]
        return result

    def means(self, edges: Array) -> Array:
        """Return the mean from each edge to the next: (channel, interval, ...)."""
        result: Array = self.integrals(edges) / (edges[1:] - edges[:-1])
        return result


class Intervals:
    """Fixed intervals after a start that varies, in which a signal is read again and again."""

    def __init__(self, ends: Iterable[tuple[float, float]]) -> None:
        """Take the times from the start to each interval's two ends."""
        firsts, lasts = zip(*ends, strict=True)
        self._times = np.array(sorted({*firsts, *lasts}))
        self._firsts, self._lasts = self._times.searchsorted((firsts, lasts))
        self._durations = np.subtract(lasts, firsts)

    def means(self, signal: Signal, start: float) -> Array:
        """Return the signal's means: (channel, interval)."""
        integral = signal.integral(self._times + start)
        result: Array = integral.take(self._lasts, 1) - integral.take(self._firsts, 1)
        result /= self._durations
        return result


class History(Signal, Generic[_T]):
    """At least the last `span` seconds of a stream. Each item may set the signal's value."""

    def __init__(self, span: float, initial: Sequence[float] = ()) -> None:
        """Start empty. The signal has the `initial` value until the first item."""
        self.times: list[float] = []
        self.items: list[_T] = []
        self._span, self._width = span, len(initial)
        # Item i starts piece i + 1, on which the integral is the line `intercept + value * t`.
        self._starts = np.full(64, math.inf)
        self._lines = np.zeros((2 * self._width, 65))  # the intercepts, then the values
        self._lines[self._width :, 0] = initial

    def append(
        self, t: float, item: _T, value: Sequence[float] = (), start: float | None = None
    ) -> None:
        """Add the newest item. Its `value` holds from `start`, or else from `t`."""
        if len(self.times) == len(self._starts):
            self._copy_since(self.times[-1] - self._span, self)
        count, start = len(self.times), t if start is None else start
        self._starts[count] = start
        self._lines[:, count + 1] = self._joined(count, value, start)
        self.times.append(t)
        self.items.append(item)

    def set_initial(self, value: Sequence[float]) -> None:
        """Change the signal's value before the first item, of which there must be one."""
        self._lines[:, 0] = self._joined(1, value, float(self._starts[0]))

    def pop(self) -> tuple[float, _T]:
        """Remove the newest item, and return it with its time."""
        self._starts[len(self.times) - 1] = math.inf
        return self.times.pop(), self.items.pop()

    def pop_after(self, t: float) -> list[tuple[float, _T]]:
        """Remove the items later than `t`, and return them oldest first."""
        return [self.pop() for _ in range(len(self.times) - 1 - self.index(t))][::-1]

    def index(self, t: float) -> int:
        """Return the index of the last item at or before `t`, or -1."""
        return bisect.bisect_right(self.times, t) - 1

    def value(self, t: float) -> list[float]:
        """Return the value that the last item at or before `t` set."""
        value: list[float] = self._lines[self._width :, bisect.bisect(self.times, t)].tolist()
        return value

    def integral(self, times: Array) -> Array:
        """Return the integral at each time, at a cost that the history's length hardly changes."""
        lines = self._lines.take(self._starts.searchsorted(times), 1)
        result: Array = lines[: self._width] + lines[self._width :] * times
        return result

    def fork(self, since: float) -> 'History[_T]':
        """Return a copy of what holds from `since` on, which can be extended on its own."""
        result: History[_T] = History(math.inf, [0.0] * self._width)
        self._copy_since(since, result)
        return result

    def _joined(self, piece: int, value: Sequence[float], t: float) -> list[float]:
        """Return the line with the slope `value` that meets that of a piece at time `t`."""
        line: list[float] = self._lines[:, piece].tolist()
        width = self._width
        for i, new in enumerate(value):
            line[i] += (line[i + width] - new) * t
        line[width:] = value
        return line

    def _copy_since(self, t: float, target: 'History[_T]') -> None:
        first, count = max(0, self.index(t) - 1), len(self.times)
        kept = count - first
        starts = np.full(2 * kept + 64, math.inf)
        lines = np.empty((2 * self._width, len(starts) + 1))
        starts[:kept] = self._starts[first:count]
        lines[:, : kept + 1] = self._lines[:, first : count + 1]
        target._starts, target._lines = starts, lines
        target.times, target.items = self.times[first:], self.items[first:]


class Continued(Signal):
    """A signal whose future is replaced by predicted or planned values."""

    def __init__(self, past: Signal, starts: list[float], values: Array) -> None:
        """From each of the rising `starts` on, the first channels are these (channel, start)."""
        self._past, self._first, self._values = past, starts[0], values
        self._starts = np.array(starts)
        self._lengths = np.array([*map(operator.sub, starts[1:], starts), math.inf])

    def integral(self, times: Array) -> Array:
        """Return the integral at each time."""
        past = self._past.integral(np.minimum(times, self._first))[: len(self._values)]
        held = np.minimum(np.maximum(times.reshape(-1, 1) - self._starts, 0.0), self._lengths)
        result = self._weighted(held).reshape(*past.shape[:-1], -1)
        result += past
        return result

    def _weighted(self, held: Array) -> Array:
        """Return the sums (channel, time) of the values, `held` for so long (time, start)."""
        result: Array = self._values.dot(held.T)
        return result
