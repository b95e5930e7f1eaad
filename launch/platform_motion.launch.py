"""Starts the platform_motion node. Naming pose_topic or imu_topic switches that input on."""

import atexit
import os
import sys
import tempfile
from typing import Any

import yaml
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from platform_motion_py.core.config.limits import LIMIT_SPECS
from platform_motion_py.core.config.parameters import Spec, refuse_unknown
from platform_motion_py.core.config.settings import SETTING_SPECS
from platform_motion_py.parameter_files import foreign_file, misspellings

PARAMETERS = {
    **SETTING_SPECS,
    **LIMIT_SPECS,
    'use_sim_time': Spec(False, 'Follow /clock.'),
}
SWITCHES = {
    'lifecycle': Spec(False, 'Start the managed node, unconfigured.'),
    'namespaced_tf': Spec(False, 'Remap /tf and /tf_static into the namespace, as Nav2 does.'),
}
TOPICS = 'odom', 'cmd_vel', 'pose', 'imu', 'fix', 'velocity'
ARGUMENTS = {
    'namespace': ('', 'The namespace of the node and its topics.'),
    'params_file': ('', 'A ROS parameter file, such as those in config/.'),
    **{f'{topic}_topic': ('', f'The topic to read in place of {topic}.') for topic in TOPICS},
    'pose_topic': (
        '',
        "A localiser's topic, or /tf. Naming it sets use_pose, unless that is false.",
    ),
    'imu_topic': ('', "An IMU's topic. Naming it sets use_imu, unless that is false."),
    **{name: ('false', spec.description) for name, spec in SWITCHES.items()},
    **{
        name: ('', f'{spec.description} If empty, as in params_file, or else {spec.default!r}.')
        for name, spec in PARAMETERS.items()
    },
}


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments, and start the node."""
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    # In a scope, or our empty `params_file` and `use_sim_time` would replace the defaults of
    # whatever is included after us.
    return LaunchDescription([GroupAction([*declarations, OpaqueFunction(function=_node)])])


def _node(context: LaunchContext) -> list[Node]:
    given = _arguments(context)
    parameters: list[object] = []
    if implied := {f'use_{topic}': True for topic in ('pose', 'imu') if given[f'{topic}_topic']}:
        parameters.append(_parameter_file('/**/**', implied))
    if path := os.path.expanduser(given['params_file']):
        # launch_ros would only warn, and the robot would run on default limits.
        if not os.path.isfile(path):
            raise FileNotFoundError(f'params_file {path} is not a file')
        if foreign := foreign_file(path):
            get_logger('platform_motion').warning(foreign)
        parameters.append(path)
    values = {
        name: _value(name, spec, given[name]) for name, spec in PARAMETERS.items() if given[name]
    }
    if values:
        parameters.append(_typed(values))
        if len(parameters) > 1:
            parameters.append(_parameter_file('/**/*', values))
    lifecycle, namespaced_tf = (_value(name, spec, given[name]) for name, spec in SWITCHES.items())
    node = Node(
        package='platform_motion_py',
        executable='platform_motion_lifecycle_node' if lifecycle else 'platform_motion_node',
        name='platform_motion',
        namespace=given['namespace'] or None,
        parameters=parameters,
        remappings=_remappings(given, namespaced_tf=namespaced_tf),
        output='screen',
    )
    return [node]


def _remappings(given: dict[str, str], *, namespaced_tf: bool) -> list[tuple[str, str]]:
    """Return the remappings. ROS does not chain them, so an input on /tf is moved here too."""
    moved = {'/tf': 'tf', '/tf_static': 'tf_static'} if namespaced_tf else {}
    inputs = [(topic, given[f'{topic}_topic'] or topic) for topic in TOPICS]
    return [(topic, moved.get(name, name)) for topic, name in inputs] + list(moved.items())


def _arguments(context: LaunchContext) -> dict[str, str]:
    """Return the arguments. A file that includes this one passes its own on too, unasked."""
    given = dict(context.launch_configurations)
    if any(os.path.basename(word) == os.path.basename(__file__) for word in sys.argv):
        refuse_unknown(
            (
                word.partition(':=')[0]
                for word in context.argv
                if ':=' in word and not word.startswith('launch-prefix')
            ),
            ARGUMENTS,
        )
        return given
    for advice in misspellings(given):
        get_logger('platform_motion').warning(advice)
    if given['model'] not in ('', *SETTING_SPECS['model'].choices):
        # Many a bring-up has a `model` of its own, for the robot's description.
        get_logger('platform_motion').warning(
            f'model:={given["model"]} is not a motion model, and is ignored'
        )
        given['model'] = ''
    if taken := [f'{name}:={given[name]}' for name in ('params_file', *PARAMETERS) if given[name]]:
        get_logger('platform_motion').info(f'from the including launch file: {" ".join(taken)}')
    return given


def _typed(values: dict[str, Any]) -> dict[str, Any]:
    """Keep launch_ros from reading text as YAML."""
    return {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in values.items()
    }


def _parameter_file(section: str, values: dict[str, Any]) -> str:
    """Write a parameter file, and return its path.

    Sections apply in the order in which their names first appear, in any file. Only a `section`
    that nobody else uses is therefore sure to apply before all of the user's, or after them.
    """
    with tempfile.NamedTemporaryFile('w', prefix='launch_params_', delete=False) as file:
        yaml.safe_dump({section: {'ros__parameters': values}}, file)
    atexit.register(os.unlink, file.name)
    return file.name


def _value(name: str, spec: Spec, text: str) -> Any:
    """Return an argument in its parameter's own type; raise ParameterError."""
    if isinstance(spec.default, str):
        return spec.check(name, text)
    try:
        value = {'1': True, '0': False}.get(text) if isinstance(spec.default, bool) else None
        return spec.check(name, yaml.safe_load(text) if value is None else value)
    except yaml.YAMLError:
        return spec.check(name, text)
