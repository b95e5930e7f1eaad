"""Predicts many plans at once: a sampling planner's forward model."""

import math
from typing import Any

import numpy as np
import numpy.typing as npt

from ..config.errors import ParameterError
from ..config.limits import Limits
from ..math.geometry import Pose
from ..math.history import Array, Continued
from ..streams.commands import MAX_COMMAND, MAX_STEERING_RAD, MIN_ROLLING_M_S
from . import physics
from .adaptive import AdaptiveModel
from .forecast import arc_twist
from .inputs import PredictionInputs

MAX_COMMANDS = 4_000_000  # in all the plans of one call
MAX_STEPS = 2000  # in a plan; the matrices that read it grow with the square of that
MAX_ARC_S = 0.1  # the longest interval that is integrated as one arc
CORRECTED_S = 0.3, 0.6, 1.0, 1.3  # the horizons at which the regressions are evaluated
BLOCK = 1000  # plans that are worked on at a time, which bounds the memory
MAX_PRODUCT = 2**18  # multiplications; OpenBLAS gives a larger product to its threads
MIN_SLICE = 32  # plans; for very long ones, fewer would cost more than the threads do

Stage = tuple[AdaptiveModel[Any], PredictionInputs]


class _Plans(Continued):
    """Has a future for each plan: (channel, start, plan).

    The times that are asked for must have a last axis of length 1, which becomes the plans.
    """

    def _weighted(self, held: Array) -> Array:
        return _product(held, self._values)


def checked(commands: npt.ArrayLike, wheelbase: float) -> Array:
    """Return plans as (plan, step, 3 or 2), or raise ParameterError."""
    try:
        plans = np.asarray(commands, float)
    except (TypeError, ValueError):
        raise ParameterError('commands must be an array of numbers') from None
    if plans.ndim != 3 or plans.shape[2] not in (2, 3):
        raise ParameterError(f'commands must be (N, T, 3) or (N, T, 2), not {plans.shape}')
    if plans.shape[0] * plans.shape[1] > MAX_COMMANDS or plans.shape[1] > MAX_STEPS:
        raise ParameterError(
            f'the limits are {MAX_STEPS:,} steps, {MAX_COMMANDS:,} commands in all'
        )
    if not (np.abs(plans) @ np.ones(plans.shape[2])).max(initial=0.0) <= MAX_COMMAND:
        raise ParameterError('a command is not finite, or absurdly large')
    if plans.shape[2] == 2 and not wheelbase:
        raise ParameterError('the commands steer, and no wheelbase is known yet: set wheelbase')
    if plans.shape[2] == 2 and np.abs(plans[..., 1]).max(initial=0.0) > MAX_STEERING_RAD:
        raise ParameterError(f'a steering angle is over {MAX_STEERING_RAD:g} rad')
    return plans


def rollouts(
    odometry: Stage, localiser: Stage | None, sent: Array, step: float, plans: Array
) -> Array:
    """Return (plan, step, 6) states for checked plans whose commands are `sent` at these times."""
    # Once glibc has freed a block of 16 MB, it keeps the pages of smaller ones for reuse. Without
    # this, page faults make 1,000 plans take 1.4 times as long.
    np.empty(2**21)
    states = np.empty((6, *plans.shape[1::-1]))
    for first in range(0, len(plans), BLOCK):
        block = slice(first, first + BLOCK)
        _predict(odometry, localiser, sent, step, plans[block], states[..., block])
    return states.T


def channels(plans: Array, limits: Limits, wheelbase: float) -> Array:
    """Do for many plans what `commands.channels` does for one command: (channel, step, plan)."""
    given, turn = np.ascontiguousarray(plans.T), min(limits.max_vel_theta, MAX_COMMAND)
    values = np.zeros((5, *given.shape[1:]))
    vx, vy, omega, curvature, spin = values
    steered, asked = len(given) == 2, given[0]
    bounds = np.clip([axis[:2] for axis in limits.axes], -MAX_COMMAND, MAX_COMMAND).tolist()
    asked.clip(*bounds[0], out=vx)
    if not steered:
        given[1].clip(*bounds[1], out=vy)
    speed = np.sqrt(vx * vx + vy * vy)
    if limits.min_speed_xy > 0.0:
        values[:2] *= speed >= limits.min_speed_xy
    if 0.0 < limits.max_speed_xy < float(speed.max()):
        values[:2] *= limits.max_speed_xy / np.maximum(speed, limits.max_speed_xy)
    if steered:
        tightest = turn / np.maximum(np.abs(vx), 1e-9)
        (np.tan(given[1]) / max(wheelbase, 1e-3)).clip(-tightest, tightest, out=curvature)
        omega[:] = vx * curvature
    else:
        given[2].clip(-turn, turn, out=omega)
        omega *= np.abs(omega) >= limits.min_speed_theta
        rolling = np.abs(asked) >= MIN_ROLLING_M_S
        np.divide(given[2], asked, out=curvature, where=rolling)
        spin[:] = omega * ~rolling
    rates = limits.acc_lim_x, limits.acc_lim_y, *[limits.acc_lim_theta] * 3
    values[np.equal(rates, 0.0)] = 0.0
    return values


