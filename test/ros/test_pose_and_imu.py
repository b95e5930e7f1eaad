"""A localiser's pose and an IMU, beside the odometry or in its place."""

import math

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, TransformStamped
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Imu
from tf2_msgs.msg import TFMessage

from platform_motion_py.core.adapters.ros_layout import xyzw
from platform_motion_py.core.math import quaternion

from support.graph import increasing, max_error, odometry, planar, stamp

WARN = DiagnosticStatus.WARN
KINDS = PoseWithCovarianceStamped, PoseStamped, Odometry


def pose(kind, t, *values, frame_id='map', **fields):
    full = odometry(t, *values, frame_id=frame_id, **fields)
    if kind is Odometry:
        return full
    return kind(header=full.header, pose=full.pose.pose if kind is PoseStamped else full.pose)


def imu(t, rate=0.0, frame_id='imu'):
    """Return a sample of an IMU that has y up."""
    message = Imu(header=odometry(t, frame_id=frame_id).header)
    message.angular_velocity.y, message.linear_acceleration.y = rate, 9.81
    return message


def localise(graph, truth, kind=PoseStamped):
    """Publish late poses in a map where the odometry starts at (3, 4), facing along y."""
    graph.keep('pose', lambda t: pose(kind, t, 3.0, 4.0 + truth(t), math.pi / 2), 0.2, 0.5)


def worst_in_map(messages, truth):
    return max(
        math.dist(planar(m.pose.pose), (3.0, 4.0 + truth(stamp(m)), math.pi / 2)) for m in messages
    )


def map_poses(graph):
    return graph.listen(PoseWithCovarianceStamped, 'predicted/map_pose')


@pytest.mark.parametrize('kind', KINDS)
def test_a_late_pose_is_brought_up_to_now_and_leaves_the_odometrys_frame_alone(graph, kind):
    graph.start(use_pose=True, lookahead=0.1)
    truth, poses, in_map = graph.drive(), graph.poses(), map_poses(graph)
    graph.spin(0.6)
    localise(graph, truth, kind)
    last = graph.fresh(in_map, 50)
    assert last.header.frame_id == 'map'
    assert last.pose.covariance[::7].min() > 0.0
    assert worst_in_map(in_map, truth) < 0.005
    assert max_error(poses, truth) < 1e-3
    assert increasing(in_map)
    graph.at(poses, stamp(last))


def test_pose_and_imu_are_left_alone_unless_asked_for(graph):
    graph.start()
    graph.drive()
    for kind, topic in (PoseStamped, 'pose'), (Imu, 'imu'):
        graph.probe.create_publisher(kind, topic, 1)
    graph.report('predicting', DiagnosticStatus.OK)
    for topic in 'pose', 'imu':
        assert not graph.probe.count_subscribers(f'{graph.namespace}/{topic}')
    assert not graph.probe.count_publishers(f'{graph.namespace}/predicted/map_pose')


@pytest.mark.parametrize('kind', KINDS)
def test_from_poses_alone_the_twist_is_estimated_and_the_outputs_are_in_their_frame(graph, kind):
    graph.start(input='pose')
    received, start = graph.listen(Odometry, 'predicted/odom'), graph.now()
    graph.keep('pose', lambda t: pose(kind, t, 0.5 * (t - start)), 0.05, 0.3)
    last = graph.fresh(received, 50)
    assert (last.header.frame_id, last.child_frame_id) == ('map', 'base_link')
    assert last.pose.pose.position.x == pytest.approx(0.5 * (stamp(last) - start), abs=0.005)
    assert last.twist.twist.linear.x == pytest.approx(0.5, abs=0.01)
    assert increasing(received)
    assert not graph.probe.count_subscribers(f'{graph.namespace}/odom')


@pytest.mark.parametrize(('use_imu', 'turn'), [(True, 0.24), (False, 0.0)])
def test_a_gyro_shows_a_turn_that_the_odometry_has_yet_to_report(graph, use_imu, turn):
    node, poses = graph.start(use_sim_time=True, use_imu=use_imu, odom_timeout=2.0), graph.poses()
    gyro = graph.probe.create_publisher(Imu, 'imu', 50)
    graph.until(lambda: gyro.get_subscription_count() == use_imu)
    graph.set_clock(node, 10.45)
    for step in range(-22, 12):
        gyro.publish(imu(9.98 + 0.04 * step, 0.5 * (step > 0)))
        graph.spin(0.01)
    for t in 9.9, 9.95, 10.0:
        graph.send('odom', odometry(t))
    graph.set_clock(node, 10.48)
    assert graph.at(poses, 10.48).pose.theta == pytest.approx(turn, abs=0.03)


