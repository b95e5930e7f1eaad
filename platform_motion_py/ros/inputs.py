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
    POSE_2D,
    POSES,
    TF,
    TWIST,
    TWIST_STAMPED,
    Flat,
)
from ..core.diagnostics.catalogue import describe
from ..core.diagnostics.faults import Faults
from . import wire
from .optional import message_type
from .overload import Handler, InputQueue
from .subscriptions import Subscription, qos_for
from .tf_listener import TfListener
from .timers import Now, steady_timer

POLL_S = 0.2  # between checks of who publishes what
STALL_S = 0.6  # without a poll, after which whatever DDS has queued is old
DRAIN_S = 0.1  # that such a queue takes to empty
MAX_BACKLOG_AGE_NS = 5 * 10**9

COMMAND_TYPES = {'twist': TWIST, 'stamped': TWIST_STAMPED, 'ackermann': ACKERMANN}
# Where each type belongs, for when one turns up on another topic.
_TAKEN_BY = {
    **dict.fromkeys(POSES, 'input: pose or use_pose, on pose'),
    ODOMETRY: 'input: odometry, on odom',
    FIX: 'input: ins, on fix',
    IMU: 'use_imu or input: ins, on imu',
    **{kind: f'cmd_vel_type: {setting}, on cmd_vel' for setting, kind in COMMAND_TYPES.items()},
}

_Decode = Callable[[bytes], PlatformMotionMessage]


