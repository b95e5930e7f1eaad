"""What the regression reads: a row of raw inputs, and the features made from it.

Every feature is a velocity, or a difference of velocities or of accelerations. All of them vanish
at rest, so no weights can make a parked robot creep. They are linear in the row, which lets `MAP`
stand for `_features` and be folded into the weights.
"""

import functools
from typing import NamedTuple

import numpy as np

from ..limits import Limits
from ..signal import Array

MOTION_EDGES = np.array([24, 14, 9, 6, 4, 3, 2, 1, 0])  # steps before the start
SENT_EDGES = np.array([0.9, 0.55, 0.35, 0.2, 0.1, 0.0])  # s before the start
DELAYS = np.array([0.0, 0.05, 0.1, 0.16, 0.24, 0.35, 0.5, 0.75])  # s before a predicted step
STEERING = 1, 3  # which of the delays the commanded curvature is read at
# One ridge serves all features, so a smaller scale says that a smaller weight is expected.
ACCELERATION_SCALE, COUPLING_SCALE, TWIST_SCALE, SENT_SCALE = 0.1, 0.2, 0.2, 0.5

# The row: what was known at the start of the prediction, then what belongs to the predicted step.
TWIST = slice(0, 3)
MOTION = slice(3, 67)  # 8 windows of: velocity by the poses, reported twist, acceleration x and y
MEASURED = slice(0, 67)
SENT = slice(67, 92)  # 5 windows of the command signal
RAMP = slice(92, 98)  # the ramp to the commands, at the step's start and end
STEERED = slice(98, 100)  # the yaw rate of the commanded curvature at the expected speed
DELAYED = slice(100, 124)  # the mean command over the step, at each of the delays
WIDTH = 124

UNCOMMANDED = 17  # how many of the features need no commands; the ramp's two come next


class Windows(NamedTuple):
    """Successive windows of time: their edges, and the matrix from integrals to their means."""

    edges: Array
    to_means: Array


def _windows(edges: Array) -> Windows:
    return Windows(edges, np.diff(np.eye(len(edges)), axis=0) / np.diff(edges)[:, None])


SENT_WINDOWS = _windows(-SENT_EDGES)


@functools.lru_cache(maxsize=32)
def motion_windows(step: float) -> Windows:
    """Return the windows of MOTION, in seconds from the start."""
    return _windows(-step * MOTION_EDGES)


@functools.lru_cache(maxsize=32)
def command_edges(step: float, count: int, delay: float) -> Array:
    """Return the edges of SENT, then those of `count` steps at each of DELAYS and at `delay`."""
    steps = np.arange(count + 1)[:, None] * step - np.append(DELAYS, delay)
    return np.append(SENT_WINDOWS.edges, steps)


def fill_commands(rows: Array, delayed: Array, limits: Limits) -> None:
    """Complete rows (..., step, WIDTH) from the command signal's means (step, delay, channel)."""
    rows[..., DELAYED] = delayed[..., :3].reshape(len(delayed), -1)
    speed = 0.5 * (rows[..., TWIST.start, None] + rows[..., RAMP.start + 3, None])
    turn = delayed[:, STEERING, 3] * speed + delayed[:, STEERING, 4]
    rows[..., STEERED] = turn.clip(-limits.max_vel_theta, limits.max_vel_theta)


def ramp_step(velocity: Array, target: Array, dt: float | Array, limits: Limits) -> Array:
    """Move velocities (..., axis) toward a target, each at the rate that applies at the start."""
    rates, change = np.array(limits.rates), target - velocity
    reach = np.where(change * velocity < 0.0, rates[:, 1], rates[:, 0]) * dt
    result: Array = velocity + np.minimum(np.maximum(change, -reach), reach)
    return result


def _features(row: Array) -> Array:
    """Return the features of one row, as (feature, axis)."""
    twist, motion = row[TWIST], row[MOTION].reshape(8, 8)
    by_poses, reported = motion[:, 0:3] - twist, motion[[2, 4, 5, 6], 3:6] - twist
    ramp, delayed = row[RAMP].reshape(2, 3) - twist, row[DELAYED].reshape(-1, 3) - twist
    sent = row[SENT].reshape(5, 5)[:, :3] - twist

    # Only its latest changes: bias, and gravity as the road tilts, are in it but change slowly.
    acceleration = np.zeros((3, 3))
    acceleration[:, :2] = motion[5:, 6:] - motion[3:6, 6:]
    # A base that skids, or is measured off its axle, moves sideways as its turn changes.
    slip, coupled = np.zeros((1, 3)), np.zeros((2, 3))
    slip[0, 1] = COUPLING_SCALE * (by_poses[6:, 2].mean() - by_poses[3:6, 2].mean())
    coupled[:, 1] = COUPLING_SCALE * np.array([ramp[1, 2], delayed[3, 2]])
    coupled[:, 2] = row[STEERED] - twist[2]

    measured = by_poses, reported, ACCELERATION_SCALE * acceleration, slip, TWIST_SCALE * twist
    mean_ramp = ramp.mean(axis=0)
    commanded = mean_ramp, ramp[1], delayed - mean_ramp, SENT_SCALE * sent, coupled
    return np.vstack([*measured, *commanded])


MAP: Array = np.array([_features(unit) for unit in np.eye(WIDTH)]).transpose(2, 0, 1).copy()
"""(axis, row, feature)"""
