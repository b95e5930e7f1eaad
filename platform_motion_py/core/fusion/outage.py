"""Decides whether the robot travelled while its odometry was silent, or the driver restarted."""

import math
from typing import NamedTuple

import numpy as np

from ..config.limits import Limits
from ..math.geometry import Pose, Twist, advance, twist_between, wrap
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
    span = first.t - last.t
    distance = math.dist(first.pose[:2], last.pose[:2])
    speed = max(math.hypot(*last.twist[:2]), math.hypot(*first.twist[:2]))
    top = _top_twist(limits)
    top_speed = max(math.hypot(top.vx, top.vy), speed)
    commanded = commands.any_between(last.t, first.t)
    path = _expected_path(last, first, commands if commanded else None)
    expected = path[-1]
    estimate = twist_between(last.pose, expected, span)

    reach = math.hypot(estimate.vx, estimate.vy)
    turn = max(abs(estimate.omega), abs(last.twist.omega), abs(first.twist.omega))
    if not commanded:  # Nothing says what the robot did in between.
        reach = max(2.0 * speed, top_speed)
        turn = max(turn, top.omega)
    variances = (PATH_ERROR * span * reach) ** 2, (PATH_ERROR * span * turn) ** 2
    restart = Outage(last.t, first.t, estimate, True, variances)
    travel = travelled(last, first)
    if distance > SAME_PLACE_M + span * (speed + 0.25 * MAX_ACCELERATION_M_S2 * span):
        return restart

    ends = [expected, _unclamped_end(last, first.t, commands)] if commanded else [expected]
    as_travel = min(_distance(end, first.pose) for end in ends)
    as_restart = min(_distance(_relative(pose, expected), first.pose) for pose in path)
    tolerance = SAME_PLACE_M + CLEARLY_BETTER * _distance(last.pose, first.pose)
    if as_travel <= max(as_restart, tolerance):
        return travel

    # Even commands do not settle it: another source, such as a dock's, may have driven.
    travel_is_unlikely = commanded or distance > SAME_PLACE_M + span * SPEED_MARGIN * top_speed
    restart_fits = as_restart <= SAME_PLACE_M + CLEARLY_BETTER * as_travel
    likelier = restart if travel_is_unlikely and restart_fits else travel
    between = math.dist(expected[:2], first.pose[:2]), wrap(expected.theta - first.pose.theta)
    position, yaw = (0.25 * np.square(between) + likelier.variances).tolist()
    return likelier._replace(variances=(position, yaw), ambiguous=True)


def _top_twist(limits: Limits) -> Twist:
    """Return the highest speed that the limits allow on each axis, in either direction."""
    speeds = (max(-lowest, highest) for lowest, highest, *_ in limits.axes)
    return Twist(*map(min, speeds, MAX_TWIST))


def _expected_path(last: Sample, first: Sample, commands: Commands | None) -> list[Pose]:
    """Return the poses that the commands lead through, or with none the mean of both twists."""
    count = min(math.ceil((first.t - last.t) / STEP_S), 1000)
    twists = [np.mean((last.twist, first.twist), axis=0).tolist()] * count
    if commands:
        twists = commands.history.means(np.linspace(last.t, first.t, count + 1))[:3].T.tolist()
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
