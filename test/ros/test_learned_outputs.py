"""What the node gives other programs: the stop, the limits, the model and rollouts."""

import itertools
import math
import sys

import pytest
from base2d_kinematics_msgs.msg import Base2DKinematics
from geometry_msgs.msg import PoseWithCovarianceStamped
from platform_motion_msgs.msg import BaseModel
from platform_motion_msgs.srv import Rollout
from std_srvs.srv import Trigger

from platform_motion_py.core import Limits, Predictor
from platform_motion_py.ros.conversions import header
from platform_motion_py.ros.lifecycle_node import PlatformMotionLifecycleNode

from support import ROOT, motion
from support.graph import LATCHED, odometry, planar, stamp, twist


def request(times, commands=(), **fields):
    stamps = [header(motion.ns(t), '').stamp for t in times]
    return Rollout.Request(stamps=stamps, commands=list(commands), **fields)


def rollout(graph, *arguments, **fields):
    return graph.call(Rollout, 'platform_motion/rollout', request(*arguments, **fields))


def drive_until_10(graph, node):
    """Give the node a base that passes the origin at 0.5 m/s at 10 s, and stop the clock there."""
    for t in 9.7, 9.8, 9.9, 10.0:
        graph.tick(node, odometry(t - 0.1, 0.5 * (t - 10.1), vx=0.5), t)


def test_the_stop_is_the_predictors_and_comes_at_10_hz_at_most(graph):
    node = graph.start(use_sim_time=True, acc_lim_x=0.5)
    stops = graph.listen(PoseWithCovarianceStamped, 'predicted/stop')
    poses, source = graph.poses(), motion.odometry(9.9, vx=1.0)
    graph.tick(node, odometry(9.9, vx=1.0), 10.0)
    for step in range(1, 11):
        graph.set_clock(node, 10.0 + 0.02 * step)
    graph.at(poses, 10.2)
    graph.spin(0.1)
    assert 2 <= len(stops) <= 3
    predictor = Predictor(limits=Limits(acc_lim_x=0.5))
    predictor.add_motion(source, motion.ns(9.95))
    last, expected = stops[-1], predictor.stop(motion.ns(10.2))
    assert (last.header.frame_id, stamp(last)) == (
        'odom',
        pytest.approx(expected.stamp / 1e9, abs=0.1),
    )
    assert planar(last.pose.pose) == pytest.approx(expected.pose, abs=0.11)
    assert last.pose.pose.position.x > 1.0
    assert last.pose.covariance[0] == pytest.approx(expected.covariance.xx, rel=0.1)


def test_the_learned_limits_are_latched_on_a_significant_change_and_never_read(graph):
    node = graph.start(max_vel_theta=2.0)
    received = graph.listen(Base2DKinematics, 'learned/base2d_kinematics', LATCHED)
    first = graph.until(lambda: received)[0]
    assert (first.max_vel_x, first.max_vel_theta, first.decel_lim_x) == (1.0, 2.0, -1.0)
    graph.drive(3.0)
    graph.until(lambda: received[-1].max_vel_x == pytest.approx(3.0, rel=0.02))
    received.clear()
    graph.spin(1.2)
    assert not received
    assert node.get_parameter('max_vel_x').value == 1.0
    graph.set(max_vel_theta=2.01)
    assert graph.until(lambda: received)[-1].max_vel_theta == 2.01


def test_the_example_follows_the_learned_limits(graph, log):
    graph.start()
    graph.drive(3.0)
    remap = '-r', 'base2d_kinematics:=learned/base2d_kinematics'
    graph.run([sys.executable, ROOT / 'examples/follow_learned_limits.py', *graph.options(*remap)])
    graph.until(lambda: 'From 3.0 m/s, braking takes' in log())


def test_the_model_is_latched_with_its_errors(graph, learned_file, trained):
    graph.start(learned_file=str(learned_file))
    received = graph.listen(BaseModel, 'learned/base_model', LATCHED)
    (model,), expected = graph.until(lambda: received), trained.base_model
    assert (model.dead_time.value, model.dead_time.error) == pytest.approx(expected.dead_time)
    assert (model.theta.lag.value, model.theta.lag.error) == pytest.approx(
        expected.drive.theta.lag
    )
    assert not model.has_wheels
    graph.spin(1.2)
    assert len(received) == 1


