"""Finds the dead time, lag and rates of the ramp that best explains the motion.

With so few numbers to find, a second or two of motion is enough. That carries a controller until
the regressions have seen more.
"""

import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...config.limits import Limits
from ...inputs.commands import TWIST
from ...spatial import ramp
from ...spatial.history import Array
from ..protocol import Response, Scene
from .tuning import DEAD_TIMES, LAGS, RATES, Tuning

OBEYED = 0.5  # (m/s)^2 or (rad/s)^2 of samples that the belief in a gain of 1 is worth
LATELY = 8.0  # s of motion; longer than a bump or an emergency stop
OUTVOTED = 4.0  # times the least squared miss lately, from which the old evidence is void

_GUESSES = Limits()
_SHAPE = 3, len(LAGS), len(RATES), len(DEAD_TIMES)
_NAMES = (
    ('acc_lim_x', 'decel_lim_x'),
    ('acc_lim_y', 'decel_lim_y'),
    ('acc_lim_theta', 'decel_lim_theta'),
)
_LAGS = LAGS[:, None, None] + 1e-9


class Axis(NamedTuple):
    """The ramp that one axis follows."""

    acceleration: float
    deceleration: float
    lag: float
    gain: float


class Responses:
    """Runs every candidate on the commands, and weighs each by how well it follows the twist."""

    LEARNED = '_sums', '_seen', '_dead_time', '_lags', '_factors', '_base', '_gains'

    def __init__(self, tuning: Tuning) -> None:
        """Start as the configured ramp."""
        self._dead_time, self._lags = 0.0, [0.0] * 3
        self._factors = [float(np.exp(np.log(RATES).mean()))] * 3
        self._gains = [1.0] * 3
        self._base = [[0.0, 0.0]] * 3  # the rates that the candidates' are multiples of
        self._tuning = tuning
        self._axes: tuple[Limits | None, list[Axis]] = None, []  # kept only to save time
        self._learned = -math.inf  # up to when
        self._velocity: Array | None = None
        self._sums = np.zeros((3, *_SHAPE))  # of said * happened, said^2 and happened^2
        self._seen = [0.0] * 3  # s in which the candidates differed, by axis
        self._recent, self._lately = self._sums.copy(), np.zeros(3)  # the same, with less memory

    @property
    def found(self) -> Response | None:
        """The response, once there is evidence; its lag is the mean over the axes that moved."""
        if max(self._seen) < 1.0:
            return None
        lag = sum(map(operator.mul, self._lags, self._seen)) / sum(self._seen)
        return Response(self._dead_time, lag)

    def delay(self, scene: Scene) -> float:
        """Return the dead time to ramp by."""
        return (
            self._dead_time if any(self._seen) and scene.delay <= DEAD_TIMES[-1] else scene.delay
        )

    def axes(self, scene: Scene) -> Sequence[Axis]:
        """Return the ramp of each axis.

        A limit that the base has been seen to exceed was a guess, and what has been measured so
        far is only the least that it can do. There, the best candidate's rate is taken.
        """
        envelope, found = scene.envelope, []
        if self._axes[0] is envelope.limits:
            return self._axes[1]
        for i, names in enumerate(_NAMES):
            (acc, decel), factor, (base, _) = (
                envelope.limits.rates[i],
                self._factors[i],
                self._base[i],
            )
            given_acc, given_decel = (abs(getattr(envelope.configured, name)) for name in names)
            if names[0] in envelope.exceeded or given_acc == getattr(_GUESSES, names[0]):
                best = factor * (base or given_acc)
                # Too short a stop is the dangerous error: only a turn is presumed to end as fast.
                acc, decel = max(acc, best), decel if given_decel or i < 2 else max(decel, best)
            found.append(Axis(acc, decel, self._lags[i], self._gains[i]))
        self._axes = envelope.limits, found
        return found

    def restart(self) -> None:
        """Start the candidates afresh from the next twist."""
        self._velocity = None

    def learn(self, scene: Scene, edges: Array, twists: Array, measured: Array) -> None:
        """Take steps between `edges`, and the twists at the `measured` ones, from the first."""
        # Once the response is well known, a look now and then keeps up with it.
        if 0.0 < edges[-1] - self._learned < 2.0 * self._tuning.news * max(self._seen):
            self.restart()
            return
        self._learned = edges[-1]
        targets = scene.commands.history.means(edges[:, None] - DEAD_TIMES)[..., TWIST]
        targets = targets.transpose(0, 2, 1)[:, :, None, None]
        given = zip(scene.envelope.given.rates, self._base, self._seen, strict=True)
        self._base = [base if seen else list(rates) for rates, base, seen in given]
        acc, decel = np.array(self._base).T[..., None, None, None] * RATES[:, None]
        velocity = self._velocity
        if velocity is None:
            velocity = np.broadcast_to(
                (twists[0] / np.maximum(self._gains, 0.1))[:, None, None, None], _SHAPE
            )
        dt = np.diff(edges).reshape(-1, 1, 1, 1, 1)
        said = ramp.run(velocity, targets, acc * dt, decel * dt, -np.expm1(-dt / _LAGS))
        self._velocity = said[-1]
        said, happened = said[measured[1:] - 1], twists[1:, :, None, None, None]
        telling = np.ptp(said.reshape(len(said), 3, -1), axis=2).max(axis=0) > 0.01
        if not telling.any():
            return
        elapsed = (edges[-1] - edges[0]) * telling
        keep = np.exp(-elapsed / self._tuning.memory)
        new = np.array(
            [
                (said * happened).sum(axis=0),
                (said * said).sum(axis=0),
                np.broadcast_to((happened * happened).sum(axis=0), _SHAPE),
            ]
        )
        new *= telling[:, None, None, None]
        self._sums = self._sums * keep[:, None, None, None] + new
        self._seen = (self._seen * keep + elapsed).tolist()
        keep = np.exp(-elapsed / LATELY)
        self._recent = self._recent * keep[:, None, None, None] + new
        self._lately = self._lately * keep + elapsed
        self._outvote()
        self._weigh(scene.delay)

    def _outvote(self) -> None:
        """Go by recent evidence alone on an axis where another response has clearly taken over."""
        gains, misses = (part.reshape(3, -1) for part in _fitted(self._sums))
        held = np.arange(3), misses.argmin(axis=1)
        shared, said, happened = (part.reshape(3, -1)[held] for part in self._recent)
        missed = happened + gains[held] * (gains[held] * said - 2.0 * shared)
        least = _fitted(self._recent)[1].min(axis=(1, 2, 3))
        void = (missed > OUTVOTED * least) & (self._lately > 0.25 * LATELY)
        self._sums[:, void] = self._recent[:, void]
        self._seen = np.where(void, self._lately, self._seen).tolist()

    def _weigh(self, configured: float) -> None:
        gains, misses = _fitted(self._sums)
        count = self._tuning.evidence * np.array(self._seen)[:, None, None, None]
        fit = -0.5 * count * np.log(misses)
        likelihood = np.exp(fit - fit.max(axis=(1, 2, 3), keepdims=True)) + 1e-100
        by_delay = likelihood.sum(axis=(1, 2), keepdims=True)
        delays = by_delay.prod(axis=0).ravel() * np.exp(-np.abs(DEAD_TIMES - configured) / 0.15)
        delays /= delays.sum()
        weights = likelihood / by_delay * delays
        self._dead_time = float(delays @ DEAD_TIMES)
        self._lags = (weights.sum(axis=(2, 3)) @ LAGS).tolist()
        self._factors = np.exp(weights.sum(axis=(1, 3)) @ np.log(RATES)).tolist()
        self._axes = None, []
        self._gains = (weights * gains).sum(axis=(1, 2, 3)).tolist()


def _fitted(sums: Array) -> tuple[Array, Array]:
    """Return each candidate's best gain, and its squared miss with that."""
    shared, said, happened = sums
    gains = np.maximum(shared + OBEYED, 0.0) / (said + OBEYED)
    misses = happened + gains * (gains * said - 2.0 * shared) + OBEYED * (gains - 1.0) ** 2
    return gains, np.maximum(misses, 0.0) + 1e-6 * happened + 1e-12
