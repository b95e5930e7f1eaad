import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message, serialize_message

from platform_motion_py.core import PlatformMotionMessage, Pose, Prediction, Twist
from platform_motion_py.core.messages.ros_layout import FlatOdometry
from platform_motion_py.core.models.uncertainty import Covariance
from platform_motion_py.ros import wire
from platform_motion_py.ros.conversions import unflatten
from platform_motion_py.ros.outputs import TOPICS

from support.strategies import frames

numbers, stamps = st.floats(-1e9, 1e9), st.integers(0, 2**31 * 10**9 - 1)
odometries = st.builds(FlatOdometry, stamps, frames, frames, st.tuples(*[numbers] * 85))
predictions = st.builds(
    Prediction,
    stamps,
    st.builds(Pose, numbers, numbers, numbers),
    st.builds(Twist, numbers, numbers, numbers),
    st.builds(Covariance, *[numbers] * 7),
    st.builds(PlatformMotionMessage, frame_id=frames, child_frame_id=frames),
)


@given(odometries)
def test_odometry_is_read_as_rclpy_wrote_it(flat):
    assert wire.unpack_odometry(serialize_message(unflatten(flat))) == flat


@given(odometries)
def test_odometry_is_written_as_rclpy_reads_it(flat):
    assert deserialize_message(wire.pack_odometry(flat), Odometry) == unflatten(flat)


@pytest.mark.parametrize('topic', TOPICS)
@given(prediction=predictions)
def test_the_bytes_of_each_output_stand_for_its_message(topic, prediction):
    kind, build, pack = TOPICS[topic]
    assert deserialize_message(pack(prediction), kind) == build(prediction)


def test_big_endian_odometry_is_left_to_rclpy():
    data = b'\0\0\0\0' + struct.pack('>iII4sI8s4x85d', 7, 5, 4, b'map', 8, b'chassis', *range(85))
    stamp, *frame_ids, values = wire.unpack_odometry(data)
    assert (stamp, frame_ids, list(values)) == (7 * 10**9 + 5, ['map', 'chassis'], [*range(85)])
