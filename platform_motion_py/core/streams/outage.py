"""What the robot did while its odometry was silent: travel, or a restart of the count."""

import math
from typing import NamedTuple

import numpy as np

from ..math.geometry import Pose, Twist, advance, twist_between, wrap
from .commands import Commands
from .screening import MAX_TWIST, Sample

NEAR = 0.05  # m; poses closer than this are the same place
LEVER = 0.5  # m of distance that a radian of yaw counts as
FASTER = 1.5  # times the top speed so far, which the robot may have reached unseen
ACCELERATION = 10.0  # m/s^2; more than wheels can transmit
ROUGH = 0.3  # share of a travel by which commands, or the twists at its ends, may misstate it
CLEARLY = 0.3  # share of one explanation's miss, under which the other is the right one
STEP = 0.1  # s over which the motion is taken as one arc


class Outage(NamedTuple):
    """A silence from `start` to `end`, in s, and the robot's mean twist over it."""

    start: float
    end: float
    travel: Twist
    restarted: bool  # whether the poses at its two ends are taken to be of different frames
    variances: tuple[float, float]  # of where that travel leads: m^2 and rad^2
    ambiguous: bool = False  # whether the other explanation is possible too


def explain(last: Sample, first: Sample, commands: Commands, top: Twist) -> Outage:
    """Judge the `last` sample before a silence and the `first` after it.

    The commands, or else the twists at both ends, give an expected way. Travel ends near the end
    of that way; a restart shows only its last part, from the origin. `top` is the fastest twist.
    """
    span, distance = first.t - last.t, math.dist(first.pose[:2], last.pose[:2])
    speed = max(math.hypot(*last.twist[:2]), math.hypot(*first.twist[:2]))
    top = Twist(*map(min, top, MAX_TWIST))  # A limit may be as large as a float.
    top_speed, commanded = max(math.hypot(*top[:2]), speed), commands.any_between(last.t, first.t)
    way = _way(last, first, commands if commanded else None)
    expected, estimate = way[-1], twist_between(last.pose, way[-1], span)
    # With no commands, nothing says what the robot did in between.
    reach = math.hypot(*estimate[:2]) if commanded else max(2.0 * speed, top_speed)
    rates = estimate.omega, last.twist.omega, first.twist.omega, 0.0 if commanded else top.omega
    doubts = (ROUGH * span * reach) ** 2, (ROUGH * span * max(map(abs, rates))) ** 2
    restarted = Outage(last.t, first.t, estimate, True, doubts)
    if distance > NEAR + span * (speed + 0.25 * ACCELERATION * span):
        return restarted

    travelled = Outage(last.t, first.t, twist_between(last.pose, first.pose, span), False, (0, 0))
    ends = [expected, _unclamped(last, first.t, commands)] if commanded else [expected]
    as_travel = min(_apart(end, first.pose) for end in ends)
    as_restart = min(_apart(_since(pose, expected), first.pose) for pose in way)
    if as_travel <= max(as_restart, NEAR + CLEARLY * _apart(last.pose, first.pose)):
        return travelled
    # Even commands do not settle it: another source, such as a dock's, may have driven.
    unlikely = commanded or distance > NEAR + span * FASTER * top_speed
    likelier = restarted if unlikely and as_restart <= NEAR + CLEARLY * as_travel else travelled
    between = math.dist(expected[:2], first.pose[:2]), wrap(expected.theta - first.pose.theta)
    position, yaw = (0.25 * np.square(between) + likelier.variances).tolist()
    return likelier._replace(variances=(position, yaw), ambiguous=True)


def _way(last: Sample, first: Sample, commands: Commands | None) -> list[Pose]:
    """Return the poses that the commands lead through, or with none the mean of both twists."""
    count = min(math.ceil((first.t - last.t) / STEP), 1000)
    twists = [np.mean((last.twist, first.twist), axis=0).tolist()] * count
    if commands:
        twists = commands.history.means(np.linspace(last.t, first.t, count + 1))[:, :3].tolist()
    way = [last.pose]
    for twist in twists:
        way.append(advance(way[-1], twist, (first.t - last.t) / count))
    return way


def _unclamped(last: Sample, end: float, commands: Commands) -> Pose:
    """Return where the commands lead as they were given, since the limits may be too low."""
    pose = last.pose
    for duration, command in commands.spans(last.t, end):
        pose = advance(pose, command.twist if command else Twist(), duration)
    return pose


def _since(start: Pose, end: Pose) -> Pose:
    """Return the pose at `end` by a count that began at `start`."""
    return advance(Pose(), twist_between(start, end, 1.0), 1.0)


def _apart(a: Pose, b: Pose) -> float:
    return math.hypot(a.x - b.x, a.y - b.y, LEVER * wrap(a.theta - b.theta))
