"""The kinematic model: each axis ramps toward the command, as fast as the limits allow."""

import bisect
import cmath
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..math.geometry import Pose, State, Twist, advance, wrap
from ..streams.commands import Target, target
from .inputs import PredictionInputs

# Three-point Gauss-Legendre quadrature on [0, 1]: (node, weight).
_QUADRATURE = ((0.5 - 0.15**0.5, 5 / 18), (0.5, 8 / 18), (0.5 + 0.15**0.5, 5 / 18))
_MAX_TURN_RAD = 0.1  # in a quadrature interval, which keeps the error under a nanometre per metre


class _Phase(NamedTuple):
    """A stretch of constant acceleration: its seconds, the twist at its start, and its slope."""

    duration: float
    twist: Sequence[float]
    slope: Sequence[float]


class Ramps:
    """The trajectory under the commands, within the limits as the envelope widens them."""

    def __init__(self, inputs: PredictionInputs, until: float) -> None:
        """Replay the commands from the anchor up to a time."""
        self._phases = list(_phases(inputs, max(until - inputs.anchor.t, 1e-3)))
        self._times, self._poses = [inputs.anchor.t], [inputs.anchor.pose]
        for phase in self._phases[:-1]:
            self._times.append(self._times[-1] + phase.duration)
            self._poses.append(_integrated(self._poses[-1], phase))

    def at(self, t: float) -> State:
        """Return the pose and the twist at a time."""
        i = bisect.bisect_left(self._times, t, 1) - 1
        phase = self._phases[i]._replace(duration=t - self._times[i])
        dt, (vx, vy, omega), (ax, ay, alpha) = phase
        twist = Twist(vx + ax * dt, vy + ay * dt, omega + alpha * dt)
        return _integrated(self._poses[i], phase), twist

    def velocity(self, t: float) -> Sequence[float]:
        """Return the twist at a time."""
        return self.at(t)[1]


def _phases(inputs: PredictionInputs, horizon: float) -> Iterator[_Phase]:
    """Yield the motion. Until the first command the twist is held; after a timeout, it stops."""
    commands, start = inputs.commands, inputs.anchor.t - inputs.command_delay
    velocity, goal, driven = list(inputs.anchor.twist), Target(inputs.anchor.twist), False
    spans = commands.spans(start, start + horizon) if inputs.obeyed else [(horizon, None)]
    for remaining, command in spans:
        if command is not None:
            goal, driven = target(command, inputs.envelope.limits, commands.wheelbase), True
        elif driven:
            goal = Target(Twist(), goal.curvature)
        while remaining > 0.0:
            ramps = list(map(_ramp, velocity, goal.twist, inputs.rates))
            if goal.curvature is not None:  # A car turns at the speed that it really has.
                velocity[2], (slope, speed, time) = velocity[0] * goal.curvature, ramps[0]
                ramps[2] = slope * goal.curvature, speed * goal.curvature, time
            duration = min(remaining, ramps[0][2], ramps[1][2], ramps[2][2])
            yield _Phase(duration, velocity, (ramps[0][0], ramps[1][0], ramps[2][0]))
            velocity = [
                end if duration >= time else v + slope * duration
                for v, (slope, end, time) in zip(velocity, ramps, strict=True)
            ]
            remaining -= duration


def _ramp(velocity: float, goal: float, rates: tuple[float, float]) -> tuple[float, float, float]:
    """Return one axis's acceleration, the velocity at which that ends, and the time until then."""
    rate = rates[1] if (goal - velocity) * velocity < 0.0 else rates[0]
    if velocity == goal or not rate:
        return 0.0, velocity, math.inf
    end = 0.0 if goal * velocity < 0.0 else goal  # To reverse, it first brakes to zero.
    return math.copysign(rate, end - velocity), end, abs(end - velocity) / rate


def _integrated(pose: Pose, phase: _Phase) -> Pose:
    """Return the pose after a phase. On a ramp it is a Fresnel integral, with no closed form."""
    duration, (vx, vy, omega), (ax, ay, alpha) = phase
    if not (ax or ay or alpha):
        return advance(pose, (vx, vy, omega), duration)
    turn = abs((abs(omega) + abs(alpha) * duration + math.sqrt(abs(alpha))) * duration)
    count = 1 + int(min(turn / _MAX_TURN_RAD, 255.0))
    width = duration / count
    velocity, acceleration, shift = complex(vx, vy), complex(ax, ay), 0j
    for interval in range(count):
        for node, weight in _QUADRATURE:
            t = (interval + node) * width
            heading = pose.theta + (omega + 0.5 * alpha * t) * t
            shift += (velocity + acceleration * t) * cmath.rect(weight * width, heading)
    theta = pose.theta + (omega + 0.5 * alpha * duration) * duration
    return Pose(pose.x + shift.real, pose.y + shift.imag, wrap(theta))
