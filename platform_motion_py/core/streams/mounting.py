"""Where on the base a localiser's sensor sits: as it is given, and as the motion shows it."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..adapters.message import PlatformMotionMessage, Transform
from ..math import quaternion
from ..math.geometry import Pose
from ..math.history import Array

BASES = 'base_link', 'base_footprint'  # frames that differ only in height
EXPLAINED = 0.8  # share of the poses' travel that the fit must explain
DISTINCT = 0.08  # share of the turning that must be apart from the driving; on one circle, none is
SURE = 4.0  # standard errors, for an offset to count
LEAST_OFFSET = 0.1  # m or rad; less is within what a skidding base shows


def mount(message: PlatformMotionMessage, mounting: Sequence[float], base_frame: str) -> None:
    """Mark a pose as that of a sensor at [x, y, z, roll, pitch, yaw] on the base."""
    turn = list(quaternion.from_euler(*mounting[3:]))
    message.sensor_descriptor.transform.stack = [Transform(0, 0, list(mounting[:3]), turn)]
    message.child_frame_id = base_frame


def is_base(frame: str) -> bool:
    """Tell whether a frame has a name that ROS keeps for the base, under any prefix."""
    return frame.endswith(BASES)


class MountingFit(NamedTuple):
    """How the poses' steps relate to the wheels'."""

    mounting: Pose | None  # of the sensor, if it is clearly not the base
    scale: float  # the poses' travel for each metre of the wheels'
    mirrored: bool  # whether they turn opposite ways


def fit_mounting(moments: Array, count: float) -> MountingFit | None:
    """Fit a rigid mounting, given the sums of products of (dx, dy, turn) by wheels, then by poses.

    As complex numbers, a sensor at `r` that is turned by `yaw` steps by
    `exp(-i yaw) (scale * wheels + i r turn)`. The turn is the poses', which does not slip.
    """
    picks = np.array([[1, 1j, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1], [0, 0, 0, 1, 1j, 0]])
    (ww, wt, wp), (_, tt, tp), (_, _, pp) = (picks.conj() @ moments @ picks.T).tolist()
    ww, tt, pp = ww.real, tt.real, pp.real
    determinant = ww * tt - abs(wt) ** 2
    if min(ww, tt, pp) < 1e-6 or determinant < DISTINCT * ww * tt:
        return None
    along, lever = (tt * wp - wt * tp) / determinant, (ww * tp - wt.conjugate() * wp) / determinant
    residual = max(pp - (along.conjugate() * wp + lever.conjugate() * tp).real, 0.0)
    if residual > (1.0 - EXPLAINED) * pp or abs(along) < 1e-9:
        return None
    noise = residual / count / determinant
    yaw, offset = -cmath.phase(along), lever * abs(along) / (1j * along)
    turned = abs(yaw) > max(LEAST_OFFSET, SURE * math.sqrt(noise * tt) / abs(along))
    error = SURE * math.sqrt(noise * ww)
    # The figure is for the user to copy, so it waits until both parts of it are known.
    known = error < max(LEAST_OFFSET, 0.5 * abs(offset))
    clear = known and (turned or abs(offset) > LEAST_OFFSET + 0.5 * error)
    return MountingFit(
        Pose(offset.real, offset.imag, yaw) if clear else None,
        abs(along),
        bool(moments[2, 5] < -0.7 * math.sqrt(moments[2, 2] * moments[5, 5]) and tt > 0.05),
    )
