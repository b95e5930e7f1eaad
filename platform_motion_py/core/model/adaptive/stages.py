"""The two halves of the physical model: their parameters, and how each reads a scene."""

import abc
import math
from collections.abc import Collection, Sequence

import numpy as np

from ...config.limits import Limits
from ...math.history import Array
from ...math.ramp import Value
from ...streams.track import TRAVEL
from ..base_model import Axis, Drive, Estimate, Wheels
from ..protocol import Scene
from . import physics
from .identification import Identifier, Parameter
from .physics import DriveParameters, GroundParameters

AXES = 'x', 'y', 'theta'
RATES = math.log(0.01), math.log(1000.0)  # the range of a logarithm of m/s^2 or rad/s^2
KNOWN = 0.3  # the standard error of such a logarithm, under which the rate is known
BRISK = 2.0  # times the braking limit
USUAL = (
    2.5  # times a default acceleration that a base is presumed to manage, as in Nav2's defaults
)
SETTLING = 0.25  # s of the wheels before a prediction, in which the lags over the ground settle


class Stage(abc.ABC):
    """One half of the physical model, with its fit."""

    localised: bool
    fit: Identifier

    def configure(self, limits: Limits, delay: float, names: Collection[str]) -> None:
        """Start afresh the parameters whose settings are named, if it has any."""
        return

    @abc.abstractmethod
    def path(
        self, scene: Scene, start: Value, twist: Sequence[Value], steps: int, tried: Value = None
    ) -> Array:
        """Return the path from a time and a twist, or from arrays of them.

        It is by the fitted parameters; or by those `tried`, which are (parameter, candidate, 1).
        """

    @property
    @abc.abstractmethod
    def identified(self) -> Drive | Wheels:
        """The fitted parameters."""


class DriveStage(Stage):
    """From the commands to the odometry."""

    localised = False

    def __init__(self, step: float) -> None:
        """Start as the kinematic model."""
        self._step = step
        self.fit = Identifier(
            [
                Parameter('dead_time', 0.0, 0.2, 0.0, 6.0, 0.002),
                Parameter('understeer', 0.0, 0.01, 0.0, 1.0, 2e-4),
                *(Parameter(f'gain_{axis}', 1.0, 0.25, 0.05, 20.0, 0.004) for axis in AXES),
                *(Parameter(f'lag_{axis}', 0.1, 0.15, 0.0, 3.0, 0.003) for axis in AXES),
                *(Parameter(f'log_rate_{axis}', 0.0, 1.0, *RATES, 0.01) for axis in AXES),
                # The deceleration over the acceleration.
                *(Parameter(f'log_braking_{axis}', 0.0, 0.5, -4.0, 4.0, 0.005) for axis in AXES),
                Parameter('coupling', 0.0, 0.3, 0.0, 1.0, 0.003),
            ]
        )

    def configure(self, limits: Limits, delay: float, names: Collection[str]) -> None:
        """Start afresh the parameters whose settings are named."""
        if 'command_delay' in names:
            self.fit.restart('dead_time', delay)
        for axis, (rate, braking) in zip(AXES, limits.rates, strict=True):
            if f'acc_lim_{axis}' in names or f'decel_lim_{axis}' in names:
                guess = 1.0 if limits.is_given(f'acc_lim_{axis}') else USUAL
                # An axis that was not meant to be driven may turn out to be.
                self.fit.restart(f'log_rate_{axis}', math.log((rate or 1.0) * guess))
                ratio = math.log(braking) - math.log(rate) if rate and braking else 0.0
                self.fit.restart(f'log_braking_{axis}', ratio)

    def parameters(self, scene: Scene, tried: Value = None) -> DriveParameters:
        """Return the fitted parameters, or those `tried`, for the axes that commands drive."""
        values, envelope = self.fit.values if tried is None else tried, scene.envelope
        accelerations, decelerations = [], []
        for axis, (allowed, most) in enumerate(envelope.limits.rates):
            rate, braking = (
                math.e ** values[8 + axis],
                math.e ** (values[8 + axis] + values[11 + axis]),
            )
            if tried is None and axis < 2:
                # Too short a stop is the dangerous error, so braking waits for the envelope. A
                # limit that was left to follow the acceleration does, once that is known; if it is
                # brisk, only once braking has been seen too.
                doubts = self.fit.spreads[8 + axis], self.fit.spreads[11 + axis]
                known = doubts[0] < KNOWN and (doubts[1] < KNOWN or rate < BRISK * most)
                follows = known and not envelope.braking_given[axis]
                braking = min(braking, max(most, rate * follows))
            accelerations.append(rate if allowed else None)
            decelerations.append(braking)
        return DriveParameters(
            values[0],
            values[2:5],
            values[5:8],
            accelerations,
            decelerations,
            values[1],
            values[14],
        )

    def path(
        self, scene: Scene, start: Value, twist: Sequence[Value], steps: int, tried: Value = None
    ) -> Array:
        """Return the path under the commands."""
        drive, signal = self.parameters(scene, tried), scene.branches or scene.commands.history
        steered = scene.commands.steered
        commands = signal.means(_edges(start - drive.dead_time, 0, steps + steered, self._step))
        return physics.driven(drive, twist, commands, self._step, steered=steered)[: steps + 1]

    @property
    def identified(self) -> Drive:
        """The fitted parameters."""
        fit, axes = self.fit, []
        for axis in AXES:
            rate, braking = f'log_rate_{axis}', f'log_braking_{axis}'
            rates = (_exponential(fit.estimate(*names)) for names in ([rate], [rate, braking]))
            axes.append(Axis(fit.estimate(f'gain_{axis}'), fit.estimate(f'lag_{axis}'), *rates))
        return Drive(
            fit.estimate('dead_time'),
            axes[0],
            axes[1],
            axes[2],
            fit.estimate('understeer'),
            fit.estimate('coupling'),
        )


