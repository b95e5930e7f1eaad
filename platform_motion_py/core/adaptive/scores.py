"""How the regressions keep score: how far to trust them, and when the robot has changed."""

import numpy as np

from ..signal import Array

PRIOR_SHARE, PRIOR_ROWS = 0.7, 10.0  # what a share is drawn to, and how firmly
WATCHED = slice(2, 6)  # the lags whose errors show a change soon, yet clear of noise
SHORT, LONG = 1.0, 30.0  # s over which errors count as recent, and as usual
LARGER = 4.0  # how many times their usual size recent squared errors must be, to surprise
SHARE = 3.0  # and how many times their usual share of the constant twist's
FORGETTING = 0.4  # s; the memory of a surprised axis


class Share:
    """How much of one model's departure from another came true lately, from 0 to 1.

    As a least-squares slope, it is blind to the noise that both models share.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        """Start with full trust."""
        self.value = np.ones(shape)
        self._sums = np.zeros((2, *shape))

    def learn(
        self, said: Array, happened: Array, weight: Array, noise: Array, keep: Array
    ) -> None:
        """Take a batch, (axis, lag, n, output), and keep this share of the evidence before it."""
        self._sums *= keep[..., None]
        self._sums += (weight * said * np.array((happened, said))).sum(axis=-2)
        prior = PRIOR_ROWS * noise
        self.value = ((self._sums[0] + PRIOR_SHARE * prior) / (self._sums[1] + prior)).clip(0, 1)


class Surprise:
    """Notices that an axis no longer answers as it did.

    A lively manoeuvre also makes errors larger, but it does so for the constant twist as well.
    """

    def __init__(self) -> None:
        """Start with no errors."""
        self._sums = np.zeros((2, 3, 3))  # short or long; our errors, the twist's, time; axis

    def learn(self, misses: Array, changes: Array, elapsed: Array) -> Array:
        """Take squared errors (axis, lag, n); return how much of its past each axis keeps."""
        time = elapsed[:, WATCHED].mean(axis=1)
        new = misses[:, WATCHED].sum(axis=(1, 2)), changes[:, WATCHED].sum(axis=(1, 2)), time
        self._sums = self._sums * np.exp(-time / np.array([[[SHORT]], [[LONG]]])) + new
        ours, theirs, duration = (self._sums[0] + 1e-12) / (self._sums[1] + 1e-12)
        surprised = (ours > LARGER * duration) & (ours > SHARE * theirs)
        result: Array = np.exp(-time * surprised / FORGETTING)[:, None]
        return result
