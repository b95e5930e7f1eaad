"""The package as its users meet it, through the real `ros2` command."""

import contextlib
import os
import shutil
import signal
import subprocess

import pytest
import yaml
from nav_2d_msgs.msg import Pose2DStamped
from rcl_interfaces.srv import GetParameters
from tf2_msgs.msg import TFMessage

from support import ROOT
from support.graph import PATIENCE

pytestmark = pytest.mark.skipif(not shutil.which('ros2'), reason='there is no ros2 command')

# With no daemon, nothing outlives the test. Each call then discovers the graph anew, which can
# take Fast DDS some 3 s for any node.
ALONE = '--no-daemon', '--spin-time', '7'
NODE = 'platform_motion.launch.py'


def parameters(graph, node, *names):
    request = GetParameters.Request(names=names)
    values = graph.call(GetParameters, f'{node}/get_parameters', request).values
    return [list(value.double_array_value) or value.double_value for value in values]


def ros2(*arguments):
    result = subprocess.run(['ros2', *arguments], capture_output=True, text=True, timeout=60)
    return result.stdout + result.stderr


@contextlib.contextmanager
def launched(*arguments):
    command = 'ros2', 'launch', 'platform_motion_py', *arguments
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            yield
            os.killpg(process.pid, signal.SIGINT)  # As Ctrl-C does.
            assert process.wait(PATIENCE) == 0
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_the_demo_launch_file_can_be_echoed_and_tuned(graph, log):
    with launched('demo.launch.py'):
        graph.fresh(graph.listen(Pose2DStamped, '/predicted/pose_stamped'))
        assert 'theta' in ros2('topic', 'echo', '--once', *ALONE, '/predicted/pose')
        assert 'linear' in ros2('topic', 'echo', '--once', *ALONE, '/cmd_vel')
        assert 'successful' in ros2('param', 'set', *ALONE, '/platform_motion', 'lookahead', '1')
        assert 'rate must' in ros2('param', 'set', *ALONE, '/platform_motion', 'rate', '0')
        service = '/platform_motion/rollout', 'platform_motion_msgs/srv/Rollout'
        answer = ros2('service', 'call', *service, '{stamps: [{sec: 0}], in_map: true}')
        assert "frame_id='map'" in answer
        assert "error=''" in answer
    assert log().count('finished cleanly') == 2


def test_launch_arguments_reach_the_node_and_its_dump_starts_another(graph, tmp_path):
    name, dump = f'{graph.namespace}/platform_motion', tmp_path / 'dump.yaml'

    def dumped(params_file):
        arguments = f'namespace:={graph.namespace}', 'odom_topic:=wheels', 'use_sim_time:=true'
        with launched(NODE, *arguments, f'params_file:={params_file}'):
            graph.until(lambda: graph.probe.count_subscribers(f'{graph.namespace}/wheels'))
            text = ros2('param', 'dump', *ALONE, name)
        graph.until(lambda: not graph.probe.count_subscribers(f'{graph.namespace}/wheels'))
        return text

    dump.write_text(dumped(ROOT / 'config/differential.yaml'))
    found = yaml.safe_load(dump.read_text())[name]['ros__parameters']
    assert [found[n] for n in ('max_vel_x', 'max_speed_xy', 'use_sim_time')] == [0.5, 0, True]
    assert dumped(dump) == dump.read_text()


@pytest.mark.parametrize(
    ('namespace', 'sections'),
    [
        ('', ['/**', 'platform_motion']),
        ('robot', ['/robot/platform_motion', '/**']),
        ('robot', ['/**/platform_motion']),
    ],
)
def test_a_parameter_on_the_launch_line_wins_over_the_file(graph, tmp_path, namespace, sections):
    path = tmp_path / 'robot.yaml'
    tree = {name: {'ros__parameters': {'lookahead': 0.5, 'rate': 20.0}} for name in sections}
    path.write_text(yaml.safe_dump(tree, sort_keys=False))
    arguments = [f'params_file:={path}', 'lookahead:=0.15', 'max_vel_x:=2', 'datum:=[48, 11.5, 0]']
    arguments += [f'namespace:={namespace}'] * bool(namespace)
    node = f'/{namespace}/platform_motion'.replace('//', '/')
    with launched(NODE, *arguments, 'predicted_frame:=true'):
        found = parameters(graph, node, 'lookahead', 'rate', 'max_vel_x', 'datum')
    assert found == [0.15, 20.0, 2.0, [48.0, 11.5, 0.0]]


