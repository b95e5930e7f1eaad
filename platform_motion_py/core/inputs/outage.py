"""What the robot did while its odometry was silent: travel, or a restart of the count."""

import math
from typing import NamedTuple

import numpy as np

from ..spatial.geometry import Pose, Twist, advance, twist_between, wrap
from .commands import Commands
from .screening import Sample

NEAR = 0.05  # m; poses closer than this are the same place
UNHEARD = 0.5  # s for which a restarted driver may have counted before it is heard
FASTER = 1.5  # times the top speed so far, which the robot may have reached unseen
ACCELERATION = 10.0  # m/s^2; more than wheels can transmit
ROUGH = 0.3  # share of a travel by which commands, or the twists at its ends, may misstate it
CLEARLY = 0.3  # share of one explanation's miss, under which the other is the right one
STEP = 0.1  # s over which commands are taken as one arc


class Outage(NamedTuple):
    """A silence from `start` to `end`, in s, and the robot's mean twist over it."""

    start: float
    end: float
    travel: Twist
    restarted: bool  # whether the poses at its two ends are taken to be of different frames
    variances: tuple[float, float]  # of where that travel leads: m^2 and rad^2
    ambiguous: bool = False  # whether the other explanation is possible too


def explain(last: Sample, first: Sample, commands: Commands, top_speed: float) -> Outage:
    """Judge the `last` sample before a silence and the `first` after it.

    The difference of their poses is travel, as TF has it, unless that is impossible, or the second
    is where a restart would put it and the robot is unlikely to have driven there.
    """
    span, distance = first.t - last.t, math.dist(first.pose[:2], last.pose[:2])
    speeds = math.hypot(*last.twist[:2]), math.hypot(*first.twist[:2])
    travelled = Outage(last.t, first.t, twist_between(last.pose, first.pose, span), False, (0, 0))
    possible = distance <= NEAR + span * (max(speeds) + 0.25 * ACCELERATION * span)
    at_origin = math.hypot(*first.pose[:2]) <= NEAR + speeds[1] * min(span, UNHEARD)
    if possible and not at_origin:
        return travelled

    commanded = _commanded(last, first.t, commands)
    mean = Twist(*(0.5 * (a + b) for a, b in zip(last.twist, first.twist, strict=True)))
    expected = commanded or advance(last.pose, mean, span)
    estimate = twist_between(last.pose, expected, span)
    # With no commands, nothing says what a robot that was moving did in between.
    reach = ROUGH * span * (math.hypot(*estimate[:2]) if commanded else 2.0 * max(speeds))
    turn = ROUGH * span * max(abs(each.omega) for each in (estimate, last.twist, first.twist))
    restarted = Outage(last.t, first.t, estimate, True, (reach**2, turn**2))
    if not possible or distance > NEAR + span * FASTER * max(top_speed, *speeds):
        return restarted
    miss = math.dist(expected[:2], first.pose[:2])
    if distance <= NEAR or miss <= NEAR + CLEARLY * distance:
        return travelled
    # Commands tell the likelier one; but another source, such as a dock's, may have driven.
    variances = 0.25 * miss**2, 0.25 * wrap(expected.theta - first.pose.theta) ** 2
    likelier = restarted if commanded else travelled
    total = np.add(variances, likelier.variances).tolist()
    return likelier._replace(variances=(total[0], total[1]), ambiguous=True)


def _commanded(last: Sample, end: float, commands: Commands) -> Pose | None:
    """Return where the commands lead from a sample, if any were in force."""
    if not commands.any_between(last.t, end):
        return None
    count = min(math.ceil((end - last.t) / STEP), 1000)
    pose, step = last.pose, (end - last.t) / count
    for vx, vy, omega, *_ in commands.history.means(np.linspace(last.t, end, count + 1)).tolist():
        pose = advance(pose, (vx, vy, omega), step)
    return pose
