"""Ridge regressions that correct the physical model, one for each axis and horizon.

Each has two outputs: the mean velocity by the poses, and the twist at the end. Both are changes
from the twist at the start. The *baseline* is the physical model's outcome, with the gyro's turn
where there is one. Arrays start with (axis, horizon).
"""

import collections
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..math.history import Array
from ..math.least_squares import LeastSquares
from ..math.packing import packed, unpacked
from .correction_table import CorrectionTable
from .features import Regime, design
from .tuning import HORIZONS_S, SPACING_S, Tuning

NOISE_FLOOR = 1e-8  # (m/s)^2 or (rad/s)^2; keeps exact data from dividing by zero
TRUST_PRIOR_ROWS = 10.0
MAX_FORGETTING_GAIN = 60.0  # so that one bump cannot erase all that was learned

_SHAPE = 3, len(HORIZONS_S)
_LESS_BASELINE = np.array([[-1.0, 0.0], [0.0, -1.0], [1.0, 1.0]])  # on the last three terms


class Regression:
    """Learns from batches of rows whose outcomes are known. Predictions read its `table`."""

    def __init__(self, regime: Regime, tuning: Tuning) -> None:
        """Start by correcting nothing."""
        self.design = design(regime, tuning.without)
        self.experience = 0.0  # s of motion that are remembered
        self._tuning, self._ridge = tuning, tuning.ridge[regime.wheels]
        self._prior_trust = tuning.prior_trust[regime.wheels]
        self._batch_share = tuning.batch_share[regime.wheels]
        size = self._size = len(self.design.names)
        self._prior = np.eye(size, 2)  # The first two features are the best input's outcome.
        self._fit = LeastSquares(size, 2, _SHAPE)
        self._noise = np.zeros((2, *_SHAPE))  # the sum of the squared residuals, and their count
        self._trust = np.zeros((2, *_SHAPE, 2))  # sums of correction * error, and correction^2
        self._horizons = HORIZONS_S.copy()  # as the samples really fall
        self._seconds = np.zeros(3)  # of motion, by axis
        self._unsolved = 0.0  # s of motion since the weights were renewed
        # The time of each recent batch, and the sums from before it.
        self._earlier = collections.deque[tuple[float, tuple[Array, ...]]](maxlen=4)
        # The weights of the last few batches, newest first.
        self._weights = collections.deque([np.tile(self._prior, (*_SHAPE, 1, 1))], maxlen=5)
        self._largest = np.zeros((*_SHAPE, 2))  # of the baseline's errors that are remembered
        self.table = self._tabulate()

    def learn(
        self, terms: Array, outcomes: Array, horizons: Array, used: Array, step: float, t: float
    ) -> None:
        """Learn from terms (axis, horizon, n, term) and their outcomes (axis, horizon, n, 2).

        `horizons` and the mask `used` are (horizon, n). Each of the n stands for `step` seconds,
        and the last is of time `t`.
        """
        sums = self._fit.moments, self._noise, self._trust.copy(), self._seconds
        self._earlier.append((t, sums))
        tuning, x, twist = self._tuning, terms[..., : self._size], terms[..., -1:]
        baseline, targets = terms[..., -3:-1] - twist, outcomes - twist
        counts = used.sum(axis=1)
        rate = counts / (counts + self._noise[1].max(axis=0) + 1e-9)
        self._horizons += rate * ((horizons * used).sum(axis=1) / (counts + 1e-9) - self._horizons)
        used = used * (np.einsum('...f,...f->...', x, x) > 1e-12)  # An idle axis teaches nothing.
        elapsed = used.sum(axis=-1) * min(step, 4.0 * SPACING_S)

        # Each horizon is scored with the weights of the time when it would have been predicted.
        ages = (HORIZONS_S - SPACING_S) // (step * used.shape[-1])
        ages = np.minimum(ages, len(self._weights) - 1).astype(int).tolist()
        earlier = [self._weights[age][:, i] for i, age in enumerate(ages)]
        predicted = x @ np.array(earlier).swapaxes(0, 1)
        squares = used * (targets[..., 0] - predicted[..., 0]) ** 2
        total, count = batch = np.array((squares, used)).sum(axis=-1)
        residual_ratio = total / (count * self._variance + 1e-30)
        self._noise = self._noise * np.exp(-elapsed / tuning.noise_time_s) + batch

        # Huber-like weights, so that a bump teaches little.
        noise = self._variance[..., None]
        weights = (used * noise / np.maximum(noise, squares / tuning.outlier_sigmas**2))[..., None]
        corrections = predicted - baseline
        products = corrections * np.array((targets - baseline, corrections))
        self._trust *= np.exp(-elapsed / tuning.trust_time_s)[..., None]
        self._trust += (weights.swapaxes(-1, -2) @ products)[..., 0, :]

        keep = np.exp(-elapsed / tuning.forgetting_time_s)
        errors = (weights * np.abs(targets - baseline)).max(axis=2)
        self._largest = np.maximum(keep[..., None] * self._largest, errors)
        self._seconds = self._seconds * keep[:, 0] + elapsed.max(axis=1)
        # A variable forgetting factor: residuals far above the usual show that the base changed.
        gain = ((residual_ratio / tuning.change_ratio) ** 2).clip(1.0, MAX_FORGETTING_GAIN)
        self._fit.add(np.concatenate((x, targets), axis=-1) * np.sqrt(weights), keep**gain)
        self._unsolved += float((gain * elapsed).max())

    def solve(self, *, always: bool = False) -> None:
        """Renew the trust; and the weights, once there is enough new motion."""
        noise, weights = self._variance, self._weights[0]
        self.experience = float(self._seconds.max())
        if always or self._unsolved > self._batch_share * self.experience:
            weights, self._unsolved = self._fit.coefficients(self._ridge * noise, self._prior), 0.0
        self._weights.appendleft(weights)
        self.table = self._tabulate()

    def undo(self, since: float, until: float) -> None:
        """Take back the recent batches that end between two times."""
        while self._earlier and since < self._earlier[-1][0] <= until:
            _, (self._fit.moments, self._noise, self._trust, self._seconds) = self._earlier.pop()
        self.solve(always=True)

    def forget(self, axis: int) -> None:
        """Forget what was learned of one axis."""
        self._fit.moments[axis] = self._trust[:, axis] = self._seconds[axis] = 0.0
        self._earlier.clear()
        self.solve(always=True)

    def export_learned(self) -> dict[str, Any]:
        """Return the sums that the weights follow from. `moments` is the upper part of X'[X Y]."""
        rows, columns = np.triu_indices(self._size, m=self._size + 2)
        return {
            'features': list(self.design.names),
            'horizons': self._horizons.tolist(),
            'seconds': self._seconds.tolist(),
            'moments': packed(self._fit.moments[..., rows, columns]),
            'noise': packed(self._noise),
            'trust': packed(self._trust),
            'largest': packed(self._largest),
        }

    def import_learned(self, data: Mapping[str, Any]) -> None:
        """Restore what `export_learned` gave. Features match by name; new ones start cold."""
        names, size = list(data['features']), len(data['features'])
        rows, columns = np.triu_indices(size, m=size + 2)
        moments = np.zeros((*_SHAPE, size + 2, size + 2))
        stored = unpacked(data['moments'], (*_SHAPE, len(rows)))
        moments[..., columns, rows] = moments[..., rows, columns] = stored
        ours = [*self.design.names, 0, 1]  # with the two outputs
        self._fit.moments = moments
        self._fit.transform([[float(name == each) for each in ours] for name in [*names, 0, 1]])
        self._horizons = unpacked(data['horizons'], HORIZONS_S.shape).clip(1e-3, None)
        self._seconds = unpacked(data['seconds'], (3,))
        self._noise = np.abs(unpacked(data['noise'], self._noise.shape))
        self._trust = unpacked(data['trust'], self._trust.shape)
        self._largest = np.abs(unpacked(data['largest'], self._largest.shape))
        self.solve(always=True)
        self._weights = collections.deque([self._weights[0]], maxlen=5)

    def _tabulate(self) -> CorrectionTable:
        """Return the corrections, as far as they have lately come true."""
        firmness = TRUST_PRIOR_ROWS * self._variance[..., None]
        # Trust is the least-squares slope of the baseline's errors on the corrections.
        trust = (self._trust[0] + self._prior_trust * firmness) / (self._trust[1] + firmness)
        trust = trust.clip(0.0, 1.0) * (self._seconds > 0.0)[:, None, None]
        weights = trust[:, :, None] * self._weights[0], trust[:, :, None] * _LESS_BASELINE
        horizons = np.maximum.accumulate(self._horizons) + 1e-6 * HORIZONS_S  # strictly rising
        limits = self._tuning.max_correction * self._largest
        return CorrectionTable(self.design, horizons, np.concatenate(weights, axis=2), limits)

    @property
    def _variance(self) -> Array:
        return np.asarray(self._noise[0] / (self._noise[1] + 1e-9) + NOISE_FLOOR)
