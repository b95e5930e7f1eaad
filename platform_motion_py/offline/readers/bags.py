"""Reads ROS 1 and ROS 2 bags. Only the topics that may be used are ever decoded."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ...core import Settings
from ...core.adapters import ros_layout
from ...core.adapters.message import stamp_of
from ...core.adapters.ros_layout import ACKERMANN, IMU, TF, TWIST, TWIST_STAMPED, flatten
from ...core.adapters.tf import TfInput
from ...core.config.errors import UserError
from ...core.config.settings import MAX_TIMEOUT
from ...core.diagnostics.faults import Faults
from ...core.streams.commands import Steering
from ...core.streams.ins import InsJoin
from ...core.streams.timeline import LEAP, Timeline
from ..progress import progress
from ..recording import Content, Recording, Topics
from . import bag_topics
from .bag_files import REPAIRS, ROS1_TF, Decode, opened
from .message_table import MessageTable

_LABELS = {'odom': 'odometry', 'cmd': 'commands', 'pose': 'poses', 'imu': 'the gyro'}
LATEST_PART = 5 * 10**9  # ns; a part of an INS that is older than the newest is of a clock reset
_INS_PARTS = {
    'fix': ros_layout.from_fix,
    'imu': ros_layout.from_imu,
    'velocity': ros_layout.from_velocity,
}

_Take = Callable[[Any, int], None]  # a decoded message, and its arrival


def read(path: Path, topics: Topics, settings: Settings, *, explore: bool) -> Recording:
    """Read a bag file or folder. To `explore` is to read the inputs that were not named, too."""
    files = [path] if path.is_file() else sorted(path.iterdir())
    parts = tuple(
        file
        for file in files
        if file is path or file.name == 'metadata.yaml' or REPAIRS.keys() & file.suffixes
    )
    try:
        with opened(path) as (reader, decode):
            return _Bag(reader, decode, settings).recording(topics, parts, explore=explore)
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


class _Bag:
    """Turns an open bag's messages into the node's inputs, as the node does."""

    def __init__(self, reader: Any, decode: Decode, settings: Settings) -> None:
        self._reader, self._decode, self._settings = reader, decode, settings
        self._present = [connection for connection in reader.connections if connection.msgcount]
        self._types = {c.topic.strip('/'): c.msgtype.replace(ROS1_TF, TF) for c in self._present}
        self._faults = Faults()
        self._tf = TfInput(settings, self._faults)

    def recording(self, topics: Topics, files: tuple[Path, ...], *, explore: bool) -> Recording:
        used = bag_topics.chosen(self._types, topics)
        others = bag_topics.others(self._types, topics, used)
        if not (lead := used.get('odom') or used.get('fix') or used.get('pose')):
            return Recording({}, unused=tuple((f'--{n}-topic', f'/{t}') for n, t in others))
        wanted = [(name, topic) for name, topic in used.items() if name in _LABELS]
        tables = self._read(used, lead, wanted + others * explore)
        streams = {}
        for name, topic in [('odom', lead)] * ('fix' in used) + wanted:
            if not tables[name, topic]:
                self._tf.check(odometry=name == 'odom', correction=name == 'pose')
                causes = '; '.join(self._faults.advice.values())
                raise UserError(f'/{topic} gives no {_LABELS[name]}: {causes}')
            streams[name] = tables[name, topic].stream()
        sources = [
            f'{text} from {streams[n].topic}' for n, text in _LABELS.items() if n in streams
        ]
        self._tf.check(odometry=self._types[lead] == TF, correction=False)
        counts = self._faults.counts
        notes = [', '.join(sources) + ('' if 'cmd' in streams else ', and no commands')]
        notes += [f'{text} ({counts[key]} times)' for key, text in self._faults.advice.items()]
        return Recording(
            streams,
            files,
            tuple(notes),
            candidates=tuple((n, tables[n, t].stream()) for n, t in others if tables.get((n, t))),
            clock='simulated' if self._is_simulated() else 'shared',
            remappings=tuple((n, f'/{t}') for n, t in used.items() if n in ('fix', 'velocity')),
        )

    def _is_simulated(self) -> bool:
        """Tell whether there is a /clock that the recorder did not follow."""
        for _, arrival, message in self._messages(['clock'], {'rosgraph_msgs/msg/Clock'}):
            return abs(arrival * 1e-9 - int(message.clock.sec)) > 60.0
        return False

    def _read(
        self, used: dict[str, str], lead: str, wanted: list[tuple[str, str]]
    ) -> dict[tuple[str, str], MessageTable]:
        for _, _, message in self._messages(bag_topics.static_topics(self._types, lead)):
            self._tf.add(map(flatten, message.transforms), static=True)
        if self._types[lead] == ros_layout.ODOMETRY and 'odom' in used:
            self._tf.follow(ros_layout.from_flat_pose(flatten(next(self._messages([lead]))[2])))
        tables, takers = {}, dict[str, list[_Take]]()
        for name, topic in wanted:
            corrections = self._types[topic] == TF and name == 'pose' and 'odom' in used
            table = tables[name, topic] = MessageTable(f'/{topic}', corrections=corrections)
            if self._types[topic] == TF:
                take = functools.partial(self._take_transforms, table, corrections=corrections)
            else:
                take = functools.partial(_take, table, self._types[topic])
            takers.setdefault(topic, []).append(take)
        if 'fix' in used:
            join = _Join(self._settings, self._faults, used['fix'])
            tables['odom', used['fix']] = join.table
            for part in _INS_PARTS.keys() & used.keys():
                takers.setdefault(used[part], []).append(functools.partial(join.take, part))
        total = sum(c.msgcount for c in self._present if c.topic.strip('/') in takers)
        count = 0
        for topic, arrival, message in progress(self._messages(list(takers)), 'reading', total):
            count += 1
            for taker in takers[topic]:
                taker(message, arrival)
        if count < total:
            raise EOFError(f'it lists {total} messages to read, and holds {count}')
        for (name, _), table in tables.items():
            if name == 'pose' and not table.corrections:
                table.mount(self._tf.mount)
        return tables

    def _messages(
        self, topics: list[str], kinds: set[str] | None = None
    ) -> Iterator[tuple[str, int, Any]]:
        connections = [
            c
            for c in self._present
            if (topic := c.topic.strip('/')) in topics
            and c.msgtype.replace(ROS1_TF, TF) in (kinds or {self._types[topic]})
        ]
        for connection, arrival, data in self._reader.messages(connections) if connections else ():
            yield connection.topic.strip('/'), arrival, self._decode(data, connection.msgtype)

    def _take_transforms(
        self, table: MessageTable, message: Any, arrival: int, *, corrections: bool
    ) -> None:
        for link in self._tf.add(map(flatten, message.transforms)):
            if found := (self._tf.correction if corrections else self._tf.odometry)(link):
                table.add(found, link.stamp, arrival)


class _Join:
    """Joins the parts of an INS as they arrive, on the clock of their stamps."""

    def __init__(self, settings: Settings, faults: Faults, topic: str) -> None:
        self.table = MessageTable(f'/{topic}')
        self._settings, self._faults = settings.updated({'odom_timeout': MAX_TIMEOUT}), faults
        self._timeline = Timeline()
        self._ins = InsJoin(faults, self._timeline)

    def take(self, kind: str, message: Any, arrival: int) -> None:
        part, timeline = _INS_PARTS[kind](message), self._timeline
        stamp = stamp_of(part) or arrival
        if not -LATEST_PART < stamp - timeline.now < LEAP:
            timeline.restart(stamp)
            self._ins = InsJoin(self._faults, timeline)
        timeline.advance(max(stamp, timeline.now))
        self._ins.add(part, stamp, self._settings)
        for whole in self._ins.drain(self._settings):
            self.table.add(whole, stamp_of(whole), arrival)


def _take(table: MessageTable, kind: str, message: Any, arrival: int) -> None:
    content: Content
    if kind == TWIST:
        table.add(ros_layout.planar_twist(message), 0, arrival)
        return
    if kind == ACKERMANN:
        content = Steering(message.drive.speed, message.drive.steering_angle)
    elif kind == TWIST_STAMPED:
        content = ros_layout.planar_twist(message.twist)
    else:
        content = (ros_layout.from_flat_imu if kind == IMU else ros_layout.from_flat_pose)(
            flatten(message)
        )
    table.add(
        content, ros_layout.stamp_ns(message.header) if hasattr(message, 'header') else 0, arrival
    )
