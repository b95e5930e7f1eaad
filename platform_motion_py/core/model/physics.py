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
Follow = Callable[[Value, Sequence[Value], Value, Value, Value], list[Value]]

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
    velocity: float, targets: Sequence[float], rise: float, fall: float, keep: float
) -> list[float]:
    """Return the velocity at the start, and after a step toward each target.

    A step leaves `keep` of the gap. It gains at most `rise` of speed, and loses at most `fall`.
    """
    path = [velocity]
    for target in targets:
        change = (target - velocity) * (1.0 - keep)
        reach = fall if change * velocity < 0.0 else rise
        velocity += reach if change > reach else -reach if change < -reach else change
        path.append(velocity)
    return path


def follow_many(
    velocity: Value, targets: Sequence[Value], rise: Value, fall: Value, keep: Value
) -> list[Value]:
    """Do what `follow` does, on arrays."""
    path, share = [velocity], 1.0 - keep
    for target in targets:
        change = (target - velocity) * share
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
    """Return the odometry's path from a twist, under each step's mean command, dead time taken out.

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
        rise, fall, keep = (
            acceleration * step,
            decelerations[axis] * step,
            _decay(step, lags[axis]),
        )
        if axis == 2:  # A car turns at the speed that it really has, and less when that is high.
            if steered:
                coupling, rise, fall = 1.0, UNLIMITED, UNLIMITED
            speeds = [0.5 * (a + b) for a, b in itertools.pairwise(axes[0])]
            turns = zip(targets, commands[CURVATURE], commands[SPIN], speeds, strict=True)
            targets = [
                (omega + coupling * (curvature * v + spin - omega)) / (1.0 + understeer * v * v)
                for omega, curvature, spin, v in turns
            ]
        path = follow(start, [gains[axis] * each for each in targets], rise, fall, keep)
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
    scale_x, scale_y, scale_theta, understeer, saturation, turn_lag, slip, slip_lag = parameters[
        :8
    ]
    squares = [vx * vx for vx in wheels[0]]
    turns = [
        scale_theta * omega / (1.0 + understeer * square)
        for omega, square in zip(wheels[2], squares, strict=True)
    ]
    turns = [
        turn / (1.0 + saturation * square * turn * turn) ** 0.5
        for turn, square in zip(turns, squares, strict=True)
    ]
    turns = _lagged(turns, step, turn_lag)
    slides = _lagged(
        [slip * s * turn for s, turn in zip(squares, turns, strict=True)], step, slip_lag
    )
    sideways = [
        scale_y * vy + parameters.crab * vx + parameters.offset * turn - slide
        for vx, vy, turn, slide in zip(wheels[0], wheels[1], turns, slides, strict=True)
    ]
    means = np.array(([scale_x * vx for vx in wheels[0]], sideways, turns))
    path: Array = 0.5 * (means[:, 1:] + means[:, :-1]).T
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


def _decay(step: float, lag: Value) -> Value:
    """Return the share of a gap that a first-order lag leaves after a step."""
    return math.e ** (-step / (lag + 1e-9))


def _lagged(signal: list[Value], step: float, lag: Value) -> list[Value]:
    """Return the mean in each step of a lag's response to a signal that is constant in each."""
    keep, state, means = _decay(step, lag), signal[0], []
    mean_share = lag / step * (1.0 - keep)
    for value in signal:
        means.append(value + (state - value) * mean_share)
        state = value + (state - value) * keep
    return means
