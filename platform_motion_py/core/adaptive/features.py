"""What the regression reads: a row of raw inputs, and the features made from it.

Every feature is a difference of velocities, or of accelerations. All of them vanish at rest and
in steady obedient motion, so no weights can make a parked robot creep. They are linear in the
row, which lets `MAP` stand for `_features` and be folded into the weights.
"""

import numpy as np

from ..geometry import Twist
from ..limits import Limits
from ..signal import Array, Signal

MOTION_EDGES = np.array([24.0, 14.0, 9.0, 6.0, 4.0, 3.0, 2.0, 1.0, 0.0])  # steps before the start
SENT_EDGES = np.array([0.9, 0.55, 0.35, 0.2, 0.1, 0.0])  # s before the start
DELAYS = np.array([0.0, 0.05, 0.1, 0.16, 0.24, 0.35, 0.5, 0.75])  # s before a predicted step
STEERING_DELAYS = slice(1, 4, 2)
# One ridge serves all features, so a smaller scale says that a smaller weight is expected.
ACCELERATION_SCALE, COUPLING_SCALE = 0.1, 0.2

# The row: what was known at the start of the prediction, then what belongs to the predicted step.
TWIST = slice(0, 3)
MOTION = slice(3, 67)  # 8 windows of: velocity by the poses, reported twist, acceleration x and y
SENT = slice(67, 92)  # 5 windows of the command signal
PAST = slice(0, 92)
RAMP = slice(92, 98)  # the ramp to the commands, at the step's start and end
DELAYED = slice(98, 122)  # the mean command over the step, at each of the delays
STEERED = slice(122, 124)  # the yaw rate of the commanded curvature at the expected speed
WIDTH = 124

S1 = S2 = S3 = S4 = 1.0
S5 = 0.0
UNCOMMANDED = 16  # how many of the features need no commands; the ramp's two come next


def past(t: float, twist: Twist, step: float, motion: Signal, commands: Signal) -> Array:
    """Return the part of the row that describes the time up to the start, `t`."""
    windows = motion.means(t - step * MOTION_EDGES), commands.means(t - SENT_EDGES)
    return np.concatenate((twist, windows[0].ravel(), windows[1].ravel()))


def fill_commands(rows: Array, delayed: Array, limits: Limits) -> None:
    """Complete rows (..., step, WIDTH) from the command signal's means (step, delay, channel)."""
    rows[..., DELAYED] = delayed[..., :3].reshape(len(delayed), -1)
    speed = 0.5 * (rows[..., TWIST.start, None] + rows[..., RAMP.start + 3, None])
    turn = delayed[:, STEERING_DELAYS, 3] * speed + delayed[:, STEERING_DELAYS, 4]
    rows[..., STEERED] = np.minimum(np.maximum(turn, -limits.max_vel_theta), limits.max_vel_theta)


def ramp_step(velocity: Array, target: Array, dt: float | Array, limits: Limits) -> Array:
    """Move velocities (..., axis) toward a target, each at the rate that applies at the start."""
    acceleration, deceleration = np.array(limits.rates).T
    change = target - velocity
    reach = (
        np.where(change * velocity < 0.0, deceleration * (acceleration > 0.0), acceleration) * dt
    )
    result: Array = velocity + np.minimum(np.maximum(change, -reach), reach)
    return result


def _features(row: Array) -> Array:
    """Return the features of one row, as (feature, axis)."""
    twist, motion = row[TWIST], row[MOTION].reshape(8, 8)
    by_poses, reported = motion[:, 0:3] - twist, motion[:, 3:6] - twist
    ramp, delayed = row[RAMP].reshape(2, 3) - twist, row[DELAYED].reshape(-1, 3) - twist

    # Against its own recent level, since gravity and bias may be in it.
    acceleration = np.zeros((3, 3))
    acceleration[:, :2] = ACCELERATION_SCALE * (
        motion[[3, 5, 7], 6:] - motion[:2, 6:].mean(axis=0)
    )
    # A base that skids, or is measured off its axle, moves sideways as its turn changes.
    slip, coupled = np.zeros((1, 3)), np.zeros((2, 3))
    slip[0, 1] = COUPLING_SCALE * (by_poses[6:, 2].mean() - by_poses[3:6, 2].mean())
    coupled[:, 1] = COUPLING_SCALE * np.array([ramp[1, 2], delayed[3, 2]])
    coupled[:, 2] = row[STEERED] - twist[2]

    uncommanded = by_poses, reported[[2, 4, 5, 6]], acceleration, slip
    sent = row[SENT].reshape(5, 5)[:, :3] - twist
    return np.vstack(
        [
            by_poses * S1,
            uncommanded[1] * S2,
            *uncommanded[2:],
            ramp.mean(axis=0),
            ramp[1],
            delayed * S3,
            sent * S4,
            coupled,
            twist * S5,
        ]
    )


MAP: Array = np.array([_features(unit) for unit in np.eye(WIDTH)]).transpose(2, 0, 1).copy()
"""(axis, row, feature)"""
