"""Fits a dead time, and for each axis a rate-limited lag, by robust least squares.

The standard errors come from how much the windows disagree, since within one the residuals are
anything but independent.
"""

from collections.abc import Sequence

import numpy as np

from ...core.spatial import ramp
from ...core.spatial.history import Array

STEP = 0.01  # s of the simulation
SETTLING, SCORED = 0.6, 1.6  # s that a window runs to forget its noisy start, and is then scored
MAX_WINDOWS = 150  # the liveliest; more would add time, not knowledge
OUTLIER = 2.5  # times the typical residual, past which one counts ever less

# An axis's parameters. The rates are fitted as logarithms.
DELAY, LAG, GAIN, ACC, DECEL = range(5)
_LOWER = np.array([0.0, 0.0, 0.02, np.log(0.02), np.log(0.02)])
_UPPER = np.array([1.5, 2.0, 5.0, np.log(200.0), np.log(200.0)])
_NUDGES = np.array([0.004, 0.004, 0.005, 0.02, 0.02])
_TIMES = np.arange(round((SETTLING + SCORED) / STEP) + 1) * STEP


class Windows:
    """Stretches of one axis's travel, on which a response can be scored."""

    def __init__(
        self,
        t: Array,
        breaks: Array,
        travel: Array,
        speeds: Array,
        sent: Array,
        commands: Array,
        tops: Sequence[float],
    ) -> None:
        """Take the samples, smoothed `speeds` between them, the commands and the top speeds."""
        starts = np.arange(t[0], t[-1] - _TIMES[-1], SCORED)
        starts = starts[np.interp(starts, t, breaks) == np.interp(starts + _TIMES[-1], t, breaks)]
        self._sent, self._asked = sent, np.append(0.0, commands)
        liveliness = np.ptp(self._commands(starts, 0.2), axis=0) if len(starts) else starts
        order = np.argsort(-liveliness)[:MAX_WINDOWS]
        self._starts, self._tops = starts[order[liveliness[order] > 1e-3]], tops
        self.telling = len(self._starts) > 0
        self._first = np.interp(self._starts, 0.5 * (t[1:] + t[:-1]), speeds)
        # The samples in each window, padded with its last.
        first, last = (t.searchsorted(self._starts + offset) for offset in (SETTLING, _TIMES[-1]))
        index = np.minimum(first + np.arange((last - first).max(initial=1))[:, None], last - 1)
        self._places = ((t[index] - self._starts) / STEP).clip(0.0, len(_TIMES) - 1.001)
        dt = np.diff(t[index], axis=0)
        self._per_second = (dt > 0.0) / (dt + 1e-12)
        self._moved = np.diff(travel[index], axis=0)
        self.telling &= bool(self._per_second.any())

    def residuals(self, candidates: Array) -> Array:
        """Return the miss in velocity for each row of parameters: (candidate, sample, window)."""
        _, lag, gain, acc, decel = candidates.T[..., None]
        # Whole steps of the delay move the commands, and the rest moves the samples. So the miss
        # is smooth in the delay, though a ramp can only start on a step.
        whole, rest = np.divmod(candidates[:, DELAY] / STEP, 1.0)
        steps, which = np.unique(whole, return_inverse=True)
        commands = np.array([self._commands(self._starts, n * STEP) for n in steps])[which]
        targets = (gain[..., None] * commands).clip(*self._tops).swapaxes(0, 1)
        acc, decel, share = (
            np.exp(acc) * STEP,
            np.exp(decel) * STEP,
            -np.expm1(-STEP / (lag + 1e-9)),
        )
        velocities = np.empty((len(_TIMES), len(candidates), len(self._starts)))
        velocities[0] = self._first
        velocities[1:] = ramp.run(velocities[0], targets, acc, decel, share)
        # A step at the rate limit is straight, and one within it is an exponential.
        change = np.diff(velocities, axis=0)
        limited = np.abs(targets - velocities[:-1]) * share > np.abs(change) + 1e-12
        behind = np.where(limited, 0.5, 1.0 - 1.0 / share + lag / STEP)
        means = np.vstack((velocities[:1], velocities[1:] - behind * change))
        travel = np.cumsum(means, axis=0).swapaxes(0, 1) * STEP
        places = self._places - rest[:, None, None]
        index, windows = places.astype(int), np.arange(len(self._starts))
        rows = np.arange(len(candidates))[:, None, None]
        before, after = travel[rows, index, windows], travel[rows, index + 1, windows]
        moved = np.diff(before + (places - index) * (after - before), axis=1)
        return np.asarray((moved - self._moved) * self._per_second)

    def losses(self, candidates: Array) -> Array:
        """Return the logarithm of each candidate's mean absolute miss."""
        return np.asarray(np.log(np.abs(self.residuals(candidates)).mean(axis=(1, 2)) + 1e-6))

    def _commands(self, starts: Array, delay: float) -> Array:
        """Return the command in force in the middle of each step: (step, window)."""
        middles = _TIMES[:-1, None] + 0.5 * STEP + starts - delay
        return np.asarray(self._asked[self._sent.searchsorted(middles)])


