"""PlatformMotionMessage from the fields of ROS messages.

These functions only read attributes, so they serve rclpy's messages and those decoded from a bag
alike, and need no ROS.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..math import quaternion
from ..math.geometry import Twist
from .message import NOT_AVAILABLE, Header, PlatformMotionMessage

ODOMETRY, IMU = 'nav_msgs/msg/Odometry', 'sensor_msgs/msg/Imu'
POSE, POSE_WITH_COVARIANCE = (
    'geometry_msgs/msg/PoseStamped',
    'geometry_msgs/msg/PoseWithCovarianceStamped',
)
TWIST, TWIST_STAMPED = 'geometry_msgs/msg/Twist', 'geometry_msgs/msg/TwistStamped'
ACKERMANN = 'ackermann_msgs/msg/AckermannDriveStamped'
POSE_2D, TRANSFORM = 'geometry_msgs/msg/Pose2D', 'geometry_msgs/msg/TransformStamped'
FIX = 'sensor_msgs/msg/NavSatFix'
TF = 'tf2_msgs/msg/TFMessage'
POSES = POSE, POSE_WITH_COVARIANCE, ODOMETRY, TRANSFORM, POSE_2D

UNKNOWN = -1.0  # ROS's mark, in a covariance, for data that is missing
STATUS_FIX = COVARIANCE_TYPE_UNKNOWN = 0  # a NavSatFix's constants
LINEAR_BLOCK, ANGULAR_BLOCK = np.s_[:3, :3], np.s_[3:, 3:]  # of a 6 x 6 covariance

# Where each part lies in the 85 doubles of an Odometry.
POSITION, ORIENTATION, POSE_COVARIANCE = slice(0, 3), slice(3, 7), slice(7, 43)
LINEAR, ANGULAR, TWIST_COVARIANCE = slice(43, 46), slice(46, 49), slice(49, 85)
# For each value, where its variance lies. The four of a quaternion share the first of theirs.
VARIANCE_OF = {
    **{axis: 7 + 7 * axis for axis in range(3)},
    **{3 + axis: 7 + 7 * 3 for axis in range(4)},
    **{43 + axis: 49 + 7 * axis for axis in range(6)},
}


class Flat(NamedTuple):
    """A ROS message as its stamp (ns), the frames that it has, and its doubles in order."""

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


def xyzw(rotation: Any) -> list[float]:
    """Return the components of a Quaternion."""
    return [rotation.x, rotation.y, rotation.z, rotation.w]


def planar_twist(twist: Any) -> Twist:
    """Return the planar part of a geometry_msgs/Twist."""
    return Twist(twist.linear.x, twist.linear.y, twist.angular.z)


def flatten(message: Any) -> Flat:
    """Return the fields of any of the POSES, or of an Imu."""
    if hasattr(message, 'theta'):
        return Flat(0, '', '', [message.x, message.y, message.theta])
    header = message.header
    values: list[float] = []
    if hasattr(message, 'angular_velocity'):
        values += *xyzw(message.orientation), *message.orientation_covariance.tolist()
        values += *xyz(message.angular_velocity), *message.angular_velocity_covariance.tolist()
        values += xyz(message.linear_acceleration)
        values += message.linear_acceleration_covariance.tolist()
    elif transform := getattr(message, 'transform', None):
        values += xyz(transform.translation) + xyzw(transform.rotation)
    else:
        pose = getattr(message.pose, 'pose', message.pose)
        values += xyz(pose.position) + xyzw(pose.orientation)
        values += [] if pose is message.pose else message.pose.covariance.tolist()
    if twist := getattr(message, 'twist', None):
        values += xyz(twist.twist.linear) + xyz(twist.twist.angular) + twist.covariance.tolist()
    return Flat(stamp_ns(header), header.frame_id, getattr(message, 'child_frame_id', ''), values)


def from_flat_pose(pose: Flat) -> PlatformMotionMessage:
    """Convert any of the POSES. All but a Pose2D are the start of an Odometry."""
    if len(pose.values) == 3:
        x, y, theta = pose.values
        turn = quaternion.from_yaw(theta) if math.isfinite(theta) else [theta] * 4
        pose = Flat(0, 'map', '', (x, y, 0.0, *turn))
    return from_flat_odometry(
        pose._replace(values=[*pose.values, *[0.0] * (85 - len(pose.values))])
    )


def from_flat_imu(imu: Flat) -> PlatformMotionMessage:
    """Convert the rates and the acceleration of an Imu, which are all that a gyro needs."""
    values = imu.values
    message = PlatformMotionMessage(timestamp=imu.stamp // 1000, child_frame_id=imu.frame_id)
    if values[16] != UNKNOWN:
        rates = list(values[13:16])
        # A gyro with one axis leaves the other two NaN. Any other NaN is a fault.
        message.rotation_rate = _from_nan(rates) if sum(map(math.isnan, rates)) == 2 else rates
    if values[28] != UNKNOWN:
        message.acceleration = _from_nan(values[25:28])
    return message


def from_flat_odometry(odometry: Flat) -> PlatformMotionMessage:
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


def from_imu(imu: Any) -> PlatformMotionMessage:
    """Return the orientation, rotation rate and acceleration; the frame is the child frame."""
    message = _stamped(imu.header)
    message.child_frame_id = imu.header.frame_id
    if imu.orientation_covariance[0] != UNKNOWN:
        message.orientation = _from_nan([*xyz(imu.orientation), imu.orientation.w])
        message.pose_covariance = _widened(imu.orientation_covariance, ANGULAR_BLOCK)
    if imu.angular_velocity_covariance[0] != UNKNOWN:
        message.rotation_rate = _from_nan(xyz(imu.angular_velocity))
        message.twist_covariance = _widened(imu.angular_velocity_covariance, ANGULAR_BLOCK)
    if imu.linear_acceleration_covariance[0] != UNKNOWN:
        message.acceleration = _from_nan(xyz(imu.linear_acceleration))
    return message


def from_fix(fix: Any) -> PlatformMotionMessage:
    """Return latitude and longitude in radians, and altitude; the frame is the child frame."""
    message = _stamped(fix.header)
    message.child_frame_id = fix.header.frame_id
    # Numbers beside "no fix" or "unknown" are stale or zero, unless a NaN shows which is missing.
    place = [math.radians(fix.latitude), math.radians(fix.longitude), fix.altitude]
    if fix.status.status >= STATUS_FIX or math.isnan(place[0] + place[1]):
        message.latitude, message.longitude, message.altitude = _from_nan(place)
    if fix.position_covariance_type != COVARIANCE_TYPE_UNKNOWN:
        message.pose_covariance = _widened(fix.position_covariance, LINEAR_BLOCK)
    return message


def from_velocity(velocity: Any) -> PlatformMotionMessage:
    """Return the linear velocity that an INS reports."""
    message = _stamped(velocity.header)
    message.velocity = _from_nan(xyz(velocity.twist.linear))
    return message


def _stamped(source: Any) -> PlatformMotionMessage:
    microseconds = stamp_ns(source) // 1000
    return PlatformMotionMessage(header=Header(timestamp=microseconds), timestamp=microseconds)


def _from_nan(values: Sequence[float]) -> list[float]:
    return [NOT_AVAILABLE if math.isnan(value) else value for value in values]


def _widened(block: Any, where: tuple[slice, slice]) -> list[float] | None:
    """Return a 3 x 3 covariance as part of a 6 x 6 one, or None if it is all zero: unknown."""
    if not block.any():
        return None
    matrix = np.zeros((6, 6))
    matrix[where] = block.reshape(3, 3)
    return list(matrix.ravel().tolist())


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
