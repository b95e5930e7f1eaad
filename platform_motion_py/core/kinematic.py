"""The kinematic model: each axis ramps toward the command, as fast as the limits allow."""

import cmath
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .commands import STOP, CommandHistory, Span, clamped
from .geometry import Pose, Twist, advance, wrap
from .limits import Limits
from .screening import Sample

# Three-point Gauss-Legendre quadrature on [0, 1]: (node, weight).
_QUADRATURE = ((0.5 - 0.15**0.5, 5 / 18), (0.5, 8 / 18), (0.5 + 0.15**0.5, 5 / 18))
_MAX_TURN = 0.1  # rad per quadrature interval, which keeps the error under a nanometre per metre


class _Phase(NamedTuple):
    """A stretch of constant acceleration: seconds, the twist at its start, and its slope."""

    duration: float
    twist: Sequence[float]
    slope: Sequence[float]


def trace(
    sample: Sample, horizons: Sequence[float], commands: CommandHistory, delay: float
) -> tuple[list[Pose], Twist]:
    """Return the pose at each of the rising horizons (s), and the twist at the last."""
    spans = commands.spans(sample.t - delay, sample.t - delay + horizons[-1])
    phases, twist = _ramp(sample.twist, spans, commands.limits)
    poses: list[Pose] = []
    pose, start = sample.pose, 0.0
    for phase in phases:
        while len(poses) < len(horizons) - 1 and horizons[len(poses)] < start + phase.duration:
            poses.append(_follow(pose, phase._replace(duration=horizons[len(poses)] - start)))
        pose, start = _follow(pose, phase), start + phase.duration
    return poses + [pose] * (len(horizons) - len(poses)), twist


def _ramp(twist: Twist, spans: Iterable[Span], limits: Limits) -> tuple[list[_Phase], Twist]:
    """Return the motion under these commands and resolved limits, and the twist at its end.

    Until the first command the twist is held. Once a command has timed out, the base stops.
    """
    phases, velocity, rates, driven = [], list(twist), limits.rates, False
    for remaining, command in spans:
        driven = driven or command is not None
        target = clamped(command, limits) if command else STOP if driven else twist
        while remaining > 0.0:
            legs = list(map(_leg, velocity, target, rates))
            duration = min(remaining, legs[0][2], legs[1][2], legs[2][2])
            phases.append(_Phase(duration, velocity, (legs[0][0], legs[1][0], legs[2][0])))
            velocity = [
                goal if duration >= time else v + slope * duration
                for v, (slope, goal, time) in zip(velocity, legs, strict=True)
            ]
            remaining -= duration
    return phases, Twist(*velocity)


def _leg(velocity: float, target: float, rates: tuple[float, float]) -> tuple[float, float, float]:
    """Return one axis's acceleration, the velocity at which that ends, and the time to it."""
    acceleration, deceleration = rates
    if velocity == target or not acceleration:
        return 0.0, velocity, math.inf
    if velocity and (velocity > 0.0) == (target < velocity):
        rate, goal = deceleration, target if (target > 0.0) == (velocity > 0.0) else 0.0
    else:
        rate, goal = acceleration, target
    return math.copysign(rate, goal - velocity), goal, abs(goal - velocity) / rate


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
