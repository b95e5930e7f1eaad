"""Starts the node beside a simulated base, until interrupted.

The simulation publishes /odom, /pose, /imu and /cmd_vel, so keep it off a real robot's domain.
"""

from launch import LaunchDescription
from launch_ros.actions import Node


def generate_launch_description() -> LaunchDescription:
    """Start both."""
    return LaunchDescription(
        [
            Node(package='platform_motion_py', executable='simulated_base', output='screen'),
            Node(
                package='platform_motion_py',
                executable='platform_motion_node',
                parameters=[{'use_pose': True, 'use_imu': True}],
                output='screen',
            ),
        ]
    )
