"""What a regression has learned, in the form from which predictions are read."""

import bisect

import numpy as np

from ..math.history import Array
from .features import Design, Rows
from .tuning import SPACING_S


class CorrectionTable:
    """For each horizon, one matrix from a row to the baseline's outcome and to its correction.

    Motion unlike any that was seen may give a wild correction, so each also has a limit.
    """

    def __init__(self, design: Design, horizons: Array, weights: Array, limits: Array) -> None:
        """Take weights (axis, horizon, term, 2) and limits (axis, horizon, 2)."""
        self._knots: list[float] = [0.0, *horizons.tolist()]  # with no correction at 0
        self.reach = self._knots[-1]  # s
        self._matrices = np.zeros((len(self._knots), len(design.matrix), 2, 2, 3))
        self._matrices[:, :, 0] = design.matrix[..., -3:-1].swapaxes(1, 2)
        by_input = design.matrix.swapaxes(0, 1)[:, None] @ weights
        self._matrices[1:, :, 1] = by_input.transpose(1, 2, 3, 0)
        self._limits = np.zeros((len(self._knots), 2, 3))
        self._limits[1:] = limits.transpose(1, 2, 0)
        self._asked: list[float] = []

    def outcomes(self, rows: Rows, horizons: list[float]) -> tuple[Array, Array]:
        """Return the baseline's outcomes and their corrections, each (..., horizon, 2, axis)."""
        if horizons != self._asked:  # Most ticks ask for the same as the last.
            self._asked, self._interpolated = horizons, self._interpolate(horizons)
        matrices, lows, highs = self._interpolated
        measured, planned = rows
        split = measured.shape[-1]
        # As (horizon, plan, input), which takes one product for each horizon.
        by_horizon = planned.reshape(-1, *planned.shape[-2:]).swapaxes(0, 1)
        found = measured[:, None] @ matrices[:, :split] + by_horizon @ matrices[:, split:]
        found = found.swapaxes(0, 1).reshape(*planned.shape[:-1], 2, 2, 3)
        return found[..., 0, :, :], np.minimum(np.maximum(found[..., 1, :, :], lows), highs)

    def _interpolate(self, horizons: list[float]) -> tuple[Array, Array, Array]:
        """Return the matrix for each horizon, and the least and the greatest correction."""
        knots, shares = self._knots, np.zeros((len(horizons), len(self._knots)))
        for row, horizon in enumerate(horizons):
            i = bisect.bisect(knots, horizon, 1, len(knots) - 1) - 1
            # The first horizon's weights serve from one sample's spacing up to its own.
            width = knots[i + 1] - knots[i] if i else min(SPACING_S, knots[1])
            share = min((horizon - knots[i]) / width, 1.0)
            shares[row, i], shares[row, i + 1] = 1.0 - share, share
        matrices = shares @ self._matrices.reshape(len(knots), -1)
        limits = (shares @ self._limits.reshape(len(knots), -1)).reshape(-1, 2, 3)
        return matrices.reshape(len(horizons), -1, 12), -limits, limits
