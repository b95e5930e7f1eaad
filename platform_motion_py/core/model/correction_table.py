"""What a regression has learned, in the form from which predictions are read."""

import bisect
import functools
from collections.abc import Sequence

import numpy as np

from ..math.history import Array
from .features import Design, Rows
from .tuning import SPACING_S


class CorrectionTable:
    """For each horizon, the weights that turn a row's terms into the baseline's correction.

    Motion unlike any that was seen may give a wild correction, so each also has a limit.
    """

    def __init__(self, design: Design, horizons: Array, weights: Array, limits: Array) -> None:
        """Take weights (axis, horizon, term, 2) and limits (axis, horizon, 2)."""
        self.design, self.weights, self.limits = design, weights, limits
        self.knots: list[float] = [0.0, *horizons.tolist()]  # with no correction at 0
        self.reach = self.knots[-1]  # s

    def outcomes(self, rows: Rows, horizons: Sequence[float]) -> tuple[Array, Array]:
        """Return the baseline's outcomes and their corrections: (axis, 2, horizon, plan)."""
        matrices, lows, highs = interpolated(self, tuple(horizons))
        measured, planned = rows
        split = measured.shape[1]
        baseline, corrections = matrices[..., :split] @ measured + matrices[..., split:] @ planned
        both = np.array((baseline, np.minimum(np.maximum(corrections, lows), highs)))
        both = both.reshape(2, len(horizons), 2, 3, -1).swapaxes(1, 3)
        return both[0], both[1]


@functools.lru_cache(maxsize=32)  # Ticks ask for the same few horizons again and again.
def interpolated(
    table: CorrectionTable, horizons: tuple[float, ...]
) -> tuple[Array, Array, Array]:
    """Return the matrices that read a row, and the least and the greatest corrections.

    The matrices are (baseline or correction, horizon, outcome and axis, input).
    """
    knots, shares = table.knots, np.zeros((len(horizons), len(table.knots)))
    for row, horizon in enumerate(horizons):
        i = bisect.bisect(knots, horizon, 1, len(knots) - 1) - 1
        # The first horizon's weights serve from one sample's spacing up to its own.
        width = knots[i + 1] - knots[i] if i else min(SPACING_S, knots[1])
        share = min((horizon - knots[i]) / width, 1.0)
        shares[row, i], shares[row, i + 1] = 1.0 - share, share
    by_term = table.design.matrix.swapaxes(1, 2)
    weights = shares[:, 1:] @ table.weights.transpose(0, 3, 1, 2)  # (axis, 2, horizon, term)
    matrices = np.empty((2, len(horizons), 2, 3, by_term.shape[2]))
    matrices[0] = by_term[:, -3:-1].swapaxes(0, 1)
    matrices[1] = (weights @ by_term[:, None]).swapaxes(0, 2)
    limits = (shares[:, 1:] @ table.limits).transpose(1, 2, 0).reshape(-1, 6, 1)
    return matrices.reshape(2, len(horizons), 6, -1), -limits, limits
