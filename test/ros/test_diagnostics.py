import math

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Pose2D, PoseStamped, Twist
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, NavSatFix
from std_msgs.msg import String

from support.graph import max_error, odometry, twist

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


def test_a_healthy_node_shows_age_rate_and_its_error_beside_that_of_no_prediction(graph):
    graph.start()
    graph.drive(0.5, latency=0.2)
    _, values = graph.report('position error', OK)
    assert 0.2 <= float(values['odometry age (s)']) < 1.0
    assert float(values['odometry rate (Hz)']) > 0.0
    assert float(values['position error (m)']) < 0.001
    assert float(values['position error without prediction (m)']) > 0.09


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
def test_stamps_from_another_clock_are_refused_if_it_should_be_shared(graph, log, now, stamped):
    node, poses = graph.start(use_sim_time=True, stamp_clock='shared'), graph.poses()
    graph.set_clock(node, now)
    graph.send('odom', odometry(stamped))
    graph.set_clock(node, now + 0.1)
    assert '1699996383' in graph.report('use_sim_time', ERROR)[0]
    assert 'use_sim_time' in log()
    assert not poses


def test_a_clock_that_the_inputs_are_on_and_the_node_is_not_is_named(graph):
    graph.start()
    graph.probe.create_publisher(Clock, '/clock', 1)
    graph.drive()
    graph.report('predicting', OK)  # These stamps are not of that clock.
    graph.driver.cancel()
    start = graph.now()
    graph.keep('odom', lambda t: odometry(t - start + 100.0))
    graph.report('/clock is published, and this node is not on it: set use_sim_time')


def test_types_that_have_no_stamp_get_no_warning_about_it(graph):
    graph.start(use_pose=True)
    graph.drive(0.0)
    graph.keep('pose', lambda _: Pose2D(x=3.0), 0.1)
    commands = graph.publisher(Twist, 'cmd_vel')
    graph.probe.create_timer(0.2, lambda: [commands.publish(twist()) for _ in range(5)])
    for _ in range(3):
        message, values = graph.report('command rate')
        assert 'stamp' not in f'{message} {values}'
    assert 'none' not in (values['pose age (s)'], values['command age (s)'])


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
    graph.spin(1.5)
    graph.report('measured beyond max_vel_x', OK)  # Nobody chose the default.
    assert 'max_speed_xy' not in graph.report()[0]  # Nor what follows from it.
    graph.set(max_vel_x=1.0)
    graph.report('measured 20 beyond max_vel_x', WARN)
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


def test_each_input_has_its_age_and_rate_and_the_output_its_rate(graph):
    node = graph.start(use_sim_time=True, use_pose=True, use_imu=True, rate=10)
    graph.set_clock(node, 10.0)
    for step in range(1, 25):
        t = 10.0 + 0.1 * step
        graph.set_clock(node, t)
        graph.send('odom', odometry(t - 0.05))
        if step % 2 == 0:
            graph.send('imu', Imu(header=odometry(t - 0.02).header))
        if step % 3 == 0:
            graph.send('cmd_vel', twist())
        if step % 4 == 0:
            graph.send('pose', odometry(t - 0.3, frame_id='map'))
    _, values = graph.report("'pose age (s)': '0.300'")
    streams = {'odometry': (0.05, 10), 'imu': (0.02, 5), 'command': (0, 3.3), 'pose': (0.3, 2.5)}
    for name, expected in streams.items():
        assert (float(values[f'{name} age (s)']), float(values[f'{name} rate (Hz)'])) == expected
    assert float(values['output rate (Hz)']) == pytest.approx(10.0, abs=1.0)


def test_the_start_of_a_simulated_clock_is_not_taken_for_a_low_rate(graph, log):
    node, poses = graph.start(use_sim_time=True), graph.poses()
    graph.publisher(Odometry, 'odom')
    graph.publisher(Clock, '/clock')
    graph.report()
    graph.tick(node, odometry(10.0), 10.2)
    graph.at(poses, 10.2)
    graph.report('predicting', OK)
    assert 'short of the rate' not in log()


@pytest.mark.parametrize(
    ('topic', 'stream', 'message'),
    [
        ('odom', 'odometry', odometry(1.0)),
        ('pose', 'pose', PoseStamped()),
        ('imu', 'imu', Imu()),
        ('cmd_vel', 'command', twist()),
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)
def test_a_truncated_message_is_counted_and_dropped(graph, topic, stream, message):
    graph.start(use_pose=True, use_imu=True)
    truth, poses = graph.drive(), graph.poses()
    graph.publisher(type(message), topic).publish(serialize_message(message)[:24])
    graph.report(f"'{stream} dropped: unreadable': '1'", WARN)
    graph.fresh(poses)
    assert max_error(poses, truth) < 1e-3


def test_a_misspelt_parameter_is_warned_of_with_what_was_meant(graph, log):
    node = graph.start(lookahed=0.1, robot_radius=0.2)
    assert 'lookahed is not a parameter; did you mean lookahead?' in log()
    assert 'robot_radius' not in log()
    assert not node.has_parameter('lookahed')


def test_each_topic_of_the_wrong_type_is_named_with_the_remedy(graph):
    graph.spawn(use_pose=True, use_imu=True)
    wrong = {
        'odom': (PoseStamped, 'that type is taken by input: pose'),
        'cmd_vel': (NavSatFix, 'that type is taken by input: ins'),
        'pose': (String, 'publish geometry_msgs/msg/PoseStamped or'),
        'imu': (String, 'publish sensor_msgs/msg/Imu there'),
    }
    for topic, (kind, _) in wrong.items():
        graph.probe.create_publisher(kind, topic, 1)
    for topic, (kind, remedy) in wrong.items():
        message, _ = graph.report(f'{graph.namespace}/{topic} are ignored')
        assert f'msg/{kind.__name__}: {remedy}' in message


def test_two_inputs_on_one_topic_are_named_and_survived(graph):
    graph.start('-r', 'imu:=odom', '-r', 'cmd_vel:=odom', use_imu=True)
    graph.drive()
    graph.report('are ignored, since they are nav_msgs/msg/Odometry', WARN)
    graph.fresh(graph.poses())


def test_a_command_topic_that_nobody_publishes_is_logged(graph, log):
    graph.start('-r', 'cmd_vel:=cmd_vell')
    graph.drive()
    graph.until(lambda: f'nobody publishes {graph.namespace}/cmd_vell' in log())
    assert graph.report()[0] == 'predicting'


def test_a_frame_that_is_not_published_is_logged(graph, log):
    graph.start(predicted_frame='ahead')
    assert 'without publish_tf' in log()


def test_odometry_that_is_only_late_is_advised_of_the_timeout(graph):
    graph.start(odom_timeout=0.4)
    graph.drive(latency=0.8)
    graph.report('raise odom_timeout', ERROR)
