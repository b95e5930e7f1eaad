import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage

from platform_motion_py.core.adapters.ros_layout import (
    IMU,
    ODOMETRY,
    POSES,
    TRANSFORM,
    Flat,
    flatten,
)
from platform_motion_py.ros import wire
from platform_motion_py.ros.conversions import header
from platform_motion_py.ros.optional import message_type

from support.strategies import frames

KINDS = [kind for kind in wire.LAYOUTS if message_type(kind)]


def flats(kind):
    named, count = wire.LAYOUTS[kind]
    stamps = st.integers(0, 2**31 * 10**9 - 1 if named else 0)
    names = [frames if i < named else st.just('') for i in range(2)]
    return st.builds(Flat, stamps, *names, st.tuples(*[st.floats(-1e9, 1e9)] * count))


def counted(kind):
    return Flat(10**9 + 5, 'map', '', [float(i) for i in range(wire.LAYOUTS[kind][1])])


@pytest.mark.parametrize('kind', KINDS)
@settings(max_examples=30)
@given(data=st.data())
def test_our_bytes_and_those_of_rclpy_mean_the_same(kind, data):
    flat = data.draw(flats(kind))
    message = wire.build(kind, flat)
    assert wire.unpack(kind, serialize_message(message)) == flat
    assert deserialize_message(wire.pack(kind, flat), message_type(kind)) == message


@pytest.mark.parametrize('kind', [kind for kind in (*POSES, IMU) if kind in KINDS])
def test_a_message_object_has_its_fields_in_the_order_of_the_bytes(kind):
    flat = counted(kind)
    flat = flat if wire.LAYOUTS[kind][0] else Flat(0, '', '', flat.values)
    assert flatten(wire.build(kind, counted(kind))) == flat


@settings(max_examples=30)
@given(links=st.lists(flats(TRANSFORM), max_size=4))
def test_transforms_are_read_and_written_as_rclpy_does(links):
    message = TFMessage(transforms=[wire.build(TRANSFORM, x) for x in links])
    data = serialize_message(message)
    assert deserialize_message(wire.pack_transforms(links), TFMessage) == message
    assert wire.unpack_transforms(data) == links
    for length in range(len(data) * bool(links)):
        with pytest.raises(wire.UNREADABLE):
            wire.unpack_transforms(data[:length])


@settings(max_examples=10)
@given(frame=frames)
def test_an_empty_scan_is_written_as_rclpy_reads_it(frame):
    scan = deserialize_message(wire.pack_empty_scan(10**9 + 5, frame), LaserScan)
    assert scan == LaserScan(header=header(10**9 + 5, frame))


@pytest.mark.parametrize('kind', KINDS)
def test_a_message_that_is_cut_anywhere_is_unreadable(kind):
    data = wire.pack(kind, counted(kind))
    for length in range(len(data)):
        with pytest.raises(wire.UNREADABLE):
            wire.unpack(kind, data[:length])


@pytest.mark.parametrize('kind', KINDS)
@pytest.mark.parametrize('padding', [4, 64])
def test_bytes_after_the_last_field_are_ignored(kind, padding):
    data = wire.pack(kind, counted(kind))
    assert wire.unpack(kind, data + b'\xff' * padding) == wire.unpack(kind, data)


def test_big_endian_odometry_is_left_to_rclpy():
    data = b'\0\0\0\0' + struct.pack('>iII4sI8s4x85d', 7, 5, 4, b'map', 8, b'chassis', *range(85))
    stamp, *frame_ids, values = wire.unpack(ODOMETRY, data)
    assert (stamp, frame_ids, list(values)) == (7 * 10**9 + 5, ['map', 'chassis'], [*range(85)])
