"""The covariance of a prediction, from the errors of earlier ones in like circumstances."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..math.history import Array
from ..math.packing import unpacked

CHI2_95 = 5.991  # two degrees of freedom
RECENT = 1.0  # s; errors come in bursts about this long, on top of a steady level
STEADY = 0.6  # the share of the variance that a calm spell cannot take away
CALIBRATION = 0.2  # how far one error moves the logarithm of the ellipse's scale
LEARNING = 0.14  # and that of a source's size, once the source is well known
WILDEST = 9.0  # times its variance, past which a squared error is a surprise and no lesson
# With no commands, calm spells say nothing of the next manoeuvre. So the worst error lately, as an
# acceleration, stays within so many sigma. It starts at, and is at most, these m/s^2; and fades
# over these s of motion, at first and once it has been measured.
RARE, MANOEUVRE, FADING = 2.5, (2.5, 10.0), (30.0, 60.0)
SLIGHT = 0.025  # m of such an error that need no allowance, or a slow robot's ellipse holds 100 %

# The size of each source before any error is known: for a pose, and for a twist. In order: noise,
# drift with time, the same two for each (m/s)^2 of speed, and a change of speed and of turn.
_PRIOR = np.log(
    [[1e-7, 0.02, 1e-5, 0.02, 0.1, 0.005]] * 2
    + [[1e-6, 0.05, 1e-5, 0.02, 0.01, 0.1]]
    + [[1e-4, 0.02, 1e-3, 0.02, 0.2, 0.01]] * 2
    + [[1e-4, 0.05, 1e-3, 0.02, 0.02, 0.2]]
)
_LEAST = _PRIOR - 12.0  # keeps the covariance positive definite and strictly growing


class Covariance(NamedTuple):
    """The covariance of a prediction's own error: pose in its frame, twist in the body's."""

    xx: float
    xy: float
    yy: float
    theta: float
    vx: float
    vy: float
    omega: float

    def widened(self, position: float, yaw: float) -> 'Covariance':
        """Return it with these variances added to x and y, and to the yaw."""
        return self._replace(xx=self.xx + position, yy=self.yy + position, theta=self.theta + yaw)


class Exposure(NamedTuple):
    """What a prediction has to get right. The first four are s and squared velocities."""

    horizon: float
    motion: float
    speed_change: float  # commanded or expected
    turn_change: float
    blind: float = 0.0  # s of the horizon for which no command tells what the base will do
    overshoot: float = 0.0  # m that it may gain by going past a speed limit that is only a default


class Uncertainty:
    """Each error's variance as a sum of sources, whose sizes are learned.

    The errors are along and across the heading, yaw, and the twist's three. A source that a
    prediction was not exposed to is not changed by it, so a long rest says nothing of a start.
    """

    def __init__(self) -> None:
        """Start from a cautious guess."""
        self._logs = _PRIOR.copy()
        self._seen = np.zeros(_PRIOR.shape)  # errors that each source has answered for
        self._recent = np.ones(6)  # squared errors lately, in units of their variance
        self._log_scales = [0.0, 0.0]  # while the motion is steady, and while it changes
        self._presumed, self._worst = MANOEUVRE[0], [0.0, 0.0]  # along and across
        self.refit()

    def export_learned(self) -> dict[str, Any]:
        """Return the sizes. What they rest on is left out, since they may meet another robot."""
        return {'log_sizes': self._logs.tolist(), 'log_scales': list(self._log_scales)}

    def import_learned(self, data: Mapping[str, Any]) -> None:
        """Take what `export_learned` gave."""
        self._logs = unpacked(data['log_sizes'], _PRIOR.shape).clip(_LEAST, 100.0)
        self._log_scales = unpacked(data['log_scales'], (2,)).clip(-1.5, 2.0).tolist()
        self.refit()

    def refit(self) -> None:
        """Work out the sizes that apply now."""
        self._sizes = np.exp(self._logs)
        self._surprised = (
            self._sizes * (STEADY + (1.0 - STEADY) * self._recent[:, None])
        ).tolist()

    def learn(self, exposure: Exposure, errors: list[float], inside: bool, elapsed: float) -> None:
        """Take one prediction's errors, and whether they were `inside` its 95 % ellipse."""
        # Errors are not Gaussian, so a scale is steered until the ellipse holds 95 %.
        changing = self._changing(exposure)
        for i, part in enumerate((1.0 - changing, changing)):
            steered = self._log_scales[i] + part * CALIBRATION * (0.95 - inside)
            self._log_scales[i] = max(-1.5, min(steered, 2.0))
        if exposure.blind:
            driven = elapsed * (exposure.motion > 0.0)
            self._presumed *= math.exp(-driven / FADING[0])
            keep, reach = math.exp(-driven / FADING[1]), _reach(exposure)
            self._worst = [
                max(keep * worst, min(abs(error) / reach, MANOEUVRE[1]))
                for worst, error in zip(self._worst, errors, strict=False)
            ]
        parts: Array = self._sizes * np.array(_sources(exposure)).repeat(3, axis=0)
        variances = parts.sum(axis=1)
        ratios = np.square(errors) / variances
        self._recent += min(elapsed / RECENT, 0.3) * (np.minimum(ratios, 1e5) - self._recent)
        parts /= variances[:, None]
        self._seen += parts
        parts *= np.maximum(2.0 / (4.0 + self._seen), LEARNING)
        parts *= np.minimum(ratios, WILDEST)[:, None] - 1.0
        self._logs = np.maximum(self._logs + np.minimum(parts, 2.0), _LEAST)
        self.refit()

    def variances(self, exposure: Exposure) -> list[float]:
        """Return the variance of each of the six errors."""
        pose, twist = _sources(exposure)
        (a, b, c, d, e, f), variances = pose, []
        for i, size in enumerate(self._surprised):
            if i == 3:
                a, b, c, d, e, f = twist
            variances.append(
                a * size[0] + b * size[1] + c * size[2] + d * size[3] + e * size[4] + f * size[5]
            )
        steady, changing = self._log_scales
        scale = math.exp(steady + (changing - steady) * self._changing(exposure))
        # An ellipse thinner than 1:30 would claim more than a few hundred errors can show.
        least = 1e-3 * (variances[0] + variances[1])
        variances[:2] = scale * (variances[0] + least), scale * (variances[1] + least)
        if exposure.blind:
            for i, worst in enumerate(self._worst):
                rare = max(worst, self._presumed * (1.0, 0.3)[i]) * _reach(exposure)
                variances[i] = max(variances[i], (max(rare - SLIGHT, 0.0) / RARE) ** 2)
        for i, share in enumerate((1.0, 0.1)) if exposure.overshoot else ():
            variances[i] += share * (exposure.overshoot / RARE) ** 2
        return variances

    @staticmethod
    def _changing(exposure: Exposure) -> float:
        change = exposure.speed_change + exposure.turn_change
        return change / (change + 0.05 * exposure.motion + 1e-3)


def oriented(variances: list[float], theta: float, steps: tuple[float, float]) -> Covariance:
    """Return the covariance of a robot that faces `theta`, and whose x and y come in `steps`."""
    along, across, yaw, vx, vy, omega = variances
    cos, sin = math.cos(theta), math.sin(theta)
    xx = along * cos * cos + across * sin * sin + steps[0] ** 2 / 6.0
    yy = along * sin * sin + across * cos * cos + steps[1] ** 2 / 6.0
    return Covariance(xx, (along - across) * cos * sin, yy, yaw, vx, vy, omega)


def _reach(exposure: Exposure) -> float:
    """Return the m that an unforeseen acceleration of 1 m/s^2 leads to."""
    return 0.5 * (exposure.blind + 0.02) ** 2


def _sources(exposure: Exposure) -> tuple[tuple[float, ...], tuple[float, ...]]:
    horizon, motion, speed_change, turn_change, *_ = exposure
    drift, square = 0.2 + horizon, (horizon + 0.01) ** 2
    return (
        (
            1.0,
            drift * square,
            motion,
            motion * drift * square,
            speed_change * square,
            turn_change * square,
        ),
        (1.0, drift, motion, motion * drift, speed_change, turn_change),
    )
