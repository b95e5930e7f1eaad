"""Time-ordered items, and the piecewise-constant signal that they define."""

import bisect
import math
from collections.abc import Sequence
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]

_T = TypeVar('_T')


class Signal(Protocol):
    """A vector function of time."""

    def means(self, edges: Array) -> Array:
        """Return the means between `edges`, which rise along their last axis: (..., channel)."""


class History(Generic[_T]):
    """At least the last `span` seconds of a stream. Each item may set the signal's value."""

    def __init__(self, span: float, initial: Sequence[float] = ()) -> None:
        """Start empty. The signal has the `initial` value until the first item."""
        self.times: list[float] = []
        self.items: list[_T] = []
        self._span, self._width = span, len(initial)
        # Item i starts piece i + 1, on which the integral is the line `intercept + value * t`.
        self._starts = np.full(64, math.inf)
        self._lines = np.zeros((65, 2 * self._width))  # the intercepts, then the values
        self._lines[0, self._width :] = initial

    def append(
        self, t: float, item: _T, value: Sequence[float] = (), start: float | None = None
    ) -> None:
        """Add the newest item. Its `value` holds from `start`, or else from `t`."""
        if len(self.times) == len(self._starts):
            self._copy_since(self.times[-1] - self._span, self)
        count, start = len(self.times), t if start is None else start
        self._starts[count] = start
        self._lines[count + 1] = self._joined(self._lines[count].tolist(), value, start)
        self.times.append(t)
        self.items.append(item)

    def set_initial(self, value: Sequence[float]) -> None:
        """Change the signal's value before the first item, of which there must be one."""
        self._lines[0] = self._joined(self._lines[1].tolist(), value, float(self._starts[0]))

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
        value: list[float] = self._lines[bisect.bisect(self.times, t), self._width :].tolist()
        return value

    def integral(self, times: Array) -> Array:
        """Return the integral from an arbitrary start to each time: (*times.shape, width)."""
        lines = self._lines.take(self._starts.searchsorted(times), 0)
        result: Array = lines[..., : self._width] + lines[..., self._width :] * times[..., None]
        return result

    def means(self, edges: Array) -> Array:
        """Return the means between `edges`. The integral gives each at a fixed cost."""
        integral, durations = self.integral(edges), edges[..., 1:] - edges[..., :-1]
        result: Array = (integral[..., 1:, :] - integral[..., :-1, :]) / durations[..., None]
        return result

    def fork(self, since: float) -> 'History[_T]':
        """Return a copy of what holds from `since` on, which can be extended on its own."""
        result: History[_T] = History(math.inf, [0.0] * self._width)
        self._copy_since(since, result)
        return result

    def _joined(self, line: list[float], value: Sequence[float], t: float) -> list[float]:
        """Return the line with the slope `value` that meets another at time `t`."""
        width = self._width
        return [*[line[i] + (line[i + width] - new) * t for i, new in enumerate(value)], *value]

    def _copy_since(self, t: float, target: 'History[_T]') -> None:
        first, count = max(0, self.index(t) - 1), len(self.times)
        kept = count - first
        starts = np.full(2 * kept + 64, math.inf)
        lines = np.empty((len(starts) + 1, 2 * self._width))
        starts[:kept] = self._starts[first:count]
        lines[: kept + 1] = self._lines[first : count + 1]
        target._starts, target._lines = starts, lines
        target.times, target.items = self.times[first:], self.items[first:]


class Continued:
    """A signal whose future is replaced by predicted or planned values."""

    def __init__(self, past: History[Any], starts: list[float], values: Array) -> None:
        """From each of the rising `starts` on, the first channels are `values`: (time, channel).

        `values` may have a further, last axis of alternatives, which becomes the result's first.
        """
        self._past, self._first, self._values = past, starts[0], values
        self._starts, self._ends = np.array((starts, [*starts[1:], math.inf]))

    def means(self, edges: Array) -> Array:
        """Return the means between `edges`: (*alternatives, ..., channel)."""
        count, width, *alternatives = self._values.shape
        first, last = edges[..., :-1, None], edges[..., 1:, None]
        overlaps = np.minimum(last, self._ends) - np.maximum(first, self._starts)
        shares = np.maximum(overlaps, 0.0) / (last - first)
        result: Array = shares.reshape(-1, count) @ self._values.reshape(count, -1)
        before = self._past.integral(np.minimum(edges, self._first))[..., :width]
        past = (before[..., 1:, :] - before[..., :-1, :]) / (last - first)
        result = result.reshape(past.size, -1)
        result += past.reshape(-1, 1)
        return result.T.reshape(*alternatives, *past.shape)
