"""Ridge regressions that correct the physical model, one for each axis and horizon.

Each has two outputs: the mean velocity by the poses, and the twist at the end. Both are changes
from the starting twist. Arrays start with (axis, horizon).
"""

import bisect
import collections
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...math.history import Array
from ...math.packing import packed, unpacked
from ...math.slabs import product
from .features import Regime, design
from .trust import ChangeDetector, RecoveryDetector, Trust
from .tuning import HORIZONS, SPACING, Tuning

NOISE_FLOOR = 1e-8  # (m/s)^2 or (rad/s)^2; keeps exact data from dividing by zero
JITTER = 2e-6  # share that the diagonal is raised by, past the rounding of the stored moments

_SHAPE = 3, len(HORIZONS)


class Regression:
    """Learns from batches of settled rows, and gives the correction for a row."""

    def __init__(self, regime: Regime, tuning: Tuning) -> None:
        """Start by correcting nothing."""
        self._regime, self._tuning = regime, tuning
        self._read, self._matrices = design(regime, tuning.without)
        size = self._size = self._matrices.shape[-1] - 3
        self._fallback = np.eye(size, 2)  # the prior mean of the weights
        self._moments = np.zeros((*_SHAPE, size, size + 2))  # X'[X Y]
        self._noise = np.zeros((2, *_SHAPE))  # sum of squared misses, and their count
        self._horizons = HORIZONS.copy()  # as the samples really fall
        self._remembered, self._unsolved = np.zeros((2, 3))  # s of motion in the moments, by axis
        self._change, self._recovery = ChangeDetector(tuning.surprise), RecoveryDetector()
        self._trust = Trust((*_SHAPE, 2), tuning.prior_trust[regime.wheels])
        self._weights = np.broadcast_to(self._fallback, (*_SHAPE, size, 2)).copy()
        self._earlier = collections.deque([self._weights], maxlen=5)
        # By (horizon, axis), from a row's terms to: its features times the inverse of the normal
        # matrix; the correction at the horizon before; and its change up to this one.
        self._table = np.zeros((*_SHAPE[::-1], size + 3, size + 4))
        self.experience = 0.0  # s of motion that are remembered
        self._knots = [0.0, *HORIZONS.tolist()]

    @property
    def reach(self) -> float:
        """The longest horizon that it corrects, s."""
        return self._knots[-1]

    def correction(self, rows: Array, horizon: float) -> Array:
        """Return what to add to the physical outcome of a row or of many: (2, ..., axis).

        It fades by the row's leverage, which is the correction's variance over the noise's.
        """
        knots, size = self._knots, self._size
        i = bisect.bisect(knots, horizon, 1, len(knots) - 1)
        # The first horizon's weights serve from one sample's spacing up to its own.
        width = knots[i] - knots[i - 1] if i > 1 else min(SPACING, knots[1])
        terms = self._terms(rows)
        found = product(terms, self._table[i - 1].astype(terms.dtype, copy=False))
        leverage = np.einsum('anf,anf->an', found[..., :size], terms[..., :size])
        change = found[..., -4:-2] + min((horizon - knots[i - 1]) / width, 1.0) * found[..., -2:]
        faded: Array = change.T / (1.0 + leverage.T)
        return faded if rows.ndim > 1 else faded[:, 0]

    def learn(
        self, rows: Array, outcomes: Array, horizons: Array, used: Array, step: float
    ) -> None:
        """Learn from rows (horizon * n, place) and what came of them (horizon, n, 2, axis).

        `horizons` and the mask `used` are (horizon, n). Each of the n stands for `step` seconds.
        """
        tuning, size = self._tuning, self._size
        terms = self._terms(rows).reshape(*_SHAPE, used.shape[1], -1)
        x, twist = terms[..., :size], terms[..., -1:]
        physical, targets = terms[..., size:-1] - twist, outcomes.transpose(3, 0, 1, 2) - twist
        counts = used.sum(axis=1)
        rate = counts / (counts + self._noise[1].max(axis=0) + 1e-9)
        self._horizons += rate * ((horizons * used).sum(axis=1) / (counts + 1e-9) - self._horizons)
        used = used * (np.einsum('...f,...f->...', x, x) > 1e-12)
        elapsed = used.sum(axis=-1) * min(step, 4.0 * SPACING)

        # Each horizon is scored by the weights of the time when it would have been predicted.
        ages = np.minimum((HORIZONS - SPACING) // (step * used.shape[-1]), len(self._earlier) - 1)
        earlier = [self._earlier[int(age)][:, i] for i, age in enumerate(ages.tolist())]
        guess = x @ np.array(earlier).swapaxes(0, 1)
        miss = used * (targets[..., 0] - guess[..., 0]) ** 2
        held, uncorrected = used * targets[..., 0] ** 2, used * (targets - physical)[..., 0] ** 2
        recovered = self._recovery.learn(uncorrected, held, elapsed)
        unchanged = self._change.learn(miss, held, elapsed) * recovered
        self._noise *= recovered * np.exp(-elapsed / tuning.noise)
        self._noise += miss.sum(axis=-1), used.sum(axis=-1)
        noise = self._variance[..., None]
        weight = (used * noise / np.maximum(noise, miss / tuning.outlier**2))[..., None]
        lately = unchanged * np.exp(-elapsed / tuning.trust)
        self._trust.learn(guess - physical, targets - physical, weight, lately)

        kept, moved = unchanged * np.exp(-elapsed / tuning.memory), elapsed.max(axis=1)
        terms[..., size:-1] = targets
        self._moments *= kept[..., None, None]
        self._moments += x.swapaxes(-1, -2) @ (terms[..., :-1] * weight)
        self._remembered = self._remembered * kept[:, 0] + moved
        self._unsolved += moved
        self.experience = float(self._remembered.max())

    def solve(self, *, whole: bool = False) -> None:
        """Renew the weights of the axes that have news, or of all, and the table from them."""
        size, tuning, noise = self._size, self._tuning, self._variance[..., None]
        due = (self._unsolved > tuning.news * self._remembered) | whole
        if due.any():
            moments, ridge = self._moments[due], tuning.ridge[self._regime.wheels] * noise[due]
            diagonal = np.einsum('...ff->...f', moments[..., :-2])
            diagonal += ridge + JITTER * diagonal
            inverse = np.linalg.inv(moments[..., :-2])
            self._weights = self._weights.copy()
            self._weights[due] = inverse @ (moments[..., -2:] + ridge[..., None] * self._fallback)
            self._table[:, due, :size, :size] = inverse.swapaxes(0, 1) / tuning.leverage
            self._unsolved[due] = 0.0
        self._earlier.appendleft(self._weights)
        # The correction is the regression's outcome less the physical one, as far as trusted.
        rest = np.broadcast_to([[-1.0, 0.0], [0.0, -1.0], [1.0, 1.0]], (*_SHAPE, 3, 2))
        trusted = (
            np.concatenate((self._weights, rest), axis=2) * self._trust.value(noise)[:, :, None]
        )
        trusted = (trusted * (self._remembered > 0.0)[:, None, None, None]).swapaxes(0, 1)
        self._table[1:, ..., -4:-2] = trusted[:-1]
        self._table[..., -2:] = trusted - self._table[..., -4:-2]
        self._knots = [0.0, *(np.maximum.accumulate(self._horizons) + 1e-6 * HORIZONS).tolist()]

    def forget(self, axis: int) -> None:
        """Forget what was learned of one axis."""
        self._moments[axis] = self._trust.sums[:, axis] = self._remembered[axis] = 0.0
        self.solve(whole=True)

    def export_learned(self) -> dict[str, Any]:
        """Return the sums that the weights follow from. `moments` is the upper part of X'[X Y]."""
        rows, columns = np.triu_indices(self._size, m=self._size + 2)
        return {
            'horizons': self._horizons.tolist(),
            'seconds': self._remembered.tolist(),
            'moments': packed(self._moments[..., rows, columns]),
            'noise': packed(self._noise),
            'trust': packed(self._trust.sums),
            'change': packed(self._change.sums),
        }

    def import_learned(self, data: Mapping[str, Any]) -> None:
        """Take what `export_learned` gave."""
        size = self._size
        rows, columns = np.triu_indices(size, m=size + 2)
        self._moments[..., rows, columns] = unpacked(data['moments'], (*_SHAPE, len(rows)))
        self._moments[..., :size] += np.triu(self._moments[..., :size], 1).swapaxes(-1, -2)
        self._horizons = unpacked(data['horizons'], HORIZONS.shape).clip(1e-3, None)
        self._remembered = unpacked(data['seconds'], (3,))
        self._noise = np.abs(unpacked(data['noise'], self._noise.shape))
        self._trust.sums = unpacked(data['trust'], self._trust.sums.shape)
        self._change.sums = unpacked(data['change'], self._change.sums.shape)
        self.experience = float(self._remembered.max())
        self._earlier.clear()
        self.solve(whole=True)

    @property
    def _variance(self) -> Array:
        return np.asarray(self._noise[0] / (self._noise[1] + 1e-9) + NOISE_FLOOR)

    def _terms(self, rows: Array) -> Array:
        """Return (axis, n, term): the features, the physical outcome and the starting twist."""
        places, matrices = (
            rows.T.take(self._read, 0),
            self._matrices.astype(rows.dtype, copy=False),
        )
        return product(places.swapaxes(1, 2) if rows.ndim > 1 else places[:, None], matrices)
