"""The kinematic model: each axis ramps toward the command, as fast as the limits allow."""

import cmath
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..config.limits import Limits
from ..math import ramp
from ..math.geometry import Pose, Twist, advance, wrap
from ..streams.commands import Command, Span
from .protocol import MotionModel, Scene, State

# Three-point Gauss-Legendre quadrature on [0, 1]: (node, weight).
_QUADRATURE = ((0.5 - 0.15**0.5, 5 / 18), (0.5, 8 / 18), (0.5 + 0.15**0.5, 5 / 18))
_MAX_TURN = 0.1  # rad per quadrature interval, which keeps the error under a nanometre per metre


class _Phase(NamedTuple):
    """A stretch of constant acceleration: seconds, the twist at its start, and its slope."""

    duration: float
    twist: Sequence[float]
    slope: Sequence[float]


class Kinematic(MotionModel):
    """Replays the commands, within the limits as the measured envelope widens them."""

    doubt = 0.4

    def trace(self, scene: Scene, horizons: Sequence[float]) -> list[State]:
        """Return the state at each of the rising horizons."""
        anchor, start = scene.anchor, scene.anchor.t - scene.delay
        spans: list[Span] = [(horizons[-1], None)]
        if scene.obeyed:
            spans = scene.commands.spans(start, start + horizons[-1])
        states: list[State] = []
        pose, elapsed, phase = anchor.pose, 0.0, _Phase(0.0, anchor.twist, Twist())
        for following in _phases(anchor.twist, spans, scene.envelope.limits):
            pose, elapsed, phase = _follow(pose, phase), elapsed + phase.duration, following
            while (
                len(states) < len(horizons) and horizons[len(states)] <= elapsed + phase.duration
            ):
                states.append(_state(pose, phase, horizons[len(states)] - elapsed))
        return states + [_state(pose, phase, phase.duration) for _ in horizons[len(states) :]]


def _phases(twist: Twist, spans: Iterable[Span], limits: Limits) -> Iterator[_Phase]:
    """Yield the motion under these commands and resolved limits.

    Until the first command the twist is held. Once a command has timed out, the base stops.
    """
    velocity, goal = list(twist), Command(twist)
    driven = False
    for remaining, command in spans:
        driven = driven or command is not None
        if command:
            goal = command.clamped(limits)
        elif driven:
            goal = Command(Twist(), goal.curvature)
        while remaining > 0.0:
            legs = list(map(_leg, velocity, goal.twist, limits.rates))
            if goal.curvature is not None:
                # A car's yaw rate follows the speed that it really has.
                velocity[2], (slope, speed, time) = velocity[0] * goal.curvature, legs[0]
                legs[2] = slope * goal.curvature, speed * goal.curvature, time
            duration = min(remaining, legs[0][2], legs[1][2], legs[2][2])
            yield _Phase(duration, velocity, (legs[0][0], legs[1][0], legs[2][0]))
            velocity = [
                end if duration >= time else v + slope * duration
                for v, (slope, end, time) in zip(velocity, legs, strict=True)
            ]
            remaining -= duration


def _leg(velocity: float, target: float, rates: tuple[float, float]) -> tuple[float, float, float]:
    """Return one axis's acceleration, the velocity at which that ends, and the time to it."""
    rate = rates[1] if ramp.brakes(velocity, target - velocity) else rates[0]
    if velocity == target or not rate:
        return 0.0, velocity, math.inf
    goal = 0.0 if ramp.brakes(velocity, target) else target
    return math.copysign(rate, goal - velocity), goal, abs(goal - velocity) / rate


def _state(pose: Pose, phase: _Phase, dt: float) -> State:
    _, (vx, vy, omega), (ax, ay, alpha) = phase
    twist = Twist(vx + ax * dt, vy + ay * dt, omega + alpha * dt)
    return _follow(pose, phase._replace(duration=dt)), twist


def _follow(pose: Pose, phase: _Phase) -> Pose:
    """Integrate a phase. On a ramp, position is a Fresnel integral, which has no closed form."""
    duration, (vx, vy, omega), (ax, ay, alpha) = phase
    if not (ax or ay or alpha):
        return advance(pose, (vx, vy, omega), duration)
    turn = (abs(omega) + abs(alpha) * duration + math.sqrt(abs(alpha))) * duration
    count = min(1 + int(turn / _MAX_TURN), 256)
    width = duration / count
    velocity, acceleration, shift = complex(vx, vy), complex(ax, ay), 0j
    for interval in range(count):
        for node, weight in _QUADRATURE:
            t = (interval + node) * width
            heading = pose.theta + (omega + 0.5 * alpha * t) * t
            shift += (velocity + acceleration * t) * cmath.rect(weight * width, heading)
    theta = pose.theta + (omega + 0.5 * alpha * duration) * duration
    return Pose(pose.x + shift.real, pose.y + shift.imag, wrap(theta))
