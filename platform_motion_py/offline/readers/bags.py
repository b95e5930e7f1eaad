"""Reads ROS 1 and ROS 2 bags. Only the topics that are used are ever decoded."""

import array
import contextlib
import functools
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ...core import PlatformMotionMessage, Twist
from ...core.config.errors import UserError
from ...core.inputs.commands import Steering
from ...core.messages import ros_layout
from ...core.messages.ros_layout import ACKERMANN, IMU, ODOMETRY, POSES, TWIST, TWIST_STAMPED
from ..progress import progress
from ..recording import Convert, Recording, Stamps, Stream, Topics

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TYPES = {
    'odom': (ODOMETRY,),
    'cmd': (TWIST, TWIST_STAMPED, ACKERMANN),
    'pose': POSES,
    'imu': (IMU,),
}
# What is read unasked: its types, and its conventional names, best first, in any namespace.
USUAL = {
    'odom': ((ODOMETRY,), ('odom', 'odometry/filtered', 'odometry')),
    'cmd': ((TWIST, TWIST_STAMPED), ('cmd_vel', 'cmd_vel_unstamped', 'cmd_vel_stamped')),
}
REPAIRS = {
    '.bag': '`rosbag reindex`',
    '.mcap': '`mcap recover`, and then `ros2 bag reindex`',
    '.db3': '`sqlite3 FILE .recover`, and then `ros2 bag reindex`',
}
_ACKERMANN = {
    'AckermannDrive': '\n'.join(
        f'float32 {name}'
        for name in ('steering_angle', 'steering_angle_velocity', 'speed', 'acceleration', 'jerk')
    ),
    'AckermannDriveStamped': 'std_msgs/Header header\nackermann_msgs/AckermannDrive drive',
}
OTHER_CLOCK = 10**9  # ns between stamps and arrivals, from which they are not of one clock

_LABELS = {'odom': 'odometry', 'cmd': 'commands', 'pose': 'poses', 'imu': 'the gyro'}
_FROM_FLAT = {
    'odom': ros_layout.from_flat_odometry,
    'pose': ros_layout.from_flat_pose,
    'imu': ros_layout.from_flat_imu,
}
_Decode = Callable[[bytes, str], Any]


def read(path: Path, topics: Topics) -> Recording:
    """Read a bag file or folder, choosing the odometry and the commands if they are not given."""
    files = [path] if path.is_file() else sorted(path.iterdir())
    try:
        with _opened(path) as (reader, decode):
            present = [connection for connection in reader.connections if connection.msgcount]
            chosen: dict[str, list[Any]] = {}
            for name in 'pose', 'odom', 'cmd', 'imu':
                free = [c for c in present if not any(c in group for group in chosen.values())]
                if group := _choose(free, name, getattr(topics, name)):
                    chosen[name] = group
            streams, notes = _decode(reader, decode, chosen)
    except UserError as error:
        raise UserError(f'{path}: {error}') from None
    except Exception as error:
        # Damage surfaces from rosbags as whatever its storage and codec libraries raise.
        cause = ' '.join(str(error).split())[:200] or type(error).__name__
        repairs = [REPAIRS[s] for file in files for s in file.suffixes if s in REPAIRS]
        raise UserError(
            f'{path}: cannot read this bag ({cause}); if it was cut short, '
            f'repair a copy with {repairs[0] if repairs else "`ros2 bag reindex`"}'
        ) from None
    used = {stream.topic for stream in streams.values()}
    unused = {
        (f'--{name}-topic', connection.topic): None
        for name, given in topics._asdict().items()
        for connection in present
        if given is None
        and name not in streams
        and connection.msgtype in TYPES[name]
        and connection.topic not in used
    }
    parts = (
        file
        for file in files
        if file is path or file.name == 'metadata.yaml' or REPAIRS.keys() & file.suffixes
    )
    return Recording(streams, tuple(parts), notes, tuple(unused))


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, _Decode]]:
    # With the standard types, not the bag's own, an odd definition on another topic is harmless.
    if path.is_file() and path.suffix.lower() == '.bag':
        with rosbag1.Reader(path) as reader:
            yield reader, _types(Stores.ROS1_NOETIC).deserialize_ros1
    elif path.is_file() and path.suffix == '.zstd':
        with tempfile.TemporaryDirectory() as scratch:
            plain = Path(scratch, path.stem)
            with zstd.open(path, 'rb') as source, plain.open('wb') as target:
                shutil.copyfileobj(source, target)
            with _opened(plain) as opened:
                yield opened
    else:
        with rosbag2.Reader(path) as reader2:
            yield reader2, _types(Stores.LATEST).deserialize_cdr


def _types(store: Stores) -> Any:
    types = get_typestore(store)
    for name, definition in _ACKERMANN.items():
        types.register(get_types_from_msg(definition, f'ackermann_msgs/msg/{name}'))
    return types


