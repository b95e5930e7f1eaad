"""The two stages of the physical model: their parameters, and the signals that they read."""

import functools
import math
from collections.abc import Collection, Sequence

import numpy as np

from ..checks.commands import Response
from ..config.limits import Limits
from ..math.history import Array, Intervals, Signal
from . import physics
from .base_model import Axis, Drive, Estimate, Wheels
from .identification import Identifier, Parameter
from .inputs import PredictionInputs
from .physics import DriveParameters, GroundParameters, SteppedDrive, Value

AXES = 'x', 'y', 'theta'
LOG_RATES = math.log(0.01), math.log(1000.0)  # the range of a logarithm of m/s^2 or rad/s^2
RATE_MARGIN = 2.0  # times its configured limit, that a base can usually accelerate and brake
UNOBSERVED_LOG_ERROR = 0.9  # With a larger error, the fit of a rate is still that prior.
MAX_LOG_ERROR = 0.3  # of such a logarithm, for the rate to count as known
SETTLING_S = 0.25  # of the wheels before a prediction, in which the lags over the ground settle
MAX_GAIN_ERROR, MAX_GAIN_FACTOR = 0.1, 1.5  # beyond both, a measured gain replaces the fitted one

_DRIVE = [
    Parameter('dead_time', 0.0, 0.2, 0.0, 6.0, 0.002),
    Parameter('understeer', 0.0, 0.01, 0.0, 1.0, 2e-4),
    *(Parameter(f'gain_{axis}', 1.0, 0.25, 0.05, 20.0, 0.004) for axis in AXES),
    *(Parameter(f'lag_{axis}', 0.1, 0.15, 0.0, 3.0, 0.003) for axis in AXES),
    *(Parameter(f'log_rate_{axis}', 0.0, 1.0, *LOG_RATES, 0.01) for axis in AXES),
    # The logarithm of the deceleration over the acceleration.
    *(Parameter(f'log_braking_{axis}', 0.0, 0.5, -4.0, 4.0, 0.005) for axis in AXES),
    Parameter('coupling', 0.0, 0.3, 0.0, 1.0, 0.003),
]
_DEAD_TIME, _UNDERSTEER, _COUPLING = 0, 1, 14
_GAINS, _LAGS, _RATES, _BRAKINGS = (slice(first, first + 3) for first in (2, 5, 8, 11))

_GROUND = [
    *(Parameter(f'scale_{axis}', 1.0, 0.2, 0.0, 5.0, 0.001) for axis in AXES),
    Parameter('understeer', 0.0, 0.01, 0.0, 1.0, 5e-5),
    Parameter('saturation', 0.0, 0.005, 0.0, 10.0, 2e-5),
    Parameter('turn_lag', 0.0, 0.1, 0.0, 1.0, 0.001),
    Parameter('slip', 0.0, 0.02, 0.0, 1.0, 1e-4),
    Parameter('slip_lag', 0.0, 0.1, 0.0, 1.0, 0.001),
    Parameter('offset', 0.0, 0.15, -10.0, 10.0, 0.001),
    Parameter('crab', 0.0, 0.03, -1.0, 1.0, 3e-4),
    Parameter('delay', 0.0, 0.05, 0.0, 0.7, 0.001),
]