def test_the_diagnostics_show_only_what_motion_has_identified(graph, learned_file):
    def shown(containing):
        return {key.split()[1] for key in graph.report(containing)[1] if key.startswith('base ')}

    graph.start(learned_file=str(learned_file), use_pose=True, acc_lim_y=0.2)
    graph.drive(0.0)
    graph.keep('pose', lambda t: odometry(t, frame_id='map'), 0.1)
    graph.until(lambda: graph.report()[1]['pose age (s)'] != 'none')
    names = shown('base x.gain')
    assert {'dead_time', 'theta.lag'} <= names
    assert not [name for name in names if name.startswith(('y.', 'wheels.'))]
    graph.call(Trigger, 'platform_motion/reset', Trigger.Request())
    graph.until(lambda: not shown(''))


def test_a_rollout_follows_the_plan_and_with_none_gives_the_state_at_each_stamp(graph):
    node = graph.start(use_sim_time=True, model='kinematic', command_timeout=0.0)
    drive_until_10(graph, node)
    past, present = rollout(graph, [9.75, 0.0]).states
    assert (stamp(past), past.pose.pose.position.x) == pytest.approx((9.75, -0.125))
    assert (stamp(present), present.pose.pose.position.x) == pytest.approx((10.0, 0.0))
    times = [9.7 + 0.02 * step for step in range(25)]
    assert [stamp(state) for state in rollout(graph, times).states] == pytest.approx(times)
    response = rollout(graph, [13.0, 11.0], [twist(0.5, stamp=0.0), twist(0.0, stamp=11.0)])
    stopped, moving = response.states
    assert (response.error, moving.header.frame_id, stamp(stopped)) == ('', 'odom', 13.0)
    assert (moving.pose.pose.position.x, moving.twist.twist.linear.x) == pytest.approx((0.5, 0.5))
    assert stopped.pose.pose.position.x == pytest.approx(0.625, abs=1e-3)
    assert stopped.pose.covariance[0] > moving.pose.covariance[0]


def test_a_rollout_in_the_map(graph):
    node = graph.start(use_sim_time=True, use_pose=True)
    drive_until_10(graph, node)
    assert 'localiser' in rollout(graph, [10.0], in_map=True).error
    graph.send('pose', odometry(9.8, 3.0, 3.9, math.pi / 2, frame_id='map'))
    (state,) = graph.until(lambda: rollout(graph, [10.0], in_map=True).states)
    assert state.header.frame_id == 'map'
    assert planar(state.pose.pose) == pytest.approx((3.0, 4.0, math.pi / 2), abs=1e-3)


def test_a_bad_request_gets_an_error_and_no_states(graph):
    node = graph.start(use_sim_time=True)
    assert 'not predicting' in rollout(graph, [0.0]).error
    drive_until_10(graph, node)
    for said, bad in {
        'stamps is empty': request([]),
        'before the history': request([5.0]),
        'give commands': request([15.0]),
        '20.0 s ahead': request([30.0], [twist(stamp=0.0)]),
        'a command': request([11.0], [twist(math.nan, stamp=0.0)]),
        'not 0 and 201': request([10.0] * 201),
    }.items():
        response = graph.call(Rollout, 'platform_motion/rollout', bad)
        assert (said in response.error, len(response.states)) == (True, 0), response.error


def test_an_inactive_node_refuses_a_rollout(graph):
    graph.start(kind=PlatformMotionLifecycleNode).trigger_configure()
    assert 'not active' in rollout(graph, [0.0]).error


def test_the_ticks_go_on_while_a_huge_request_is_refused(graph):
    graph.spawn(odom_timeout=30.0)
    graph.drive()
    poses = graph.poses()
    graph.until(lambda: rollout(graph, [0.0]).states)
    client = graph.probe.create_client(Rollout, 'platform_motion/rollout')
    graph.until(client.service_is_ready)
    graph.spin(0.3)
    response = client.call_async(request([0.0], [twist(stamp=0.0)] * 20000))
    sent = graph.now()
    graph.until(response.done)
    times = [sent, *(stamp(pose) for pose in poses if stamp(pose) > sent), graph.now()]
    assert 'not 20000 and 1' in response.result().error
    assert max(b - a for a, b in itertools.pairwise(times)) < 0.6 * (times[-1] - sent)