def _choose(connections: list[Any], stream: str, given: str | None) -> list[Any]:
    """Return the connections of the one topic to read, or none."""
    if given == '' or (given is None and stream not in USUAL):
        return []
    types, names = USUAL[stream] if given is None else (TYPES[stream], ())
    candidates, flag = [c for c in connections if c.msgtype in types], f'--{stream}-topic'
    topics = sorted({connection.topic.strip('/') for connection in candidates})
    listing = ', '.join(f'/{topic}' for topic in topics) or 'none'
    if given is not None:
        topics = [topic for topic in topics if topic == given.strip('/')]
        if not topics:
            raise UserError(f'{flag} {given} has no {" or ".join(types)}; these do: {listing}')
    elif len(topics) > 1:
        exact = [[name] for name in names if name in topics]
        namespaced = [[topic for topic in topics if topic.endswith(f'/{name}')] for name in names]
        topics = next((group for group in exact + namespaced if group), topics)
        if len(topics) > 1:
            raise UserError(f'choose a topic with {flag}: {listing}')
    return [connection for connection in candidates if connection.topic.strip('/') in topics]


def _decode(
    reader: Any, decode: _Decode, chosen: dict[str, list[Any]]
) -> tuple[dict[str, Stream], tuple[str, ...]]:
    """Return the streams, and notes on them."""
    if not chosen.keys() & {'odom', 'pose'}:
        return {}, ()
    frames: dict[tuple[str, str], int] = {}
    rows = {name: array.array('d') for name in chosen}
    times = {name: array.array('q') for name in chosen}
    connections = [connection for group in chosen.values() for connection in group]
    names = {group[0].topic: name for name, group in chosen.items()}
    total = sum(connection.msgcount for connection in connections)
    for connection, arrival, data in progress(reader.messages(connections), 'reading', total):
        name = names[connection.topic]
        stamp, row = _row(name, connection.msgtype, decode(data, connection.msgtype), frames)
        rows[name].extend(row)
        times[name].extend((stamp, arrival))
    if (count := sum(map(len, times.values())) // 2) < total:
        raise EOFError(f'it lists {total} messages to read, and holds {count}')

    sources = [f'{text} from {chosen[n][0].topic}' for n, text in _LABELS.items() if n in chosen]
    notes = [', '.join(sources) + ('' if 'cmd' in chosen else ', and no commands')]
    clocks = {name: np.array(pairs, np.int64).reshape(-1, 2).T for name, pairs in times.items()}
    lead, heard = clocks['odom' if 'odom' in chosen else 'pose']
    lead = np.where(lead != 0, lead, heard)
    # A localiser can be seconds late, so only the odometry's lateness tells of another clock.
    offset = float(np.median(heard - lead))
    one_clock = abs(offset) < OTHER_CLOCK * (1 if 'odom' in chosen else 10)
    if not one_clock:
        notes.append(
            f'the stamps are {abs(offset) * 1e-9:.2f} s {"behind" if offset > 0 else "ahead of"} '
            "the recorder's clock, so they are taken to be of another, and commands are timed "
            'to match' + '; if that is latency, give it as --latency' * (0 < offset < 1e10)
        )
    streams, to_message = {}, functools.partial(_to_message, frames=list(frames))
    for name, (own, arrivals) in clocks.items():
        received = arrivals if one_clock else _on_stamp_clock(arrivals, heard, lead)
        stamps = np.where(own != 0, own, received)
        convert: Convert = _to_command if name == 'cmd' else to_message
        latencies = (arrivals - stamps) * 1e-9 if one_clock and own.any() else None
        table = np.frombuffer(rows[name]).reshape(len(stamps), -1)
        streams[name] = Stream(stamps, table, convert, chosen[name][0].topic, latencies)
    return streams, tuple(notes)


def _row(
    stream: str, kind: str, message: Any, frames: dict[tuple[str, str], int]
) -> tuple[int, Sequence[float]]:
    """Return a message's stamp, and the numbers that the node would take from it."""
    if kind == ACKERMANN:
        drive = message.drive
        return ros_layout.stamp_ns(message.header), (1.0, drive.speed, drive.steering_angle, 0.0)
    if kind == TWIST_STAMPED:
        return ros_layout.stamp_ns(message.header), (0.0, *ros_layout.planar_twist(message.twist))
    if kind == TWIST:
        return 0, (0.0, *ros_layout.planar_twist(message))
    flat = ros_layout.flatten(message)
    m = _FROM_FLAT[stream](flat)
    source = frames.setdefault((m.frame_id, m.child_frame_id), len(frames))
    rates = *m.velocity, *m.rotation_rate, *m.acceleration
    return flat.stamp, (source, *m.position, *m.orientation, *rates)


def _to_command(row: list[float]) -> Twist | Steering:
    return Steering(*row[1:3]) if row[0] else Twist(*row[1:])


def _on_stamp_clock(times: Stamps, arrivals: Stamps, stamps: Stamps) -> Stamps:
    """Move times from the recorder's clock to the stamps', by the odometry around them."""
    offsets = np.interp(times - arrivals[0], arrivals - arrivals[0], stamps - arrivals)
    return times + np.array(offsets, np.int64)


def _to_message(row: list[float], frames: list[tuple[str, str]]) -> PlatformMotionMessage:
    frame_id, child_frame_id = frames[int(row[0])]
    return PlatformMotionMessage(
        position=row[1:4],
        orientation=row[4:8],
        velocity=row[8:11],
        rotation_rate=row[11:14],
        acceleration=row[14:17],
        frame_id=frame_id,
        child_frame_id=child_frame_id,
    )
