"""What the node publishes, mostly on simulated time, where the answers are exact."""

import math

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nav_2d_msgs.msg import Pose2DStamped
from nav_msgs.msg import Odometry, Path
from rclpy.qos import qos_profile_sensor_data
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from platform_motion_py.core import Predictor, Settings
from platform_motion_py.core.math import quaternion
from platform_motion_py.ros import outputs, to_odometry
from platform_motion_py.ros.optional import message_type

from support import motion
from support.graph import NAMESPACED, increasing, max_error, odometry, stamp, twist

ARC = 0.198669, 0.019933, 0.2  # the pose after 0.2 s at 1 m/s and 1 rad/s
both_executors = pytest.mark.parametrize('graph', ['events', 'default'], indirect=True)


def triple(message):
    return message.x, message.y, message.theta


@both_executors
def test_every_output_holds_the_same_prediction(graph):
    node = graph.start(use_sim_time=True)
    topics = outputs.topics(Settings())
    received = [graph.listen(message_type(kind), topic) for topic, (kind, _) in topics.items()]
    graph.tick(node, odometry(10.0, vx=1.0, omega=1.0), 10.2)
    pose, velocity, odom, ellipse = (graph.at(messages, 10.2) for messages in received[2:])
    graph.until(lambda: len(received[0]) == len(received[1]) == len(received[2]))
    assert triple(received[0][-1]) == triple(pose.pose) == pytest.approx(ARC, abs=1e-6)
    assert triple(received[1][-1]) == triple(velocity.velocity) == (1.0, 0.0, 1.0)
    assert (pose.header.frame_id, velocity.header.frame_id) == ('odom', 'base_link')
    assert (odom.pose.pose.position.x, odom.twist.twist.angular.z) == (pose.pose.x, 1.0)
    assert ellipse.pose.pose == odom.pose.pose


def test_odometry_keeps_frames_height_and_tilt_and_adds_to_the_covariance(graph):
    tilt = [math.sin(0.05), 0.0, 0.0, math.cos(0.05)]
    source = motion.odometry(10.0, vx=1.0, frame_id='world', child_frame_id='chassis')
    source.position[2], source.orientation = 0.3, tilt
    source.pose_covariance = (0.5 * np.eye(6)).ravel().tolist()
    node, received = graph.start(use_sim_time=True), graph.listen(Odometry, 'predicted/odom')
    graph.tick(node, to_odometry(source), 10.2)
    predictor = Predictor()
    predictor.add_motion(source, motion.ns(10.15))
    message, own = graph.at(received, 10.2), predictor.predict(motion.ns(10.2)).covariance
    position, q = message.pose.pose.position, message.pose.pose.orientation
    assert (message.header.frame_id, message.child_frame_id) == ('world', 'chassis')
    assert [position.x, position.z, q.x, q.y, q.z, q.w] == pytest.approx([0.2, 0.3, *tilt])
    variances = np.array([own.xx, own.yy, 0, 0, 0, own.theta]) + 0.5
    assert message.pose.covariance[::7] == pytest.approx(variances)
    assert np.linalg.eigvalsh(message.twist.covariance.reshape(6, 6)).min() > 0.0


def test_an_output_with_no_subscriber_is_not_built(graph):
    publishers, unusable = outputs.Outputs(graph.other(), None, Settings()), object()
    publishers.count_subscribers()
    publishers.publish(unusable, 0)
    publishers.publish_slow(unusable, 0)
    graph.poses()
    with pytest.raises(AttributeError):
        graph.until(lambda: publishers.count_subscribers() or publishers.publish(unusable, 0))


def test_the_height_follows_a_ramp_on_the_topics_and_on_tf(graph):
    node, slope = graph.start(*NAMESPACED, use_sim_time=True, publish_base_tf=True), 0.175
    received, links = graph.listen(Odometry, 'predicted/odom'), []
    graph.probe.create_subscription(TFMessage, 'tf', lambda m: links.extend(m.transforms), 100)
    for t in np.arange(0.0, 3.01, 0.1):
        message = motion.odometry(10.0 + t, t * math.cos(slope), vx=1.0)
        message.position[2] = t * math.sin(slope)
        message.orientation = [0.0, -math.sin(slope / 2.0), 0.0, math.cos(slope / 2.0)]
        graph.publisher(Odometry, 'odom').publish(to_odometry(message))
        graph.set_clock(node, 10.3 + t)
    for height, t in (
        (graph.at(received, 13.3).pose.pose.position.z, 3.3),
        (graph.at(links, 13.33).transform.translation.z, 3.33),
    ):
        assert height == pytest.approx(t * math.sin(slope), abs=0.003)


