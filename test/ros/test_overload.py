"""The node with more to do than its CPU allows."""

import time

import pytest
from nav_2d_msgs.msg import Twist2D
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Imu

from platform_motion_py.ros import overload
from platform_motion_py.ros.timers import steady_timer

from support.graph import NAMESPACED, link, odometry, stamp, tf, twist


def test_work_is_shed_and_named_until_the_overload_ends(graph, log, monkeypatch):
    monkeypatch.setattr(overload, 'RECOVERY_S', 1.0)
    node = graph.start(*NAMESPACED, '-r', 'pose:=tf', use_pose=True, use_imu=True)
    truth, poses = graph.drive(), graph.poses()
    graph.keep('imu', lambda t: Imu(header=odometry(t).header), 0.005)
    hog = steady_timer(node, 0.2, lambda: time.sleep(0.15))
    graph.report("'shedding': 'learning, scoring, and most of the IMU and /tf'")
    graph.keep('tf', lambda t: tf(link(t, 'map', 'odom', 2.0)))
    graph.until(lambda: graph.report('short of the rate of 50')[1]['pose age (s)'] != 'none')
    assert poses[-1].pose.x == pytest.approx(truth(stamp(poses[-1])), abs=1e-3)
    assert 'the CPU is overloaded, so the node sheds learning' in log()
    hog.cancel()
    graph.until(lambda: 'shedding' not in graph.report()[1])


def test_a_clock_that_ticks_seldom_is_no_reason_to_shed(graph):
    node = graph.start(use_sim_time=True)
    for step in range(15):
        graph.set_clock(node, 10.0 + 0.2 * step)
        graph.send('odom', odometry(10.0 + 0.2 * step))
    graph.until(lambda: 'shedding' not in graph.report('Hz, short of the rate of 50')[1])


@pytest.mark.parametrize('graph', ['events', 'default'], indirect=True)
def test_the_newest_odometry_and_command_survive_a_backlog(graph):
    graph.start(model='kinematic', command_timeout=0.0, lookahead=2.0, odom_timeout=30.0)
    graph.drive()
    speeds, poses = graph.listen(Twist2D, 'predicted/twist'), graph.poses()
    commands, going = graph.publisher(type(twist()), 'cmd_vel'), serialize_message(twist(0.8))
    graph.fresh(poses)
    graph.driver.cancel()
    graph.spin(0.15)
    start = graph.now() - 0.1
    for step in range(100):  # Nothing spins meanwhile, so a tick falls due behind these.
        graph.publisher(None, 'odom').publish(odometry(start + 0.001 * step, 7.0, frame_id='odom'))
        commands.publish(going)
    commands.publish(twist(0.25))
    time.sleep(0.03)
    graph.until(lambda: speeds[-1].x == pytest.approx(0.25) and poses[-1].pose.x > 7.0)
