"""The covariance of a prediction, learned from earlier errors in similar conditions."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..math.geometry import Twist, clip
from ..math.history import Array
from ..math.packing import unpacked
from .inputs import PredictionInputs

CHI2_95 = 5.991  # for two degrees of freedom
BURST_S = 1.0  # errors come in bursts about this long, on top of a steady level
STEADY_SHARE = 0.6  # of the variance, which a calm spell cannot take away
SCALE_RATE, SIZE_RATE = 0.2, 0.14  # by which one error moves the logarithm of a scale or a size
MAX_RATIO = 9.0  # of a squared error to its variance; a larger one teaches no more
SETTLING_S = 0.5  # before the anchor, in which a change of command still adds to the error
# With no commands, a calm spell says nothing about the next manoeuvre. So the worst recent error,
# taken as an acceleration, stays within RARE_SIGMAS. At the start one is presumed.
RARE_SIGMAS = 2.5
PRESUMED_M_S2, MAX_MANOEUVRE_M_S2 = 2.5, 10.0
PRESUMED_MEMORY_S, MANOEUVRE_MEMORY_S = 30.0, 60.0
CROSS_TRACK_SHARE = 0.3  # of such an error, that may be sideways
NEGLIGIBLE_M = 0.025  # of such an error; without this, a slow robot's ellipse holds 100 %
# The share of a commanded change that each model gets wrong, further ahead than it is scored.
UNSCORED_ERROR = {'adaptive': 0.05, 'kinematic': 0.4, 'constant_twist': 1.0}

# The size of each source before any error is known, for each of the six errors. In order: noise,
# drift with time, the same two for each (m/s)^2 of speed, and a change of speed and of turn.
_PRIOR = np.log(
    [[1e-7, 0.02, 1e-5, 0.02, 0.1, 0.005]] * 2
    + [[1e-6, 0.05, 1e-5, 0.02, 0.01, 0.1]]
    + [[1e-4, 0.02, 1e-3, 0.02, 0.2, 0.01]] * 2
    + [[1e-4, 0.05, 1e-3, 0.02, 0.02, 0.2]]
)
_MINIMUM = _PRIOR - 12.0  # keeps the covariance positive definite and strictly growing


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


class ErrorFeatures(NamedTuple):
    """What the error of a prediction depends on."""

    horizon: float  # s
    motion: float  # the squared speed
    speed_change: float  # squared; commanded or expected
    turn_change: float
    uncommanded: float = 0.0  # s of the horizon for which no command is known
    overshoot: float = 0.0  # m that the base may gain by exceeding a speed limit it never reached


def error_features(
    inputs: PredictionInputs, t: float, twist: Twist, initial: Twist | None = None
) -> ErrorFeatures:
    """Return the features of a twist that is predicted for `t`, from `initial` or the anchor's."""
    start, (ax, ay, aw), (bx, by, bw) = inputs.anchor.t, initial or inputs.anchor.twist, twist
    if t <= start:
        return ErrorFeatures(0.0, 0.0, 0.0, 0.0)
    # Noise is no change, or a long rest would teach that changes are easy to predict.
    nx, ny, nw = inputs.envelope.noises
    speed_change = max(0.0, (bx - ax) ** 2 + (by - ay) ** 2 - nx * nx - ny * ny)
    turn_change = max(0.0, (bw - aw) ** 2 - nw * nw)
    motion = max(0.0, ax * ax + ay * ay - nx * nx - ny * ny + 0.1 * (aw * aw - nw * nw))
    history, horizon, delay = inputs.commands.history, t - start, inputs.command_delay
    if history.times:
        px, py, pw, _, _ = history.value(start - delay - SETTLING_S)
        qx, qy, qw, _, _ = history.value(t - delay)
        speed_change += 0.25 * ((qx - px) ** 2 + (qy - py) ** 2)
        turn_change += 0.25 * (qw - pw) ** 2
        if not inputs.obeyed:  # The base may go back to its command at any time.
            speed_change += 0.25 * ((qx - ax) ** 2 + (qy - ay) ** 2)
            turn_change += 0.25 * (qw - aw) ** 2
    if not inputs.obeyed or (command := inputs.commands.at(t - delay)) is None:
        return ErrorFeatures(horizon, motion, speed_change, turn_change, uncommanded=horizon)
    excess = 0.0 if inputs.envelope.saturated[0] else max(abs(command[0]) - abs(qx), 0.0)
    overshoot = min(excess * horizon, 0.5 * PRESUMED_M_S2 * horizon**2)
    return ErrorFeatures(horizon, motion, speed_change, turn_change, overshoot=overshoot)


def unscored_variances(
    inputs: PredictionInputs, model: str, t: float, span: float
) -> tuple[float, float]:
    """Return what the last `span` s before `t`, which no score covers, add in position and yaw."""
    edges = np.linspace(t - span, t, 9) - inputs.command_delay
    asked, twist = inputs.commands.history.means(edges)[:3].T, inputs.anchor.twist
    vx, vy, omega = np.square(UNSCORED_ERROR[model] * span * (asked - twist)).mean(axis=0).tolist()
    speed = max(float(np.hypot(*asked.T[:2]).max()), math.hypot(*twist[:2]))
    return vx + vy + omega * (0.5 * speed * span) ** 2, omega


