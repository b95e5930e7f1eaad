"""The base's equations of motion, in fixed time steps. docs/method.md states the same equations.

One prediction uses floats, and many use arrays with the cases in their last axes. An input is
indexed [channel][step]. A *path* is the twist at the start and after each step: [axis][point].
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..math.history import Array

Value = Any  # a float, or an array of them
Outcome = Sequence[Sequence[float]]  # the mean twist up to a horizon, and the twist at it

UNLIMITED = 1e6  # m/s or rad/s in a step


class DriveParameters(NamedTuple):
    """See `base_model.Drive`. Sequences are by axis; an acceleration of 0 means not driven."""

    dead_time: Value
    gains: Sequence[Value]
    lags: Sequence[Value]
    accelerations: Sequence[Value]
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


class SteppedDrive:
    """From the commands to the odometry's path. Each step has its mean command, less the delay."""

    def __init__(self, parameters: DriveParameters, step: float, *, steered: bool) -> None:
        """Discretise the parameters. A `steered` base needs one step more than is read."""
        _, gains, lags, accelerations, decelerations, self._understeer, self._coupling = parameters
        self._axes = [
            (gain, 1.0 - _lag(step, lag)[0], step * up, step * down * (up > 0.0))
            for gain, lag, up, down in zip(gains, lags, accelerations, decelerations, strict=True)
        ]
        self._lead: Value = None
        gain, share, rise, _ = self._axes[2]
        if steered and np.any(rise):
            self._axes[2], self._coupling = (gain, share, UNLIMITED, UNLIMITED), 1.0
            # With no rate limit the turn is an exponential in each step, which leads a line.
            self._lead = 1.0 / share - lags[2] / step - 0.5

    def path(self, twist: Sequence[float], commands: Sequence[Sequence[float]]) -> Array:
        """Return the path from a twist."""
        x = _follow(commands[0], twist[0], *self._axes[0])
        y = _follow(commands[1], twist[1], *self._axes[1])
        turn = _follow(map(self._turn, x, x[1:], *commands[2:]), twist[2], *self._axes[2])
        return self._led(np.array((x, y, turn)))

    def paths(self, twists: Sequence[Value], commands: Array) -> Array:
        """Return the path for each case of the commands, which twists and parameters may share."""
        # The twist and the four constants of each axis, in full, since broadcasting is slower.
        table = np.empty((1 + 4, 3, *commands.shape[2:]))
        for axis, constants in enumerate(self._axes):
            for row, value in enumerate((twists[axis], *constants)):
                table[row, axis] = value
        x, y = _follow_many(commands[:2].swapaxes(0, 1), *table[:, :2]).swapaxes(0, 1)
        turn = _follow_many(self._turn(x[:-1], x[1:], *commands[2:]), *table[:, 2])
        return self._led(np.array((x, y, turn)))

    def _turn(
        self, before: Value, after: Value, omega: Value, curvature: Value, spin: Value
    ) -> Value:
        """Return a step's target turn. A car's follows its real speed, less any understeer."""
        speed = 0.5 * (before + after)
        asked = omega + self._coupling * (curvature * speed + spin - omega)
        return asked / (1.0 + self._understeer * speed * speed)

    def _led(self, path: Array) -> Array:
        if self._lead is not None:
            path[2, :-1] += self._lead * (path[2, 1:] - path[2, :-1])
        return path


def _follow(
    targets: Iterable[float], velocity: float, gain: float, share: float, rise: float, fall: float
) -> list[float]:
    """Return the velocity at the start, and after a step toward `gain` times each target.

    A step closes `share` of the gap. It gains at most `rise` of speed, and loses at most `fall`.
    """
    path = [velocity]
    for target in targets:
        change = (gain * target - velocity) * share
        reach = fall if change * velocity < 0.0 else rise
        velocity += reach if change > reach else -reach if change < -reach else change
        path.append(velocity)
    return path


def _follow_many(
    targets: Array, velocity: Array, gain: Array, share: Array, rise: Array, fall: Array
) -> Array:
    """Do what `_follow` does, on arrays."""
    path = [velocity]
    for target in gain * targets:
        change = (target - velocity) * share
        reach = np.where(change * velocity < 0.0, fall, rise)
        velocity = velocity + np.minimum(np.maximum(change, -reach), reach)
        path.append(velocity)
    return np.array(path)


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
    steps: Array = np.array(means).swapaxes(0, 1)
    path: Array = 0.5 * (steps[:, 1:] + steps[:, :-1])
    return path


def step_count(horizon: float, step: float) -> int:
    """Return the steps that a path needs to reach a horizon."""
    return math.ceil(horizon / step - 1e-6) or 1


def outcome_weights(horizons: Array, step: float) -> Array:
    """Return what turns a path that just reaches them into outcomes: (2, *horizons.shape, point).

    The twist is linear in each step, so the weights are the integral and the value of each
    point's hat function.
    """
    steps, points = horizons[..., None] / step, np.arange(step_count(horizons.max(), step) + 1)
    ahead = np.minimum(np.maximum(steps - points, -1.0), 1.0)
    value = 1.0 - np.abs(ahead)
    integral = 0.5 * (1.0 + ahead + ahead * value)
    integral[..., 0] -= 0.5
    return np.array((integral / steps, value))


def outcomes(paths: Array, horizons: Sequence[float], step: float) -> Array:
    """Return the outcomes (axis, mean or last twist, horizon, plan) of (axis, point, plan)."""
    weights = outcome_weights(np.array(horizons), step)
    result: Array = weights @ paths[:, None, : weights.shape[-1]]
    return result


def _lag(step: float, lag: Value) -> tuple[Value, Value]:
    """Return the share of a gap that a first-order lag leaves after a step, and its mean in it."""
    keep = math.e ** (-step / (lag + 1e-9))
    return keep, lag / step * (1.0 - keep)
