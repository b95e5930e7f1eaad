"""Windows on a history, placed by a start and a length, whose means take one matrix product.

A prediction reads some thirty windows. At that size each NumPy call costs more than all of its
arithmetic, so the weights of the history's lines are themselves linear in a few terms.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .history import Array, Placed

Edge = tuple[float, float]  # lies at `start + edge[0] * length + edge[1]`


class Windows:
    """Each has either a fixed width, or one in proportion to the length."""

    def __init__(self, windows: Iterable[tuple[Edge, Edge]]) -> None:
        """Take the first and the last edge of each."""
        windows = list(windows)
        edges = sorted({edge for window in windows for edge in window})
        # The terms are 1, start, length, 1 / length and start / length.
        times = np.array([(offset, 1.0, stretch, 0.0, 0.0) for stretch, offset in edges])
        weights = np.zeros((len(windows), len(edges), 2, 5))
        for lines, (first, last) in zip(weights, windows, strict=True):
            stretched, fixed = last[0] - first[0], last[1] - first[1]
            assert not (stretched and fixed)
            for (stretch, offset), sign in (first, -1.0), (last, 1.0):
                line = [1.0, 0, 0, 0, 0], [offset, 1, stretch, 0, 0]  # 1, and the edge's time
                if stretched:
                    line = [0, 0, 0, 1, 0], [stretch, 0, 0, offset, 1]  # both over the length
                lines[edges.index((stretch, offset))] = (
                    sign / (stretched or fixed) * np.array(line)
                )
        self._terms = np.asfortranarray(np.vstack((times, weights.reshape(-1, 5))))
        self._shape = len(windows), 2 * len(edges)
        self._count = len(edges)
        self._offsets, _, self._stretches = times.T[:3, :, None]
        self._signs = np.sign(weights[:, :, 0].sum(axis=-1))

    def at(self, start: Array | float, length: Array | float) -> Placed:
        """Place the windows at a start, or at each of an array."""
        if not isinstance(start, np.ndarray):
            terms: Any = 1.0, start, length, 1.0 / length, start / length
            both = self._terms.dot(terms)
            return both[: self._count], both[self._count :].reshape(self._shape)
        return self._stretches * length + self._offsets + start, self._signs
