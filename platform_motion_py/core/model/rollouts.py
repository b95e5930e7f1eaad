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
MAX_ARC_S = 0.1  # the longest interval that is integrated as one arc
CORRECTED_S = 0.3, 0.6, 0.9, 1.3  # the horizons at which the regressions are evaluated
BLOCK = 250  # plans that are worked on at a time

Stage = tuple[AdaptiveModel[Any], PredictionInputs]


def checked(commands: npt.ArrayLike, wheelbase: float) -> Array:
    """Return plans as (plan, step, 3 or 2), or raise ParameterError."""
    try:
        plans = np.asarray(commands, float)
    except (TypeError, ValueError):
        raise ParameterError('commands must be an array of numbers') from None
    if plans.ndim != 3 or plans.shape[2] not in (2, 3):
        raise ParameterError(f'commands must be (N, T, 3) or (N, T, 2), not {plans.shape}')
    if plans.shape[0] * plans.shape[1] > MAX_COMMANDS:
        raise ParameterError(f'the plans may hold {MAX_COMMANDS:,} commands in all')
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
    blocks = np.array_split(plans, math.ceil(len(plans) / BLOCK))
    return np.concatenate([_states(odometry, localiser, sent, step, each) for each in blocks])


def channels(plans: Array, limits: Limits, wheelbase: float) -> Array:
    """Do for checked plans what `commands.channels` does for one command: (step, channel, plan)."""
    given, turn = np.ascontiguousarray(plans.T), limits.max_vel_theta
    vx, vy, omega, curvature, spin = values = np.zeros((5, *given.shape[1:]))
    steered, asked = len(given) == 2, given[0]
    bounds = np.clip([axis[:2] for axis in limits.axes], -MAX_COMMAND, MAX_COMMAND).tolist()
    asked.clip(*bounds[0], out=vx)
    if not steered:
        given[1].clip(*bounds[1], out=vy)
    speed = np.sqrt(vx * vx + vy * vy)
    values[:2] *= speed >= limits.min_speed_xy
    if 0.0 < limits.max_speed_xy < float(speed.max()):
        values[:2] *= limits.max_speed_xy / np.maximum(speed, limits.max_speed_xy)
    if steered:
        tightest = min(turn, MAX_COMMAND) / np.maximum(np.abs(vx), 1e-9)
        curvature[:] = (np.tan(given[1]) / max(wheelbase, 1e-3)).clip(-tightest, tightest)
        omega[:] = vx * curvature
    else:
        given[2].clip(-turn, turn, out=omega)
        omega *= np.abs(omega) >= limits.min_speed_theta
        rolling = np.abs(asked) >= MIN_ROLLING_M_S
        np.divide(given[2], asked, out=curvature, where=rolling)
        spin[:] = omega * ~rolling
    values[
        [not rate for rate in (limits.acc_lim_x, limits.acc_lim_y, *[limits.acc_lim_theta] * 3)]
    ] = 0.0
    return np.ascontiguousarray(values.swapaxes(0, 1))


def _states(
    odometry: Stage, localiser: Stage | None, sent: Array, step: float, plans: Array
) -> Array:
    model, inputs = odometry
    commands = inputs.commands
    future = Continued(
        commands.history, sent, channels(plans, commands.limits, commands.wheelbase)
    )
    horizons, asked = _horizons(sent + step - inputs.anchor.t)
    mean, last = _outcomes(model, inputs._replace(plans=future), horizons)
    if localiser:
        assert inputs.motion is not None
        starts = inputs.anchor.t + np.append(0.0, horizons[:-1])
        wheels = Continued(inputs.motion, starts, np.ascontiguousarray(mean.swapaxes(0, 1)))
        model, inputs = localiser
        horizons, asked = _horizons(sent + step - inputs.anchor.t)
        mean, last = _outcomes(model, inputs._replace(wheels=wheels), horizons)
    return _integrated(inputs.anchor.pose, horizons, mean, last)[:, asked].T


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
) -> tuple[Array, Array]:
    """Return the mean twist between each two horizons and the twist at each: (axis, horizon, plan).

    What the regressions add to the physical model is evaluated at a few horizons, and interpolated.
    """
    step, anchor, end = model.physical.step, inputs.anchor, float(horizons[-1])
    path = model.physical.paths(
        inputs, anchor.t, anchor.twist, math.ceil(end / step - 1e-6) or 1
    ).T

    def physical(at: Array) -> Array:
        weights = physics.outcome_weights(at, path.shape[1], step).reshape(2 * len(at), -1)
        return np.asarray((weights @ path).T.reshape(-1, len(at), 2, 3))

    knots = np.array([*(knot for knot in CORRECTED_S if knot < end - 0.15), end])
    added = (model.corrected(inputs, knots, physical) - physical(knots)).transpose(2, 3, 1, 0)
    shares = np.transpose(
        [np.interp(horizons, [0.0, *knots], row) for row in np.eye(len(knots) + 1)[1:]]
    )
    mean, last = physics.outcome_weights(horizons, path.shape[1], step).swapaxes(0, 1)
    # It is the displacement that is nearly linear between the knots, not the mean twist.
    to_means = (
        np.diff(np.eye(len(horizons) + 1), axis=0)[:, 1:] / np.diff(horizons, prepend=0.0)[:, None]
    )
    source = np.concatenate((path, *added), axis=1)
    return (
        to_means @ np.hstack((mean * horizons[:, None], shares * knots, 0.0 * shares)) @ source,
        np.hstack((last, 0.0 * shares, shares)) @ source,
    )


def _integrated(pose: Pose, horizons: Array, mean: Array, last: Array) -> Array:
    """Return x, y, theta and the twist at each horizon: (6, horizon, plan)."""
    dt = np.diff(horizons, prepend=0.0)[:, None]
    x, y, turn = (dt * each for each in arc_twist([*mean], [*last], dt))
    theta = pose.theta + turn.cumsum(axis=0)
    middle, chord = (theta - 0.5 * turn).astype(np.float32), 1.0 - turn * turn / 24.0
    cos, sin = chord * np.cos(middle), chord * np.sin(middle)
    x, y = pose.x + (cos * x - sin * y).cumsum(axis=0), pose.y + (sin * x + cos * y).cumsum(axis=0)
    return np.array((x, y, theta - math.tau * np.rint(theta / math.tau), *last))
