"""The little 3-D rotation that it takes to get to the plane and back. The order is xyzw."""

import math
from collections.abc import Sequence
from typing import NamedTuple

Quaternion = tuple[float, float, float, float]
Vector = tuple[float, float, float]

IDENTITY: Quaternion = (0.0, 0.0, 0.0, 1.0)


def normalized(q: Sequence[float]) -> Quaternion | None:
    """Return `q` at unit length, or None if it is too far from that to be meant as a rotation."""
    norm = math.hypot(*q)
    if not 0.1 < norm < 10.0:
        return None
    return q[0] / norm, q[1] / norm, q[2] / norm, q[3] / norm


def from_yaw(yaw: float) -> Quaternion:
    """Return the rotation about z."""
    return 0.0, 0.0, math.sin(0.5 * yaw), math.cos(0.5 * yaw)


def from_euler(roll: float, pitch: float, yaw: float) -> Quaternion:
    """Return the rotation about the fixed x, y and z axes, in that order."""
    about_x = math.sin(0.5 * roll), 0.0, 0.0, math.cos(0.5 * roll)
    about_y = 0.0, math.sin(0.5 * pitch), 0.0, math.cos(0.5 * pitch)
    return multiply(from_yaw(yaw), multiply(about_y, about_x))


def yaw_of(q: Quaternion) -> float:
    """Return the direction of the rotated x axis, seen from above."""
    x, y, z, w = q
    return math.atan2(2.0 * (w * z + x * y), w * w + x * x - y * y - z * z)


def with_yaw(q: Quaternion, yaw: float) -> Quaternion:
    """Return the rotation that has the roll and pitch of `q`, and this yaw."""
    return multiply(from_yaw(yaw - yaw_of(q)), q)


def inverse(q: Quaternion) -> Quaternion:
    """Return the opposite rotation."""
    return -q[0], -q[1], -q[2], q[3]


def multiply(a: Quaternion, b: Quaternion) -> Quaternion:
    """Return the rotation `b` followed by `a`."""
    ax, ay, az, aw = a
    bx, by, bz, bw = b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def apply(q: Quaternion, v: Sequence[float]) -> Vector:
    """Rotate a vector."""
    return multiply(multiply(q, (v[0], v[1], v[2], 0.0)), inverse(q))[:3]


class Rigid(NamedTuple):
    """A child frame's origin (m) and orientation in its parent frame."""

    origin: Vector = (0.0, 0.0, 0.0)
    rotation: Quaternion = IDENTITY

    def then(self, other: 'Rigid') -> 'Rigid':
        """Return this transform followed by another, whose parent is our child."""
        (x, y, z), (dx, dy, dz) = self.origin, apply(self.rotation, other.origin)
        return Rigid((x + dx, y + dy, z + dz), multiply(self.rotation, other.rotation))

    def inverted(self) -> 'Rigid':
        """Return the parent's pose in the child."""
        back = inverse(self.rotation)
        return Rigid(apply(back, [-value for value in self.origin]), back)
