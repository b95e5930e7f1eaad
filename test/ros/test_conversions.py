import math

import pytest
from hypothesis import given
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Imu, NavSatFix, NavSatStatus

from platform_motion_py import ros
from platform_motion_py.core import NOT_AVAILABLE, PlatformMotionMessage

from support.strategies import motion_messages

CONVERTERS = {
    Odometry: (ros.to_odometry, ros.from_odometry, 'position orientation velocity rotation_rate'),
    Imu: (ros.to_imu, ros.from_imu, 'orientation rotation_rate acceleration'),
    NavSatFix: (ros.to_nav_sat_fix, ros.from_nav_sat_fix, 'latitude longitude altitude'),
}


@pytest.mark.parametrize('kind', CONVERTERS)
@given(message=motion_messages())
def test_whatever_the_ros_type_can_hold_comes_back(kind, message):
    there, back, fields = CONVERTERS[kind]
    sent = there(message)
    assert str(NOT_AVAILABLE) not in str(sent)
    result = back(deserialize_message(serialize_message(sent), kind))
    assert (result.timestamp, result.child_frame_id) == (message.timestamp, message.child_frame_id)
    for name in fields.split():
        assert getattr(result, name) == pytest.approx(getattr(message, name), rel=1e-15)


@given(message=motion_messages())
def test_odometry_keeps_its_frames_and_every_covariance_of_what_is_known(message):
    message.position = message.velocity = message.rotation_rate = [1.0, 2.0, 3.0]
    message.orientation = [0.0, 0.0, 0.6, 0.8]
    result = ros.from_odometry(ros.to_odometry(message))
    for name in 'frame_id', 'pose_covariance', 'twist_covariance':
        assert getattr(result, name) == getattr(message, name)


def test_an_empty_message_gets_the_marks_that_ros_has_for_missing_data():
    imu, fix = ros.to_imu(PlatformMotionMessage()), ros.to_nav_sat_fix(PlatformMotionMessage())
    assert imu.orientation_covariance[0] == imu.angular_velocity_covariance[0] == -1.0
    assert imu.linear_acceleration_covariance[0] == -1.0
    assert fix.status.status == NavSatStatus.STATUS_NO_FIX
    assert math.isnan(fix.altitude)


def test_a_fix_is_in_degrees_and_ours_in_radians():
    fix = NavSatFix(latitude=-45.0, longitude=180.0, altitude=math.nan)
    fix.status.status = NavSatStatus.STATUS_FIX
    fix.position_covariance[:] = 1, 0, 0, 0, 2, 0, 0, 0, 3
    fix.position_covariance_type = NavSatFix.COVARIANCE_TYPE_DIAGONAL_KNOWN
    message = ros.from_nav_sat_fix(fix)
    assert (message.latitude, message.longitude) == pytest.approx((-math.pi / 4, math.pi))
    assert message.altitude == NOT_AVAILABLE
    assert list(ros.to_nav_sat_fix(message).position_covariance) == list(fix.position_covariance)


@pytest.mark.parametrize('status', [-1, -2], ids=['no_fix', 'unknown'])
def test_numbers_beside_no_fix_are_not_believed(status):
    fix = NavSatFix(latitude=10.0, status=NavSatStatus(status=status))
    assert ros.from_nav_sat_fix(fix).latitude == NOT_AVAILABLE


def test_an_imu_keeps_its_covariances_and_loses_what_it_marks_as_missing():
    imu = Imu(angular_velocity_covariance=[float(i) for i in range(1, 10)])
    imu.orientation_covariance[0] = -1.0
    message = ros.from_imu(imu)
    assert message.orientation == [NOT_AVAILABLE] * 4
    assert list(ros.to_imu(message).angular_velocity_covariance) == list(range(1, 10))