class DriveModel:
    """From the commands to the motion that the odometry reports."""

    def __init__(self, step: float) -> None:
        """Start from the priors."""
        self.step, self.fit = step, Identifier(_DRIVE)
        self._decoded_from: object = None  # what `_parameters` follows from

    @property
    def dead_time(self) -> float:
        """From a command to its first effect, s."""
        return self.fit.values[_DEAD_TIME]

    def configure(self, limits: Limits, delay: float, names: Collection[str]) -> None:
        """Restart the parameters whose settings are named, from those settings."""
        if 'command_delay' in names:
            self.fit.restart('dead_time', delay)
        if 'wheelbase' in names:
            self.fit.restart('gain_theta', 1.0)
        for axis, (rate, braking) in zip(AXES, limits.resolved().rates, strict=True):
            if f'acc_lim_{axis}' in names or f'decel_lim_{axis}' in names:
                # An axis that was not meant to be driven may turn out to be.
                self.fit.restart(f'log_rate_{axis}', math.log(RATE_MARGIN) + math.log(rate or 1.0))
                ratio = math.log(braking) - math.log(rate) if rate and braking else 0.0
                self.fit.restart(f'log_braking_{axis}', ratio)

    def start_gain(self, axis: int, measured: float) -> bool:
        """Restart a gain that is unknown and far from a measured one; return whether it was."""
        name = f'gain_{AXES[axis]}'
        value, error = self.fit.estimate(name)
        far = not 1.0 / MAX_GAIN_FACTOR < measured / value < MAX_GAIN_FACTOR
        if restarted := far and error > MAX_GAIN_ERROR:
            self.fit.restart(name, measured)
        return restarted

    def parameters(self, inputs: PredictionInputs) -> DriveParameters:
        """Return the fitted parameters, with linear braking no harder than is known to be safe."""
        self._decode(inputs)
        return self._parameters

    def response(self, inputs: PredictionInputs) -> Response:
        """Return how the base is expected to respond, for the command check."""
        self._decode(inputs)
        return self._response

    def path(self, inputs: PredictionInputs, steps: int) -> Array:
        """Return the path from the anchor."""
        self._decode(inputs)
        intervals = _steps(steps + inputs.commands.steered, self.step)
        commands = intervals.means(inputs.commands.history, inputs.anchor.t - self.dead_time)
        return self._stepped.path(inputs.anchor.twist, commands.tolist())

    def paths(
        self,
        inputs: PredictionInputs,
        starts: Array,
        twists: Value,
        steps: int,
        values: Value = None,
    ) -> Array:
        """Return paths (axis, point, ...) from many starts, under many plans or for many `values`.

        Those are (parameter, candidate), and take `starts` and each of `twists` as (start, 1).
        """
        parameters = self.parameters(inputs) if values is None else _decoded(values, inputs.rates)
        steered, starts = inputs.commands.steered, starts - parameters.dead_time
        signal = inputs.plans or inputs.commands.history
        commands = _step_means(signal, starts, steps + steered, self.step)
        paths = SteppedDrive(parameters, self.step, steered=steered).paths(twists, commands)
        return paths[:, : steps + 1]

    @property
    def identified(self) -> Drive:
        """The fitted parameters with their standard errors."""
        estimate, axes = self.fit.estimate, []
        for axis in AXES:
            rate, braking = f'log_rate_{axis}', f'log_braking_{axis}'
            rates = map(_exponential, (estimate(rate), self.fit.estimate_sum(rate, braking)))
            axes.append(Axis(estimate(f'gain_{axis}'), estimate(f'lag_{axis}'), *rates))
        x, y, theta = axes
        return Drive(
            estimate('dead_time'), x, y, theta, estimate('understeer'), estimate('coupling')
        )

    def _decode(self, inputs: PredictionInputs) -> None:
        """Renew all that follows from the fit, once for each fit and each change of the limits.

        A rate that no motion has shown is held to its limit. So is linear braking, since too short
        a stop is the dangerous error. A limit that was left to follow the acceleration does so,
        once both have been fitted.
        """
        fit, errors = self.fit, self.fit.errors
        limits, follows = inputs.rates, inputs.envelope.braking_follows
        steered = inputs.commands.steered
        if (fit.values, errors, limits, follows, steered) == self._decoded_from:
            return
        self._decoded_from = fit.values, errors, limits, follows, steered
        fitted, rising, falling = _decoded(fit.values, limits), [], []
        for axis, (most_rising, most_falling) in enumerate(limits):
            up, down = fitted.accelerations[axis], fitted.decelerations[axis]
            error = errors[_RATES][axis]
            braked = errors[_BRAKINGS][axis] < MAX_LOG_ERROR or up < 2.0 * most_falling
            # A controller may oscillate if its first turn is underestimated, as the default would.
            guessed = (
                axis == 2 and inputs.envelope.configured.acc_lim_theta == Limits.acc_lim_theta
            )
            if error > UNOBSERVED_LOG_ERROR and not guessed:
                up = min(up, most_rising)
            elif axis == 2:
                most_falling = math.inf
            elif braked and error < MAX_LOG_ERROR and follows[axis]:
                most_falling = max(most_falling, up)
            rising.append(up)
            falling.append(min(down, most_falling))
        self._parameters = fitted._replace(accelerations=rising, decelerations=falling)
        self._stepped = SteppedDrive(self._parameters, self.step, steered=steered)
        uncertainty = fit.residuals, errors[_GAINS], errors[_DEAD_TIME]
        self._response = Response(*fitted[:3], [*map(min, rising, falling)], *uncertainty)


