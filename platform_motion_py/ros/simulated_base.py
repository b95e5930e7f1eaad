"""A node that plays a simulated or recorded base onto the topics of a real one."""

import math
from collections.abc import Collection, Iterator
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import Imu, NavSatFix

from ..core import NOT_AVAILABLE, PlatformMotionMessage, Twist
from ..core.delivery import Event
from ..core.math import quaternion
from . import conversions
from .timers import OneShot

_TOPICS = {
    'odom': Odometry,
    'cmd_vel': TwistStamped,
    'pose': PoseWithCovarianceStamped,
    'fix': NavSatFix,
    'imu': Imu,
    'velocity': TwistStamped,
}


def is_ins(message: PlatformMotionMessage) -> bool:
    """Return whether a message has no position, and so goes out as fix, imu and velocity."""
    return message.position[0] == NOT_AVAILABLE


class SimulatedBaseNode(Node):
    """Publishes events at their own pace, with their stamps moved to the present."""

    def __init__(self, events: Iterator[Event], names: Collection[str], **options: Any) -> None:
        """Advertise the topics of these names, and wait for `play`."""
        super().__init__('simulated_base', **options)
        self._topics = {name: self.create_publisher(_TOPICS[name], name, 10) for name in names}
        self._events = events
        self._next = next(events, None)
        self._timer = OneShot(self, self._publish_due)
        self.offset = 0  # ns from an event's time to the ROS time at which it is played

    @property
    def heard(self) -> bool:
        """Whether every topic has a subscriber."""
        return all(topic.get_subscription_count() for topic in self._topics.values())

    @property
    def finished(self) -> bool:
        """Whether the last event has been played."""
        return self._next is None

    def play(self) -> None:
        """Start with the first event."""
        if self._next:
            self.offset = (self.get_clock().now().nanoseconds - self._next.now) // 1000 * 1000
            self._publish_due()

    def _publish_due(self) -> None:
        while self._next:
            due, content = self._next.now + self.offset, self._next.content
            wait = due - self.get_clock().now().nanoseconds
            if wait > 0:
                self._timer.start(wait * 1e-9)
                return
            if isinstance(content, Twist):
                linear, angular = (content.vx, content.vy, 0.0), (0.0, 0.0, content.omega)
                self._topics['cmd_vel'].publish(_twist(due, linear, angular))
            elif isinstance(content, PlatformMotionMessage):
                self._publish_motion(content.copy(), self._next.stream)
            self._next = next(self._events, None)

    def _publish_motion(self, message: PlatformMotionMessage, stream: str) -> None:
        message.timestamp += self.offset // 1000
        if stream == 'pose':
            odometry = conversions.to_odometry(message)
            self._topics['pose'].publish(
                PoseWithCovarianceStamped(header=odometry.header, pose=odometry.pose)
            )
            return
        if stream == 'imu':
            self._topics['imu'].publish(conversions.to_imu(message))
            return
        if 'odom' in self._topics:
            self._topics['odom'].publish(conversions.to_odometry(message))
            return
        if message.heading != NOT_AVAILABLE:
            message.orientation = list(quaternion.from_yaw(math.pi / 2 + message.heading))
        self._topics['fix'].publish(conversions.to_nav_sat_fix(message))
        self._topics['imu'].publish(conversions.to_imu(message))
        velocity = conversions.to_nan(message.velocity)
        self._topics['velocity'].publish(_twist(message.timestamp * 1000, velocity, ()))


def _twist(stamp: int, linear: Any, angular: Any) -> TwistStamped:
    message = TwistStamped(header=conversions.header(stamp, 'base_link'))
    conversions.fill(message.twist.linear, linear)
    conversions.fill(message.twist.angular, angular)
    return message
