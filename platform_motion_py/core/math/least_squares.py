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
        self._inputs = inputs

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

    def coefficients(self, ridge: npt.ArrayLike = 1e-12, prior: npt.ArrayLike = 0.0) -> Array:
        """Return the coefficients, with `ridge` as the penalty on their distance from `prior`."""
        size, penalty = self._inputs, np.asarray(ridge)[..., None, None]
        shared = self.moments[..., :size, size:] + penalty * prior
        return np.asarray(np.linalg.solve(self._normal(penalty), shared))

    def solve(self, ridge: float = 1e-12) -> Fit:
        """Return the coefficients, with how well they are known."""
        size, inverse = self._inputs, np.linalg.inv(self._normal(ridge))
        shared = self.moments[..., :size, size:]
        coefficients = inverse @ shared
        totals = self.moments.diagonal(0, -2, -1)[..., size:].real + 1e-30
        return Fit(coefficients, inverse, (shared.conj() * coefficients).real.sum(-2) / totals)

    def _normal(self, ridge: float | Array) -> Array:
        normal = self.moments[..., : self._inputs, : self._inputs].copy()
        diagonal = np.einsum('...ii->...i', normal)[..., None]  # a view
        diagonal += ridge + RELATIVE_RIDGE * diagonal
        return normal
