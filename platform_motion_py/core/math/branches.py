"""A signal that has one past and many futures, one for each of a planner's plans."""

import math
from typing import Any

import numpy as np

from .history import Array, History, Placed
from .slabs import product


class Branches:
    """Reads as a `History` does, with an axis of plans before that of the channels."""

    def __init__(self, past: History[Any], times: Array, values: Array) -> None:
        """From each of the rising `times` on, the first channels are `values`.

        Those are (channel, time, plan). Results keep the plans innermost in memory, and are in
        single precision, as is all that follows from them: both make the arithmetic quick.
        """
        self._past, self._times, self._values = past, times, values.astype(np.float32, copy=False)
        self._durations = np.diff(times, append=math.inf)

    def averaged(self) -> 'Branches':
        """Return the one branch that is the mean of all."""
        return Branches(self._past, self._times, self._values.mean(axis=2, keepdims=True))

    def means(self, edges: Array) -> Array:
        """Return the mean between successive `edges`: (interval, plan, channel)."""
        weights = np.diff(np.eye(len(edges)), axis=0) / np.diff(edges)[:, None]
        return self._combined(edges, weights).transpose(1, 2, 0)

    def within(self, windows: Placed) -> Array:
        """Return the mean in each window of one placing: (plan, window, channel)."""
        edges, weights = windows
        return self._combined(edges, weights[:, ::2]).T

    def _combined(self, edges: Array, weights: Array) -> Array:
        """Return (channel, sum, plan): the integrals up to the edges, by weights (sum, edge)."""
        past = weights @ self._past.integral(np.minimum(edges, self._times[0]))
        spent = weights @ (edges[:, None] - self._times).clip(0.0, self._durations)
        result = product(spent.astype(np.float32), self._values)
        result += past.T[: len(result), :, None].astype(np.float32)
        return result
