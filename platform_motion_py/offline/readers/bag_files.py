"""Lists a bag's channels, and decodes the messages of those that are asked for.

Messages are decoded with the standard type definitions, never with the bag's own, so that an
unusual definition, encoding or QoS on another topic cannot make a bag unreadable.
"""

import collections
import contextlib
import functools
import re
import sqlite3
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import yaml
import zstandard
from mcap import records as mcap_records
from mcap.reader import NonSeekingReader, SeekingReader
from mcap.summary import Summary
from rosbags import rosbag1
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ...core.adapters.ros_layout import ACKERMANN, POSE_2D, TF
from ...core.config.errors import UserError

REPAIRS = {
    '.bag': '`rosbag reindex`',
    '.mcap': '`mcap recover`, and then `ros2 bag reindex`',
    '.db3': '`sqlite3 FILE .recover`, and then `ros2 bag reindex`',
}
ENCODINGS = 'cdr', 'ros1'
# The types that one of rosbags' type stores lacks.
_DEFINITIONS = {
    'ackermann_msgs/msg/AckermannDrive': '\n'.join(
        f'float32 {name}'
        for name in ('steering_angle', 'steering_angle_velocity', 'speed', 'acceleration', 'jerk')
    ),
    ACKERMANN: 'std_msgs/Header header\nackermann_msgs/AckermannDrive drive',
    POSE_2D: 'float64 x\nfloat64 y\nfloat64 theta',
    TF: 'geometry_msgs/TransformStamped[] transforms',
}


class Channel(NamedTuple):
    """A topic without its leading slash, its type as `package/msg/Name`, and its encoding."""

    topic: str
    type: str
    encoding: str


_Record = tuple[Channel, int, bytes]  # with the time of recording in ns


class _Storage(Protocol):
    """One data file of a bag."""

    counts: collections.Counter[Channel]

    def records(self, channels: Collection[Channel]) -> Iterator[_Record]:
        """Yield the serialized messages of these channels, in the order of their recording."""


class Bag:
    """The data files of one recording, read one after the other."""

    def __init__(self, files: list[Path], stack: contextlib.ExitStack) -> None:
        """Open the files; they stay open as long as `stack` does."""
        self._storages = [_open(file, stack) for file in files]
        self.counts = collections.Counter[Channel]()
        for storage in self._storages:
            self.counts.update(storage.counts)
        self.undecodable = collections.Counter[str]()  # messages that were skipped, by topic

    def messages(self, channels: Collection[Channel]) -> Iterator[tuple[str, int, Any]]:
        """Yield the topic, the time of recording in ns, and the decoded message."""
        for storage in self._storages:
            present = {channel for channel in channels if storage.counts[channel]}
            for channel, arrival, data in storage.records(present) if present else ():
                try:
                    message = _decode(channel, data)
                except Exception:  # The generated decoders raise errors of many types.
                    self.undecodable[channel.topic] += 1
                else:
                    yield channel.topic, arrival, message


def data_files(path: Path) -> list[Path]:
    """Return a bag's data files in the order recorded; raise UserError for several bags."""
    if path.is_file():
        return [path]
    if (metadata := path / 'metadata.yaml').exists():
        bag = yaml.safe_load(metadata.read_bytes())['rosbag2_bagfile_information']
        return [path / Path(name).name for name in bag['relative_file_paths']]
    # A recorder that was killed leaves NAME_0, NAME_1 and so on, with no metadata.
    files = [file for file in path.iterdir() if storage_suffix(file) in REPAIRS]
    if len({re.sub(r'_\d+(\.\w+)(\.zstd)?$', r'_#\1', file.name) for file in files}) > 1:
        raise UserError(f'it has {len(files)} separate bag files: name one of them')
    return sorted(files, key=lambda file: [*map(int, re.findall(r'\d+', file.name))])


def storage_suffix(file: Path) -> str:
    """Return the suffix that gives a data file's format, whether or not it is compressed."""
    return Path(file.name.lower().removesuffix('.zstd')).suffix


def _open(file: Path, stack: contextlib.ExitStack) -> _Storage:
    suffix = storage_suffix(file)
    if not file.is_file():
        raise UserError(f'its data file {file.name} is missing')
    if suffix not in REPAIRS:
        raise UserError(f'{file.name} is in none of the formats {", ".join(REPAIRS)}')
    if file.suffix.lower() == '.zstd':
        plain = Path(stack.enter_context(tempfile.TemporaryDirectory()), f'bag{suffix}')
        with file.open('rb') as source, plain.open('wb') as target:
            zstandard.ZstdDecompressor().copy_stream(source, target)
        file = plain
    if suffix == '.mcap':
        return _Mcap(file)
    return _Ros1(file, stack) if suffix == '.bag' else _Sqlite(file, stack)


