"""Decides what the robot did while its odometry was silent: it travelled, or the driver restarted."""

import math
from typing import NamedTuple

import numpy as np

from ..config.limits import Limits
from ..math.geometry import Pose, Twist, advance, twist_between, wrap
from ..math.history import means
from ..streams.commands import Commands, target
from ..streams.pose_gate import MAX_TWIST
from ..streams.sample import Sample

SAME_PLACE_M = 0.05
LEVER_M = 0.5  # the distance that a radian of yaw counts as
SPEED_MARGIN = 1.5  # times the top speed so far, which the robot may have reached unseen
MAX_ACCELERATION_M_S2 = 10.0  # more than wheels can transmit
PATH_ERROR = 0.3  # the share by which commands, or the twists at its ends, may misstate a path
CLEARLY_BETTER = 0.3  # the share of one explanation's residual, under which the other is right
STEP_S = 0.1  # over which the motion is taken as one arc


class Outage(NamedTuple):
    """A gap from `start` to `end`, in s, and the robot's mean twist over it."""

    start: float
    end: float
    twist: Twist
    restarted: bool  # whether the poses at its two ends are taken to be in different frames
    variances: tuple[float, float] = (0.0, 0.0)  # of where that twist leads: m^2 and rad^2
    ambiguous: bool = False  # whether the other explanation is possible too


def travelled(last: Sample, first: Sample) -> Outage:
    """Return the outage between two samples, if both are in the same frame."""
    return Outage(last.t, first.t, twist_between(last.pose, first.pose, first.t - last.t), False)


def explain(last: Sample, first: Sample, commands: Commands, limits: Limits) -> Outage:
    """Explain the `last` sample before a gap and the `first` after it.

    The commands, or else the twists at both ends, give an expected path. Travel ends near the end
    of that path. A restart shows only its last part, counted from the origin.
    """
    span, distance = first.t - last.t, math.dist(first.pose[:2], last.pose[:2])
    speed = max(math.hypot(*last.twist[:2]), math.hypot(*first.twist[:2]))
    x, y, turn = (
        min(max(-axis[0], axis[1]), top) for axis, top in zip(limits.axes, MAX_TWIST, strict=True)
    )
    top_speed, commanded = max(math.hypot(x, y), speed), commands.any_between(last.t, first.t)
    path = _expected_path(last, first, commands if commanded else None)
    expected, estimate = path[-1], twist_between(last.pose, path[-1], span)
    # With no commands, nothing says what the robot did in between.
    reach = math.hypot(*estimate[:2]) if commanded else max(2.0 * speed, top_speed)
    rates = estimate.omega, last.twist.omega, first.twist.omega, 0.0 if commanded else turn
    variances = (PATH_ERROR * span * reach) ** 2, (PATH_ERROR * span * max(map(abs, rates))) ** 2
    restart, travel = Outage(last.t, first.t, estimate, True, variances), travelled(last, first)
    if distance > SAME_PLACE_M + span * (speed + 0.25 * MAX_ACCELERATION_M_S2 * span):
        return restart

    ends = [expected, _unclamped_end(last, first.t, commands)] if commanded else [expected]
    as_travel = min(_distance(end, first.pose) for end in ends)
    as_restart = min(_distance(_relative(pose, expected), first.pose) for pose in path)
    if as_travel <= max(
        as_restart, SAME_PLACE_M + CLEARLY_BETTER * _distance(last.pose, first.pose)
    ):
        return travel
    # Even commands do not settle it: another source, such as a dock's, may have driven.
    unlikely = commanded or distance > SAME_PLACE_M + span * SPEED_MARGIN * top_speed
    likelier = (
        restart if unlikely and as_restart <= SAME_PLACE_M + CLEARLY_BETTER * as_travel else travel
    )
    between = math.dist(expected[:2], first.pose[:2]), wrap(expected.theta - first.pose.theta)
    position, yaw = (0.25 * np.square(between) + likelier.variances).tolist()
    return likelier._replace(variances=(position, yaw), ambiguous=True)


def _expected_path(last: Sample, first: Sample, commands: Commands | None) -> list[Pose]:
    """Return the poses that the commands lead through, or with none the mean of both twists."""
    count = min(math.ceil((first.t - last.t) / STEP_S), 1000)
    twists = [np.mean((last.twist, first.twist), axis=0).tolist()] * count
    if commands:
        twists = means(commands.history, np.linspace(last.t, first.t, count + 1))[:, :3].tolist()
    path = [last.pose]
    for twist in twists:
        path.append(advance(path[-1], twist, (first.t - last.t) / count))
    return path


def _unclamped_end(last: Sample, end: float, commands: Commands) -> Pose:
    """Return where the commands lead as they were given, since the limits may be too low."""
    pose = last.pose
    for duration, command in commands.spans(last.t, end):
        pose = advance(pose, target(command or Twist(), None, commands.wheelbase).twist, duration)
    return pose


def _relative(start: Pose, end: Pose) -> Pose:
    return advance(Pose(), twist_between(start, end, 1.0), 1.0)


def _distance(a: Pose, b: Pose) -> float:
    return math.hypot(a.x - b.x, a.y - b.y, LEVER_M * wrap(a.theta - b.theta))
