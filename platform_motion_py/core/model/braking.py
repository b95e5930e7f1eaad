"""How the base answers a command to stop: the drive model, corrected by the last real stops."""

import collections
import math
from typing import NamedTuple

import numpy as np

from ..math.geometry import Twist
from ..math.history import Array
from ..streams.commands import Command, Steering
from ..streams.sample import VELOCITY, interpolate
from .envelope import MIN_STOPS
from .inputs import PredictionInputs
from .physical_models import LOG_RATES, DriveModel

REST = 0.01  # m/s or rad/s
REST_S = 0.2  # for a stop to have ended; wheels that lock soon turn again
MIN_SPEED = 0.05  # m/s or rad/s, noise aside; a stop from less shows nothing
MAX_STOPS = 10  # that are remembered
MARGIN_SIGMAS = 0.5  # by which a stop errs long, in its delay and in its deceleration
# The standard error of a deceleration's logarithm, with no stops to go by. A young fit is
# overconfident, so its error is taken to fall no faster than to a half in FIT_TIME_S.
MIN_LOG_RATE_ERROR, MAX_LOG_RATE_ERROR, FIT_TIME_S = 0.15, 0.8, 8.0
MIN_DELAY_ERROR_S, UNKNOWN_DELAY_ERROR_S = 0.04, 0.2
MIN_JITTER_S = 0.015  # A base reads its commands only once in each control cycle.
MAX_RATE_CHANGE = 10.0  # times the model's deceleration, either way


class Braking(NamedTuple):
    """The parameters of a stop, with standard errors. Arrays are by axis."""

    delay: float  # s from the command to its first effect
    delay_error: float
    rates: Array  # m/s^2 or rad/s^2; the decelerations to predict with
    likely_rates: Array  # the best estimates, which may be harder
    log_rate_errors: Array
    lags: Array  # s
    seen: Array  # whether braking was seen; if not, the base may be able to stop almost at once


class _Stop(NamedTuple):
    """One commanded stop. Arrays are by axis, with a speed of 0 where it showed nothing."""

    sent: float
    onset: float  # s after that, from which the rest is measured
    speeds: Array
    distances: Array


def travel(speed: Array, rate: Array, lag: Array, t: Array | float) -> Array:
    """Return the distance covered in `t` s of braking: a ramp, and then an exponential."""
    ramp = np.minimum(np.maximum(speed / rate - lag, 0.0), t)
    left = speed - rate * ramp
    return np.asarray(0.5 * (speed + left) * ramp - left * lag * np.expm1((ramp - t) / lag))


