import math

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Odometry

from support.graph import odometry, twist

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


def test_a_healthy_node_shows_age_rate_and_its_error_beside_that_of_no_prediction(graph):
    graph.start()
    graph.drive(0.5, latency=0.2)
    _, values = graph.report('position error', OK)
    assert 0.2 <= float(values['odometry age (s)']) < 1.0
    assert float(values['odometry rate (Hz)']) > 0.0
    assert float(values['position error (m)']) < 0.001
    assert float(values['position error without prediction (m)']) >= 0.1


def test_without_odometry_a_warning_names_the_resolved_topic(graph, log):
    graph.start('-r', 'odom:=wheels/odom')
    graph.report(f'{graph.namespace}/wheels/odom', ERROR)
    graph.until(lambda: f'{graph.namespace}/wheels/odom' in log())


def test_output_stops_when_the_odometry_goes_stale(graph):
    graph.start(odom_timeout=0.4)
    graph.drive()
    poses = graph.poses()
    graph.fresh(poses)
    graph.driver.cancel()
    graph.report('stale', ERROR)
    graph.spin(0.1)
    poses.clear()
    graph.spin(0.3)
    assert not poses


def test_a_silent_clock_is_named(graph):
    graph.start(use_sim_time=True)
    assert '/clock' in graph.report('use_sim_time', ERROR)[0]


@pytest.mark.parametrize(('now', 'stamped'), [(1.7e9, 3617.0), (3617.0, 1.7e9)])
def test_stamps_from_another_clock_give_no_output_but_the_offset(graph, log, now, stamped):
    node, poses = graph.start(use_sim_time=True), graph.poses()
    graph.set_clock(node, now)
    graph.send('odom', odometry(stamped))
    graph.set_clock(node, now + 0.1)
    assert '1699996383' in graph.report('use_sim_time', ERROR)[0]
    assert 'use_sim_time' in log()
    assert not poses


def test_unstamped_odometry_is_used_with_one_warning(graph, log):
    graph.start()
    poses, publisher = graph.poses(), graph.publisher(Odometry, 'odom')
    graph.probe.create_timer(0.05, lambda: publisher.publish(odometry(0.0, x=3.0)))
    for _ in range(3):
        graph.report('zero stamp', WARN)
    assert poses[-1].pose.x == 3.0
    assert log().count('zero stamp') == 1


def test_bad_messages_are_counted_and_the_node_goes_on(graph):
    graph.start()
    truth = graph.drive()
    graph.send('odom', odometry(graph.now(), x=math.nan))
    graph.send('odom', odometry(graph.now(), orientation=[0.0] * 4))
    graph.send('cmd_vel', twist(math.inf))
    graph.report("'dropped': '3'", WARN)
    assert graph.fresh(graph.poses()).pose.x == pytest.approx(truth(graph.now()), abs=0.5)


def test_a_limit_that_the_robot_exceeds_is_named_until_it_is_raised(graph):
    graph.start()
    graph.drive(20.0)
    graph.report('max_vel_x', WARN)
    graph.set(max_vel_x=25)
    graph.report('predicting', OK)


def test_a_twist_in_the_world_frame_is_warned_of(graph):
    graph.start(max_vel_y=1.0)
    publisher, start = graph.publisher(Odometry, 'odom'), graph.now()

    def publish():
        t = graph.now()
        publisher.publish(odometry(t, y=0.5 * (t - start), theta=math.pi / 2, vy=0.5))

    graph.probe.create_timer(0.05, publish)
    assert 'twist and pose disagree' in graph.report('twist_frame: world', WARN)[0]


def test_a_second_source_is_ignored_and_named(graph):
    graph.start()
    graph.drive(0.5)
    poses = graph.poses()
    graph.fresh(poses)
    graph.drive(-0.5, frame_id='map')
    graph.report('two sources', WARN)
    assert {pose.header.frame_id for pose in poses} == {'odom'}
