"""Reads ROS 1 and ROS 2 bags. Only the topics that may be used are ever decoded."""

import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from ...core import Settings
from ...core.adapters import ros_layout
from ...core.adapters.message import stamp_of
from ...core.adapters.ros_layout import ACKERMANN, IMU, ODOMETRY, TF, TWIST, TWIST_STAMPED, flatten
from ...core.adapters.tf import TfInput
from ...core.config.errors import UserError
from ...core.config.settings import MAX_TIMEOUT
from ...core.diagnostics.faults import Faults
from ...core.streams.commands import Steering
from ...core.streams.ins import InsJoin
from ...core.streams.timeline import LEAP, Timeline
from ..motion_match import best_commands
from ..progress import progress
from ..recording import Content, Recording, Topics
from .bag_files import ENCODINGS, REPAIRS, Bag, Channel, data_files, storage_suffix
from .bag_topics import TopicIndex
from .message_table import MessageTable

_LABELS = {'odom': 'odometry', 'cmd': 'commands', 'pose': 'poses', 'imu': 'the gyro'}
CLOCK = 'rosgraph_msgs/msg/Clock'
MAX_INS_AGE_NS = 5 * 10**9  # an INS message that is older than the newest means a clock reset
_INS_PARTS = {
    'fix': ros_layout.from_fix,
    'imu': ros_layout.from_imu,
    'velocity': ros_layout.from_velocity,
}

_Handler = Callable[[Any, int], None]  # takes a decoded message and its arrival
_Input = tuple[str, str]  # a stream's name and a topic


class _NoOdometry(UserError):
    """The topic that was tried for the odometry does not hold any."""


def read(path: Path, topics: Topics, settings: Settings, *, explore: bool) -> Recording:
    """Read a bag file or folder. To `explore` is to read the sensors that were not named, too."""
    files: list[Path] = []
    try:
        files = data_files(path)
        with contextlib.ExitStack() as stack:
            recording = _BagReader(Bag(files, stack), settings).read(topics, explore=explore)
        return dataclasses.replace(recording, files=tuple(files))
    except UserError as error:
        raise UserError(f'{path}: {error}') from None
    except PermissionError:
        raise
    except Exception as error:
        # Damage surfaces as whatever the storage and compression libraries raise.
        cause = ' '.join(str(error).split())[:200] or type(error).__name__
        repair = REPAIRS[storage_suffix(files[0])] if files else '`ros2 bag reindex`'
        raise UserError(
            f'{path}: cannot read this bag ({cause}); if it was cut short, '
            f'repair a copy with {repair}'
        ) from None


