"""PlatformMotionMessage to and from Odometry, Imu and NavSatFix.

What is unavailable gets ROS's own mark where there is one: a covariance that starts with -1, no
fix, a NaN altitude. Where only part of a vector is missing, that part is NaN.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, NavSatFix, NavSatStatus
from std_msgs.msg import Header as RosHeader

from ..core import NOT_AVAILABLE, PlatformMotionMessage
from ..core.adapters import ros_layout
from ..core.adapters.message import stamp_of
from ..core.adapters.ros_layout import ANGULAR_BLOCK, LINEAR_BLOCK, UNKNOWN, Flat
from . import wire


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
    return ros_layout.from_imu(imu)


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
            block[:] = _matrix(covariance)[ANGULAR_BLOCK].flat
    return imu


def from_nav_sat_fix(fix: NavSatFix) -> PlatformMotionMessage:
    """Return latitude and longitude in radians, and altitude; the frame is the child frame."""
    return ros_layout.from_fix(fix)


def to_nav_sat_fix(message: PlatformMotionMessage) -> NavSatFix:
    """Return a NavSatFix, which has no fix if the latitude or the longitude is missing."""
    fix = NavSatFix(header=header(stamp_of(message), message.child_frame_id))
    place = message.latitude, message.longitude, message.altitude
    latitude, longitude, fix.altitude = to_nan(place)
    fix.latitude, fix.longitude = math.degrees(latitude), math.degrees(longitude)
    fixed = NOT_AVAILABLE not in place[:2]
    fix.status.status = NavSatStatus.STATUS_FIX if fixed else NavSatStatus.STATUS_NO_FIX
    fix.position_covariance = _matrix(message.pose_covariance)[LINEAR_BLOCK].flatten()
    if fix.position_covariance.any():
        fix.position_covariance_type = NavSatFix.COVARIANCE_TYPE_KNOWN
    return fix


def header(stamp: int, frame_id: str) -> RosHeader:
    """Return a header with this stamp, in nanoseconds."""
    result = RosHeader(frame_id=frame_id)
    result.stamp.sec, result.stamp.nanosec = divmod(stamp, 10**9)
    return result


def fill(target: Any, values: Sequence[float]) -> None:
    """Set the components of a Point, Vector3 or Quaternion."""
    for name, value in zip('xyzw', values, strict=False):
        setattr(target, name, float(value))


def to_nan(values: Sequence[float]) -> list[float]:
    """Return the values with NaN for each that is unavailable."""
    return [math.nan if value == NOT_AVAILABLE else float(value) for value in values]


def _matrix(covariance: Sequence[float] | None) -> Any:
    return np.zeros((6, 6)) if covariance is None else np.reshape(covariance, (6, 6)).astype(float)