class StopRecord:
    """Remembers how far the base went after each of the last commands to stop."""

    def __init__(self) -> None:
        """Start with no stops."""
        self._stops: collections.deque[_Stop] = collections.deque(maxlen=MAX_STOPS)
        self._moved: float | None = None  # when the base last moved, until it has come to rest

    def observe(self, inputs: PredictionInputs, drive: DriveModel) -> None:
        """Take the odometry's newest sample, which may be the end of a stop."""
        (vx, vy, omega), (nx, ny, nw) = inputs.anchor.twist, inputs.envelope.noises
        if abs(vx) > REST + nx or abs(vy) > REST + ny or abs(omega) > REST + nw:
            self._moved = inputs.anchor.t
        elif self._moved is not None and abs(inputs.anchor.t - self._moved) > REST_S - 1e-6:
            self._moved, stop = None, _measured(inputs, drive)
            if stop and all(stop.sent != each.sent for each in self._stops):
                self._stops.append(stop)

    def braking(
        self, inputs: PredictionInputs, drive: DriveModel, jitter: float, *, fitted: bool
    ) -> Braking:
        """Return the parameters, given by how many seconds the link's delay varies.

        Until MIN_STOPS have been seen, braking is no harder than in a rollout.
        """
        model = drive.identified
        axes = model.x, model.y, model.theta
        likely, errors = np.array([axis.deceleration for axis in axes]).T
        lags = np.array([max(axis.lag.value, 1e-3) for axis in axes])
        errors = np.minimum(errors / likely, MAX_LOG_RATE_ERROR)
        delay, delay_error = model.dead_time
        rates = np.array(drive.parameters(inputs).decelerations)
        if not fitted:
            delay, rates = inputs.command_delay, np.array([limit for _, limit in inputs.rates])
        # An axis with no limit keeps the model's prior, and an absurd limit must not overflow.
        rates = np.where(rates > 0.0, rates, likely).clip(*np.exp(LOG_RATES))
        likely = likely if fitted else rates
        if not (fitted and inputs.obeyed):
            errors, delay_error = np.full(3, MAX_LOG_RATE_ERROR), UNKNOWN_DELAY_ERROR_S
        floor = max(
            MAX_LOG_RATE_ERROR / (1.0 + drive.fit.seconds / FIT_TIME_S), MIN_LOG_RATE_ERROR
        )
        prior = Braking(
            delay + MARGIN_SIGMAS * delay_error,
            math.hypot(delay_error, MIN_DELAY_ERROR_S),
            np.minimum(rates, likely * np.exp(-MARGIN_SIGMAS * errors)),
            likely,
            np.maximum(errors, floor),
            lags,
            errors < MIN_LOG_RATE_ERROR,
        )
        if len(self._stops) < MIN_STOPS or not inputs.obeyed:
            return prior._replace(delay_error=math.hypot(prior.delay_error, jitter))
        return self._posterior(prior, math.hypot(jitter, MIN_JITTER_S), inputs.anchor.twist)

    def _posterior(self, prior: Braking, jitter: float, twist: Twist) -> Braking:
        """Fit the delay and the three decelerations to the stops, by Bayesian linear regression.

        A stop's distance over its speed is a time: the delay, plus half the speed over the
        deceleration. The scatter that remains is the jitter, whatever its cause.
        """
        _, onsets, speeds, distances = map(np.array, zip(*self._stops, strict=True))
        which, axis = seen = np.nonzero(speeds)
        speed, rate, lag = speeds[seen], prior.likely_rates[axis], prior.lags[axis]
        excess = (distances[seen] - travel(speed, rate, lag, math.inf)) / speed
        excess += onsets[which] - prior.delay
        # The unknowns, in standard errors: the change of the delay, and of each 1 / deceleration.
        sigmas = np.append(prior.delay_error, prior.log_rate_errors)
        slopes = np.column_stack(
            (np.ones(len(axis)), np.eye(3)[axis] * (0.5 * speed / rate)[:, None])
        )
        design, scatter, count = slopes * sigmas, jitter, len(self._stops)
        for _ in range(2):
            covariance = np.linalg.inv(np.eye(4) + design.T @ design / scatter**2)
            change = covariance @ design.T @ excess / scatter**2
            # A few stops understate the scatter: two degrees of freedom are lost to the fit.
            squares = (excess - design @ change) ** 2
            variance = squares.mean() * (count + 2) / (count - 2)
            # The last stop may be the first with a new load or floor, so it stays within 2 sigma.
            scatter = math.sqrt(max(variance, squares[which == count - 1].max() / 4.0, jitter**2))
        change, errors = change * sigmas, np.sqrt(covariance.diagonal()) * sigmas
        softening = (1.0 + change[1:]).clip(1.0 / MAX_RATE_CHANGE, MAX_RATE_CHANGE)
        likely, delay = prior.likely_rates / softening, prior.delay + float(change[0])
        # Slow stops, such as the ends of a smoother's ramps, say little about a fast one.
        shown = np.count_nonzero(speeds, axis=0) >= MIN_STOPS
        shown &= 2.0 * speeds.max(axis=0) > np.abs(twist)
        return Braking(
            max(delay, 0.0),
            math.hypot(errors[0], scatter),
            np.where(shown, likely, np.minimum(prior.rates, likely)),
            likely,
            np.minimum(errors[1:] / softening, MAX_LOG_RATE_ERROR),
            np.maximum(prior.lags + min(delay, 0.0), 1e-3),
            prior.seen | shown,
        )


def _measured(inputs: PredictionInputs, drive: DriveModel) -> _Stop | None:
    """Return the stop that ends at the anchor, if it was commanded and seen whole."""
    end, motion, commands = inputs.anchor, inputs.motion, inputs.commands.history
    assert motion is not None
    first = last = commands.index(end.t - drive.dead_time)
    while first >= 0 and _is_stop(commands.items[first]):
        first -= 1
    if first in (-1, last) or not inputs.obeyed:
        return None
    sent = commands.times[first + 1]
    onset = sent + drive.dead_time
    if sent < motion.times[0] or motion.items[motion.index(sent)].segment != end.segment:
        return None
    earlier, twist = ((interpolate(motion, t) or (end.pose, end.twist))[1] for t in (sent, onset))
    # If the dead time is overestimated, a base that was cruising has already slowed at the onset.
    cruising = np.minimum(np.abs(earlier), np.abs(commands.value(commands.times[first])[:3]))
    speeds, fitted = np.maximum(np.abs(twist), cruising), drive.identified
    speeds *= speeds > MIN_SPEED + np.array(inputs.envelope.noises)
    speeds *= np.equal(leaders(inputs), range(3)) & (np.multiply(earlier, twist) > 0.0)
    moved = motion.integrals(np.array((onset, end.t)))[VELOCITY, 0]
    tail = np.multiply(end.twist, [axis.lag.value for axis in (fitted.x, fitted.y, fitted.theta)])
    distances = (moved + tail) * np.sign(twist)
    return _Stop(sent, drive.dead_time, speeds, distances) if speeds.any() else None


def leaders(inputs: PredictionInputs) -> list[int]:
    """Return the axis that each slows in proportion to: x for a car's turn, and for a drift."""
    _, (sideways, _), (turning, _) = inputs.rates
    return [0, 1 if sideways else 0, 2 if turning and not inputs.commands.steered else 0]


def _is_stop(command: Command | None) -> bool:
    return command is not None and not (
        command.speed if isinstance(command, Steering) else any(command)
    )
