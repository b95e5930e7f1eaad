"""From outcomes to poses.

An *outcome* is the mean twist up to a horizon, then the twist at it.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..math.geometry import Pose
from ..math.history import Array
from ..math.ramp import Value


def displacement(
    start: Value, before: Sequence[Value], end: Value, after: Sequence[Value]
) -> tuple[Value, Value, Value]:
    """Return the twist whose arc leads, in unit time, from one horizon's pose to the next's.

    It is the Magnus series to its second term, for a twist that changes at a steady rate.
    """
    x, y = after[0] * end - before[0] * start, after[1] * end - before[1] * start
    turn, bend = after[2] * end - before[2] * start, (end - start) / 6.0
    return (
        x + bend * (after[5] * y - turn * after[4]),
        y + bend * (turn * after[3] - after[5] * x),
        turn,
    )


def states_along(pose: Pose, horizons: Array, outcomes: Array) -> Array:
    """Turn outcomes at close horizons, (6, horizon, branch), into x, y, theta and the twist."""
    ends = horizons[:, None].astype(outcomes.dtype)
    starts = np.concatenate((0.0 * ends[:1], ends[:-1]))
    x, y, turn = displacement(starts, [*np.roll(outcomes[:3], 1, axis=1)], ends, [*outcomes])
    theta = pose.theta + outcomes[2] * ends
    middle, chord = theta - 0.5 * turn, 1.0 - turn * turn / 24.0
    cos, sin = chord * np.cos(middle), chord * np.sin(middle)
    states = np.empty(outcomes.shape)  # A position needs double precision, far from its origin.
    states[0], states[1] = (cos * x - sin * y).cumsum(axis=0), (sin * x + cos * y).cumsum(axis=0)
    states[2], states[3:] = theta - math.tau * np.rint(theta / math.tau), outcomes[3:]
    states[:2] += np.reshape(pose[:2], (2, 1, 1))
    return states
