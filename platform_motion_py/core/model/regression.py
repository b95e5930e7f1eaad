"""Ridge regressions that correct the physical model, one for each axis and horizon.

Each has two outputs: the mean velocity by the poses, and the twist at the end. Both are changes
from the twist at the start. The *baseline* is the physical model's outcome, with the gyro's turn
where there is one. Arrays start with (axis, horizon).
"""

import bisect
import collections
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..math.history import Array
from ..math.least_squares import LeastSquares
from ..math.packing import packed, unpacked
from .features import Regime, design
from .tuning import HORIZONS_S, SPACING_S, Tuning

NOISE_FLOOR = 1e-8  # (m/s)^2 or (rad/s)^2; keeps exact data from dividing by zero
TRUST_PRIOR_ROWS = 10.0

_SHAPE = 3, len(HORIZONS_S)


class Regression:
    """Learns from batches of rows whose outcomes are known, and gives the correction for a row."""

    def __init__(self, regime: Regime, tuning: Tuning) -> None:
        """Start by correcting nothing."""
        self.design = design(regime, tuning.without)
        self.experience = 0.0  # s of motion that are remembered
        self._ridge, self._prior_trust = (
            tuning.ridge[regime.wheels],
            tuning.prior_trust[regime.wheels],
        )
        self._tuning, size = tuning, len(self.design.names)
        self._size, self._prior = (
            size,
            np.eye(size, 2),
        )  # The first two features are the best input.
        self._fit = LeastSquares(size, 2, _SHAPE)
        self._noise = np.zeros((2, *_SHAPE))  # the sum of the squared residuals, and their count
        self._trust = np.zeros(
            (2, *_SHAPE, 2)
        )  # sums of the correction times the error, and itself
        self._horizons = HORIZONS_S.copy()  # as the samples really fall
        self._knots = [0.0, *HORIZONS_S.tolist()]
        self._seconds, self._unsolved = (
            np.zeros(3),
            0.0,
        )  # of motion by axis; and since the last fit
        self._weights = collections.deque([np.tile(self._prior, (*_SHAPE, 1, 1))], maxlen=5)
        # By (horizon, axis), the matrix from a row's terms to: its features times the inverse of
        # the normal matrix; the correction at the horizon before; and its change up to this one.
        self._table = np.zeros((*_SHAPE[::-1], size + 3, size + 4))

    @property
    def reach(self) -> float:
        """The longest horizon that it corrects, s."""
        return self._knots[-1]

    def correction(self, terms: Array, horizons: list[float]) -> Array:
        """Return what to add to the baseline, (..., horizon, 2, axis), for such terms.

        It fades by the row's leverage, which is the correction's variance over the noise's.
        """
        knots, size = self._knots, self._size
        above = [bisect.bisect(knots, horizon, 1, len(knots) - 1) for horizon in horizons]
        # The first horizon's weights serve from one sample's spacing up to its own.
        widths = [knots[i] - knots[i - 1] if i > 1 else min(SPACING_S, knots[1]) for i in above]
        shares = [
            min((horizon - knots[i - 1]) / width, 1.0)
            for horizon, i, width in zip(horizons, above, widths, strict=True)
        ]
        rows = terms.reshape(-1, *terms.shape[-3:]).transpose(
            1, 2, 0, 3
        )  # (horizon, axis, n, term)
        found = rows @ self._table[[i - 1 for i in above]]
        leverage = np.einsum('...f,...f->...', found[..., :size], rows[..., :size])
        change = found[..., -4:-2] + np.array(shares)[:, None, None, None] * found[..., -2:]
        faded: Array = change / (1.0 + leverage[..., None])
        return faded.transpose(2, 0, 3, 1).reshape(*terms.shape[:-2], 2, 3)

    def learn(
        self, terms: Array, outcomes: Array, horizons: Array, used: Array, step: float
    ) -> None:
        """Learn from terms (horizon, n, axis, term) and their outcomes (horizon, n, 2, axis).

        `horizons` and the mask `used` are (horizon, n). Each of the n stands for `step` seconds.
        """
        tuning, terms = self._tuning, terms.transpose(2, 0, 1, 3)
        x, twist = terms[..., : self._size], terms[..., -1:]
        baseline, targets = terms[..., -3:-1] - twist, outcomes.transpose(3, 0, 1, 2) - twist
        counts = used.sum(axis=1)
        rate = counts / (counts + self._noise[1].max(axis=0) + 1e-9)
        self._horizons += rate * ((horizons * used).sum(axis=1) / (counts + 1e-9) - self._horizons)
        used = used * (np.einsum('...f,...f->...', x, x) > 1e-12)
        elapsed = used.sum(axis=-1) * min(step, 4.0 * SPACING_S)

        # Each horizon is scored with the weights of the time when it would have been predicted.
        ages = np.minimum(
            (HORIZONS_S - SPACING_S) // (step * used.shape[-1]), len(self._weights) - 1
        )
        earlier = [self._weights[int(age)][:, i] for i, age in enumerate(ages.tolist())]
        predicted = x @ np.array(earlier).swapaxes(0, 1)
        squares = used * (targets[..., 0] - predicted[..., 0]) ** 2
        self._noise *= np.exp(-elapsed / tuning.noise_time_s)
        self._noise += squares.sum(axis=-1), used.sum(axis=-1)
        noise = self._variance[..., None]
        weights = (used * noise / np.maximum(noise, squares / tuning.outlier_sigmas**2))[..., None]
        corrections = predicted - baseline
        products = corrections * np.array((targets - baseline, corrections))
        self._trust *= np.exp(-elapsed / tuning.trust_time_s)[..., None]
        self._trust += (weights.swapaxes(-1, -2) @ products)[..., 0, :]

        keep = np.exp(-elapsed / tuning.forgetting_time_s)
        self._fit.add(np.concatenate((x, targets), axis=-1) * np.sqrt(weights), keep)
        self._seconds = self._seconds * keep[:, 0] + elapsed.max(axis=1)
        self._unsolved += float(elapsed.max())
        self.experience = float(self._seconds.max())

    def solve(self, *, always: bool = False) -> None:
        """Renew the trust; and the weights, once there is enough new motion."""
        size, noise, weights = self._size, self._variance, self._weights[0]
        if always or self._unsolved > self._tuning.batch_share * self.experience:
            weights, inverse, _ = self._fit.solve(self._ridge * noise, self._prior)
            self._table[..., :size, :size] = inverse.swapaxes(0, 1) / self._tuning.half_leverage
            self._unsolved = 0.0
        self._weights.appendleft(weights)
        # Trust is the least-squares slope of the baseline's errors on the corrections.
        firmness = TRUST_PRIOR_ROWS * noise[..., None]
        trust = (self._trust[0] + self._prior_trust * firmness) / (self._trust[1] + firmness)
        trust = trust.clip(0.0, 1.0) * (self._seconds > 0.0)[:, None, None]
        less_baseline = np.broadcast_to([[-1.0, 0.0], [0.0, -1.0], [1.0, 1.0]], (*_SHAPE, 3, 2))
        trusted = (np.concatenate((weights, less_baseline), 2) * trust[:, :, None]).swapaxes(0, 1)
        self._table[1:, ..., -4:-2] = trusted[:-1]
        self._table[..., -2:] = trusted - self._table[..., -4:-2]
        self._knots = [0.0, *(np.maximum.accumulate(self._horizons) + 1e-6 * HORIZONS_S).tolist()]

    def forget(self, axis: int) -> None:
        """Forget what was learned of one axis."""
        self._fit.moments[axis] = self._trust[:, axis] = self._seconds[axis] = 0.0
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
        }

    def import_learned(self, data: Mapping[str, Any]) -> None:
        """Restore what `export_learned` gave. Features are matched by name, and new ones start at 0."""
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
        self.experience = float(self._seconds.max())
        self.solve(always=True)
        self._weights = collections.deque([self._weights[0]], maxlen=5)

    @property
    def _variance(self) -> Array:
        return np.asarray(self._noise[0] / (self._noise[1] + 1e-9) + NOISE_FLOOR)
