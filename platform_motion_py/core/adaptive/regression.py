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

_PREDICTING = [1, 2, 3, 4, 5, 7, 10, 14, 20, 30, 50]  # steps; weights between are interpolated
# The last regression is a rival to the fourth, with a short memory. If it does clearly better,
# the robot has changed, and all the others let go of what they knew.
LAGS, _RIVALS = np.array([*_PREDICTING, 4]), [3, -1]
MEMORY, RIVAL_MEMORY = 60.0, 2.5  # s of motion; rest costs no memory
CONTEST_MEMORY = 1.0  # s
CLEARLY = 0.8  # the rival's squared error, relative to the other's, from which it wins
POWER = 8.0
RIDGE = 6.0  # inverse prior variance of a weight
NOISE_MEMORY = 10.0  # s
TRUST_MEMORY, RAMP_MEMORY = 4.0, 10.0  # s over which the models are scored against each other
LEVERAGE = 0.001  # share of a row's squared size that counts as noise: a lively row is less exact
OUTLIER = 3.0  # standard deviations, past which a row's weight falls
NOISE_FLOOR = 1e-8  # (m/s)^2 or (rad/s)^2

_RAMP = slice(features.UNCOMMANDED, features.UNCOMMANDED + 2)
_SPREAD = np.array(
    [np.interp(range(1, LAGS.max() + 1), _PREDICTING, unit[:-1]) for unit in np.eye(len(LAGS))]
).T
_HOLD = np.zeros((3, 1, 1, features.WIDTH))
_HOLD[:, 0, 0, features.TWIST] = np.eye(3)


class Regression:
    """Learns from batches of settled rows, and gives `table` to predict with.

    `table` is (step, output * axis, row): times a row, it gives that step's six velocities.
    """

    def __init__(self, *, commanded: bool) -> None:
        """Start as the ramp to the commands or, with none, as the constant twist."""
        self._map = features.MAP if commanded else features.MAP[..., : features.UNCOMMANDED].copy()
        size, shape = self._map.shape[-1], (3, len(LAGS))
        self._ramp = np.zeros((size, 2))  # the weights that would give just the ramp
        if commanded:
            self._ramp[_RAMP] = np.eye(2)
        self._identity = np.eye(size)
        self._moments = np.zeros((*shape, size, size + 2))  # X'[X Y]
        self._memories = np.array([MEMORY] * len(_PREDICTING) + [RIVAL_MEMORY])
        self._contest = np.zeros((3, 2))  # recent squared errors of the two rivals
        self._noise = np.zeros((2, *shape))  # sum of squared misses, and their count
        self._trust = _Share(TRUST_MEMORY, (*shape, 2))  # in the learned model, over the fallback
        self._obedience = _Share(RAMP_MEMORY, (*shape, 2))  # in the ramp, over the constant twist
        self._weights = np.broadcast_to(self._ramp, (*shape, size, 2)).copy()
        self._earlier = collections.deque([self._weights], maxlen=10)
        self._tabulate()

    def learn(self, rows: Array, targets: Array, used: Array, step: float) -> Iterator[None]:
        """Learn from rows (lag, n, WIDTH), targets (axis, lag, n, 2) and a mask (lag, n).

        This yields between its stages, so that the caller can spread them over time.
        """
        count = rows.shape[1]
        x = (rows.reshape(-1, features.WIDTH) @ self._map).reshape(3, len(LAGS), count, -1)
        size = np.einsum('...f,...f->...', x, x)
        used = used * (size > 1e-12)
        elapsed = used.sum(axis=-1) * step

        # Each lag is scored by the weights of the time when its prediction would have been made.
        ages = np.minimum((LAGS - 1) // count, len(self._earlier) - 1).tolist()
        guess = x @ np.stack([self._earlier[age][:, i] for i, age in enumerate(ages)], axis=1)
        miss = (targets[..., 0] - guess[..., 0]) ** 2
        self._noise *= np.exp(-elapsed / NOISE_MEMORY)
        self._noise += (used * miss).sum(axis=-1), elapsed / step
        noise = (self._noise[0] / (self._noise[1] + 1e-9) + NOISE_FLOOR)[..., None]
        weight = used * noise / np.maximum(noise + LEVERAGE * size, miss / OUTLIER**2)
        weight = weight[..., None]

        ramp = x @ self._ramp
        fallback = self._obedience.value[:, :, None] * ramp
        self._trust.learn(guess - fallback, targets - fallback, weight, noise, elapsed)
        self._obedience.learn(ramp, targets, weight, noise, elapsed)
        self._contest *= np.exp(-elapsed[:, _RIVALS] / CONTEST_MEMORY)
        self._contest += (used * miss)[:, _RIVALS].sum(axis=-1)
        lead = np.minimum(
            (self._contest[:, 1:] + 1e-12) / (CLEARLY * self._contest[:, :1] + 1e-12), 1.0
        )
        keep = np.exp(-elapsed / self._memories)
        keep[:, :-1] *= lead ** (POWER * elapsed[:, :-1])
        yield

        self._moments *= keep[..., None, None]
        self._moments += (x * weight).swapaxes(-1, -2) @ np.concatenate((x, targets), axis=-1)
        weights = self._weights.copy()
        for axis in np.flatnonzero(elapsed.any(axis=1)):
            yield
            moments, ridge = self._moments[axis], RIDGE * noise[axis, :, None]
            prior = ridge * self._ramp * self._obedience.value[axis, :, None]
            weights[axis] = np.linalg.solve(
                moments[..., :-2] + ridge * self._identity, moments[..., -2:] + prior
            )
        self._weights = weights
        self._earlier.appendleft(weights)
        self._tabulate()

    def _tabulate(self) -> None:
        fallback = self._ramp * self._obedience.value[:, :, None]
        blend = fallback + self._trust.value[:, :, None] * (self._weights - fallback)
        folded = blend.swapaxes(-1, -2).reshape(3, 2 * len(LAGS), -1) @ self._map.swapaxes(-1, -2)
        by_lag = (folded.reshape(3, len(LAGS), 2, -1) + _HOLD).transpose(1, 2, 0, 3)
        self.table: Array = (_SPREAD @ by_lag.reshape(len(LAGS), -1)).reshape(len(_SPREAD), 6, -1)


class _Share:
    """How much of one model's departure from another came true lately, from 0 to 1.

    As a least-squares slope, it is blind to the noise that both models share.
    """

    def __init__(self, memory: float, shape: tuple[int, ...]) -> None:
        self.value = np.ones(shape)
        self._memory = memory
        self._sums = np.zeros((2, *shape))

    def learn(
        self, said: Array, happened: Array, weight: Array, noise: Array, elapsed: Array
    ) -> None:
        self._sums *= np.exp(-elapsed / self._memory)[..., None]
        self._sums += (weight * said * np.array((happened, said))).sum(axis=-2)
        self.value = np.minimum(
            np.maximum((self._sums[0] + noise) / (self._sums[1] + noise), 0.0), 1.0
        )
