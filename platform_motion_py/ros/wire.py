"""The high-rate messages as CDR bytes, which cost a fraction of what rclpy's message objects do.

Each is a stamp and some frames, or neither, and then doubles.
"""

import functools
import struct
from collections.abc import Iterator, Sequence
from typing import Any

from rclpy.serialization import deserialize_message, serialize_message

from ..core.adapters import ros_layout
from ..core.adapters.ros_layout import POSE_2D, Flat
from ..core.diagnostics.faults import BadInput
from .optional import message_type

TWIST_2D = 'nav_2d_msgs/msg/Twist2D'
POSE_2D_STAMPED, TWIST_2D_STAMPED = 'nav_2d_msgs/msg/Pose2DStamped', f'{TWIST_2D}Stamped'
UNREADABLE = struct.error, RuntimeError  # what a truncated message raises, here and in rclpy

# For each type: how many frames, and how many doubles.
LAYOUTS = {
    ros_layout.ODOMETRY: (2, 85),
    ros_layout.POSE_WITH_COVARIANCE: (1, 43),
    ros_layout.POSE: (1, 7),
    ros_layout.TRANSFORM: (2, 7),
    ros_layout.IMU: (1, 37),
    ros_layout.TWIST_STAMPED: (1, 6),
    ros_layout.TWIST: (0, 6),
    **dict.fromkeys((POSE_2D_STAMPED, TWIST_2D_STAMPED), (1, 3)),
    **dict.fromkeys((POSE_2D, TWIST_2D), (0, 3)),
}

_LITTLE_ENDIAN_CDR = b'\x00\x01\x00\x00'
_STAMP = struct.Struct('<iI')
_LENGTH = struct.Struct('<I')
_LINK = struct.Struct('<iII')  # a stamp, and the length of the frame after it
_DOUBLES = {kind: struct.Struct(f'<{count}d') for kind, (_, count) in LAYOUTS.items()}


def unpack(kind: str, data: bytes) -> Flat:
    """Read a serialized message. Any encoding but plain little-endian CDR goes through rclpy."""
    if data[:2] != _LITTLE_ENDIAN_CDR[:2]:
        data = serialize_message(deserialize_message(data, message_type(kind)))
    doubles = _DOUBLES[kind]
    if not LAYOUTS[kind][0]:
        return Flat(0, '', '', doubles.unpack_from(data, 4))
    seconds, nanoseconds = _STAMP.unpack_from(data, 4)
    frame, child, offset = _unpack_frames(kind, data[12 : -doubles.size])
    return Flat(seconds * 10**9 + nanoseconds, frame, child, doubles.unpack_from(data, offset))


def unpack_transforms(data: bytes) -> list[Flat]:
    """Read a serialized TFMessage."""
    if data[:2] != _LITTLE_ENDIAN_CDR[:2]:
        data = serialize_message(deserialize_message(data, message_type(ros_layout.TF)))
    links, offset, doubles = [], 8, _DOUBLES[ros_layout.TRANSFORM]
    for _ in range(_LENGTH.unpack_from(data, 4)[0]):
        seconds, nanoseconds, length = _LINK.unpack_from(data, offset)
        end = offset + 12 + length
        parent, start = data[offset + 12 : end - 1], end + -end % 4 + 4
        end = start + _LENGTH.unpack_from(data, start - 4)[0]
        offset = end + (4 - end) % 8  # Doubles are aligned from the end of the first four bytes.
        frames = parent.decode(errors='replace'), data[start : end - 1].decode(errors='replace')
        links.append(
            Flat(seconds * 10**9 + nanoseconds, *frames, doubles.unpack_from(data, offset))
        )
        offset += doubles.size
    return links


def pack_transforms(links: Sequence[Flat]) -> bytes:
    """Serialize a TFMessage."""
    data = _LITTLE_ENDIAN_CDR + _LENGTH.pack(len(links))
    for stamp, parent, child, values in links:
        data += _STAMP.pack(*divmod(stamp, 10**9)) + _pack_strings(parent, child)
        data += bytes((4 - len(data)) % 8) + _DOUBLES[ros_layout.TRANSFORM].pack(*values)
    return data


def pack_empty_scan(stamp: int, frame: str) -> bytes:
    """Serialize a LaserScan that has only a header."""
    data = _LITTLE_ENDIAN_CDR + _STAMP.pack(*divmod(stamp, 10**9)) + _pack_strings(frame)
    return data + bytes(-len(data) % 4 + 9 * 4)  # Seven floats, and two empty sequences.


def unreadable() -> BadInput:
    """Return the fault of a message that raised one of UNREADABLE."""
    return BadInput('unreadable')


def pack(kind: str, flat: Flat) -> bytes:
    """Serialize a message."""
    stamp, frame, child, values = flat
    if not LAYOUTS[kind][0]:
        return _LITTLE_ENDIAN_CDR + _DOUBLES[kind].pack(*values)
    layout, frames = _pack_frames(kind, frame, child)
    return layout.pack(_LITTLE_ENDIAN_CDR, stamp // 10**9, stamp % 10**9, frames, *values)


def build(kind: str, flat: Flat) -> Any:
    """Return the message object that has these fields."""
    message = message_type(kind)()
    if LAYOUTS[kind][0]:
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(flat.stamp, 10**9)
        message.header.frame_id = flat.frame_id
    if LAYOUTS[kind][0] > 1:
        message.child_frame_id = flat.child_frame_id
    _fill(message, iter(flat.values))
    return message


def _fill(message: Any, values: Iterator[float]) -> None:
    for name, kind in message.get_fields_and_field_types().items():
        part = getattr(message, name)
        if kind == 'double':
            setattr(message, name, float(next(values)))
        elif kind.startswith('double['):
            part[:] = [next(values) for _ in part]
        elif name not in ('header', 'child_frame_id'):
            _fill(part, values)


@functools.lru_cache(maxsize=16)
def _unpack_frames(kind: str, data: bytes) -> tuple[str, str, int]:
    """Read the strings that follow a stamp, and say where in the message the doubles start."""
    offset, frames = 0, ['', '']
    for i in range(LAYOUTS[kind][0]):
        start = offset + -offset % 4 + 4
        offset = start + _LENGTH.unpack_from(data, start - 4)[0]
        frames[i] = data[start : offset - 1].decode(errors='replace')
    return frames[0], frames[1], 12 + offset + -offset % 8


@functools.lru_cache(maxsize=16)
def _pack_frames(kind: str, *frames: str) -> tuple[struct.Struct, bytes]:
    """Return the layout of a whole message with these frames, and those as bytes."""
    count, doubles = LAYOUTS[kind]
    data = _pack_strings(*frames[:count])
    return struct.Struct(f'<4siI{len(data) + -len(data) % 8}s{doubles}d'), data


@functools.lru_cache(maxsize=16)
def _pack_strings(*strings: str) -> bytes:
    data = b''
    for string in strings:
        text = string.encode() + b'\0'
        data += bytes(-len(data) % 4) + _LENGTH.pack(len(text)) + text
    return data
