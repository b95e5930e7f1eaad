"""Starts the node beside a simulated base. It takes the arguments of platform_motion.launch.py.

The simulation publishes /odom, /pose, /imu and /cmd_vel, so keep it off a real robot's domain.
"""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node


def generate_launch_description() -> LaunchDescription:
    """Start both."""
    node = PythonLaunchDescriptionSource(
        str(Path(__file__).with_name('platform_motion.launch.py'))
    )
    topics = [('pose_topic', 'pose'), ('imu_topic', 'imu')]
    return LaunchDescription(
        [
            IncludeLaunchDescription(node, launch_arguments=topics),
            Node(package='platform_motion_py', executable='simulated_base', output='screen'),
        ]
    )
