"""Ridge regressions from the features to the velocity some steps ahead, and the trust in them.

There is one for each axis and each of LAGS, with two outputs: the mean velocity over that step
by the poses, and the twist reported at its end. Both are changes from the starting twist. Arrays
start with (axis, lag).
"""

import collections
from collections.abc import Iterator

import numpy as np

from ..signal import Array
from . import features
from .scores import Share, Surprise

# In steps; weights between are interpolated. A half stands for the lags on both sides of it, taken
# in turn, so that odometry that alternates from sample to sample is not mistaken for a trend.
LAGS = np.array([1, 2, 3, 4, 5.5, 7.5, 9.5, 13.5, 19.5, 29.5, 49.5])
MEMORY = 60.0  # s of motion; rest costs no memory
RIDGE = 6.0  # inverse prior variance of a weight
NOISE_MEMORY = 10.0  # s
TRUST_MEMORY, RAMP_MEMORY = 4.0, 10.0  # s over which the models are scored against each other
LEVERAGE = 0.001  # share of a row's squared size that counts as noise: a lively row is less exact
OUTLIER = 3.0  # standard deviations, past which a row's weight falls
NOISE_FLOOR = 1e-8  # (m/s)^2 or (rad/s)^2
NEWS = 0.03  # share of what is remembered that must be new before the weights are solved for

_RAMP = slice(features.UNCOMMANDED, features.UNCOMMANDED + 2)
_SPREAD = np.array([np.interp(np.arange(LAGS.max()) + 1, LAGS, u) for u in np.eye(len(LAGS))]).T


class Regression:
    """Learns from batches of settled rows, and gives a table to predict with."""

    _by_step: Array

    def __init__(self, *, commanded: bool) -> None:
        """Start as the ramp to the commands or, with none, as the constant twist."""
        measured = features.MAP[:, features.MEASURED, : features.UNCOMMANDED]
        self._map = features.MAP if commanded else measured.copy()
        (_, width, size), shape = self._map.shape, (3, len(LAGS))
        self._hold = np.eye(3, width)[:, None, None]  # picks the starting twist from a row
        self._ramp = np.zeros((size, 2))  # the weights that would give just the ramp
        if commanded:
            self._ramp[_RAMP] = np.eye(2)
        self._identity = np.eye(size)
        self._moments = np.zeros((*shape, size, size + 2))  # X'[X Y]
        self._remembered, self._unsolved = np.zeros((2, 3))  # s of motion in the moments, by axis
        self._noise = np.zeros((2, *shape))  # sum of squared misses, and their count
        self._surprise = Surprise()
        self._trust = Share((*shape, 2))  # in the learned model, over the fallback
        self._obedience = Share((*shape, 2))  # in the ramp, over the constant twist
        self._weights = np.broadcast_to(self._ramp, (*shape, size, 2)).copy()
        self._earlier = collections.deque([self._weights], maxlen=10)
        self._tabulate()

    def table(self, count: int) -> Array:
        """Return (step, 6, row): times a step's row, it gives the velocities of `Steps`."""
        if count > len(self._by_step):
            spread = _SPREAD.take(range(count + 4), 0, mode='clip')
            self._by_step = (spread @ self._by_lag).reshape(count + 4, 6, -1)
        return self._by_step[:count]

    def learn(self, rows: Array, targets: Array, used: Array, step: float) -> Iterator[None]:
        """Learn from rows (lag, n, WIDTH), targets (axis, lag, n, 2) and a mask (lag, n).

        This yields between its stages, so that the caller can spread them over time.
        """
        count, width = rows.shape[1], self._map.shape[1]
        x = (rows[..., :width].reshape(-1, width) @ self._map).reshape(3, len(LAGS), count, -1)
        size = np.einsum('...f,...f->...', x, x)
        used = used * (size > 1e-12)
        elapsed = used.sum(axis=-1) * step

        # Each lag is scored by the weights of the time when its prediction would have been made.
        ages = np.minimum((LAGS - 1) // count, len(self._earlier) - 1).astype(int).tolist()
        guess = x @ np.stack([self._earlier[age][:, i] for i, age in enumerate(ages)], axis=1)
        miss = used * (targets[..., 0] - guess[..., 0]) ** 2
        still_true = self._surprise.learn(miss, used * targets[..., 0] ** 2, elapsed)
        self._noise *= np.exp(-elapsed / NOISE_MEMORY)
        self._noise += miss.sum(axis=-1), elapsed / step
        noise = (self._noise[0] / (self._noise[1] + 1e-9) + NOISE_FLOOR)[..., None]
        weight = (used * noise / np.maximum(noise + LEVERAGE * size, miss / OUTLIER**2))[..., None]
        yield

        def keep(memory: float) -> Array:
            return np.array(still_true * np.exp(-elapsed / memory))

        ramp = x @ self._ramp
        fallback = self._obedience.value[:, :, None] * ramp
        self._trust.learn(guess - fallback, targets - fallback, weight, noise, keep(TRUST_MEMORY))
        self._obedience.learn(ramp, targets, weight, noise, keep(RAMP_MEMORY))
        self._moments *= keep(MEMORY)[..., None, None]
        self._moments += (x * weight).swapaxes(-1, -2) @ np.concatenate((x, targets), axis=-1)
        self._remembered = self._remembered * keep(MEMORY)[:, 0] + elapsed.max(axis=1)
        self._unsolved += elapsed.max(axis=1)
        weights = self._weights.copy()
        for axis in np.flatnonzero(self._unsolved > NEWS * self._remembered):
            yield
            moments, ridge = self._moments[axis], RIDGE * noise[axis, :, None]
            prior = ridge * self._ramp * self._obedience.value[axis, :, None]
            weights[axis] = np.linalg.solve(
                moments[..., :-2] + ridge * self._identity, moments[..., -2:] + prior
            )
            self._unsolved[axis] = 0.0
        self._weights = weights
        self._earlier.appendleft(weights)
        self._tabulate()

    def _tabulate(self) -> None:
        fallback = self._ramp * self._obedience.value[:, :, None]
        blend = fallback + self._trust.value[:, :, None] * (self._weights - fallback)
        folded = blend.swapaxes(-1, -2).reshape(3, 2 * len(LAGS), -1) @ self._map.swapaxes(-1, -2)
        by_lag = (folded.reshape(3, len(LAGS), 2, -1) + self._hold).transpose(1, 2, 0, 3)
        self._by_lag, self._by_step = by_lag.reshape(len(LAGS), -1), np.zeros(0)