class Uncertainty:
    """Each error's variance as a sum of sources, whose sizes are learned.

    The errors are along and across the heading, yaw, and the twist's three. An error changes only
    the sources that were active in its prediction, so a long rest says nothing about a start.
    """

    def __init__(self) -> None:
        """Start from a cautious prior."""
        self.count = 0  # of the errors that were learned from
        self._log_sizes = _PRIOR.copy()
        self._evidence = np.zeros(_PRIOR.shape)  # the errors that each source has accounted for
        self._recent = np.ones(6)  # the squared errors lately, in units of their variance
        self._log_scales = [0.0, 0.0]  # while the motion is steady, and while it changes
        self._presumed, self._worst = PRESUMED_M_S2, [0.0, 0.0]  # along and across
        self._update()

    def covariance(
        self, features: ErrorFeatures, theta: float, resolution: tuple[float, float]
    ) -> Covariance:
        """Return the covariance for a robot that faces `theta`, at this resolution in x and y."""
        along, across, yaw, vx, vy, omega = self._variances(features)
        cos, sin = math.cos(theta), math.sin(theta)
        xx = along * cos * cos + across * sin * sin + resolution[0] ** 2 / 6.0
        yy = along * sin * sin + across * cos * cos + resolution[1] ** 2 / 6.0
        return Covariance(xx, (along - across) * cos * sin, yy, yaw, vx, vy, omega)

    def learn(self, features: ErrorFeatures, errors: list[float], elapsed: float) -> None:
        """Learn from one prediction's six errors, `elapsed` seconds after the last."""
        self.count += 1
        # Errors are not Gaussian, so a scale is steered until the 95 % ellipse holds 95 %.
        along, across, *_ = self._variances(features)
        inside = errors[0] ** 2 / along + errors[1] ** 2 / across <= CHI2_95
        changing = _changing(features)
        for i, share in enumerate((1.0 - changing, changing)):
            step = share * SCALE_RATE * (0.95 - inside)
            self._log_scales[i] = clip(self._log_scales[i] + step, -1.5, 2.0)
        if features.uncommanded:
            driven = elapsed * (features.motion > 0.0)
            self._presumed *= math.exp(-driven / PRESUMED_MEMORY_S)
            keep, reach = math.exp(-driven / MANOEUVRE_MEMORY_S), _reach(features)
            self._worst = [
                max(keep * worst, min(abs(error) / reach, MAX_MANOEUVRE_M_S2))
                for worst, error in zip(self._worst, errors, strict=False)
            ]
        parts: Array = self._sizes * np.array(_sources(features)).reshape(2, 6).repeat(3, axis=0)
        variances = parts.sum(axis=1)
        ratios = np.square(errors) / variances
        self._recent += min(elapsed / BURST_S, 0.3) * (np.minimum(ratios, 1e5) - self._recent)
        shares = parts / variances[:, None]
        self._evidence += shares
        rates = shares * np.maximum(2.0 / (4.0 + self._evidence), SIZE_RATE)
        steps = rates * (np.minimum(ratios, MAX_RATIO)[:, None] - 1.0)
        self._log_sizes = np.maximum(self._log_sizes + np.minimum(steps, 2.0), _MINIMUM)
        self._update()

    def export_learned(self) -> dict[str, Any]:
        """Return the sizes. Their evidence is left out, since they may meet another robot."""
        return {'log_sizes': self._log_sizes.tolist(), 'log_scales': list(self._log_scales)}

    def import_learned(self, data: Mapping[str, Any]) -> None:
        """Restore what `export_learned` gave."""
        self._log_sizes = unpacked(data['log_sizes'], _PRIOR.shape).clip(_MINIMUM, 100.0)
        self._log_scales = unpacked(data['log_scales'], (2,)).clip(-1.5, 2.0).tolist()
        self._update()

    def _update(self) -> None:
        self._sizes = np.exp(self._log_sizes)
        bursts = STEADY_SHARE + (1.0 - STEADY_SHARE) * self._recent[:, None]
        self._present_sizes: Array = np.zeros((6, 12))
        present = self._sizes * bursts
        self._present_sizes[:3, :6], self._present_sizes[3:, 6:] = present[:3], present[3:]

    def _variances(self, features: ErrorFeatures) -> list[float]:
        variances: list[float] = self._present_sizes.dot(_sources(features)).tolist()
        steady, changing = self._log_scales
        scale = math.exp(steady + (changing - steady) * _changing(features))
        # An ellipse thinner than 1:30 would claim more than a few hundred errors can show.
        floor = 1e-3 * (variances[0] + variances[1])
        variances[:2] = scale * (variances[0] + floor), scale * (variances[1] + floor)
        if features.uncommanded:
            for i, worst in enumerate(self._worst):
                rare = max(worst, self._presumed * (1.0, CROSS_TRACK_SHARE)[i]) * _reach(features)
                sigma = max(rare - NEGLIGIBLE_M, 0.0) / RARE_SIGMAS
                variances[i] = max(variances[i], sigma**2)
        if features.overshoot:
            variances[0] += (features.overshoot / RARE_SIGMAS) ** 2
            variances[1] += (CROSS_TRACK_SHARE * features.overshoot / RARE_SIGMAS) ** 2
        return variances


def _changing(features: ErrorFeatures) -> float:
    """Return how far the motion is changing rather than steady, from 0 to 1."""
    change = features.speed_change + features.turn_change
    return change / (change + 0.05 * features.motion + 1e-3)


def _reach(features: ErrorFeatures) -> float:
    """Return the error in m that an unannounced acceleration of 1 m/s^2 causes."""
    return 0.5 * (features.uncommanded + 0.02) ** 2


def _sources(features: ErrorFeatures) -> tuple[float, ...]:
    """Return the factor of each source's size: six for the pose, and six for the twist."""
    horizon, motion, speed, turn, _, _ = features
    drift, square = 0.2 + horizon, (horizon + 0.01) ** 2
    pose = 1.0, drift * square, motion, motion * drift * square, speed * square, turn * square
    return *pose, 1.0, drift, motion, motion * drift, speed, turn
