"""The managed node."""

import gc
import os
import time

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rclpy.lifecycle import TransitionCallbackReturn

from platform_motion_py.ros.inputs import Inputs
from platform_motion_py.ros.lifecycle_node import PlatformMotionLifecycleNode
from platform_motion_py.ros.ticker import Ticker
from platform_motion_py.ros.timers import steady_timer

from support.graph import PATIENCE, increasing, max_error, odometry

PROGRAM = 'platform_motion_lifecycle_node'
both_executors = pytest.mark.parametrize('graph', ['events', 'default'], indirect=True)


def change(graph, *labels):
    """Make the transitions, and return the state that they lead to."""
    for label in labels:
        request = ChangeState.Request(transition=Transition(label=label))
        graph.call(ChangeState, 'platform_motion/change_state', request)
    return graph.call(
        GetState, 'platform_motion/get_state', GetState.Request()
    ).current_state.label


def is_silent(graph, poses):
    graph.spin(0.1)
    count = len(poses)
    graph.spin(0.3)
    return len(poses) == count


def test_it_listens_once_configured_and_publishes_only_while_active(graph, log, tmp_path):
    path, topic = tmp_path / 'learned.json', f'{graph.namespace}/odom'
    node = graph.spawn(program=PROGRAM, learned_file=str(path))
    assert change(graph) == 'unconfigured'
    truth = poses = None
    for _ in range(2):
        graph.until(lambda: not graph.probe.count_subscribers(topic))
        assert change(graph, 'configure') == 'inactive'
        if not truth:
            truth, poses = graph.drive(), graph.poses()
        graph.report('inactive', DiagnosticStatus.OK)
        assert is_silent(graph, poses)
        assert change(graph, 'activate') == 'active'
        graph.fresh(poses, 10)
        assert change(graph, 'deactivate') == 'inactive'
        assert is_silent(graph, poses)
        assert change(graph, 'cleanup') == 'unconfigured'
        assert path.exists()
    assert max_error(poses, truth) < 1e-3
    assert increasing(poses)
    assert log().count('Loaded what was learned') == 1
    assert change(graph, 'configure', 'activate', 'shutdown') == 'finalized'
    assert is_silent(graph, poses)
    node.terminate()
    assert node.wait(PATIENCE) == 0
    assert 'Traceback' not in log()


@both_executors
def test_going_round_leaks_nothing(graph):
    node = graph.start(kind=PlatformMotionLifecycleNode, publish_tf=True, use_imu=True)

    def held():
        graph.spin(0.05)
        gc.collect()
        kinds = node.publishers, node.subscriptions, node.timers, node.services, node.waitables
        parts = [part for part in gc.get_objects() if type(part) in (Inputs, Ticker)]
        return [len(list(kind)) for kind in kinds], len(parts)

    before, poses, threads = held(), None, []
    for _ in range(4):
        assert change(graph, 'configure', 'activate') == 'active'
        if poses is None:
            graph.drive()
            poses = graph.poses()
        graph.fresh(poses, 3)
        assert change(graph, 'deactivate', 'cleanup') == 'unconfigured'
        entities, parts = held()
        assert entities == before[0]
        assert parts <= before[1]
        threads.append(len(os.listdir('/proc/self/task')))
    assert threads[-1] <= threads[0]  # The first round may start some that last.
    graph.until(lambda: not graph.probe.count_publishers('/tf'))


def test_timers_that_are_overdue_at_cleanup_do_not_run(graph):
    node, rounds = graph.start(kind=PlatformMotionLifecycleNode), []

    def toggle():
        time.sleep(0.06)
        rounds.append(node.trigger_cleanup() if len(rounds) % 2 else node.trigger_configure())

    timer = steady_timer(graph.probe, 0.1, toggle)
    graph.until(lambda: len(rounds) >= 10)
    timer.cancel()
    assert set(rounds) == {TransitionCallbackReturn.SUCCESS}


@pytest.mark.parametrize('before', [(), ('configure',)])
def test_it_shuts_down_from_each_idle_state(graph, before):
    graph.start(kind=PlatformMotionLifecycleNode)
    assert change(graph, *before, 'shutdown') == 'finalized'
    graph.until(lambda: not graph.probe.count_subscribers(f'{graph.namespace}/odom'))


def test_parameters_set_in_any_state_last_through_a_cleanup(graph):
    node = graph.start(kind=PlatformMotionLifecycleNode)
    assert graph.set(lookahead=0.3).successful
    change(graph, 'configure')
    assert graph.set(use_sim_time=True).successful
    change(graph, 'cleanup', 'configure', 'activate')
    poses = graph.poses()
    graph.tick(node, odometry(10.0, vx=1.0), 10.2)
    assert graph.at(poses, 10.5).pose.x == pytest.approx(0.5)


def test_a_configuration_that_fails_says_why_and_can_be_tried_again(graph, log, tmp_path):
    path = tmp_path / 'learned.json'
    path.mkdir()
    graph.start(kind=PlatformMotionLifecycleNode, learned_file=str(path))
    assert change(graph, 'configure') == 'unconfigured'
    assert 'is not a file' in log()
    path.rmdir()
    assert change(graph, 'configure') == 'inactive'


def test_a_transition_that_is_not_available_is_survived(graph):
    node = graph.spawn(program=PROGRAM)
    for wrong in Transition(label='activate'), Transition(id=Transition.TRANSITION_ACTIVATE):
        request = ChangeState.Request(transition=wrong)
        assert not graph.call(ChangeState, 'platform_motion/change_state', request).success
    assert change(graph, 'configure') == 'inactive'
    assert node.poll() is None
