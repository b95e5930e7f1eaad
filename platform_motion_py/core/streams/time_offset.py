"""How far one sensor's motion trails another's, by a regression at each of a grid of lags."""

import math

import numpy as np

from ..math.history import Array

SPACING = 0.025  # s
LAGS = SPACING * np.arange(-16, 49)  # -0.4 to 1.2 s
MEMORY = 120.0  # s of motion
FEWEST = 12.0  # steps
EXPLAINED = 0.6  # share of an output's motion that the other sensor must explain, for it to count
INDEPENDENT = 0.5  # of the steps; neighbours share a pose, and much of their misfit
KNOWN = 0.025  # s; the standard error under which a lag is believed


class TimeOffset:
    """Regresses steps of the poses on what a reference sensor measured so much earlier.

    The coefficients are free, so the reference's scale, mounting and slip do not matter. The lag
    is where the residuals are least, and the profile likelihood gives its standard error.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        """Take the number of the reference's channels, and of the poses'."""
        self.found: float | None = None  # s, while the lag is known
        self.count = 0.0  # steps that are remembered
        self._inputs, self._best = inputs, int(np.abs(LAGS).argmin())
        self._moments = np.zeros((len(LAGS), inputs + outputs, inputs + outputs))

    @property
    def moments(self) -> Array:
        """The sums of products of all channels, the reference's first, at the likeliest lag."""
        result: Array = self._moments[self._best]
        return result

    def observe(self, reference: Array, steps: Array, elapsed: float) -> None:
        """Take the reference's travel (lag, n, input) during the poses' steps (n, output)."""
        rows = np.concatenate((reference, np.broadcast_to(steps, (len(LAGS), *steps.shape))), 2)
        keep, k = math.exp(-elapsed / MEMORY), self._inputs
        self._moments = keep * self._moments + rows.swapaxes(1, 2) @ rows
        self.count = keep * self.count + len(steps)
        if self.count < FEWEST:
            return
        normal, shared = self._moments[:, :k, :k], self._moments[:, :k, k:]
        ridge = (1e-9 * normal.max() + 1e-12) * np.eye(k)
        totals = np.diagonal(self._moments[0])[k:] + 1e-12
        explained = (shared * np.linalg.solve(normal + ridge, shared)).sum(axis=1) / totals
        telling = explained.max(axis=0) > EXPLAINED
        # The floor keeps exact data, which any lag may fit to rounding, from seeming to choose.
        residuals = np.maximum(1.0 - explained[:, telling], 0.0) + 1e-4
        self._locate(0.5 * INDEPENDENT * (self.count - k) * np.log(residuals).sum(axis=1))

    def _locate(self, cost: Array) -> None:
        """Take the negative log-likelihood of each lag."""
        best, weights = int(cost.argmin()), np.exp(cost.min() - cost)
        if not 0 < best < len(LAGS) - 1:
            self.found = None
            return
        before, least, after = cost[best - 1 : best + 2].tolist()
        value = LAGS[best] + 0.5 * SPACING * (before - after) / (
            before + after - 2 * least + 1e-12
        )
        error = math.sqrt(weights @ (LAGS - LAGS[best]) ** 2 / weights.sum())
        self.found, self._best = float(value) if error < KNOWN else None, best