class RampStage(DriveStage):
    """The kinematic model in the same terms, so that it too can follow many plans at once."""

    def parameters(self, scene: Scene, tried: Value = None) -> DriveParameters:
        """Return the configured delay and the limits."""
        rising, falling = zip(*scene.envelope.limits.rates, strict=True)
        driven = [rate or None for rate in rising]
        return DriveParameters(scene.delay, (1.0,) * 3, (0.0,) * 3, driven, falling, 0.0, 0.0)


class GroundStage(Stage):
    """From the odometry to the localiser."""

    localised = True

    def __init__(self, step: float) -> None:
        """Start by trusting the wheels."""
        self._step = step
        self.fit = Identifier(
            [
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
        )

    def path(
        self, scene: Scene, start: Value, twist: Sequence[Value], steps: int, tried: Value = None
    ) -> Array:
        """Return the path that the wheels lead to. It needs no twist to start from."""
        ground = GroundParameters(*(self.fit.significant if tried is None else tried))
        signal, before = scene.branches or scene.wheels, round(SETTLING / self._step)
        assert signal is not None
        wheels = signal.means(_edges(start - ground.delay, -before, steps + 1, self._step))
        means = physics.over_ground(ground, wheels[..., TRAVEL], self._step)
        return physics.between_steps(means[before - 1 :])

    @property
    def identified(self) -> Wheels:
        """The fitted parameters."""
        return Wheels(*map(self.fit.estimate, Wheels._fields))


def _edges(start: Value, first: int, last: int, step: float) -> Array:
    """Return the times of these steps after a start, or after each of an array: (step, *many)."""
    return np.asarray(np.add.outer(step * np.arange(first, last + 1), start))


def _exponential(logarithm: Estimate) -> Estimate:
    return Estimate(math.exp(logarithm.value), math.exp(logarithm.value) * logarithm.error)