class _Ros1:
    def __init__(self, file: Path, stack: contextlib.ExitStack) -> None:
        self._reader = stack.enter_context(rosbag1.Reader(file))
        self._channels, self.counts = {}, collections.Counter[Channel]()
        for connection in self._reader.connections:
            channel = _channel(connection.topic, connection.msgtype, 'ros1')
            self._channels[connection.id] = channel
            self.counts[channel] += connection.msgcount

    def records(self, channels: Collection[Channel]) -> Iterator[_Record]:
        wanted = [c for c in self._reader.connections if self._channels[c.id] in channels]
        for connection, arrival, data in self._reader.messages(wanted):
            yield self._channels[connection.id], arrival, data


class _Sqlite:
    def __init__(self, file: Path, stack: contextlib.ExitStack) -> None:
        # `immutable` also works on read-only media, but ignores a killed recorder's journal.
        mode = 'mode=ro' if Path(f'{file}-wal').exists() else 'immutable=1'
        self._database = sqlite3.connect(f'{file.resolve().as_uri()}?{mode}', uri=True)
        stack.callback(self._database.close)
        query = self._database.execute
        topics = query('SELECT id, name, type, serialization_format FROM topics')
        self._channels = {number: _channel(*fields) for number, *fields in topics}
        counts = dict(query('SELECT topic_id, count(*) FROM messages GROUP BY topic_id'))
        self.counts = collections.Counter[Channel]()
        for number, channel in self._channels.items():
            self.counts[channel] += counts.get(number, 0)

    def records(self, channels: Collection[Channel]) -> Iterator[_Record]:
        wanted = [number for number, channel in self._channels.items() if channel in channels]
        rows = self._database.execute(
            'SELECT topic_id, timestamp, data FROM messages '
            f'WHERE topic_id IN ({",".join("?" * len(wanted))}) ORDER BY timestamp, id',
            wanted,
        )
        return ((self._channels[number], arrival, data) for number, arrival, data in rows)


class _Mcap:
    def __init__(self, file: Path) -> None:
        self._file, self.counts = file, collections.Counter[Channel]()
        self._channels: dict[int, Channel] = {}
        self._topics: dict[int, str] = {}  # as the file spells them
        with file.open('rb') as stream:
            summary = SeekingReader(stream).get_summary() or Summary()
            counts = summary.statistics.channel_message_counts if summary.statistics else {}
            schemas = {channel.schema_id for channel in summary.channels.values()} - {0}
            # Every part of the summary is optional. If one is missing, the file is scanned.
            self._indexed = bool(counts) and (
                counts.keys() <= summary.channels.keys() and schemas <= summary.schemas.keys()
            )
            if self._indexed:
                for raw in summary.channels.values():
                    self._count(summary.schemas.get(raw.schema_id), raw, counts.get(raw.id, 0))
            else:
                stream.seek(0)
                for schema, raw, _ in NonSeekingReader(stream).iter_messages(log_time_order=False):
                    self._count(schema, raw, 1)

    def _count(
        self, schema: mcap_records.Schema | None, raw: mcap_records.Channel, count: int
    ) -> None:
        channel = _channel(raw.topic, schema.name if schema else '', raw.message_encoding)
        self._channels[raw.id], self._topics[raw.id] = channel, raw.topic
        self.counts[channel] += count

    def records(self, channels: Collection[Channel]) -> Iterator[_Record]:
        topics = {self._topics[i] for i, channel in self._channels.items() if channel in channels}
        with self._file.open('rb') as stream:
            reader = (SeekingReader if self._indexed else NonSeekingReader)(stream)
            for _, raw, message in reader.iter_messages(topics):
                if (channel := self._channels[raw.id]) in channels:
                    yield channel, message.log_time, message.data


@functools.cache
def _channel(topic: str, kind: str, encoding: str) -> Channel:
    kind = re.sub(r'^(\w+)/(\w+)$', r'\1/msg/\2', kind.replace('::', '/'))
    return Channel(topic.strip('/'), TF if kind == 'tf/msg/tfMessage' else kind, encoding)


def _decode(channel: Channel, data: bytes) -> Any:
    if channel.encoding == 'ros1':
        return _type_store(Stores.ROS1_NOETIC).deserialize_ros1(data, channel.type)
    if data.startswith(zstandard.FRAME_HEADER):  # rosbag2's compression of single messages
        data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
    return _type_store(Stores.LATEST).deserialize_cdr(data, channel.type)


@functools.cache
def _type_store(store: Stores) -> Any:
    types = get_typestore(store)
    for name, definition in _DEFINITIONS.items():
        if name not in types.types:
            types.register(get_types_from_msg(definition, name))
    return types
