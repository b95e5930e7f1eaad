"""The package as its users meet it, through the real `ros2` command."""

import contextlib
import os
import shutil
import signal
import subprocess

import pytest
import yaml
from nav_2d_msgs.msg import Pose2DStamped

from support import ROOT
from support.graph import PATIENCE

pytestmark = pytest.mark.skipif(not shutil.which('ros2'), reason='there is no ros2 command')

# With no daemon, nothing outlives the test; discovery then needs its time on each call.
ALONE = '--no-daemon', '--spin-time', '3'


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
    assert log().count('finished cleanly') == 2


def test_launch_arguments_reach_the_node_and_its_dump_starts_another(graph, tmp_path):
    name, dump = f'{graph.namespace}/platform_motion', tmp_path / 'dump.yaml'

    def dumped(params_file):
        arguments = f'namespace:={graph.namespace}', 'odom_topic:=wheels', 'use_sim_time:=true'
        with launched('platform_motion.launch.py', *arguments, f'params_file:={params_file}'):
            graph.until(lambda: graph.probe.count_subscribers(f'{graph.namespace}/wheels'))
            text = ros2('param', 'dump', *ALONE, name)
        graph.until(lambda: not graph.probe.count_subscribers(f'{graph.namespace}/wheels'))
        return text

    dump.write_text(dumped(ROOT / 'config/differential.yaml'))
    parameters = yaml.safe_load(dump.read_text())[name]['ros__parameters']
    assert [parameters[n] for n in ('max_vel_x', 'max_speed_xy', 'use_sim_time')] == [0.5, 0, True]
    assert dumped(dump) == dump.read_text()


def test_a_missing_parameter_file_stops_the_launch():
    command = 'launch', 'platform_motion_py', 'platform_motion.launch.py', 'params_file:=absent'
    assert 'params_file absent is not a file' in ros2(*command)


def test_the_offline_commands_run():
    assert 'calibrate' in ros2('run', 'platform_motion_py', 'platform_motion', '--help')
