"""Starts the node beside a simulated base, until interrupted.

The simulation publishes /odom and /cmd_vel, so keep it off the domain of a real robot.
"""

from launch import LaunchDescription
from launch_ros.actions import Node


def generate_launch_description() -> LaunchDescription:
    """Start both."""
    return LaunchDescription(
        [
            Node(package='platform_motion_py', executable=executable, output='screen')
            for executable in ('simulated_base', 'platform_motion_node')
        ]
    )