def _predict(
    odometry: Stage, localiser: Stage | None, sent: Array, step: float, plans: Array, out: Array
) -> None:
    """Fill `out`, which is (6, step, plan)."""
    model, inputs = odometry
    commands = inputs.commands
    values = channels(plans, commands.limits, commands.wheelbase)
    future = _Plans(commands.history, sent.tolist(), values)
    horizons, asked = _horizons(sent + step - inputs.anchor.t)
    source, to_means, to_lasts = _outcomes(model, inputs._replace(plans=future), horizons)
    if localiser:
        assert inputs.motion is not None
        starts = inputs.anchor.t + np.append(0.0, horizons[:-1])
        wheels = _Plans(inputs.motion, starts.tolist(), _product(to_means, source))
        model, inputs = localiser
        horizons, asked = _horizons(sent + step - inputs.anchor.t)
        source, to_means, to_lasts = _outcomes(model, inputs._replace(wheels=wheels), horizons)
    lasts = _product(to_lasts, source)
    poses = _integrated(inputs.anchor.pose, horizons, _product(to_means, source), lasts)
    for column, each in zip(out, (*poses, *lasts), strict=True):
        column[:] = each[asked]


def _product(matrix: Array, values: Array) -> Array:
    """Return `matrix @ values`, for a few plans at a time.

    OpenBLAS's threads spin for long after a large product. On two cores, that made 1,000 plans
    take twice the CPU time.
    """
    result = np.empty((len(values), len(matrix), values.shape[2]))
    width = max(MAX_PRODUCT // matrix.size, MIN_SLICE)
    for first in range(0, values.shape[2], width):
        part = np.s_[..., first : first + width]
        np.matmul(matrix, values[part], out=result[part])
    return result


def _horizons(wanted: Array) -> tuple[Array, Array]:
    """Return closely spaced horizons that include the wanted ones, and the indices of those."""
    wanted, horizons, last = np.maximum(wanted, 1e-6), [], 0.0
    for horizon in np.unique(wanted).tolist():
        parts = math.ceil((horizon - last) / MAX_ARC_S - 1e-6) or 1
        horizons += [last + (horizon - last) * i / parts for i in range(1, parts)] + [horizon]
        last = horizon
    return np.array(horizons), np.searchsorted(horizons, wanted)


def _outcomes(
    model: AdaptiveModel[Any], inputs: PredictionInputs, horizons: Array
) -> tuple[Array, Array, Array]:
    """Return the motion as (axis, n, plan), and two matrices (horizon, n) that read it.

    They give the mean twist since the horizon before, and the twist at the horizon. The motion is
    the physical model's path, and what the regressions add to it at a few knots.
    """
    step, anchor, end = model.physical.step, inputs.anchor, float(horizons[-1])
    steps = physics.step_count(end, step)
    paths = model.physical.paths(inputs, np.array([anchor.t]), anchor.twist, steps)
    knots = [*(knot for knot in CORRECTED_S if knot < end - 0.15), end]
    physical = physics.outcomes(paths, knots, step)
    corrected = model.corrected(inputs, knots, paths, commanded=not model.localised)
    added = (corrected - physical).reshape(3, 2 * len(knots), -1)
    units = np.eye(len(knots) + 1)[1:]
    shares = np.transpose([np.interp(horizons, [0.0, *knots], unit) for unit in units])
    mean, last = physics.outcome_weights(horizons, step)
    # It is the displacement that is nearly linear between the knots, not the mean twist.
    displacements = np.hstack((mean * horizons[:, None], shares * knots, 0.0 * shares))
    durations = np.diff(horizons, prepend=0.0)[:, None]
    to_means = np.diff(displacements, axis=0, prepend=0.0) / durations
    to_lasts = np.hstack((last, 0.0 * shares, shares))
    return np.concatenate((paths, added), axis=1), to_means, to_lasts


def _integrated(pose: Pose, horizons: Array, mean: Array, last: Array) -> tuple[Array, ...]:
    """Return x, y and theta, each (horizon, plan), for twists (axis, horizon, plan)."""
    dt = np.diff(horizons, prepend=0.0)[:, None]
    x, y, turn = (dt * each for each in arc_twist([*mean], [*last], dt))
    theta = pose.theta + turn.cumsum(axis=0)
    # Sines in float32 are right to a tenth of a micrometre in each metre, and far quicker.
    middle, chord = (theta - 0.5 * turn).astype(np.float32), 1.0 - turn * turn / 24.0
    cos, sin = chord * np.cos(middle), chord * np.sin(middle)
    x, y = (cos * x - sin * y).cumsum(axis=0), (sin * x + cos * y).cumsum(axis=0)
    return pose.x + x, pose.y + y, theta - math.tau * np.rint(theta / math.tau)