@pytest.mark.parametrize(
    ('section', 'argument', 'expected'),
    [('/**', 'rate:=20', [True, False]), ('other', 'use_pose:=false', [False, True])],
)
def test_naming_a_topic_switches_its_input_on_unless_that_is_given_as_false(
    graph, tmp_path, section, argument, expected
):
    path = tmp_path / 'robot.yaml'
    path.write_text(yaml.safe_dump({section: {'ros__parameters': {'use_imu': False}}}))
    named = 'pose_topic:=pose', 'imu_topic:=imu/data', f'namespace:={graph.namespace}'
    with launched(NODE, *named, argument, f'params_file:={path}'):
        request = GetParameters.Request(names=['use_pose', 'use_imu'])
        values = graph.call(GetParameters, 'platform_motion/get_parameters', request).values
    assert [value.bool_value for value in values] == expected


def test_two_robots_keep_their_transforms_apart_and_one_is_managed(graph, log):
    a, b = (f'{graph.namespace}/{name}' for name in 'ab')
    both = 'namespaced_tf:=true', 'publish_tf:=true'
    with (
        launched(NODE, f'namespace:={a}', *both),
        launched(NODE, f'namespace:={b}', *both, 'lifecycle:=true', 'predicted_frame:=ahead'),
    ):
        graph.drive(0.5, topic='a/odom')
        managed = f'{b}/platform_motion'
        graph.until(lambda: ('platform_motion', b) in graph.probe.get_node_names_and_namespaces())
        assert 'unconfigured' in ros2('lifecycle', 'get', *ALONE, managed)
        for transition in 'configure', 'activate':
            assert 'successful' in ros2('lifecycle', 'set', *ALONE, managed, transition)
        graph.drive(-0.25, topic='b/odom')
        for name, frame, sign in ('a', 'base_link_predicted', 1.0), ('b', 'ahead', -1.0):
            (link,) = graph.fresh(graph.listen(TFMessage, f'{name}/tf'), 20).transforms
            assert link.child_frame_id == frame
            assert link.transform.translation.x * sign > 0.0
        assert not graph.probe.count_publishers('/tf')
    assert log().count('finished cleanly') == 2


@pytest.mark.parametrize(
    ('argument', 'expected'),
    [
        ('params_file:=absent', 'params_file absent is not a file'),
        ('lookahed:=0.1', 'did you mean lookahead?'),
        ('rate:=0', 'rate must be from'),
        ('model:=magic', 'model must be one of'),
        ('lifecycle:=maybe', 'lifecycle must be true or false'),
    ],
)
def test_a_wrong_argument_stops_the_launch_with_one_line(argument, expected):
    output = ros2('launch', 'platform_motion_py', NODE, argument)
    (line,) = [line for line in output.splitlines() if not line.startswith('[INFO] [launch]')]
    assert expected in line


PARENT = """
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, LogInfo, Shutdown
from launch.substitutions import LaunchConfiguration

def generate_launch_description():
    return LaunchDescription([
        IncludeLaunchDescription({ours!r}),
        DeclareLaunchArgument('params_file', default_value='nav2.yaml'),
        LogInfo(msg=['the next file gets ', LaunchConfiguration('params_file')]),
        Shutdown(),
    ])
"""


def test_an_including_file_keeps_its_defaults_and_is_told_what_was_taken(tmp_path):
    parent = tmp_path / 'robot.launch.py'
    parent.write_text(PARENT.format(ours=str(ROOT / 'launch' / NODE)))
    output = ros2('launch', parent, 'rate:=2')
    assert 'the next file gets nav2.yaml' in output
    assert 'from the including launch file: rate:=2' in output


def test_the_arguments_are_listed():
    assert "'lookahead':" in ros2('launch', 'platform_motion_py', NODE, '--show-args')


def test_the_offline_commands_run():
    assert 'calibrate' in ros2('run', 'platform_motion_py', 'platform_motion', '--help')
