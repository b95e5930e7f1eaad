"""The hot messages as CDR bytes, which cost a fraction of what rclpy's message objects do."""

import functools
import struct
from collections.abc import Sequence

from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message

from ..core.ros_layout import FlatOdometry, flatten

_LITTLE_ENDIAN_CDR = b'\x00\x01\x00\x00'
_STAMP = struct.Struct('<iI')
_LENGTH = struct.Struct('<I')
_THREE_DOUBLES = struct.Struct('<3d')
_ODOMETRY_DOUBLES = struct.Struct('<85d')


def unpack_odometry(data: bytes) -> FlatOdometry:
    """Read a serialized Odometry. Any encoding but plain little-endian CDR is left to rclpy."""
    if data[:2] != _LITTLE_ENDIAN_CDR[:2]:
        return flatten(deserialize_message(data, Odometry))
    seconds, nanoseconds = _STAMP.unpack_from(data, 4)
    frame_id, offset = _unpack_string(data, 12)
    child_frame_id, offset = _unpack_string(data, offset + -offset % 4)
    # Alignment counts from the end of the four-byte encapsulation header.
    values = _ODOMETRY_DOUBLES.unpack_from(data, offset + (4 - offset) % 8)
    return FlatOdometry(seconds * 10**9 + nanoseconds, frame_id, child_frame_id, values)


def pack_odometry(flat: FlatOdometry) -> bytes:
    """Serialize an Odometry."""
    start = _pack_start(flat.stamp, flat.frame_id, flat.child_frame_id)
    return start + _ODOMETRY_DOUBLES.pack(*flat.values)


def pack_stamped_triple(stamp: int, frame_id: str, values: Sequence[float]) -> bytes:
    """Serialize a Pose2DStamped or a Twist2DStamped, which have the same layout."""
    return _pack_start(stamp, frame_id) + _THREE_DOUBLES.pack(*values)


def pack_triple(values: Sequence[float]) -> bytes:
    """Serialize a Pose2D or a Twist2D."""
    return _LITTLE_ENDIAN_CDR + _THREE_DOUBLES.pack(*values)


def _unpack_string(data: bytes, offset: int) -> tuple[str, int]:
    end = offset + 4 + _LENGTH.unpack_from(data, offset)[0]
    return data[offset + 4 : end - 1].decode(errors='replace'), end


def _pack_start(stamp: int, *frames: str) -> bytes:
    return _LITTLE_ENDIAN_CDR + _STAMP.pack(*divmod(stamp, 10**9)) + _pack_frames(frames)


@functools.lru_cache(maxsize=8)
def _pack_frames(frames: tuple[str, ...]) -> bytes:
    """Serialize the strings that follow a stamp, padded for the doubles that follow them."""
    data = b''
    for frame in frames:
        text = frame.encode() + b'\0'
        data += bytes(-len(data) % 4) + _LENGTH.pack(len(text)) + text
    return data + bytes(-len(data) % 8)