class _BagReader:
    """Turns an open bag's messages into the predictor's inputs, as the node does."""

    def __init__(self, bag: Bag, settings: Settings) -> None:
        self._bag, self._settings = bag, settings
        self._channels = [
            c for c, count in bag.counts.items() if count and c.encoding in ENCODINGS
        ]
        # Of two types on one topic, that with more messages is read.
        self._types = {c.topic: c.type for c in sorted(self._channels, key=bag.counts.__getitem__)}
        self._index = TopicIndex(self._types, self._frame_of)
        self._faults = Faults()
        self._tf = TfInput(settings, self._faults)

    def read(self, topics: Topics, *, explore: bool) -> Recording:
        """Read the named topics, and choose the others. A pose stands in for missing odometry."""
        absent = {topic.strip('/') for topic in topics if topic} - self._types.keys()
        self._refuse_unreadable(lambda channel: channel.topic in absent)
        named = self._index.named(topics)
        used = named | (self._index.odometry(named) if topics.odom is None else {})
        failure = UserError('it has no nav_msgs/Odometry, pose or /tf to predict from')
        if used.keys() & {'odom', 'fix', 'pose'}:
            try:
                return self._recording(used, topics, explore=explore)
            except _NoOdometry as error:
                failure = error
        if not topics.odom and topics.pose is None and (pose := self._index.pose()):
            return self._recording(named | {'pose': pose}, topics, explore=explore)
        self._refuse_unreadable(lambda channel: channel.type == ODOMETRY)
        raise failure

    def _refuse_unreadable(self, matches: Callable[[Channel], bool]) -> None:
        """Raise UserError if a channel that matches is empty, or in an unknown encoding."""
        for channel, count in self._bag.counts.items():
            if matches(channel) and not count:
                raise UserError(f'/{channel.topic} is empty: no message was recorded on it')
            if matches(channel) and channel.encoding not in ENCODINGS:
                raise UserError(f'/{channel.topic} is in {channel.encoding!r}, not in CDR')

    def _recording(self, used: dict[str, str], topics: Topics, *, explore: bool) -> Recording:
        lead = used.get('odom') or used.get('fix') or used['pose']
        wanted = [(name, topic) for name, topic in used.items() if name in _LABELS]
        commands = self._index.commands(lead, used.get('velocity')) if topics.cmd is None else []
        sensors = [
            (name, topic)
            for name, topic in self._index.sensors(lead, with_odometry='odom' in used)
            if explore and getattr(topics, name) is None and name not in used
        ]
        tables = self._tables(used, lead, wanted + [('cmd', t) for t in commands] + sensors)
        streams = {}
        for name, topic in [('odom', lead)] * ('fix' in used) + wanted:
            if not tables[name, topic]:
                self._tf.check(odometry=name == 'odom', correction=name == 'pose')
                error = _NoOdometry if name == 'odom' else UserError
                raise error(f'/{topic} gives no {_LABELS[name]}: {"; ".join(self._warnings())}')
            streams[name] = tables[name, topic].stream()
        if candidates := [tables['cmd', t].stream() for t in commands if tables['cmd', t]]:
            motion = streams.get('odom') or streams['pose']
            streams['cmd'] = best_commands(candidates, motion, self._settings.command_timeout)
        chosen = topics.odom is None and topics.pose is None and 'odom' in used
        if chosen and self._is_pose_alone(lead, tables['odom', lead]):
            streams['pose'] = streams.pop('odom')
        self._tf.check(odometry=self._types[lead] == TF, correction=False)
        sources = [
            f'{text} from {streams[n].topic}' for n, text in _LABELS.items() if n in streams
        ]
        summary = ', '.join(sources) + ('' if 'cmd' in streams else ', and no commands')
        return Recording(
            streams,
            notes=(summary, *self._warnings()),
            candidates=tuple((n, tables[n, t].stream()) for n, t in sensors if tables[n, t]),
            clock='simulated' if self._is_simulated() else 'shared',
            remappings=tuple((n, f'/{t}') for n, t in used.items() if n in ('fix', 'velocity')),
        )

    def _warnings(self) -> list[str]:
        counts, skipped = self._faults.counts, self._bag.undecodable
        empty = [c for c, n in self._bag.counts.items() if c.type == ODOMETRY and not n]
        return [
            *(f'/{channel.topic} is empty' for channel in empty),
            *(f'{text} ({counts[key]} times)' for key, text in self._faults.advice.items()),
            *(
                f'{count} messages on /{topic} are no valid {self._types[topic]}, and were skipped'
                for topic, count in skipped.items()
            ),
        ]

    def _is_pose_alone(self, topic: str, table: MessageTable) -> bool:
        """Tell whether what was read as odometry is a localiser's pose, with no twist."""
        is_global = self._types[topic] == ODOMETRY and self._index.is_global(topic)
        return is_global and not table.has_twist

    def _frame_of(self, topic: str) -> str:
        return next((str(m.header.frame_id) for _, _, m in self._messages([topic])), '')

    def _is_simulated(self) -> bool:
        """Tell whether there is a /clock that the recorder did not follow."""
        for _, arrival, message in self._messages(['clock'] * (self._types.get('clock') == CLOCK)):
            return abs(arrival * 1e-9 - int(message.clock.sec)) > 60.0
        return False

    def _tables(
        self, used: dict[str, str], lead: str, inputs: list[_Input]
    ) -> dict[_Input, MessageTable]:
        """Read all the inputs in one pass over the bag."""
        self._faults = Faults()
        self._tf = TfInput(self._settings, self._faults)
        for _, _, message in self._messages(self._index.static_transforms(lead)):
            self._tf.add(map(flatten, message.transforms), static=True)
        if self._types[lead] == ODOMETRY and 'odom' in used:
            for _, _, message in itertools.islice(self._messages([lead]), 1):
                self._tf.follow(ros_layout.from_flat_pose(flatten(message)))
        tables, handlers = {}, dict[str, list[_Handler]]()
        for name, topic in inputs:
            corrections = self._types[topic] == TF and name == 'pose' and 'odom' in used
            table = tables[name, topic] = MessageTable(f'/{topic}', corrections=corrections)
            if self._types[topic] == TF:
                handler = functools.partial(self._add_transforms, table)
            else:
                handler = functools.partial(_add_message, table, self._types[topic])
            handlers.setdefault(topic, []).append(handler)
        if 'fix' in used:
            join = _InsReader(self._settings, self._faults, used['fix'])
            tables['odom', used['fix']] = join.table
            for part in _INS_PARTS.keys() & used.keys():
                handlers.setdefault(used[part], []).append(functools.partial(join.add, part))
        self._bag.undecodable.clear()
        total = sum(self._bag.counts[c] for c in self._channels if c.topic in handlers)
        for topic, arrival, message in progress(self._messages(handlers), 'reading', total):
            for handle in handlers[topic]:
                handle(message, arrival)
        for (name, _), table in tables.items():
            if name == 'pose' and not table.corrections:
                table.mount(self._tf.mount)
        return tables

    def _messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        return self._bag.messages(
            [c for c in self._channels if c.topic in topics and c.type == self._types[c.topic]]
        )

    def _add_transforms(self, table: MessageTable, message: Any, arrival: int) -> None:
        for link in self._tf.add(map(flatten, message.transforms)):
            if found := (self._tf.correction if table.corrections else self._tf.odometry)(link):
                table.add(found, link.stamp, arrival)


class _InsReader:
    """Joins the parts of an INS as they arrive, on the clock of their stamps."""

    def __init__(self, settings: Settings, faults: Faults, topic: str) -> None:
        self.table = MessageTable(f'/{topic}')
        self._settings, self._faults = settings.updated({'odom_timeout': MAX_TIMEOUT}), faults
        self._timeline = Timeline()
        self._ins = InsJoin(faults, self._timeline)

    def add(self, kind: str, message: Any, arrival: int) -> None:
        part, timeline = _INS_PARTS[kind](message), self._timeline
        stamp = stamp_of(part) or arrival
        if not -MAX_INS_AGE_NS < stamp - timeline.now < LEAP:
            timeline.restart(stamp)
            self._ins = InsJoin(self._faults, timeline)
        timeline.advance(max(stamp, timeline.now))
        self._ins.add(part, stamp, self._settings)
        for whole in self._ins.drain(self._settings):
            self.table.add(whole, stamp_of(whole), arrival)


def _add_message(table: MessageTable, kind: str, message: Any, arrival: int) -> None:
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
