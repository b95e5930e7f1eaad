"""Reads ROS 1 and ROS 2 bags. Only the odometry and command topics are ever decoded."""

import array
import contextlib
import functools
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from ..core import PlatformMotionMessage, ros_layout
from ..core.errors import UserError
from .files import progress
from .recording import Recording, Stamps

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ODOMETRY = ('nav_msgs/msg/Odometry',)
COMMANDS = 'geometry_msgs/msg/Twist', 'geometry_msgs/msg/TwistStamped'
# Conventional names, best first. A namespace may stand before any of them.
ODOMETRY_NAMES = 'odom', 'odometry/filtered', 'odometry'
COMMAND_NAMES = 'cmd_vel', 'cmd_vel_unstamped', 'cmd_vel_stamped'
OTHER_CLOCK = 10**9  # ns between stamps and arrivals, from which they are not of one clock

_Decode = Callable[[bytes, str], Any]


def read(path: Path, odom_topic: str | None, cmd_topic: str | None) -> Recording:
    """Read a bag file or folder, choosing the topics that are not given."""
    try:
        with _opened(path) as (reader, decode):
            odom = _choose(reader, ODOMETRY, ODOMETRY_NAMES, odom_topic, '--odom-topic')
            if not odom:
                raise UserError('it has no nav_msgs/Odometry messages')
            commands = []
            if cmd_topic != '':
                commands = _choose(reader, COMMANDS, COMMAND_NAMES, cmd_topic, '--cmd-topic')
            return _decode(reader, decode, odom, commands)
    except UserError as error:
        raise UserError(f'{path}: {error}') from None
    except Exception as error:
        # Damage surfaces from rosbags as whatever its storage and codec libraries raise.
        cause = ' '.join(str(error).split()) or type(error).__name__
        raise UserError(
            f'{path}: cannot read this bag; is it cut short or damaged? {cause}'
        ) from None


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, _Decode]]:
    # With the standard types, not the bag's own, an odd definition on another topic is harmless.
    if path.is_file() and path.suffix.lower() == '.bag':
        with rosbag1.Reader(path) as reader:
            yield reader, get_typestore(Stores.ROS1_NOETIC).deserialize_ros1
    elif path.is_file() and path.suffix == '.zstd':
        with tempfile.TemporaryDirectory() as scratch:
            plain = Path(scratch, path.stem)
            with zstd.open(path, 'rb') as source, plain.open('wb') as target:
                shutil.copyfileobj(source, target)
            with _opened(plain) as opened:
                yield opened
    else:
        with rosbag2.Reader(path) as reader2:
            yield reader2, get_typestore(Stores.LATEST).deserialize_cdr


def _choose(
    reader: Any, types: tuple[str, ...], names: tuple[str, ...], given: str | None, flag: str
) -> list[Any]:
    """Return the connections of the one topic to read, or none if there is no candidate."""
    candidates = [c for c in reader.connections if c.msgtype in types and c.msgcount]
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


def _decode(reader: Any, decode: _Decode, odom: list[Any], commands: list[Any]) -> Recording:
    frames: dict[tuple[str, str], int] = {}
    rows, odom_times = array.array('d'), array.array('q')
    twists, command_times = array.array('d'), array.array('q')
    total = sum(connection.msgcount for connection in odom + commands)
    for connection, arrival, data in progress(reader.messages(odom + commands), 'reading', total):
        message = decode(data, connection.msgtype)
        if connection.msgtype in ODOMETRY:
            stamp, frame_id, child_frame_id, values = ros_layout.flatten(message)
            rows.append(frames.setdefault((frame_id, child_frame_id), len(frames)))
            rows.extend([*values[:7], *values[43:49]])
            odom_times.extend((stamp or arrival, arrival))
        else:
            stamped = connection.msgtype.endswith('Stamped')
            twists.extend(ros_layout.planar_twist(message.twist if stamped else message))
            command_times.extend((ros_layout.stamp_ns(message.header) if stamped else 0, arrival))
    count = len(odom_times) // 2 + len(command_times) // 2
    if count < total:
        raise UserError(f'it is cut short: it lists {total} messages to read, and holds {count}')

    stamps, arrivals = np.array(odom_times, np.int64).reshape(-1, 2).T
    own, sent = np.array(command_times, np.int64).reshape(-1, 2).T
    sent_on = f'commands from {commands[0].topic}' if commands else 'and no commands'
    notes = [f'odometry from {odom[0].topic}, {sent_on}']
    one_clock = abs(np.median(arrivals - stamps)) < OTHER_CLOCK
    if not one_clock:
        notes.append(
            "the stamps are not on the recorder's clock; commands are timed to match them"
        )
        sent = _on_stamp_clock(sent, arrivals, stamps)
    return Recording(
        stamps=stamps,
        rows=np.frombuffer(rows).reshape(len(stamps), -1),
        to_message=functools.partial(_to_message, frames=list(frames)),
        command_stamps=np.where(own != 0, own, sent),
        commands=np.frombuffer(twists).reshape(-1, 3),
        latencies=(arrivals - stamps) * 1e-9 if one_clock else None,
        notes=tuple(notes),
    )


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
        frame_id=frame_id,
        child_frame_id=child_frame_id,
    )
