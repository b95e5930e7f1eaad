"""Feeds the predictor from the node's subscriptions."""

import functools
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.serialization import deserialize_message

from ..core import ParameterError, PlatformMotionMessage, Predictor, Settings, Twist
from ..core.messages import ros_layout
from ..core.messages.faults import BadInput, Faults
from ..core.messages.ros_layout import ACKERMANN, IMU, ODOMETRY, POSES, TWIST, TWIST_STAMPED
from . import conversions, wire
from .optional import message_type
from .subscriptions import Subscription
from .timers import Now, steady_timer

BEAT = 0.2  # s between looks at who publishes what
STALL = 0.6  # s without a beat, after which whatever was queued is old
FLUSH = 0.1  # s that such a queue takes to empty
LONGEST_STALL = 10**10  # ns that a queued command is taken to have waited, at most

FIX = 'sensor_msgs/msg/NavSatFix'
COMMAND_TYPES = {'twist': TWIST, 'stamped': TWIST_STAMPED, 'ackermann': ACKERMANN}
# What takes each type, for when one turns up on a topic that does not.
_TAKEN_BY = {
    ODOMETRY: 'input: odometry, on odom',
    **dict.fromkeys(POSES[:2], 'input: pose or use_pose, on pose'),
    FIX: 'input: ins, on fix',
    IMU: 'use_imu or input: ins, on imu',
    **{kind: f'cmd_vel_type: {setting}, on cmd_vel' for setting, kind in COMMAND_TYPES.items()},
}

_Read = Callable[[bytes], PlatformMotionMessage]


class Inputs:
    """The subscriptions that the settings ask for."""

    def __init__(self, node: Node, predictor: Predictor, settings: Settings, now: Now) -> None:
        """Subscribe; raise ParameterError if a type that is asked for is not installed."""
        self.faults = Faults()  # of messages that never reached the predictor
        self.subscriptions: dict[str, Subscription] = {}  # by the name of the stream
        self._node, self._predictor, self._now = node, predictor, now
        self._beat = self._flushed = time.monotonic()
        self._commanded = 0  # the time of the last command, ns

        if settings.input == 'ins':
            self._listen(
                'fix',
                'fix',
                predictor.add_ins_part,
                {FIX: _by_rclpy(FIX, conversions.from_nav_sat_fix)},
            )
            self._listen(
                'imu', 'imu', predictor.add_ins_part, {IMU: _by_rclpy(IMU, conversions.from_imu)}
            )
            velocity = _by_rclpy(TWIST_STAMPED, conversions.from_velocity)
            self._listen('velocity', 'velocity', predictor.add_ins_part, {TWIST_STAMPED: velocity})
        elif settings.input == 'odometry':
            self._listen('odometry', 'odom', predictor.add_motion, {ODOMETRY: _read_odometry})
        else:
            self._listen_to_poses()
        self.needed = [subscription.topic for subscription in self.subscriptions.values()]
        if settings.use_pose and settings.input != 'pose':
            self._listen_to_poses()
        if settings.use_imu and settings.input != 'ins':
            self._listen('imu', 'imu', predictor.add_imu, {IMU: _read_imu})
        self._listen_to_commands(settings.cmd_vel_type)
        steady_timer(node, BEAT, self._look)

    def _listen_to_poses(self) -> None:
        readers: dict[str, _Read] = {kind: functools.partial(_read_pose, kind) for kind in POSES}
        self._listen('pose', 'pose', self._predictor.add_pose, readers)

    def _listen(
        self,
        stream: str,
        topic: str,
        add: Callable[[PlatformMotionMessage, int], object],
        readers: dict[str, _Read],
    ) -> None:
        def receive(read: _Read, data: bytes) -> None:
            try:
                message = read(data)
            except wire.UNREADABLE:
                self._unreadable(stream)
                return
            if message.timestamp or self._arrived_just_now():
                add(message, self._now())

        self._subscribe(
            stream, topic, {kind: _bound(receive, read) for kind, read in readers.items()}
        )

    def _listen_to_commands(self, setting: str) -> None:
        kinds = COMMAND_TYPES.values() if setting == 'auto' else [COMMAND_TYPES[setting]]
        if setting == 'ackermann' and not message_type(ACKERMANN):
            raise ParameterError('cmd_vel_type is ackermann, but ackermann_msgs is not installed')
        self._subscribe(
            'command', 'cmd_vel', {kind: _bound(self._command, kind) for kind in kinds}
        )

    def _subscribe(
        self, stream: str, topic: str, callbacks: dict[str, Callable[[bytes], None]]
    ) -> None:
        def advise(kind: str) -> str:
            if kind in _TAKEN_BY:
                return f'that type is taken by {_TAKEN_BY[kind]}'
            return f'publish {" or ".join(callbacks)} there, or remap {topic}'

        self.subscriptions[stream] = Subscription(self._node, topic, callbacks, advise)

    def _command(self, kind: str, data: bytes) -> None:
        try:
            stamp, values = _read_command(kind, data)
        except wire.UNREADABLE:
            self._unreadable('command')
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

    def _unreadable(self, stream: str) -> None:
        self.faults.drop(
            stream, BadInput('unreadable', 'is cut short or corrupt: check its publisher')
        )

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
