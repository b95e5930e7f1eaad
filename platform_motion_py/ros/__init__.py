"""The ROS side: KinematicParameters, and conversions to and from PlatformMotionMessage."""

from .conversions import (
    from_imu,
    from_nav_sat_fix,
    from_odometry,
    to_imu,
    to_nav_sat_fix,
    to_odometry,
)
from .kinematic_parameters import KinematicParameters

__all__ = [
    'KinematicParameters',
    'from_imu',
    'from_nav_sat_fix',
    'from_odometry',
    'to_imu',
    'to_nav_sat_fix',
    'to_odometry',
]
