"""Ridge regressions from a regime's features to the motion over each horizon.

There is one for each axis and horizon, with two outputs: the mean velocity by the poses, and the
twist at the end. Both are changes from the starting twist. Arrays start with (axis, horizon).
"""

import bisect
import collections

import numpy as np

from ...spatial.history import Array
from .features import Regime, design
from .scores import Share, Surprise
from .tuning import HORIZONS, STEP, Tuning

NOISE_FLOOR = 1e-8  # (m/s)^2 or (rad/s)^2; keeps exact data from dividing by zero

_SHAPE = 3, len(HORIZONS)


class Regression:
    """Learns from batches of settled rows, and predicts from rows."""

    LEARNED = (
        '_moments', '_weights', '_noise', '_horizons', '_lived', 'remembered',
        '_surprise', '_trust', '_obedience',
    )  # fmt: skip

    def __init__(self, regime: Regime, tuning: Tuning) -> None:
        """Start as the fallback: the wheels, the gyro, the ramp, or else the constant twist."""
        self._regime, self._tuning = regime, tuning
        size = design(regime, tuning.without).features.shape[1]
        self._start = np.eye(size, 2)  # the weights that obey the fallback
        self._moments = np.zeros((*_SHAPE, size, size + 2))  # X'[X Y]
        self._weights = np.broadcast_to(self._start, (*_SHAPE, size, 2)).copy()
        self._noise = np.zeros((2, *_SHAPE))  # sum of squared misses, and their count
        self._horizons = HORIZONS.copy()  # as the samples really fall
        self.remembered, self._unsolved = np.zeros((2, 3))  # s of motion in the moments, by axis
        self._lived = np.zeros(3)  # s of motion, forgotten or not
        self._surprise = Surprise(tuning.surprise)
        self._trust = Share(
            (*_SHAPE, 2), tuning.hope[regime.wheels]
        )  # in the weights, over the fallback
        # In the fallback, over the constant twist. A command may be ignored; a sensor measures.
        self._obedience = Share((*_SHAPE, 2), 1.0 if regime.wheels or regime.gyro else 0.7)
        self.refit()

    def refit(self) -> None:
        """Predict by the present weights, as if they had always been."""
        self._earlier = collections.deque([self._weights], maxlen=10)
        self._tabulate()

    @property
    def blank(self) -> bool:
        """Whether it has learned nothing."""
        return not self.remembered.any()

    def predict(self, row: Array, horizon: float) -> list[float]:
        """Return the mean twist and the last twist, between the two nearest horizons' answers."""
        knots = self._knots
        i = bisect.bisect(knots, horizon, 1, len(knots) - 1)
        # The first horizon's weights serve from one step up to its own.
        width = knots[i] - knots[i - 1] if i > 1 else min(STEP, knots[1])
        share = min((horizon - knots[i - 1]) / width, 1.0)
        answers = self._table[6 * i - 6 : 6 * i + 6].dot(row).tolist()
        return [answers[j] + share * (answers[j + 6] - answers[j]) for j in range(6)]

    def learn(
        self, rows: Array, outcomes: Array, horizons: Array, used: Array, step: float
    ) -> None:
        """Learn from rows (horizon * n, row) and what came of them (horizon, n, 2, axis).

        `horizons` and the mask `used` are (horizon, n). Each of the n stands for `step` seconds.
        """
        tuning = self._tuning
        _, _, read, matrices = design(self._regime, tuning.without)
        both = (rows.T[read].swapaxes(1, 2) @ matrices).reshape(*_SHAPE, used.shape[1], -1)
        x, targets = both[..., :-2], both[..., -2:] + outcomes.transpose(3, 0, 1, 2)
        both[..., -2:] = targets
        counts = used.sum(axis=1)
        rate = counts / (counts + self._noise[1].max(axis=0) + 1e-9)
        self._horizons += rate * ((horizons * used).sum(axis=1) / (counts + 1e-9) - self._horizons)
        used = used * (np.einsum('...f,...f->...', x, x) > 1e-12)
        elapsed = used.sum(axis=-1) * min(step, 4.0 * STEP)

        # Each horizon is scored by the weights of the time when it would have been predicted.
        ages = np.minimum((HORIZONS - STEP) // (step * used.shape[-1]), len(self._earlier) - 1)
        earlier = [self._earlier[int(age)][:, i] for i, age in enumerate(ages.tolist())]
        guess = x @ np.array(earlier).swapaxes(0, 1)
        miss = used * (targets[..., 0] - guess[..., 0]) ** 2
        still_true = self._surprise.learn(miss, used * targets[..., 0] ** 2, elapsed)
        self._noise *= np.exp(-elapsed / tuning.obedience)
        self._noise += miss.sum(axis=-1), used.sum(axis=-1)
        noise = (self._noise[0] / (self._noise[1] + 1e-9) + NOISE_FLOOR)[..., None]
        doubt = np.maximum(noise, miss / tuning.outlier**2)
        weight = (used * noise / doubt)[..., None]

        def keep(memory: float) -> Array:
            return np.array(still_true * np.exp(-elapsed / memory))

        fallback = self._obedience.value[:, :, None] * x[..., :2]
        if tuning.trust:
            self._trust.learn(
                guess - fallback, targets - fallback, weight, noise, keep(tuning.trust)
            )
        self._obedience.learn(x[..., :2], targets, weight, noise, keep(tuning.obedience))
        kept = keep(tuning.memory)
        self._moments *= kept[..., None, None]
        self._moments += x.swapaxes(-1, -2) @ (both * weight)
        moved = elapsed.max(axis=1)
        self.remembered = self.remembered * kept[:, 0] + moved
        self._unsolved += moved
        self._lived += moved
        self._solve(tuning.ridge[self._regime.wheels] * noise)
        self._earlier.appendleft(self._weights)
        self._tabulate()

    def _fallback(self) -> Array:
        return self._start * self._obedience.value[:, :, None]

    def _solve(self, ridge: Array) -> None:
        due = self._unsolved > self._tuning.news * self.remembered
        if due.any():
            moments, ridge, weights = self._moments[due], ridge[due], self._weights.copy()
            np.einsum('...ff->...f', moments[..., :-2])[...] += ridge  # on the diagonal
            drawn = moments[..., -2:] + ridge[..., None] * self._fallback()[due]
            weights[due] = np.linalg.solve(moments[..., :-2], drawn)
            self._weights, self._unsolved[due] = weights, 0.0

    def _tabulate(self) -> None:
        """Fold the features into the weights. At horizon zero, the twist is as it was measured."""
        features, twist, _, _ = design(self._regime, self._tuning.without)
        fallback = self._fallback()
        blend = fallback + self._trust.value[:, :, None] * (self._weights - fallback)
        # The first rows are too alike to judge by, however small their noise.
        seasoned = np.minimum(self._lived / self._tuning.probation, 1.0)
        blend = self._start + seasoned[:, None, None, None] ** 2 * (blend - self._start)
        folded = blend.swapaxes(2, 3).reshape(3, -1, blend.shape[2]) @ features
        table = np.empty((2 + folded.shape[1], *twist.shape))
        table[:2], table[2:] = twist, folded.swapaxes(0, 1) + twist
        self._table = table.reshape(-1, twist.shape[1])
        self._knots = [0.0, *(np.maximum.accumulate(self._horizons) + 1e-6 * HORIZONS).tolist()]
        self.experience = float(self.remembered.max())
