"""The base2d_kinematics topic, and the three roles on it."""

import random

import pytest
from base2d_kinematics_msgs.msg import Base2DKinematics
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import Parameter

from platform_motion_py.core import Limits
from platform_motion_py.ros.shared_limits import LATCHED, TOPIC, to_message

both_executors = pytest.mark.parametrize('graph', ['events', 'default'], indirect=True)


def latch(graph, **limits):
    """Publish limits as the C++ class would, with the derived values filled in."""
    publisher = graph.probe.create_publisher(Base2DKinematics, TOPIC, LATCHED)
    publisher.publish(to_message(Limits(**limits).resolved()))


def top_speed(node):
    return node.get_parameter('max_vel_x').value


def test_a_late_subscriber_gets_one_message_with_the_newest_limits(graph):
    graph.start()
    graph.set(max_vel_x=0.5)
    graph.spin(1.0)
    received = graph.listen(Base2DKinematics, TOPIC, LATCHED)
    graph.until(lambda: received)
    graph.spin(0.5)
    assert [(m.max_vel_x, m.max_speed_xy, m.decel_lim_x) for m in received] == [(0.5, 0.5, -1.0)]


def test_a_publisher_ignores_others(graph):
    node = graph.start(kinematics_role='publisher')
    latch(graph, max_vel_x=0.3)
    graph.spin(0.5)
    assert top_speed(node) == 1.0


def test_a_subscriber_takes_what_was_latched_and_publishes_none(graph):
    latch(graph, max_vel_x=0.3)
    node = graph.start(kinematics_role='subscriber')
    graph.until(lambda: top_speed(node) == 0.3)
    assert graph.probe.count_publishers(f'{graph.namespace}/{TOPIC}') == 1


@both_executors
def test_both_starts_from_its_parameters_and_then_adopts_shows_and_latches(graph, log):
    latch(graph, max_vel_x=0.3)
    node = graph.start(max_vel_x=0.9)
    graph.spin(0.6)
    assert top_speed(node) == 0.9
    received = graph.listen(Base2DKinematics, TOPIC, LATCHED)
    latch(graph, max_vel_x=0.6, decel_lim_theta=-4.0)
    graph.until(lambda: [m.max_vel_x for m in received].count(0.6) == 2)
    names = 'max_vel_x', 'max_speed_xy', 'decel_lim_x', 'decel_lim_theta'
    assert [node.get_parameter(name).value for name in names] == [0.6, 0.0, 0.0, -4.0]
    assert 'Adopted' in log()


@pytest.mark.parametrize('bad', [-1.0, float('nan')])
def test_invalid_limits_on_the_topic_are_refused_whole_and_by_name(graph, log, bad):
    node = graph.start()
    graph.spin(1.1)
    latch(graph, max_vel_x=0.3, acc_lim_x=bad)
    graph.until(lambda: 'acc_lim_x' in log())
    assert top_speed(node) == 1.0


def falls_quiet(graph, received):
    def quiet():
        received.clear()
        graph.spin(1.0)
        return not received

    return graph.until(quiet)


@both_executors
@pytest.mark.parametrize('contested', [False, True])
def test_after_a_burst_the_topic_falls_quiet_with_all_in_agreement(graph, contested):
    nodes = [graph.start('-r', f'__node:={name}') for name in 'abc']
    received, chance = graph.listen(Base2DKinematics, TOPIC, LATCHED), random.Random(0)
    for step in range(40):
        node = chance.choice(nodes) if contested else nodes[0]
        node.set_parameters([Parameter('max_vel_x', value=2.0 + step)])
        graph.spin(chance.choice((0.0, 0.002, 0.02)))
    falls_quiet(graph, received)
    (agreed,) = set(map(top_speed, nodes))
    assert agreed > 30.0 if contested else agreed == 41.0


def test_processes_that_start_together_with_other_limits_come_to_agree(graph):
    for name, speed in ('a', 0.4), ('b', 0.7):
        graph.spawn('-r', f'__node:={name}', max_vel_x=speed)
    graph.until(lambda: graph.probe.count_subscribers(f'{graph.namespace}/{TOPIC}') == 2)
    falls_quiet(graph, graph.listen(Base2DKinematics, TOPIC, LATCHED))
    request = GetParameters.Request(names=['max_vel_x'])
    a, b = (graph.call(GetParameters, f'{name}/get_parameters', request).values for name in 'ab')
    assert a == b