class GroundModel:
    """From the odometry to the motion over the ground, which a localiser sees."""

    dead_time = 0.0  # It reads no commands.

    def __init__(self, step: float) -> None:
        """Start by trusting the wheels."""
        self.step, self.fit = step, Identifier(_GROUND)
        self._lead_in = round(SETTLING_S / step)

    def path(self, inputs: PredictionInputs, steps: int) -> Array:
        """Return the path from the anchor."""
        assert inputs.wheels is not None
        parameters, lead_in = GroundParameters(*self.fit.shrunk), self._lead_in
        start = inputs.anchor.t - parameters.delay - lead_in * self.step
        wheels = _steps(lead_in + steps + 1, self.step).means(inputs.wheels, start)
        return physics.ground(parameters, wheels.tolist(), self.step)[:, lead_in - 1 :]

    def paths(
        self,
        inputs: PredictionInputs,
        starts: Array,
        twists: Value,
        steps: int,
        values: Value = None,
    ) -> Array:
        """Return many paths, as `DriveModel.paths` does. They need no twists to start from."""
        parameters = GroundParameters(*(self.fit.shrunk if values is None else values))
        assert inputs.wheels is not None
        starts = starts - parameters.delay - self._lead_in * self.step
        wheels = _step_means(inputs.wheels, starts, self._lead_in + steps + 1, self.step)
        return physics.ground(parameters, wheels, self.step)[:, self._lead_in - 1 :]

    @property
    def identified(self) -> Wheels:
        """The fitted parameters with their standard errors."""
        return Wheels(*map(self.fit.estimate, Wheels._fields))


def _decoded(values: Value, limits: Sequence[tuple[float, float]]) -> DriveParameters:
    """Return the parameters for the identifier's values. An axis with no limit is not driven."""
    rates = [math.e**value for value in values[_RATES]]
    return DriveParameters(
        values[_DEAD_TIME],
        values[_GAINS],
        values[_LAGS],
        [rate if limit else 0.0 for rate, (limit, _) in zip(rates, limits, strict=True)],
        [rate * math.e**ratio for rate, ratio in zip(rates, values[_BRAKINGS], strict=True)],
        values[_UNDERSTEER],
        values[_COUPLING],
    )


def _step_means(signal: Signal, starts: Array, steps: int, step: float) -> Array:
    """Return a signal's means (channel, step, ...) after each of many starts."""
    return signal.integrals(np.add.outer(step * np.arange(steps + 1), starts)) / step


@functools.lru_cache(maxsize=32)
def _steps(count: int, step: float) -> Intervals:
    return Intervals((step * i, step * (i + 1)) for i in range(count))


def _exponential(logarithm: Estimate) -> Estimate:
    return Estimate(math.exp(logarithm.value), math.exp(logarithm.value) * logarithm.error)
