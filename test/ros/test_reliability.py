"""The node in a process of its own, under abuse. Each test asks what comes out, not how fast."""

import itertools
import random
import signal
import statistics
import time

import pytest
from geometry_msgs.msg import Twist
from nav_2d_msgs.msg import Twist2D
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.serialization import serialize_message

from platform_motion_py.core.adapters.ros_layout import ODOMETRY
from platform_motion_py.ros import wire

from support import motion
from support.graph import (
    PATIENCE,
    increasing,
    max_error,
    odometry,
    parameter_messages,
    stamp,
    twist,
)


def assert_valid(graph, poses, truth, tolerance=1e-3):
    """Check all that came out, and that predictions for the present still come."""
    then = graph.now()
    graph.until(lambda: len([pose for pose in poses if stamp(pose) > then]) > 10)
    assert max_error(poses, truth) < tolerance
    assert increasing(poses)


def flood(graph, publisher, make):
    """Publish at 5 kHz for two seconds, or as near to that as this machine can."""
    start = time.monotonic()
    for batch in range(200):
        for _ in range(50):
            publisher.publish(make())
        graph.spin(max(start + 0.01 * batch - time.monotonic(), 0.001))


def test_a_flood_of_odometry(graph):
    graph.spawn()
    truth, poses = graph.drive(latency=0.0), graph.poses()
    flat = wire.unpack(ODOMETRY, serialize_message(odometry(0.0, vx=0.5)))

    def make():
        t = graph.now()
        values = truth(t), *flat.values[1:]
        return wire.pack(ODOMETRY, flat._replace(stamp=motion.ns(t), values=values))

    start = stamp(graph.fresh(poses))
    flood(graph, graph.publisher(Odometry, 'odom'), make)
    end = graph.now()
    assert_valid(graph, poses, truth, 0.01)
    assert any(start + 0.5 < stamp(pose) < end for pose in poses)


def test_a_flood_of_commands(graph):
    graph.spawn()
    truth, poses, data = graph.drive(), graph.poses(), serialize_message(twist(0.5))
    graph.set(command_timeout=0)
    graph.fresh(poses)
    flood(graph, graph.publisher(Twist, 'cmd_vel'), lambda: data)
    assert_valid(graph, poses, truth)


def test_loss_bursts_and_reordering(graph):
    graph.spawn()
    truth, poses, chance = graph.drive(), graph.poses(), random.Random(0)
    graph.fresh(poses)
    graph.driver.cancel()
    for _ in range(20):
        burst = []
        for _ in range(chance.randint(1, 12)):
            graph.spin(0.01)
            t = graph.now()
            burst += [odometry(t, truth(t), vx=0.5)] * (chance.random() > 0.3)
        for message in chance.sample(burst, len(burst)):
            graph.publisher(Odometry, 'odom').publish(message)
    graph.driver.reset()
    graph.report('out of order')
    assert_valid(graph, poses, truth)


def test_a_publisher_that_is_killed_and_starts_again_from_the_origin(graph):
    node, poses = graph.spawn(odom_timeout=0.5), graph.poses()
    received = []
    graph.probe.create_subscription(Odometry, 'odom', received.append, 1000)
    for _ in range(2):
        received.clear()
        base = graph.spawn(program='simulated_base', flags=('--latency', 0.05))
        graph.fresh(received, 30)
        said = graph.fresh(poses)
        graph.until(lambda said=said: stamp(received[-1]) > stamp(said))
        truth = min(received, key=lambda each: abs(stamp(each) - stamp(said))).pose.pose.position
        assert (said.pose.x, said.pose.y) == pytest.approx((truth.x, truth.y), abs=0.3)
        base.kill()
        _, values = graph.report('stale')
        # On a busy machine, a message may well wait for longer than the timeout.
        assert {key for key in values if 'dropped:' in key} <= {'odometry dropped: too old'}
    assert node.poll() is None


