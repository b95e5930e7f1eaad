"""How far a regression is believed: by its record, and for as long as the robot is the same."""

import numpy as np

from ...math.history import Array

PRIOR_ROWS = 10.0  # how firmly trust is drawn to its prior
WATCHED = slice(2, 6)  # the horizons whose errors show a change soon, yet clear of noise
SHORT, LONG = 1.0, 30.0  # s over which errors count as recent, and as usual
SHARE = 3.0  # times their usual share of the constant twist's, for errors to be a change
RECOVERED = (
    20.0  # times smaller than usual, in size and as that share, for errors to be a recovery
)
FORGETTING = 0.4  # s; the memory of an axis that has changed


class Trust:
    """How much of a regression's corrections came true lately, from 0 to 1.

    As a least-squares slope, it is blind to the noise that no model foresees.
    """

    def __init__(self, shape: tuple[int, ...], prior: float) -> None:
        """Start from the prior. The shape is (axis, horizon, output)."""
        self._prior = prior
        self.sums = np.zeros((2, *shape))  # of correction times miss, and of correction squared

    def learn(self, said: Array, happened: Array, weight: Array, keep: Array) -> None:
        """Take a batch, (axis, horizon, n, output), and keep this share of older evidence."""
        self.sums *= keep[..., None]
        # As a product of matrices, since a sum over any axis but the last is slow.
        self.sums += (weight.swapaxes(-1, -2) @ (said * np.array((happened, said))))[..., 0, :]

    def value(self, noise: Array) -> Array:
        """Return the trust, given the variance of a miss."""
        firmness = PRIOR_ROWS * noise
        slope = (self.sums[0] + self._prior * firmness) / (self.sums[1] + firmness)
        return np.asarray(slope.clip(0.0, 1.0))


class ChangeDetector:
    """Notices that an axis no longer answers as it did.

    A lively manoeuvre also makes errors larger, but it does so for the constant twist as well.
    """

    def __init__(self, larger: float) -> None:
        """Start with no errors. Their squares must grow `larger` times to be a change."""
        self._larger = larger
        self.sums = np.zeros((2, 3, 3))  # short or long; our errors, the twist's, time; axis

    def learn(self, misses: Array, changes: Array, elapsed: Array) -> Array:
        """Take squared errors (axis, horizon, n); return how much of its past each axis keeps."""
        self.sums, time = _added(self.sums, misses, changes, elapsed)
        ours, theirs, duration = (self.sums[0] + 1e-12) / (self.sums[1] + 1e-12)
        changed = (ours > self._larger * duration) & (ours > SHARE * theirs)
        result: Array = np.exp(-time * changed / FORGETTING)[:, None]
        return result


class RecoveryDetector:
    """Notices that a disturbance, such as a bump or a patch of ice, is over.

    The physical model then fits again, and what a regression learned meanwhile only misleads it.
    """

    def __init__(self) -> None:
        """Start with no errors."""
        self._sums = np.zeros((2, 3, 3))  # as the ChangeDetector's, of the physical model's errors

    def learn(self, misses: Array, changes: Array, elapsed: Array) -> Array:
        """Take squared errors (axis, horizon, n); return how much of its past each axis keeps."""
        self._sums, time = _added(self._sums, misses, changes, elapsed)
        ours, theirs, duration = (self._sums[0] + 1e-12) / (self._sums[1] + 1e-12)
        kept: Array = np.exp(
            -time * (RECOVERED * ours < np.minimum(theirs, duration)) / FORGETTING
        )
        self._sums[1] = self._sums[0] + kept * (self._sums[1] - self._sums[0])
        return kept[:, None]


def _added(sums: Array, misses: Array, changes: Array, elapsed: Array) -> tuple[Array, Array]:
    """Return the short and long sums with a batch added, and that batch's s by axis."""
    time = elapsed[:, WATCHED].sum(axis=1) / (WATCHED.stop - WATCHED.start)
    new = misses[:, WATCHED].sum(axis=(1, 2)), changes[:, WATCHED].sum(axis=(1, 2)), time
    return sums * np.exp(-time / np.array([[[SHORT]], [[LONG]]])) + new, time
