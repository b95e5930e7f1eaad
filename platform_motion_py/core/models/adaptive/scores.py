"""How the regressions keep score: how far to trust them, and when the robot has changed."""

import numpy as np

from ...spatial.history import Array

PRIOR_ROWS = 10.0  # how firmly a share is drawn to what is expected of it
WATCHED = slice(2, 6)  # the horizons whose errors show a change soon, yet clear of noise
SHORT, LONG = 1.0, 30.0  # s over which errors count as recent, and as usual
SHARE = 3.0  # times their usual share of the constant twist's, for errors to be a surprise
FORGETTING = 0.4  # s; the memory of a surprised axis


class Share:
    """How much of one model's departure from another came true lately, from 0 to 1.

    As a least-squares slope, it is blind to the noise that both models share.
    """

    LEARNED = 'value', '_sums'

    def __init__(self, shape: tuple[int, ...], expected: float) -> None:
        """Start with full trust. Once there is noise and no evidence, it is as `expected`."""
        self._expected = expected
        self.value = np.ones(shape)
        self._sums = np.zeros((2, *shape))

    def learn(
        self, said: Array, happened: Array, weight: Array, noise: Array, keep: Array
    ) -> None:
        """Take a batch, (axis, horizon, n, output), and keep this share of older evidence."""
        self._sums *= keep[..., None]
        # As a product of matrices, since a sum over any axis but the last is slow.
        self._sums += (weight.swapaxes(-1, -2) @ (said * np.array((happened, said))))[..., 0, :]
        prior = PRIOR_ROWS * noise
        self.value = ((self._sums[0] + self._expected * prior) / (self._sums[1] + prior)).clip(
            0, 1
        )


class Surprise:
    """Notices that an axis no longer answers as it did.

    A lively manoeuvre also makes errors larger, but it does so for the constant twist as well.
    """

    LEARNED = ('_sums',)

    def __init__(self, larger: float) -> None:
        """Start with no errors. Their squares must grow `larger` times to surprise."""
        self._larger = larger
        self._sums = np.zeros((2, 3, 3))  # short or long; our errors, the twist's, time; axis

    def learn(self, misses: Array, changes: Array, elapsed: Array) -> Array:
        """Take squared errors (axis, horizon, n); return how much of its past each axis keeps."""
        time = elapsed[:, WATCHED].sum(axis=1) / (WATCHED.stop - WATCHED.start)
        new = misses[:, WATCHED].sum(axis=(1, 2)), changes[:, WATCHED].sum(axis=(1, 2)), time
        self._sums = self._sums * np.exp(-time / np.array([[[SHORT]], [[LONG]]])) + new
        ours, theirs, duration = (self._sums[0] + 1e-12) / (self._sums[1] + 1e-12)
        surprised = (ours > self._larger * duration) & (ours > SHARE * theirs)
        result: Array = np.exp(-time * surprised / FORGETTING)[:, None]
        return result
