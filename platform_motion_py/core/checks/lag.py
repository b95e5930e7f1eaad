"""Finds how far one sensor's motion trails another's, by a regression at each lag of a grid."""

import math

import numpy as np

from ..math.history import Array
from ..math.least_squares import LeastSquares

LAG_STEP_S = 0.025
LAGS = LAG_STEP_S * np.arange(-16, 49)  # -0.4 to 1.2 s
MEMORY_S = 120.0  # of motion
MIN_STEPS = 10.0
MIN_EXPLAINED = 0.6  # of an output's motion, for that output to count
INDEPENDENT_SHARE = 0.7  # of the steps, since neighbours share a pose and much of their residual
MAX_ERROR_S = 0.025


class LagRegression:
    """Regresses steps of the poses on what a reference sensor measured so much earlier.

    The coefficients are free, so the reference's scale, mounting and slip do not matter. The lag
    is where the residuals are least, and the profile likelihood gives its standard error.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        """Take the number of the reference's channels, and of the poses'."""
        self.lag: float | None = None  # s, while it is known
        self.fit = LeastSquares(inputs, outputs, (len(LAGS),))
        self.best = int(np.abs(LAGS).argmin())  # the index of the likeliest lag
        self._inputs = inputs

    def observe(self, reference: Array, steps: Array, elapsed: float) -> None:
        """Add the poses' steps (step, output), and the reference's (lag, step, input)."""
        rows = np.concatenate((reference, np.broadcast_to(steps, (len(LAGS), *steps.shape))), 2)
        self.fit.add(rows, math.exp(-elapsed / MEMORY_S))
        if self.fit.count < MIN_STEPS:
            return
        explained = self.fit.solve(1e-9 * self.fit.moments[0].max() + 1e-12).explained
        informative = explained.max(axis=0) > MIN_EXPLAINED
        # The floor keeps exact data, which any lag may fit to rounding, from seeming to choose.
        residuals = np.maximum(1.0 - explained[:, informative], 0.0) + 1e-4
        freedom = INDEPENDENT_SHARE * (self.fit.count - self._inputs)
        self._locate(0.5 * freedom * np.log(residuals).sum(axis=1))

    def _locate(self, cost: Array) -> None:
        """Find the minimum of the negative log-likelihood, between grid points by a parabola."""
        best = int(cost.argmin())
        if not 0 < best < len(LAGS) - 1:
            self.lag = None
            return
        before, least, after = cost[best - 1 : best + 2].tolist()
        offset = 0.5 * (before - after) / (before + after - 2.0 * least + 1e-12)
        likelihoods = np.exp(least - cost)
        error = math.sqrt(likelihoods @ (LAGS - LAGS[best]) ** 2 / likelihoods.sum())
        self.lag = float(LAGS[best] + offset * LAG_STEP_S) if error < MAX_ERROR_S else None
        self.best = best