def test_lookahead_moves_the_stamp_and_the_pose(graph):
    node, poses = graph.start(use_sim_time=True, lookahead=0.3), graph.poses()
    graph.tick(node, odometry(10.0, vx=1.0), 10.2)
    assert graph.at(poses, 10.5).pose.x == pytest.approx(0.5)


def test_the_path_runs_from_now_to_the_horizon(graph):
    node = graph.start(use_sim_time=True, path_horizon=2.0)
    paths = graph.listen(Path, 'predicted/path')
    graph.tick(node, odometry(10.0, vx=1.0), 10.2)
    path = graph.until(lambda: paths)[0]
    assert stamp(path.poses[-1]) - stamp(path.poses[0]) == pytest.approx(2.0)
    for point in path.poses:
        assert point.pose.position.x == pytest.approx(stamp(point) - 10.0)
        assert point.header.frame_id == path.header.frame_id == 'odom'


def test_the_path_comes_at_10_hz_at_most(graph):
    graph.start(rate=200)
    graph.drive()
    paths = graph.listen(Path, 'predicted/path')
    graph.fresh(paths, 5)
    assert np.diff([stamp(path) for path in paths]).min() >= 0.1 - 1e-6


def test_tf_is_published_only_on_request_and_to_a_frame_of_its_own(graph):
    node, poses = graph.start(use_sim_time=True), graph.poses()
    graph.tick(node, odometry(10.0, vx=1.0, omega=1.0), 10.1)
    graph.at(poses, 10.1)
    assert not graph.probe.count_publishers('/tf')
    graph.set(publish_tf=True)
    graph.set_clock(node, 10.15)
    received = graph.listen(TFMessage, '/tf')
    graph.set_clock(node, 10.2)
    (link,) = graph.until(lambda: received)[-1].transforms
    shift, q = link.transform.translation, link.transform.rotation
    assert (link.header.frame_id, link.child_frame_id) == ('odom', 'base_link_predicted')
    yaw = quaternion.yaw_of((q.x, q.y, q.z, q.w))
    assert (shift.x, shift.y, yaw) == pytest.approx(ARC, abs=1e-6)


@pytest.mark.parametrize('setting', ['auto', 'named'])
@pytest.mark.parametrize(('kind', 'sent'), [('twist', None), ('stamped', 0.0), ('stamped', 10.0)])
def test_commands_of_either_type_count(graph, setting, kind, sent):
    node = graph.start(use_sim_time=True, cmd_vel_type=kind if setting == 'named' else setting)
    poses = graph.poses()
    graph.set_clock(node, 10.05 if sent else 10.0)
    graph.send('cmd_vel', twist(0.5, stamp=sent))
    graph.tick(node, odometry(10.0), 10.2)
    assert graph.at(poses, 10.2).pose.x == pytest.approx(0.02)


@pytest.mark.parametrize(('setting', 'sent'), [('stamped', None), ('twist', 0.0)])
def test_commands_of_the_other_type_are_warned_of_and_prediction_goes_on(graph, setting, sent):
    graph.spawn(cmd_vel_type=setting)
    graph.probe.create_publisher(type(twist(stamp=sent)), 'cmd_vel', 1)
    graph.drive()
    graph.report('cmd_vel_type', DiagnosticStatus.WARN)
    assert graph.fresh(graph.poses()).pose.x > 0.0


def test_auto_subscribes_only_to_a_type_that_is_published_and_follows_a_change(graph):
    graph.spawn()
    graph.report()
    topic = f'{graph.namespace}/cmd_vel'
    assert not graph.probe.count_subscribers(topic)
    for message in twist(), twist(stamp=0.0):
        publisher = graph.probe.create_publisher(type(message), topic, 1)
        graph.until(publisher.get_subscription_count)
        assert graph.probe.count_subscribers(topic) == 1
        graph.probe.destroy_publisher(publisher)
        del publisher
        graph.until(lambda: not graph.probe.count_publishers(topic))


@both_executors
@pytest.mark.parametrize('qos', [10, qos_profile_sensor_data], ids=['reliable', 'best_effort'])
def test_late_odometry_is_made_up_for_in_real_time(graph, qos):
    graph.start()
    truth, poses = graph.drive(latency=0.3, qos=qos), graph.poses()
    graph.fresh(poses, 25)
    assert max_error(poses, truth) < 1e-3
    assert increasing(poses)


