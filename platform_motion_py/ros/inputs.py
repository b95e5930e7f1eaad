"""Feeds the predictor from the node's subscriptions."""

import functools
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.serialization import deserialize_message

from ..core import ParameterError, PlatformMotionMessage, Predictor, Settings, Twist
from ..core.adapters import ros_layout
from ..core.adapters.ros_layout import (
    ACKERMANN,
    FIX,
    IMU,
    ODOMETRY,
    POSES,
    TF,
    TWIST,
    TWIST_STAMPED,
    Flat,
)
from ..core.diagnostics.faults import Faults
from . import wire
from .optional import message_type
from .subscriptions import Subscription
from .tf_listener import TfListener
from .timers import Now, steady_timer

BEAT = 0.2  # s between looks at who publishes what
STALL = 0.6  # s without a beat, after which whatever was queued is old
FLUSH = 0.1  # s that such a queue takes to empty
LONGEST_STALL = 10**10  # ns that a queued command is taken to have waited, at most

COMMAND_TYPES = {'twist': TWIST, 'stamped': TWIST_STAMPED, 'ackermann': ACKERMANN}
# What takes each type, for when one turns up on a topic that does not.
_TAKEN_BY = {
    **dict.fromkeys(POSES, 'input: pose or use_pose, on pose'),
    ODOMETRY: 'input: odometry, on odom',
    FIX: 'input: ins, on fix',
    IMU: 'use_imu or input: ins, on imu',
    **{kind: f'cmd_vel_type: {setting}, on cmd_vel' for setting, kind in COMMAND_TYPES.items()},
}

_Read = Callable[[bytes], PlatformMotionMessage]


