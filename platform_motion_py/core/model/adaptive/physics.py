"""The base as physics, in fixed steps. docs/method.md states the same equations.

Each function takes one prediction or many: a parameter is a float or an array, and a signal is
(step, *many, channel). A *path* is the twist at the start and after each step:
(step + 1, *many, 3).
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...math import ramp
from ...math.history import Array
from ...math.ramp import Value
from ...math.slabs import product
from ...streams.commands import CURVATURE, SPIN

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


def driven(
    drive: DriveParameters, twist: Sequence[Value], commands: Array, step: float, *, steered: bool
) -> Array:
    """Return the path from a twist, under the mean command of each step, dead time taken out.

    If the base is `steered`, the last step only serves the one before it.
    """
    asked, axes = _by_channel(commands), []
    for axis, acceleration in enumerate(drive.accelerations):
        start, gain = twist[axis] + 0.0 * asked[0][0], drive.gains[axis]
        if acceleration is None:
            axes.append([start] * (len(commands) + 1))
            continue
        rise, fall = acceleration * step, drive.decelerations[axis] * step
        targets = asked[axis]
        if axis == 2:  # A car turns at the speed that it really has, and less when that is high.
            share = 1.0 if steered else drive.coupling
            rise, fall = (UNLIMITED, UNLIMITED) if steered else (rise, fall)
            speeds = [0.5 * (before + after) for before, after in itertools.pairwise(axes[0])]
            targets = [
                (omega + share * (curvature * v + spin - omega)) / (1.0 + drive.understeer * v * v)
                for omega, curvature, spin, v in zip(
                    targets, asked[CURVATURE], asked[SPIN], speeds, strict=True
                )
            ]
        targets = [gain * target for target in targets]
        axes.append(
            [start, *ramp.follow(start, targets, rise, fall, _left(step, drive.lags[axis]))]
        )
    path = _path(axes)
    if steered:
        # With no rate limit, the turn is an exponential in each step, which runs ahead of a line.
        left = _left(step, drive.lags[2])
        ahead = 0.5 - drive.lags[2] / step + left / (1.0 - left)
        path[:-1, ..., 2] += ahead * (path[1:, ..., 2] - path[:-1, ..., 2])
    return path


def over_ground(ground: GroundParameters, wheels: Array, step: float) -> Array:
    """Return the true mean twist in each step, given the odometry's, its delay taken out.

    The first step is taken to have lasted, so the lags start from it.
    """
    vx, vy, omega = np.moveaxis(wheels, -1, 0) if wheels.ndim > 2 else wheels.T
    squared = vx * vx
    turn = ground.scale_theta * omega / (1.0 + ground.understeer * squared)
    turn = _lag(
        turn / np.sqrt(1.0 + ground.saturation * squared * turn * turn), step, ground.turn_lag
    )
    sliding = _lag(ground.slip * squared * turn, step, ground.slip_lag)
    sideways = ground.scale_y * vy + ground.crab * vx + ground.offset * turn - sliding
    return _path((ground.scale_x * vx, sideways, turn))


def between_steps(means: Array) -> Array:
    """Return the path whose twist at each step's end lies between the means on either side."""
    return np.asarray(0.5 * (means[1:] + means[:-1]))


def outcome(path: Array, horizons: Value, step: float, *, each: bool = False) -> Array:
    """Return the mean twist up to a horizon and the twist at it, (2, ..., 3), linear in each step.

    An array of `horizons` broadcasts against the many of a path. Or it is for `each` of them, and
    the result is (2, horizon, many, 3).
    """
    if path.ndim == 2 and not isinstance(horizons, np.ndarray):  # Floats are quicker for one.
        shares = [_shares(horizons / step - node) for node in range(len(path))]
        found: Array = np.array(shares).T.dot(path)
        found[0] = (found[0] - 0.5 * path[0]) * (step / horizons)
        return found
    spent, near = _shares(np.subtract.outer(horizons / step, np.arange(len(path))))
    spent[..., 0] -= 0.5
    weights = np.array(((spent.T * (step / np.transpose(horizons))).T, near))
    if path.ndim == 2:
        return np.asarray(weights.dot(path))
    if each or weights.ndim == 2:
        flat = weights.reshape(-1, len(path)).astype(path.dtype)
        found = product(flat, np.moveaxis(path, -1, 0))
        return np.asarray(np.moveaxis(found.reshape(3, *weights.shape[:-1], -1), 0, -1))
    return np.asarray(np.moveaxis(np.moveaxis(weights, 0, -2) @ np.moveaxis(path, 0, -2), -2, 0))


def _shares(ahead: Value) -> tuple[Value, Value]:
    """Return the integral and the value of a node's hat function, so many steps after the node."""
    ahead = ramp.clip(ahead, -1.0, 1.0)
    near = 1.0 - abs(ahead)
    return 0.5 * (1.0 + ahead + ahead * near), near


def _left(step: float, lag: Value) -> Value:
    """Return the share of a gap that a first-order lag leaves after a step."""
    return np.e ** (-step / (lag + 1e-9))


def _lag(signal: Array, step: float, lag: Value) -> Array:
    """Return the mean in each step of a lag's answer to a signal that is constant in each."""
    values = signal.tolist() if signal.ndim == 1 else signal
    left = _left(step, lag)
    starts = np.array([values[0], *ramp.lagged(values[0], values[:-1], left)])
    return np.asarray(signal + (starts - signal) * (lag / step * (1.0 - left)))


def _by_channel(signal: Array) -> Any:
    """Return a signal as (channel, step): floats for one prediction, since those are quicker."""
    return (
        signal.T.tolist() if signal.ndim == 2 else np.ascontiguousarray(np.moveaxis(signal, -1, 0))
    )


def _path(axes: Sequence[Any]) -> Array:
    stacked = np.array(axes)
    return stacked.T if stacked.ndim == 2 else np.moveaxis(stacked, 0, -1)
