"""Poses and twists in the plane, and the SE(2) exponential and logarithm between them."""

import math
from typing import NamedTuple


class Pose(NamedTuple):
    """A pose in the odometry's frame: metres, and radians counter-clockwise from its x axis."""

    x: float = 0.0
    y: float = 0.0
    theta: float = 0.0


class Twist(NamedTuple):
    """A velocity in the body frame: m/s forward, m/s to the left, rad/s counter-clockwise."""

    vx: float = 0.0
    vy: float = 0.0
    omega: float = 0.0


State = tuple[Pose, Twist]


def clip(value: float, low: float, high: float) -> float:
    """Return the nearest value from `low` to `high`."""
    return low if value < low else high if value > high else value


def wrap(angle: float) -> float:
    """Return the same direction in [-pi, pi]."""
    return math.remainder(angle, math.tau)


def rotate(x: float, y: float, angle: float) -> tuple[float, float]:
    """Turn a vector counter-clockwise."""
    cos, sin = math.cos(angle), math.sin(angle)
    return cos * x - sin * y, sin * x + cos * y


def advance(pose: Pose, twist: tuple[float, float, float], dt: float) -> Pose:
    """Follow the exact arc of a constant twist for `dt` seconds."""
    vx, vy, omega = twist
    half_turn = 0.5 * omega * dt
    chord = dt * (math.sin(half_turn) / half_turn) if half_turn else dt
    x, y, theta = pose
    cos, sin = chord * math.cos(theta + half_turn), chord * math.sin(theta + half_turn)
    return Pose(x + (cos * vx - sin * vy), y + (sin * vx + cos * vy), wrap(theta + omega * dt))


def twist_between(start: Pose, end: Pose, dt: float) -> Twist:
    """Return the constant twist that joins two poses in `dt` seconds, turning the short way."""
    half_turn = 0.5 * wrap(end.theta - start.theta)
    chord = dt * (math.sin(half_turn) / half_turn) if half_turn else dt
    dx, dy = rotate(end.x - start.x, end.y - start.y, -start.theta - half_turn)
    return Twist(dx / chord, dy / chord, 2.0 * half_turn / dt)


def compose(frame: Pose, pose: Pose) -> Pose:
    """Given a frame's pose in an outer frame and a pose in that frame, return it in the outer."""
    dx, dy = rotate(pose.x, pose.y, frame.theta)
    return Pose(frame.x + dx, frame.y + dy, wrap(frame.theta + pose.theta))


def frame_offset(outer: Pose, inner: Pose) -> Pose:
    """Given one body's pose in two frames, return the inner frame's pose in the outer."""
    turn = wrap(outer.theta - inner.theta)
    dx, dy = rotate(inner.x, inner.y, turn)
    return Pose(outer.x - dx, outer.y - dy, turn)


def straight_step(pose: Pose, twist: Twist, dt: float) -> Pose:
    """Take one Euler step along the starting heading, leaving theta unwrapped."""
    dx, dy = rotate(twist.vx, twist.vy, pose.theta)
    return Pose(pose.x + dx * dt, pose.y + dy * dt, pose.theta + twist.omega * dt)