class Inputs:
    """The subscriptions that the settings ask for."""

    def __init__(
        self,
        node: Node,
        predictor: Predictor,
        settings: Settings,
        now: Now,
        is_ours: Callable[[Flat], bool],
    ) -> None:
        """Subscribe; raise ParameterError if a type that is asked for is not installed.

        `is_ours` knows the transforms that this node has sent.
        """
        self.faults = Faults()  # of messages that never reached the predictor
        self.subscriptions: dict[str, Subscription] = {}  # by the name of the stream
        self._node, self._predictor, self._now = node, predictor, now
        self._beat = self._flushed = time.monotonic()
        self._commanded = 0  # the time of the last command, ns
        self._listener = TfListener(node, predictor, settings, self.faults, now, is_ours)
        self._localised = settings.use_pose and settings.input != 'pose'
        together = node.resolve_topic_name('odom') == node.resolve_topic_name('pose')

        if settings.input == 'ins':
            self._listen_to_ins()
        elif settings.input == 'odometry':
            self._listen_to_odometry(and_pose=self._localised and together and self._is_tf('odom'))
        else:
            self._listen_to_poses()
        self.needed = [*dict.fromkeys(each.topic for each in self.subscriptions.values())]
        if self._localised and 'pose' not in self.subscriptions:
            self._listen_to_poses()
        elif 'pose' not in self.subscriptions and self._is_tf('pose'):
            node.get_logger().warning('pose is remapped to TF, and is not read: set use_pose')
        if settings.use_imu and settings.input != 'ins':
            self._subscribe('imu', 'imu', {IMU: self._reader('imu', _read_imu, predictor.add_imu)})
        self._listen_to_commands(settings.cmd_vel_type)
        steady_timer(node, BEAT, self._look)

    def _listen_to_ins(self) -> None:
        for name, kind, convert in (
            ('fix', FIX, ros_layout.from_fix),
            ('imu', IMU, ros_layout.from_imu),
            ('velocity', TWIST_STAMPED, ros_layout.from_velocity),
        ):
            reader = self._reader(name, _by_rclpy(kind, convert), self._predictor.add_ins_part)
            self._subscribe(name, name, {kind: reader})

    def _listen_to_odometry(self, *, and_pose: bool) -> None:
        add = self._add_odometry if self._localised else self._predictor.add_motion
        callbacks = {
            ODOMETRY: self._reader('odometry', _read_odometry, add),
            TF: lambda data: self._listener.hear(data, odometry=True, correction=and_pose),
        }
        self._subscribe('odometry', 'odom', callbacks, TF if self._is_tf('odom') else ODOMETRY)
        if and_pose:
            self.subscriptions['pose'] = self.subscriptions['odometry']

    def _listen_to_poses(self) -> None:
        alone = not self._localised
        callbacks = {
            kind: self._reader('pose', functools.partial(_read_pose, kind), self._add_pose)
            for kind in POSES
        }
        callbacks[TF] = lambda data: self._listener.hear(
            data, odometry=alone, correction=not alone
        )
        self._subscribe('pose', 'pose', callbacks, TF if self._is_tf('pose') else None)
        self._listener.listen_to_static()
        self._listener.expect(correction=not alone and self._is_tf('pose'))

    def _is_tf(self, topic: str) -> bool:
        return bool(self._node.resolve_topic_name(topic).endswith('/tf'))

    def _add_odometry(self, message: PlatformMotionMessage, now: int) -> None:
        if self._predictor.add_motion(message, now):
            self._listener.tf.follow(message)

    def _add_pose(self, message: PlatformMotionMessage, now: int) -> None:
        self._listener.tf.mount(message)
        self._predictor.add_pose(message, now)

    def _reader(
        self, stream: str, read: _Read, add: Callable[[PlatformMotionMessage, int], object]
    ) -> Callable[[bytes], None]:
        def receive(data: bytes) -> None:
            try:
                message = read(data)
            except wire.UNREADABLE:
                self.faults.drop(stream, wire.unreadable())
                return
            if message.timestamp or self._arrived_just_now():
                add(message, self._now())

        return receive

    def _listen_to_commands(self, setting: str) -> None:
        kinds = COMMAND_TYPES.values() if setting == 'auto' else [COMMAND_TYPES[setting]]
        if setting == 'ackermann' and not message_type(ACKERMANN):
            raise ParameterError('cmd_vel_type is ackermann, but ackermann_msgs is not installed')
        self._subscribe(
            'command', 'cmd_vel', {kind: _bound(self._command, kind) for kind in kinds}
        )

    def _subscribe(
        self,
        stream: str,
        topic: str,
        callbacks: dict[str, Callable[[bytes], None]],
        expected: str | None = None,
    ) -> None:
        def advise(kind: str) -> str:
            if kind in _TAKEN_BY:
                return f'that type is taken by {_TAKEN_BY[kind]}'
            return f'publish {" or ".join(callbacks)} there, or remap {topic}'

        self.subscriptions[stream] = Subscription(
            self._node, topic, callbacks, advise, expected=expected, latched=stream == 'pose'
        )

    def _command(self, kind: str, data: bytes) -> None:
        try:
            stamp, values = _read_command(kind, data)
        except wire.UNREADABLE:
            self.faults.drop('command', wire.unreadable())
            return
        now = self._now()
        if not stamp and not self._arrived_just_now():
            # All that is known is that it came after the last one. Of those, the newest stands.
            stamp = min(max(self._commanded, now - LONGEST_STALL) + 1000, now)
        self._commanded = stamp or now
        if kind == ACKERMANN:
            self._predictor.add_steering(values[0], values[1], now, stamp)
        else:
            self._predictor.add_command(Twist(*values), now, stamp)

    def _arrived_just_now(self) -> bool:
        """Tell whether an unstamped message is fresh, and not queued while the process stood."""
        now = time.monotonic()
        if now - self._beat > STALL:
            self._beat, self._flushed = now, now + FLUSH
        return now >= self._flushed

    def _look(self) -> None:
        if self._arrived_just_now():
            self._beat = time.monotonic()
        for subscription in self.subscriptions.values():
            subscription.look()
        self._listener.look()


def _bound(receive: Callable[[Any, bytes], None], how: Any) -> Callable[[bytes], None]:
    return lambda data: receive(how, data)


def _by_rclpy(kind: str, convert: Callable[[Any], PlatformMotionMessage]) -> _Read:
    type_ = message_type(kind)
    return lambda data: convert(deserialize_message(data, type_))


def _read_odometry(data: bytes) -> PlatformMotionMessage:
    return ros_layout.from_flat_odometry(wire.unpack(ODOMETRY, data))


def _read_pose(kind: str, data: bytes) -> PlatformMotionMessage:
    return ros_layout.from_flat_pose(wire.unpack(kind, data))


def _read_imu(data: bytes) -> PlatformMotionMessage:
    return ros_layout.from_flat_imu(wire.unpack(IMU, data))


def _read_command(kind: str, data: bytes) -> tuple[int, tuple[float, ...]]:
    if kind == ACKERMANN:
        message = deserialize_message(data, message_type(kind))
        return ros_layout.stamp_ns(message.header), (
            message.drive.speed,
            message.drive.steering_angle,
        )
    stamp, _, _, values = wire.unpack(kind, data)
    return stamp, (values[0], values[1], values[5])
