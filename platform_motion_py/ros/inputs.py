"""Feeds the predictor from the node's subscriptions."""

import time
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Imu, NavSatFix

from ..core import PlatformMotionMessage, Predictor, Settings
from ..core.message import stamp_of
from ..core.ros_layout import from_flat_odometry, planar_twist, stamp_ns
from . import conversions, wire
from .timers import steady_timer

# Best effort matches every publisher, and a short queue keeps a flood from building a backlog.
QOS = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
BEAT = 0.1  # s between looks at who publishes cmd_vel
STALL = 0.6  # s without a beat, after which whatever was queued is old
FLUSH = 0.1  # s that such a queue takes to empty

_COMMAND_TYPES = {'twist': Twist, 'stamped': TwistStamped}
_SETTING_FOR = {'geometry_msgs/msg/Twist': 'twist', 'geometry_msgs/msg/TwistStamped': 'stamped'}
_INS_TOPICS: dict[str, tuple[type, Callable[[Any], PlatformMotionMessage]]] = {
    'fix': (NavSatFix, conversions.from_nav_sat_fix),
    'imu': (Imu, conversions.from_imu),
    'velocity': (TwistStamped, conversions.from_velocity),
}


class Inputs:
    """The subscriptions to odometry or INS topics, and to commands of either type."""

    def __init__(
        self, node: Node, predictor: Predictor, settings: Settings, after: Callable[[int], None]
    ) -> None:
        """Subscribe as the settings say. `after` gets the time of each usable odometry."""
        self._node = node
        self._predictor = predictor
        self._after = after
        self._clock = node.get_clock()
        self._configured_type = settings.cmd_vel_type
        self._command_type: str | None = None
        self._commands: Any = None
        self._beat = self._flushed = time.monotonic()
        self.warning: str | None = None  # set while commands go unheard for their type

        if settings.input == 'ins':
            motion = [self._subscribe_ins(topic, *how) for topic, how in _INS_TOPICS.items()]
        else:
            motion = [node.create_subscription(Odometry, 'odom', self._odometry, QOS, raw=True)]
        self.topics = [subscription.topic_name for subscription in motion]
        if settings.cmd_vel_type != 'auto':
            self._subscribe_commands(settings.cmd_vel_type)
        steady_timer(node, BEAT, self._follow_command_type)

    def _subscribe_ins(
        self, topic: str, kind: type, convert: Callable[[Any], PlatformMotionMessage]
    ) -> Any:
        def receive(message: Any) -> None:
            part = convert(message)
            if stamp_of(part) or self._arrived_just_now():
                self._predictor.add_ins_part(part, self._clock.now().nanoseconds)

        return self._node.create_subscription(kind, topic, receive, QOS)

    def _odometry(self, data: bytes) -> None:
        odometry = wire.unpack_odometry(data)
        if odometry.stamp or self._arrived_just_now():
            now = self._clock.now().nanoseconds
            if self._predictor.add_motion(from_flat_odometry(odometry), now):
                self._after(now)

    def _command(self, message: Twist | TwistStamped) -> None:
        stamped = isinstance(message, TwistStamped)
        stamp = stamp_ns(message.header) if stamped else 0
        if stamp or self._arrived_just_now():
            twist = planar_twist(message.twist if stamped else message)
            self._predictor.add_command(twist, self._clock.now().nanoseconds, stamp)

    def _arrived_just_now(self) -> bool:
        """Tell whether an unstamped message is fresh, and not queued while the process stood."""
        now = time.monotonic()
        if now - self._beat > STALL:
            self._beat, self._flushed = now, now + FLUSH
        return now >= self._flushed

    def _follow_command_type(self) -> None:
        if self._arrived_just_now():
            self._beat = time.monotonic()
        publishers = self._node.get_publishers_info_by_topic('cmd_vel')
        offered = {_SETTING_FOR.get(info.topic_type, info.topic_type) for info in publishers}
        usable = sorted(offered & _COMMAND_TYPES.keys())
        if self._configured_type == 'auto' and usable and self._command_type not in usable:
            if self._commands:
                # DDS holds one type for a topic, and lets go of it only once the executor has.
                self._node.destroy_subscription(self._commands)
                self._commands = self._command_type = None
            else:
                self._subscribe_commands(usable[0])
            return
        unheard = sorted(offered - {self._command_type})
        self.warning = None
        if unheard:
            self.warning = (
                f'commands on {self._node.resolve_topic_name("cmd_vel")} go unheard: they are '
                f'published as {" and ".join(unheard)}, and cmd_vel_type is '
                f'{self._configured_type}; change cmd_vel_type, or the publisher'
            )

    def _subscribe_commands(self, setting: str) -> None:
        kind = _COMMAND_TYPES[setting]
        self._commands = self._node.create_subscription(kind, 'cmd_vel', self._command, QOS)
        self._command_type = setting
