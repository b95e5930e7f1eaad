"""A planner's candidate commands, as the signal that the real ones make."""

import numpy as np
import numpy.typing as npt

from ..config.errors import ParameterError
from ..config.limits import Limits
from ..math.geometry import Twist
from ..math.history import Array
from ..math.ramp import clip
from .commands import CRAWL, MAX_COMMAND, MAX_STEERING, Command, Steering

MAX_COMMANDS = 4_000_000  # in all the plans of one call


def checked(commands: npt.ArrayLike, wheelbase: float) -> Array:
    """Return plans as (plan, step, 3 or 2); raise ParameterError."""
    try:
        plans = np.asarray(commands, float)
    except (TypeError, ValueError):
        raise ParameterError('commands must be an array of numbers') from None
    if plans.ndim != 3 or plans.shape[2] not in (2, 3):
        raise ParameterError(f'commands must be (N, T, 3) or (N, T, 2), not {plans.shape}')
    if plans.shape[0] * plans.shape[1] > MAX_COMMANDS:
        raise ParameterError(f'the plans may hold {MAX_COMMANDS:,} commands in all')
    if not np.abs(plans).max(initial=0.0) <= MAX_COMMAND:
        raise ParameterError('a command is not finite, or absurdly large')
    if plans.shape[2] == 2 and not wheelbase:
        raise ParameterError('the commands steer, which needs the wheelbase: set wheelbase')
    if plans.shape[2] == 2 and np.abs(plans[..., 1]).max(initial=0.0) > MAX_STEERING:
        raise ParameterError(f'a steering angle is over {MAX_STEERING:g} rad')
    return plans


def as_commands(plan: Array, wheelbase: float) -> list[Command]:
    """Return one checked plan's commands."""
    return [
        Command.of(Twist(*row) if len(row) == 3 else Steering(*row), wheelbase)
        for row in plan.tolist()
    ]


def channels(plans: Array, limits: Limits, wheelbase: float) -> Array:
    """Return for checked plans what `Commands` makes of each command: (channel, step, plan)."""
    given, turn = np.ascontiguousarray(plans.T, np.float32), min(limits.max_vel_theta, MAX_COMMAND)
    vx, vy, omega, curvature, spin = values = np.zeros((5, *given.shape[1:]), np.float32)
    steered, asked = len(given) == 2, given[0]
    bounds = np.clip([axis[:2] for axis in limits.axes], -MAX_COMMAND, MAX_COMMAND).tolist()
    asked.clip(*bounds[0], out=vx)
    if not steered:
        given[1].clip(*bounds[1], out=vy)
    speed = np.sqrt(vx * vx + vy * vy)
    if limits.min_speed_xy > 0.0:
        values[:2] *= speed >= min(limits.min_speed_xy, 2.0 * MAX_COMMAND)
    if 0.0 < limits.max_speed_xy < float(speed.max()):
        values[:2] *= limits.max_speed_xy / np.maximum(speed, limits.max_speed_xy)
    if steered:
        tightest = turn / np.maximum(np.abs(vx), 1e-9)
        curvature[:] = clip(np.tan(given[1]) / max(wheelbase, 1e-3), -tightest, tightest)
        omega[:] = vx * curvature
    else:
        given[2].clip(-turn, turn, out=omega)
        omega *= np.abs(omega) >= clip(limits.min_speed_theta, 0.0, 2.0 * MAX_COMMAND)
        rolling = np.abs(asked) >= CRAWL
        np.divide(given[2], asked, out=curvature, where=rolling)
        spin[:] = omega * ~rolling
    values[
        [not rate for rate in (limits.acc_lim_x, limits.acc_lim_y, *[limits.acc_lim_theta] * 3)]
    ] = 0.0
    return values