def test_a_looping_bag_starts_afresh(graph):
    node, poses = graph.start(use_sim_time=True), graph.poses()
    graph.tick(node, odometry(203.2, x=50.0, vx=1.0), 203.4)
    graph.at(poses, 203.4)
    graph.set_clock(node, 162.5)
    graph.tick(node, odometry(162.5, vx=1.0), 162.7)
    assert graph.at(poses, 162.7).pose.x == pytest.approx(0.2)
    assert all(pose.pose.x < 1.0 for pose in poses if stamp(pose) < 200.0)


def test_reset_forgets_the_inputs(graph):
    node, poses = graph.start(use_sim_time=True), graph.poses()
    graph.tick(node, odometry(10.0, vx=1.0), 10.2)
    graph.at(poses, 10.2)
    assert graph.call(Trigger, 'platform_motion/reset', Trigger.Request()).success
    graph.set_clock(node, 10.3)
    graph.report('no usable odometry')
    assert stamp(poses[-1]) == pytest.approx(10.2)


def test_robots_in_two_namespaces_do_not_interfere(graph):
    truths = {}
    for name, speed in ('a', 0.5), ('b', -0.25):
        graph.start('-r', f'__ns:={graph.namespace}/{name}')
        truths[name] = graph.drive(speed, topic=f'{name}/odom')
    for name, truth in truths.items():
        poses = graph.listen(Pose2DStamped, f'{name}/predicted/pose_stamped')
        graph.fresh(poses, 10)
        assert max_error(poses, truth) < 1e-3


def test_predicted_frame_names_the_child_of_the_transform(graph):
    graph.start(publish_tf=True, predicted_frame='ahead')
    graph.drive()
    (link,) = graph.fresh(graph.listen(TFMessage, '/tf')).transforms
    assert (link.header.frame_id, link.child_frame_id) == ('odom', 'ahead')


def test_a_twist_covariance_in_the_world_frame_is_rotated_with_the_twist(graph):
    node = graph.start(use_sim_time=True, twist_frame='world')
    received = graph.listen(Odometry, 'predicted/odom')
    given = np.diag([4.0, 9.0, 1.0, 1.0, 1.0, 1.0]).ravel().tolist()
    graph.tick(node, odometry(10.1, theta=math.pi / 2, vy=0.5, twist_covariance=given), 10.2)
    result = graph.at(received, 10.2).twist
    assert (result.twist.linear.x, result.twist.linear.y) == pytest.approx((0.5, 0.0))
    assert result.covariance[[0, 7]] == pytest.approx([9.0, 4.0], abs=0.2)


@pytest.mark.parametrize('variance', [0.0, -1.0])
def test_what_the_input_does_not_know_is_not_published_as_certain(graph, variance):
    node, received = graph.start(use_sim_time=True), graph.listen(Odometry, 'predicted/odom')
    given = np.diag([0.01, 0.01, variance, variance, variance, 0.01]).ravel().tolist()
    graph.tick(node, odometry(10.1, vx=0.5, pose_covariance=given, twist_covariance=given), 10.2)
    result = graph.at(received, 10.2)
    for covariance in result.pose.covariance, result.twist.covariance:
        assert covariance[[14, 21, 28]].min() > 1e3
        assert 0.01 < covariance[0] < 1.0


def test_a_car_turns_as_its_actual_speed_and_steering_say(graph):
    drive = pytest.importorskip('ackermann_msgs.msg').AckermannDriveStamped()
    node = graph.start(use_sim_time=True, model='kinematic', wheelbase=0.5, acc_lim_theta=100.0)
    received = graph.listen(Odometry, 'predicted/odom')
    graph.set_clock(node, 10.0)
    drive.drive.speed, drive.drive.steering_angle = 1.0, math.atan(0.25)
    graph.send('cmd_vel', drive)
    graph.tick(node, odometry(10.0), 10.4)
    result = graph.at(received, 10.4).twist.twist
    assert (result.linear.x, result.angular.z) == pytest.approx((0.4, 0.2), abs=1e-3)


@pytest.mark.parametrize(('angle', 'expected'), [(20.0, 'degrees'), (math.nan, 'not finite')])
def test_a_steering_command_that_cannot_be_used_is_named(graph, angle, expected):
    drive = pytest.importorskip('ackermann_msgs.msg').AckermannDriveStamped()
    graph.start(cmd_vel_type='ackermann', wheelbase=0.5)
    truth, poses = graph.drive(), graph.poses()
    drive.drive.steering_angle = angle
    graph.send('cmd_vel', drive)
    graph.report(expected, DiagnosticStatus.WARN)
    graph.fresh(poses)
    assert max_error(poses, truth) < 1e-3
