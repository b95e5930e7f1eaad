"""PlatformMotionMessage from the fields of ROS messages.

These functions only read attributes, so they serve rclpy's messages and those decoded from a bag
alike, and need no ROS.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from .geometry import Twist
from .message import NOT_AVAILABLE, Header, PlatformMotionMessage

UNKNOWN = -1.0  # ROS's mark, in a covariance, for data that is missing

# Where each part lies in the 85 doubles of an Odometry.
POSITION, ORIENTATION, POSE_COVARIANCE = slice(0, 3), slice(3, 7), slice(7, 43)
LINEAR, ANGULAR, TWIST_COVARIANCE = slice(43, 46), slice(46, 49), slice(49, 85)
# For each value, where its variance lies. The four of a quaternion share the first of theirs.
VARIANCE_OF = {
    **{axis: 7 + 7 * axis for axis in range(3)},
    **{3 + axis: 7 + 7 * 3 for axis in range(4)},
    **{43 + axis: 49 + 7 * axis for axis in range(6)},
}


class FlatOdometry(NamedTuple):
    """A nav_msgs/Odometry as its stamp (ns), its two frames, and its 85 doubles in order."""

    stamp: int
    frame_id: str
    child_frame_id: str
    values: Sequence[float]


def stamp_ns(header: Any) -> int:
    """Return a std_msgs/Header's stamp in nanoseconds."""
    return int(header.stamp.sec) * 10**9 + int(header.stamp.nanosec)


def xyz(vector: Any) -> list[float]:
    """Return the components of a Point or Vector3."""
    return [vector.x, vector.y, vector.z]


def planar_twist(twist: Any) -> Twist:
    """Return the planar part of a geometry_msgs/Twist."""
    return Twist(twist.linear.x, twist.linear.y, twist.angular.z)


def flatten(odometry: Any) -> FlatOdometry:
    """Return the fields of a nav_msgs/Odometry."""
    pose, twist = odometry.pose.pose, odometry.twist.twist
    values = [*xyz(pose.position), *xyz(pose.orientation), pose.orientation.w]
    values += odometry.pose.covariance.tolist()
    values += xyz(twist.linear) + xyz(twist.angular) + odometry.twist.covariance.tolist()
    header = odometry.header
    return FlatOdometry(stamp_ns(header), header.frame_id, odometry.child_frame_id, values)


def from_flat_odometry(odometry: FlatOdometry) -> PlatformMotionMessage:
    """Convert odometry. A NaN whose variance is -1 is unavailable; any other NaN is a fault."""
    values = list(odometry.values)
    if UNKNOWN in values:
        _apply_marks(values)
    microseconds = odometry.stamp // 1000
    return PlatformMotionMessage(
        header=Header(timestamp=microseconds),
        timestamp=microseconds,
        position=values[POSITION],
        orientation=values[ORIENTATION],
        velocity=values[LINEAR],
        rotation_rate=values[ANGULAR],
        frame_id=odometry.frame_id,
        child_frame_id=odometry.child_frame_id,
        pose_covariance=_if_given(values[POSE_COVARIANCE]),
        twist_covariance=_if_given(values[TWIST_COVARIANCE]),
    )


def _apply_marks(values: list[float]) -> None:
    marked = [
        i for i, at in VARIANCE_OF.items() if values[at] == UNKNOWN and math.isnan(values[i])
    ]
    if values[TWIST_COVARIANCE.start] == UNKNOWN and not any(values[LINEAR] + values[ANGULAR]):
        marked += range(LINEAR.start, ANGULAR.stop)  # Imu's convention: no twist at all.
    for index in marked:
        values[index], values[VARIANCE_OF[index]] = NOT_AVAILABLE, 0.0


def _if_given(covariance: list[float]) -> list[float] | None:
    return covariance if any(covariance) else None