def fit(
    axes: Sequence[Windows],
) -> tuple[tuple[float, float], list[tuple[Array, Array, list[bool]]]]:
    """Return the dead time with its error, and for each axis its parameters and their errors.

    With those comes whether its acceleration and its deceleration ever held it back.
    """
    best, places = _search(axes), _places(len(axes))
    for _ in range(30):
        normal, scores = _linearised(axes, best)
        steps = [
            -np.linalg.solve(normal + damping * np.diag(np.diag(normal)), scores.sum(axis=0))
            for damping in (1e-4, 1e-2, 0.1, 1.0, 10.0)
        ]
        tried = np.array([best] + [(best + step[places]).clip(_LOWER, _UPPER) for step in steps])
        losses = np.sum([axis.losses(tried[:, i]) for i, axis in enumerate(axes)], axis=0)
        best = tried[np.argmin(losses)]
        if np.ptp(np.minimum(losses, losses[0])) < 1e-4:
            break
    normal, scores = _linearised(axes, best, free=True)
    inverse = np.linalg.inv(normal)
    few = 1.0 + 10.0 / len(scores)
    variances = few * np.diag(inverse @ scores.T @ scores @ inverse) + np.diag(inverse)
    errors = np.sqrt(variances)[places]
    found = []
    for axis, values, doubts in zip(axes, best, errors, strict=True):
        losses = axis.losses(values + np.log(3.0) * np.vstack((np.zeros(5), np.eye(5)[ACC:])))
        binding = ((losses[1:] > losses[0] + 0.02) & (doubts[ACC:] < 0.5)).tolist()
        values = np.append(values[:ACC], np.exp(values[ACC:]))
        found.append((values, doubts * np.append(np.ones(ACC), values[ACC:]), binding))
    return (float(best[0, DELAY]), float(errors[0, DELAY])), found


def _search(axes: Sequence[Windows]) -> Array:
    """Return a rough fit, (axis, parameter), trying each parameter in turn over its range."""
    best = np.tile([0.1, 0.05, 1.0, np.log(2.0), np.log(2.0)], (len(axes), 1))
    rates = np.linspace(np.log(0.05), np.log(50.0), 22)
    ranges = {
        GAIN: np.linspace(0.1, 2.0, 20),
        ACC: rates,
        DECEL: rates,
        LAG: np.linspace(0.0, 0.8, 17),
    }

    def varied(row: Array, index: int, values: Array) -> Array:
        candidates = np.tile(row, (len(values), 1))
        candidates[:, index] = values
        return candidates

    delays = np.arange(0.0, 1.01, 0.04)
    for _ in range(3):
        losses = sum(
            axis.losses(varied(row, DELAY, delays)) for axis, row in zip(axes, best, strict=True)
        )
        best[:, DELAY] = delays[np.argmin(losses)]
        for axis, row in zip(axes, best, strict=True):
            for index, values in ranges.items():
                row[index] = values[axis.losses(varied(row, index, values)).argmin()]
    return best


def _places(count: int) -> Array:
    """Return where each axis's parameters lie in one vector, in which they share the delay."""
    return np.column_stack((np.zeros(count, dtype=int), 1 + np.arange(4 * count).reshape(-1, 4)))


def _linearised(
    axes: Sequence[Windows], best: Array, *, free: bool = False
) -> tuple[Array, Array]:
    """Return the normal matrix, and each window's share of the gradient.

    Unless `free`, a parameter that is pushed against its lower bound is held there.
    """
    size, places = 1 + 4 * len(axes), _places(len(axes))
    normal, scores = 1e-2 * np.eye(size), []
    for axis, row, place in zip(axes, best, places, strict=True):
        residuals = axis.residuals(row + np.vstack((np.zeros(5), np.diag(_NUDGES))))
        misses, slopes = residuals[0], (residuals[1:] - residuals[0]) / _NUDGES[:, None, None]
        typical = 1.25 * np.abs(misses).mean() + 1e-5
        weighted = slopes / (typical**2 + (misses / OUTLIER) ** 2)
        normal[np.ix_(place, place)] += np.einsum('asw,bsw->ab', weighted, slopes)
        scores.append(np.zeros((misses.shape[1], size)))
        scores[-1][:, place] = (weighted * misses).sum(axis=1).T
    gradients = np.vstack(scores)
    if not free:
        held = places[(best <= _LOWER) & (gradients.sum(axis=0)[places] > 0.0)]
        normal[held, held] += 1e12
    return normal, gradients
