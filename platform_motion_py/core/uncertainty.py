"""The covariance of a prediction, from the errors of earlier ones at about the same horizon."""

import math
from typing import NamedTuple

import numpy as np

from .signal import Array

SHORTEST, OCTAVES = 0.005, 15  # the table's horizons double from 5 ms to over a minute
MEMORIES = np.array([1.0, 20.0])[:, None]  # s; errors come in bursts, on top of a steady level
SHARES = np.array([0.6, 0.4])[:, None]
CHI2_95 = 5.991  # two degrees of freedom
CALIBRATION_RATE = 2.0  # per second, on the logarithm of the scale

_HORIZONS = SHORTEST * 2.0 ** np.arange(OCTAVES)


def _growth(horizon: Array) -> Array:
    """Return how variance is assumed to grow, for x, y, yaw and the three velocities."""
    velocity = 0.2 + horizon
    pose = velocity * (horizon + 0.01) ** 2
    return np.stack([pose] * 3 + [velocity] * 3, axis=-1)


_GROWTH = _growth(_HORIZONS)
# Before any error is known, a change of about 0.5 m/s or rad/s a second is allowed for.
_PRIOR, _PRIOR_WEIGHT = 0.25, 1e-3
_FLOOR = 1e-12 + 1e-7 * _GROWTH  # keeps the covariance positive definite and strictly growing


class Covariance(NamedTuple):
    """The covariance of a prediction's own error; pose in the odometry's frame, twist in body."""

    xx: float
    xy: float
    yy: float
    theta: float
    vx: float
    vy: float
    omega: float


class Uncertainty:
    """A table of error variance by horizon, along and across the heading.

    An error teaches the horizons near its own. The rest borrow from those by a growth law.
    """

    def __init__(self) -> None:
        """Start from a cautious guess."""
        self._weights = np.full((2, OCTAVES), _PRIOR_WEIGHT)
        self._levels = np.full((2, OCTAVES, 6), _PRIOR)  # variance as a multiple of the growth law
        self._log_scale = 0.0
        self._tabulate()

    def learn(self, horizon: float, errors: list[float], elapsed: float) -> None:
        """Take one prediction's errors: along, across, yaw, vx, vy and omega."""
        along, across = self._variances(horizon)[:2]
        outside = errors[0] ** 2 / along + errors[1] ** 2 / across > CHI2_95
        # Errors are not Gaussian, so a scale is steered until the 95 % ellipse holds 95 %.
        change = CALIBRATION_RATE * min(elapsed, 0.2) * (outside - 0.05)
        self._log_scale = max(-1.5, min(self._log_scale + change, 1.5))

        octave = round(_octave(horizon) * 4)
        self._weights *= np.exp(-elapsed / MEMORIES)
        self._weights += _NEARNESS[octave]
        level = np.square(errors) / _FINE_GROWTH[octave]
        self._levels += (_NEARNESS[octave] / self._weights)[..., None] * (level - self._levels)
        self._tabulate()

    def covariance(self, horizon: float, theta: float) -> Covariance:
        """Return the covariance at this horizon, for a robot that faces `theta`."""
        along, across, yaw, vx, vy, omega = self._variances(horizon)
        cos, sin = math.cos(theta), math.sin(theta)
        xx, yy = along * cos * cos + across * sin * sin, along * sin * sin + across * cos * cos
        return Covariance(xx, (along - across) * cos * sin, yy, yaw, vx, vy, omega)

    def _tabulate(self) -> None:
        table = (SHARES[..., None] * self._levels).sum(axis=0) * _GROWTH
        table = np.maximum.accumulate(table) + _FLOOR
        # By octave: each variance, and the factor to that of the next octave.
        self._table: list[list[list[float]]] = np.dstack(
            (table[:-1], table[1:] / table[:-1])
        ).tolist()

    def _variances(self, horizon: float) -> list[float]:
        octave = _octave(horizon)
        index = min(int(octave), OCTAVES - 2)
        share = octave - index
        variances = [value * factor**share for value, factor in self._table[index]]
        scale = math.exp(self._log_scale)
        # An ellipse thinner than 1:30 would claim more than a few hundred errors can show.
        least = 1e-3 * (variances[0] + variances[1])
        variances[:2] = scale * (variances[0] + least), scale * (variances[1] + least)
        return variances


def _octave(horizon: float) -> float:
    return min(math.log2(max(abs(horizon), SHORTEST) / SHORTEST), OCTAVES - 1.0)


# By quarter octave: the growth law, and the weight that an error has on each row of the table.
_FINE = np.arange(4 * OCTAVES) / 4
_FINE_GROWTH = _growth(SHORTEST * 2.0**_FINE)
_NEARNESS = 1.0 / (1.0 + (_FINE[:, None] - np.arange(OCTAVES)) ** 4)
