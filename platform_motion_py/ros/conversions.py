"""PlatformMotionMessage to and from Odometry, Imu and NavSatFix.

What is unavailable gets ROS's own mark where there is one: a covariance that starts with -1, no
fix, a NaN altitude. Where only part of a vector is missing, that part is NaN.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, NavSatFix, NavSatStatus
from std_msgs.msg import Header as RosHeader

from ..core import NOT_AVAILABLE, PlatformMotionMessage
from ..core.messages import ros_layout
from ..core.messages.message import Header, stamp_of
from ..core.messages.ros_layout import UNKNOWN, Flat, stamp_ns, xyz
from . import wire

_LINEAR, _ANGULAR = np.s_[:3, :3], np.s_[3:, 3:]  # blocks of a 6 x 6 covariance


def from_odometry(odometry: Odometry) -> PlatformMotionMessage:
    """Return the pose, twist, frames and covariances of an Odometry."""
    return ros_layout.from_flat_odometry(ros_layout.flatten(odometry))


def to_odometry(message: PlatformMotionMessage) -> Odometry:
    """Return an Odometry in which each unavailable component is NaN, with a variance of -1."""
    values = [*message.position, *message.orientation, *_matrix(message.pose_covariance).flat]
    values += [*message.velocity, *message.rotation_rate, *_matrix(message.twist_covariance).flat]
    for index, variance in ros_layout.VARIANCE_OF.items():
        if values[index] == NOT_AVAILABLE:
            values[index], values[variance] = math.nan, UNKNOWN
    flat = Flat(stamp_of(message), message.frame_id, message.child_frame_id, values)
    return wire.build(ros_layout.ODOMETRY, flat)


def from_imu(imu: Imu) -> PlatformMotionMessage:
    """Return the orientation, rotation rate and acceleration; the frame is the child frame."""
    message = _stamped(imu.header)
    message.child_frame_id = imu.header.frame_id
    if imu.orientation_covariance[0] != UNKNOWN:
        message.orientation = _from_nan([*xyz(imu.orientation), imu.orientation.w])
        message.pose_covariance = _widened(imu.orientation_covariance, _ANGULAR)
    if imu.angular_velocity_covariance[0] != UNKNOWN:
        message.rotation_rate = _from_nan(xyz(imu.angular_velocity))
        message.twist_covariance = _widened(imu.angular_velocity_covariance, _ANGULAR)
    if imu.linear_acceleration_covariance[0] != UNKNOWN:
        message.acceleration = _from_nan(xyz(imu.linear_acceleration))
    return message


def to_imu(message: PlatformMotionMessage) -> Imu:
    """Return an Imu in the message's child frame."""
    imu = Imu(header=header(stamp_of(message), message.child_frame_id))
    for name, values, covariance in (
        ('orientation', message.orientation, message.pose_covariance),
        ('angular_velocity', message.rotation_rate, message.twist_covariance),
        ('linear_acceleration', message.acceleration, None),
    ):
        block = getattr(imu, f'{name}_covariance')
        if all(value == NOT_AVAILABLE for value in values):
            block[0] = UNKNOWN
        else:
            fill(getattr(imu, name), to_nan(values))
            block[:] = _matrix(covariance)[_ANGULAR].flat
    return imu


def from_nav_sat_fix(fix: NavSatFix) -> PlatformMotionMessage:
    """Return latitude and longitude in radians, and altitude; the frame is the child frame."""
    message = _stamped(fix.header)
    message.child_frame_id = fix.header.frame_id
    # Numbers beside "no fix" or "unknown" are stale or zero, unless a NaN shows which is missing.
    place = [math.radians(fix.latitude), math.radians(fix.longitude), fix.altitude]
    if fix.status.status >= NavSatStatus.STATUS_FIX or math.isnan(place[0] + place[1]):
        message.latitude, message.longitude, message.altitude = _from_nan(place)
    if fix.position_covariance_type != NavSatFix.COVARIANCE_TYPE_UNKNOWN:
        message.pose_covariance = _widened(fix.position_covariance, _LINEAR)
    return message


def to_nav_sat_fix(message: PlatformMotionMessage) -> NavSatFix:
    """Return a NavSatFix, which has no fix if the latitude or the longitude is missing."""
    fix = NavSatFix(header=header(stamp_of(message), message.child_frame_id))
    place = message.latitude, message.longitude, message.altitude
    latitude, longitude, fix.altitude = to_nan(place)
    fix.latitude, fix.longitude = math.degrees(latitude), math.degrees(longitude)
    fixed = NOT_AVAILABLE not in place[:2]
    fix.status.status = NavSatStatus.STATUS_FIX if fixed else NavSatStatus.STATUS_NO_FIX
    fix.position_covariance = _matrix(message.pose_covariance)[_LINEAR].flatten()
    if fix.position_covariance.any():
        fix.position_covariance_type = NavSatFix.COVARIANCE_TYPE_KNOWN
    return fix


def from_velocity(velocity: TwistStamped) -> PlatformMotionMessage:
    """Return the linear velocity that an INS reports."""
    message = _stamped(velocity.header)
    message.velocity = _from_nan(xyz(velocity.twist.linear))
    return message


def header(stamp: int, frame_id: str) -> RosHeader:
    """Return a header with this stamp, in nanoseconds."""
    result = RosHeader(frame_id=frame_id)
    result.stamp.sec, result.stamp.nanosec = divmod(stamp, 10**9)
    return result


def fill(target: Any, values: Sequence[float]) -> None:
    """Set the components of a Point, Vector3 or Quaternion."""
    for name, value in zip('xyzw', values, strict=False):
        setattr(target, name, float(value))


def _stamped(source: RosHeader) -> PlatformMotionMessage:
    microseconds = stamp_ns(source) // 1000
    return PlatformMotionMessage(header=Header(timestamp=microseconds), timestamp=microseconds)


def _from_nan(values: Sequence[float]) -> list[float]:
    return [NOT_AVAILABLE if math.isnan(value) else value for value in values]


def to_nan(values: Sequence[float]) -> list[float]:
    """Return the values with NaN for each that is unavailable."""
    return [math.nan if value == NOT_AVAILABLE else float(value) for value in values]


def _matrix(covariance: Sequence[float] | None) -> Any:
    return np.zeros((6, 6)) if covariance is None else np.reshape(covariance, (6, 6)).astype(float)


def _widened(block: Any, where: tuple[slice, slice]) -> list[float] | None:
    """Return a 3 x 3 covariance as part of a 6 x 6 one, or None if it is all zero: unknown."""
    if not block.any():
        return None
    matrix = np.zeros((6, 6))
    matrix[where] = block.reshape(3, 3)
    return list(matrix.ravel().tolist())
