"""The yardstick: a plain rclpy node that has our topics and computes nothing."""

import contextlib

import rclpy
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist
from nav_2d_msgs.msg import Pose2DStamped, Twist2DStamped
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Imu
from tf2_msgs.msg import TFMessage

OUTPUTS = {'pose_stamped': Pose2DStamped, 'twist_stamped': Twist2DStamped, 'odom': Odometry}
LOCALISED = {**OUTPUTS, 'map_pose': PoseWithCovarianceStamped}


class PlainNode(Node):
    """Drops what it hears, and publishes empty messages with a stamp."""

    def __init__(self) -> None:
        """Publish at the parameter `rate`, and heed `use_pose`, `use_imu` and `listen_to_tf`."""
        super().__init__('plain')
        self.create_subscription(Odometry, 'odom', lambda _: None, qos_profile_sensor_data)
        self.create_subscription(Twist, 'cmd_vel', lambda _: None, qos_profile_sensor_data)
        for name, kind in ('pose', PoseWithCovarianceStamped), ('imu', Imu):
            if self.declare_parameter(f'use_{name}', False).value:
                self.create_subscription(kind, name, lambda _: None, qos_profile_sensor_data)
        if self.declare_parameter('listen_to_tf', False).value:
            self.create_subscription(TFMessage, '/tf', lambda _: None, 100)
        outputs = LOCALISED if self.get_parameter('use_pose').value else OUTPUTS
        self._outputs = [
            (kind, self.create_publisher(kind, f'predicted/{name}', 10))
            for name, kind in outputs.items()
        ]
        self.create_timer(1.0 / self.declare_parameter('rate', 50.0).value, self._tick)

    def _tick(self) -> None:
        stamp = self.get_clock().now().to_msg()
        for kind, publisher in self._outputs:
            message = kind()
            message.header.stamp = stamp
            publisher.publish(message)


if __name__ == '__main__':
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(PlainNode())