class Inputs:
    """The subscriptions that the settings ask for."""

    def __init__(
        self,
        node: Node,
        predictor: Predictor,
        settings: Settings,
        now: Now,
        queue: InputQueue,
        is_ours: Callable[[Flat], bool],
    ) -> None:
        """Subscribe; raise ParameterError if a type that is asked for is not installed.

        `is_ours` recognises the transforms that this node has sent.
        """
        self.faults = Faults()  # of messages that never reached the predictor
        self.subscriptions: dict[str, Subscription] = {}  # by the name of the stream
        self._node, self._predictor, self._now, self._queue = node, predictor, now, queue
        self._last_run = time.monotonic(), now()
        self._backlog = 0.0, 0  # until when queued messages are old, and their age in ns
        self._tf = TfListener(node, predictor, settings, self.faults, now, is_ours)
        self._has_localiser = settings.use_pose and settings.input != 'pose'

        if settings.input == 'ins':
            self._subscribe_to_ins()
        elif settings.input == 'odometry':
            self._subscribe_to_odometry()
        else:
            self._subscribe_to_poses()
        self.required_topics = [*dict.fromkeys(s.topic for s in self.subscriptions.values())]
        if self._has_localiser and 'pose' not in self.subscriptions:
            self._subscribe_to_poses()
        elif 'pose' not in self.subscriptions and self._is_tf('pose'):
            node.get_logger().warning(describe('pose not read'))
        if settings.use_imu and settings.input != 'ins':
            handler = self._handler('imu', _decode_imu, predictor.add_imu)
            self._subscribe('imu', 'imu', {IMU: handler}, thinned=True)
        self._subscribe_to_commands(settings.cmd_vel_type)
        steady_timer(node, POLL_S, self._poll)

    def _subscribe_to_ins(self) -> None:
        for name, kind, convert in (
            ('fix', FIX, ros_layout.from_fix),
            ('imu', IMU, ros_layout.from_imu),
            ('velocity', TWIST_STAMPED, ros_layout.from_velocity),
        ):
            handler = self._handler(name, _by_rclpy(kind, convert), self._predictor.add_ins_part)
            self._subscribe(name, name, {kind: handler})

    def _subscribe_to_odometry(self) -> None:
        resolve, on_tf = self._node.resolve_topic_name, self._is_tf('odom')
        with_pose = self._has_localiser and on_tf and resolve('odom') == resolve('pose')
        add = self._add_odometry if self._has_localiser else self._predictor.add_motion
        handlers: dict[str, Handler] = {
            ODOMETRY: self._handler('odometry', _decode_odometry, add),
            TF: functools.partial(self._receive_tf, odometry=True, correction=with_pose),
        }
        self._subscribe('odometry', 'odom', handlers, TF if on_tf else ODOMETRY)
        if with_pose:
            self.subscriptions['pose'] = self.subscriptions['odometry']

    def _subscribe_to_poses(self) -> None:
        localiser, on_tf = self._has_localiser, self._is_tf('pose')
        handlers = {
            kind: self._handler('pose', functools.partial(_decode_pose, kind), self._add_pose)
            for kind in POSES
        }
        handlers[POSE_2D] = self._handler(
            'pose', functools.partial(_decode_pose, POSE_2D), self._add_unstamped_pose
        )
        handlers[TF] = functools.partial(
            self._receive_tf, odometry=not localiser, correction=localiser
        )
        self._subscribe('pose', 'pose', handlers, TF if on_tf else None)
        self._tf.subscribe_to_static()
        self._tf.expect(correction=localiser and on_tf)

    def _subscribe_to_commands(self, setting: str) -> None:
        kinds = COMMAND_TYPES.values() if setting == 'auto' else [COMMAND_TYPES[setting]]
        if setting == 'ackermann' and not message_type(ACKERMANN):
            raise ParameterError('cmd_vel_type is ackermann, but ackermann_msgs is not installed')
        self._subscribe(
            'command', 'cmd_vel', {k: functools.partial(self._receive_command, k) for k in kinds}
        )

    def _subscribe(
        self,
        stream: str,
        topic: str,
        handlers: dict[str, Handler],
        expected: str | None = None,
        *,
        thinned: bool = False,
    ) -> None:
        def advise(kind: str) -> str:
            if kind in _TAKEN_BY:
                return f'that type is taken by {_TAKEN_BY[kind]}'
            return f'publish {" or ".join(handlers)} there, or remap {topic}'

        callbacks = {
            kind: self._queue.callback(handler, qos_for(kind).depth, thinned=thinned)
            for kind, handler in handlers.items()
        }
        self.subscriptions[stream] = Subscription(
            self._node, topic, callbacks, advise, expected=expected, latched=stream == 'pose'
        )

    def _is_tf(self, topic: str) -> bool:
        return bool(self._node.resolve_topic_name(topic).endswith('/tf'))

    def _handler(
        self, stream: str, decode: _Decode, add: Callable[[PlatformMotionMessage, int], object]
    ) -> Handler:
        def handle(data: bytes) -> None:
            try:
                message = decode(data)
            except wire.UNREADABLE:
                self.faults.drop(stream, wire.unreadable())
                return
            now = self._now()
            if message.timestamp or not self._backlog_age(now):
                add(message, now)

        return handle

    def _add_odometry(self, message: PlatformMotionMessage, now: int) -> None:
        if self._predictor.add_motion(message, now):
            self._tf.frames.follow(message)

    def _add_pose(self, message: PlatformMotionMessage, now: int) -> None:
        self._tf.frames.mount(message)
        self._predictor.add_pose(message, now)

    def _add_unstamped_pose(self, message: PlatformMotionMessage, now: int) -> None:
        message.timestamp = now // 1000  # The type has no stamp, so a missing one is no fault.
        self._add_pose(message, now)

    def _receive_tf(self, data: bytes, *, odometry: bool, correction: bool) -> None:
        if not self._queue.thinning or self._tf.may_need(data, odometry=odometry):
            self._tf.receive(data, odometry=odometry, correction=correction)

    def _receive_command(self, kind: str, data: bytes) -> None:
        try:
            stamp, values = _decode_command(kind, data)
        except wire.UNREADABLE:
            self.faults.drop('command', wire.unreadable())
            return
        now = self._now()
        if not stamp and (age := self._backlog_age(now)):
            stamp = now - age + 1000  # Strictly after the last command before the stall.
        if kind == ACKERMANN:
            self._predictor.add_steering(values[0], values[1], now, stamp)
        else:
            self._predictor.add_command(Twist(*values), now, stamp)

    def _backlog_age(self, now: int) -> int:
        """Return 0; or, just after the process has stalled, how long messages may have waited."""
        (last_steady, last_now), steady = self._last_run, time.monotonic()
        self._last_run = steady, now
        if steady - last_steady > STALL_S:
            self._backlog = steady + DRAIN_S, min(max(now - last_now, 0), MAX_BACKLOG_AGE_NS)
        until, age = self._backlog
        return age if steady < until else 0

    def _poll(self) -> None:
        self._backlog_age(self._now())
        self._queue.flush()  # Ticks may be rare, or paused with the simulated time.
        for subscription in self.subscriptions.values():
            subscription.poll()
        self._tf.poll()


def _by_rclpy(kind: str, convert: Callable[[Any], PlatformMotionMessage]) -> _Decode:
    type_ = message_type(kind)
    return lambda data: convert(deserialize_message(data, type_))


def _decode_odometry(data: bytes) -> PlatformMotionMessage:
    return ros_layout.from_flat_odometry(wire.unpack(ODOMETRY, data))


def _decode_pose(kind: str, data: bytes) -> PlatformMotionMessage:
    return ros_layout.from_flat_pose(wire.unpack(kind, data))


def _decode_imu(data: bytes) -> PlatformMotionMessage:
    return ros_layout.from_flat_imu(wire.unpack(IMU, data))


def _decode_command(kind: str, data: bytes) -> tuple[int, tuple[float, ...]]:
    if kind == ACKERMANN:
        message = deserialize_message(data, message_type(kind))
        drive = message.drive
        return ros_layout.stamp_ns(message.header), (drive.speed, drive.steering_angle)
    stamp, _, _, values = wire.unpack(kind, data)
    return stamp, (values[0], values[1], values[5])
