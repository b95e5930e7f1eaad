"""Exponentially weighted least squares, which every linear fit in the package uses."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from .history import Array

RELATIVE_RIDGE = 2e-6  # keeps collinear inputs solvable, also from moments stored as float32


class Fit(NamedTuple):
    """The solution of `inputs @ coefficients = outputs`. Each array starts with the batch axes."""

    coefficients: Array  # (input, output)
    inverse: Array  # of the normal matrix; times the noise variance, the coefficients' covariance
    explained: Array  # (output,); the share of each output's sum of squares, from 0 to 1


class LeastSquares:
    """Keeps the sums of products of rows `[inputs, outputs]`, for one problem or for a batch."""

    def __init__(self, inputs: int, outputs: int = 1, batch: tuple[int, ...] = ()) -> None:
        """Start with no rows. Rows may be real or complex."""
        self.moments: Array = np.zeros((*batch, inputs + outputs, inputs + outputs))
        self.count = 0.0  # the effective number of rows
        self._inputs, self._identity = inputs, np.eye(inputs)

    def add(self, rows: npt.ArrayLike, keep: npt.ArrayLike = 1.0) -> None:
        """Weigh the earlier rows by `keep`, a number or one for each problem, and add these.

        `rows` is (*batch, row, inputs + outputs). To weigh a row by w, scale it by the root of w.
        """
        rows, keep = np.asarray(rows), np.asarray(keep)
        self.moments = keep[..., None, None] * self.moments + rows.conj().swapaxes(-1, -2) @ rows
        self.count = float(keep.max()) * self.count + rows.shape[-2]

    def transform(self, matrix: npt.ArrayLike) -> None:
        """Change the variables, as if each row so far had been multiplied by a matrix."""
        matrix = np.asarray(matrix)
        self.moments = matrix.conj().T @ self.moments @ matrix

    def solve(self, ridge: npt.ArrayLike = 1e-12, prior: npt.ArrayLike = 0.0) -> Fit:
        """Return the fit, with a penalty of `ridge` on the squared distance from `prior`."""
        size, penalty = self._inputs, np.asarray(ridge)[..., None, None]
        normal, shared = self.moments[..., :size, :size], self.moments[..., :size, size:]
        inverse = np.linalg.inv(normal + (penalty + RELATIVE_RIDGE * normal) * self._identity)
        coefficients = inverse @ (shared + penalty * prior)
        totals = self.moments.diagonal(0, -2, -1)[..., size:].real + 1e-30
        return Fit(coefficients, inverse, (shared.conj() * coefficients).real.sum(-2) / totals)
