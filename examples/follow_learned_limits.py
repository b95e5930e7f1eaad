"""A plain node that reports how far the robot needs to brake, by the limits that were measured.

Start platform_motion_node, and then:

    python3 follow_learned_limits.py --ros-args -r base2d_kinematics:=learned/base2d_kinematics

Without that remapping, it follows the configured limits.
"""

import contextlib

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

from platform_motion_py.ros import KinematicParameters


class BrakingDistance(Node):
    """Logs the top speed and the distance to brake from it, once a second."""

    def __init__(self) -> None:
        """Follow the limits on base2d_kinematics."""
        super().__init__('braking_distance')
        self._limits = KinematicParameters()
        self._limits.start_subscriber(self)
        self.create_timer(1.0, self._report)

    def _report(self) -> None:
        speed, braking = self._limits.max_x, abs(self._limits.decel_x)
        if braking:  # Every limit is zero until the first message.
            distance = speed**2 / (2.0 * braking)
            self.get_logger().info(f'From {speed:.1f} m/s, braking takes {distance:.2f} m')


if __name__ == '__main__':
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(BrakingDistance())