def test_no_backlog_is_taken_for_fresh_after_a_pause(graph):
    node = graph.spawn(model='kinematic', command_timeout=2.0)
    truth, poses, commands = graph.drive(), graph.poses(), graph.publisher(Twist, 'cmd_vel')
    graph.fresh(poses)
    node.send_signal(signal.SIGSTOP)
    graph.spin(0.5)
    for _ in range(10):
        commands.publish(twist(-1.0))  # It has no stamp, and times out during the pause.
    graph.spin(4.5)
    paused, resumed = len(poses), graph.now()
    node.send_signal(signal.SIGCONT)
    graph.fresh(poses, 30)
    assert_valid(graph, poses, truth)
    # The tick that the pause cut in two may still finish. The others are not made up for.
    assert stamp(poses[paused + 1]) > resumed
    gaps = [stamp(b) - stamp(a) for a, b in itertools.pairwise(poses[paused:])]
    assert statistics.median(gaps) > 0.01
    assert 'command stamps' not in graph.report()[0]


def test_a_stop_that_is_commanded_during_a_pause_is_received(graph):
    node = graph.spawn(model='kinematic', command_timeout=0, lookahead=1.0)
    graph.drive()
    speeds = graph.listen(Twist2D, 'predicted/twist')

    def going():
        # Best effort may lose a message that is sent while the other process is still matching.
        graph.send('cmd_vel', twist(0.5))
        return graph.report()[1]['command age (s)'] != 'none'

    graph.until(going)
    node.send_signal(signal.SIGSTOP)
    graph.spin(0.5)
    graph.send('cmd_vel', twist(0.0))
    graph.spin(0.5)
    speeds.clear()
    node.send_signal(signal.SIGCONT)
    graph.until(lambda: any(speed.x == 0.0 for speed in speeds))


def test_a_flood_of_parameter_calls_spoils_no_prediction(graph):
    graph.spawn()
    truth, poses = graph.drive(), graph.poses()
    client = graph.probe.create_client(SetParameters, 'platform_motion/set_parameters')
    graph.until(client.service_is_ready)
    graph.fresh(poses)
    request = SetParameters.Request(parameters=parameter_messages(max_vel_x=0.9))
    for _ in range(25):
        for _ in range(20):
            client.call_async(request)
        graph.spin(0.005)
    assert_valid(graph, poses, truth)


def test_parameters_changed_at_50_hz(graph):
    graph.spawn()
    truth, poses, chance = graph.drive(), graph.poses(), random.Random(0)
    client = graph.probe.create_client(SetParameters, 'platform_motion/set_parameters')
    graph.until(client.service_is_ready)
    poses.clear()
    for _ in range(40):
        change = parameter_messages(
            rate=chance.uniform(20, 40),
            model=chance.choice(('adaptive', 'kinematic', 'constant_twist')),
            max_vel_x=chance.uniform(0.1, 2.0),
            command_delay=chance.random(),
        )
        response = client.call_async(SetParameters.Request(parameters=change))
        graph.until(response.done)
        graph.spin(0.01)
        assert all(result.successful for result in response.result().results)
    assert len(poses) > 10
    assert_valid(graph, poses, truth)


def test_signals_end_the_node_cleanly(graph, log):
    orders = [signal.SIGINT], [signal.SIGINT, signal.SIGINT], [signal.SIGTERM]
    poses = None
    for numbers in orders:
        node = graph.spawn(rate=100)
        if poses is None:
            graph.drive()
            poses = graph.poses()
        graph.fresh(poses, 5)
        for number in numbers:
            node.send_signal(number)
            time.sleep(0.05)
        assert node.wait(PATIENCE) == 0
        graph.spin(0.02)
    assert 'Traceback' not in log()


@pytest.mark.parametrize('after', [0.2, 0.4])
def test_a_signal_during_start_up_leaves_no_traceback(graph, log, after):
    node = graph.spawn()
    time.sleep(after)
    node.terminate()
    assert node.wait(PATIENCE) in (0, -signal.SIGTERM)
    assert 'Traceback' not in log()
