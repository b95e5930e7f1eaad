"""Starts the platform_motion node. It sets no parameter that it is not given."""

import os

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

ARGUMENTS = {
    'namespace': ('', 'The namespace of the node and its topics.'),
    'params_file': ('', 'A ROS parameter file, such as those in config/.'),
    'nav2_params_file': ('', 'A Nav2 parameter file to take the limits from.'),
    'odom_topic': ('odom', 'The odometry topic.'),
    'cmd_vel_topic': ('cmd_vel', 'The command topic.'),
    'use_sim_time': ('', 'true to follow /clock; if empty, as params_file says, or else false.'),
}


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments, and start the node."""
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_node)])


def _node(context: LaunchContext) -> list[Node]:
    given = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}
    parameters: list[object] = []
    if path := os.path.expanduser(given['params_file']):
        # launch_ros would only warn, and the robot would run on default limits.
        if not os.path.isfile(path):
            raise FileNotFoundError(f'params_file {path} is not a file')
        parameters.append(path)
    for name, kind in ('nav2_params_file', str), ('use_sim_time', bool):
        if given[name]:
            parameters.append({name: ParameterValue(LaunchConfiguration(name), value_type=kind)})
    node = Node(
        package='platform_motion_py',
        executable='platform_motion_node',
        name='platform_motion',
        namespace=given['namespace'] or None,
        parameters=parameters,
        remappings=[('odom', given['odom_topic']), ('cmd_vel', given['cmd_vel_topic'])],
        output='screen',
    )
    return [node]