def test_bad_poses_and_imu_samples_are_counted_by_name_and_survived(graph):
    graph.start(use_pose=True, use_imu=True, stamp_clock='shared')
    truth, in_map = graph.drive(), map_poses(graph)
    graph.spin(0.6)
    localise(graph, truth)
    graph.keep('imu', imu)
    graph.fresh(in_map, 10)
    for bad in {'x': math.nan}, {'orientation': [0.0] * 4}, {'frame_id': 'earth'}:
        graph.send('pose', pose(PoseStamped, graph.now(), **bad))
    graph.send('pose', pose(PoseStamped, 3617.0))
    for message in imu(graph.now(), math.nan), imu(graph.now(), 1.0, 'camera'), imu(3617.0):
        graph.send('imu', message)
    shared = 'not finite or absurdly large', 'second source', 'too old'
    counters = [f'{stream} dropped: {reason}' for stream in ('pose', 'imu') for reason in shared]
    _, values = graph.report('imu dropped: too old', WARN)
    assert {values.get(key) for key in (*counters, 'pose dropped: invalid quaternion')} == {'1'}
    graph.fresh(in_map, 10)
    assert worst_in_map(in_map, truth) < 0.005


def test_a_pose_and_an_imu_that_never_come_are_named(graph):
    graph.start(use_pose=True, use_imu=True)
    graph.drive()
    message, _ = graph.report(f'check that {graph.namespace}/pose is published', WARN)
    assert f'check that {graph.namespace}/imu is published' in message


def test_the_maps_transform_is_published_on_request_and_a_rival_is_warned_of(graph):
    graph.start(use_pose=True)
    truth, in_map = graph.drive(), map_poses(graph)
    graph.spin(0.6)
    localise(graph, truth)
    graph.fresh(in_map)
    assert not graph.probe.count_publishers('/tf')
    graph.set(publish_map_tf=True)
    received = graph.listen(TFMessage, '/tf')
    (link,) = graph.fresh(received, 10).transforms
    shift, yaw = link.transform.translation, quaternion.yaw_of(xyzw(link.transform.rotation))
    assert (link.header.frame_id, link.child_frame_id) == ('map', 'odom')
    assert (shift.x, shift.y, yaw) == pytest.approx((3.0, 4.0, math.pi / 2), abs=0.005)
    assert increasing([message.transforms[0] for message in received])

    other = TransformStamped(header=link.header, child_frame_id='dock')
    graph.send('/tf', TFMessage(transforms=[other]))
    assert graph.report()[0] == 'predicting'
    rival = TransformStamped(header=link.header, child_frame_id='odom')
    graph.send('/tf', TFMessage(transforms=[rival]))
    graph.report('another node also publishes the transform from map to odom', WARN)


def test_a_truncated_transform_is_survived(graph):
    graph.start('-r', '/tf:=tf', use_pose=True, publish_map_tf=True)
    localise(graph, graph.drive())
    in_map = map_poses(graph)
    link = TransformStamped(header=graph.fresh(in_map).header, child_frame_id='odom')
    graph.publisher(TFMessage, 'tf').publish(serialize_message(TFMessage(transforms=[link]))[:-16])
    assert stamp(graph.fresh(in_map, 10)) > stamp(link)


def test_the_maps_transform_without_a_localiser_is_warned_of(graph):
    graph.start(publish_map_tf=True)
    graph.drive()
    graph.report('it needs use_pose', WARN)


def test_an_imu_with_a_yaw_rate_alone_is_used(graph):
    def yaw_only(t):
        message = imu(t)
        message.angular_velocity.x = message.angular_velocity.y = math.nan
        return message

    graph.start(use_imu=True)
    graph.drive()
    graph.keep('imu', yaw_only)
    graph.until(lambda: float(graph.report()[1]['imu rate (Hz)']) > 0.0)
    assert graph.report()[1]['dropped'] == '0'
