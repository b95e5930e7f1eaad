"""The base's equations of motion, in fixed time steps. docs/method.md states the same equations.

The arithmetic works on floats for one prediction, and on arrays for many. An input is indexed
[channel][step]. A *path* is the twist at the start and after each step: (..., step + 1, axis).
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..math.history import Array
from ..streams.commands import CURVATURE, SPIN

Value = Any  # a float, or an array of them
Follow = Callable[[Value, Sequence[Value], Value, Value, Value, Value], list[Value]]

UNLIMITED = 1e6  # m/s or rad/s in a step


class DriveParameters(NamedTuple):
    """See `base_model.Drive`. Sequences are by axis; one with no acceleration is not driven."""

    dead_time: Value
    gains: Sequence[Value]
    lags: Sequence[Value]
    accelerations: Sequence[Value | None]
    decelerations: Sequence[Value]
    understeer: Value
    coupling: Value


class GroundParameters(NamedTuple):
    """See `base_model.Wheels`."""

    scale_x: Value
    scale_y: Value
    scale_theta: Value
    understeer: Value
    saturation: Value
    turn_lag: Value
    slip: Value
    slip_lag: Value
    offset: Value
    crab: Value
    delay: Value


def follow(
    velocity: float, targets: Sequence[float], gain: float, rise: float, fall: float, keep: float
) -> list[float]:
    """Return the velocity at the start, and after a step toward `gain` times each target.

    A step leaves `keep` of the gap. It gains at most `rise` of speed, and loses at most `fall`.
    """
    path = [velocity]
    for target in targets:
        change = (gain * target - velocity) * (1.0 - keep)
        reach = fall if change * velocity < 0.0 else rise
        velocity += reach if change > reach else -reach if change < -reach else change
        path.append(velocity)
    return path


def follow_many(
    velocity: Value, targets: Sequence[Value], gain: Value, rise: Value, fall: Value, keep: Value
) -> list[Value]:
    """Do what `follow` does, on arrays."""
    path, share = [velocity], 1.0 - keep
    for target in targets:
        change = (gain * target - velocity) * share
        reach: Value = np.where(change * velocity < 0.0, fall, rise)
        velocity = velocity + np.minimum(np.maximum(change, -reach), reach)
        path.append(velocity)
    return path


def drive(
    parameters: DriveParameters,
    twist: Sequence[Value],
    commands: Value,
    step: float,
    follow: Follow,
    *,
    steered: bool,
) -> Array:
    """Return the odometry's path from a twist, under each step's mean command as it takes effect.

    If the base is `steered`, the last step only serves the one before it.
    """
    _, gains, lags, accelerations, decelerations, understeer, coupling = parameters
    axes: list[list[Value]] = []
    for axis, acceleration in enumerate(accelerations):
        targets = commands[axis]
        start = twist[axis] + 0.0 * targets[0]  # in the shape of the commands
        if acceleration is None:
            axes.append([start] * (len(targets) + 1))
            continue
        rise, fall = acceleration * step, decelerations[axis] * step
        keep, _ = _lag(step, lags[axis])
        if axis == 2:  # A car turns at the speed that it really has, and less when that is high.
            if steered:
                coupling, rise, fall = 1.0, UNLIMITED, UNLIMITED
            speeds = [0.5 * (a + b) for a, b in itertools.pairwise(axes[0])]
            turns = zip(targets, commands[CURVATURE], commands[SPIN], speeds, strict=True)
            targets = [
                (omega + coupling * (curvature * v + spin - omega)) / (1.0 + understeer * v * v)
                for omega, curvature, spin, v in turns
            ]
        path = follow(start, targets, gains[axis], rise, fall, keep)
        if axis == 2 and steered:
            # With no rate limit the turn is an exponential in each step, which leads a line.
            lead = 0.5 - lags[2] / step + keep / (1.0 - keep)
            path[:-1] = [a + lead * (b - a) for a, b in itertools.pairwise(path)]
        axes.append(path)
    return np.array(axes).T


def ground(parameters: GroundParameters, wheels: Value, step: float) -> Array:
    """Return the path over the ground, given the odometry's mean twists, their delay taken out.

    The lags start from the first step. The path has a point at each border between two steps.
    """
    scale_x, scale_y, scale_theta, understeer, saturation, turn_lag = parameters[:6]
    slip, slip_lag, offset, crab, _ = parameters[6:]
    turn_keep, turn_share = _lag(step, turn_lag)
    slide_keep, slide_share = _lag(step, slip_lag)
    means: list[tuple[Value, Value, Value]] = []
    turn_state = slide_state = None
    for vx, vy, omega in zip(wheels[0], wheels[1], wheels[2], strict=True):
        square = vx * vx
        target = scale_theta * omega / (1.0 + understeer * square)
        target = target / (1.0 + saturation * square * target * target) ** 0.5
        gap = 0.0 if turn_state is None else turn_state - target
        turn, turn_state = target + gap * turn_share, target + gap * turn_keep
        target = slip * square * turn
        gap = 0.0 if slide_state is None else slide_state - target
        slide, slide_state = target + gap * slide_share, target + gap * slide_keep
        means.append((scale_x * vx, scale_y * vy + crab * vx + offset * turn - slide, turn))
    steps: Array = np.array(means).swapaxes(0, 1).T
    path: Array = 0.5 * (steps[..., 1:, :] + steps[..., :-1, :])
    return path


def outcome_weights(horizons: Array, points: int, step: float) -> Array:
    """Return what turns a path of so many points into outcomes: (*horizons.shape, 2, point).

    An *outcome* is the mean twist up to a horizon, and the twist at it. The twist is linear in
    each step, so the weights are the integral and the value of each point's hat function.
    """
    steps = horizons[..., None, None] / step
    ahead = np.minimum(np.maximum(steps - np.arange(points), -1.0), 1.0)
    value = 1.0 - np.abs(ahead)
    integral = 0.5 * (1.0 + ahead + ahead * value)
    integral[..., 0] -= 0.5
    return np.concatenate((integral / steps, value), axis=-2)


def _lag(step: float, lag: Value) -> tuple[Value, Value]:
    """Return the share of a gap that a first-order lag leaves after a step, and its mean in it."""
    keep = math.e ** (-step / (lag + 1e-9))
    return keep, lag / step * (1.0 - keep)
