"""TF as input, latched poses, mounted sensors and other clocks."""

import math

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Pose2D, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from tf2_msgs.msg import TFMessage

from support.graph import LATCHED, NAMESPACED, link, max_error, odometry, planar, stamp, tf

WARN = DiagnosticStatus.WARN
MAP = 3.0, 4.0, math.pi / 2  # where the odometry's frame lies


def drive_on_tf(graph):
    start = graph.now()
    graph.keep('tf', lambda t: tf(link(t, 'odom', 'base_link', 0.5 * (t - start))), latency=0.1)
    return lambda t: 0.5 * (t - start)


def assert_in_map(graph, truth):
    received = graph.listen(PoseWithCovarianceStamped, 'predicted/map_pose')
    last = graph.fresh(received, 50)
    assert last.header.frame_id == 'map'
    expected = 3.0, 4.0 + truth(stamp(last)), math.pi / 2
    assert planar(last.pose.pose) == pytest.approx(expected, abs=0.005)
    return last


@pytest.mark.parametrize('odometry_on_tf', [False, True])
def test_the_localiser_and_the_odometry_are_taken_from_tf(graph, odometry_on_tf):
    remap = ('-r', 'odom:=tf') * odometry_on_tf
    graph.start(*NAMESPACED, '-r', 'pose:=tf', *remap, use_pose=True, publish_tf=True)
    truth = drive_on_tf(graph) if odometry_on_tf else graph.drive()
    graph.keep('tf', lambda t: tf(link(t + 1.0, 'map', 'odom', *MAP)), 0.1)
    assert_in_map(graph, truth)
    assert graph.report()[0] == 'predicting'


def test_a_static_transform_serves_as_the_localiser(graph):
    graph.start(*NAMESPACED, '-r', 'pose:=tf', use_pose=True)
    graph.publisher(TFMessage, 'tf_static', LATCHED).publish(tf(link(0, 'map', 'odom', *MAP)))
    assert_in_map(graph, graph.drive())


def test_our_own_transforms_are_never_input(graph):
    options = {'publish_tf': True, 'predicted_frame': 'base_link', 'publish_map_tf': True}
    graph.start(*NAMESPACED, '-r', 'pose:=tf', '-r', 'odom:=tf', use_pose=True, **options)
    start, poses = graph.now(), graph.poses()
    driver = graph.keep(
        'tf', lambda t: tf(link(t, 'odom', 'base_link', t - start), link(t, 'map', 'odom', 2.0))
    )
    graph.fresh(poses, 30)
    driver.cancel()
    _, values = graph.report('the odometry is stale')
    assert (values['dropped'], float(values['pose age (s)']) > 1.0) == ('0', True)


def test_faults_on_tf_are_counted_named_and_survived(graph):
    graph.start(*NAMESPACED, '-r', 'pose:=tf', '-r', 'odom:=tf', use_pose=True)
    truth, poses = drive_on_tf(graph), graph.poses()
    graph.fresh(poses, 10)
    graph.send('tf', tf(link(graph.now(), 'odom', 'base_link', math.nan)))
    graph.send('tf', tf(link(graph.now(), 'base_link', 'odom')))
    graph.publisher(TFMessage, 'tf').publish(serialize_message(tf(link(1, 'a', 'b')))[:-16])
    _, values = graph.report("TF has odom to base_link, and nothing to 'odom'", WARN)
    assert [values[f'tf dropped: {why}'] for why in ('no transform', 'cycle', 'unreadable')] == [
        '1'
    ] * 3
    assert max_error(poses[10:], truth) < 0.005


@pytest.mark.parametrize('before', [True, False])
def test_a_latched_pose_is_received_however_old(graph, before):
    def latch():
        publisher = graph.probe.create_publisher(PoseWithCovarianceStamped, 'pose', LATCHED)
        old = odometry(graph.now() - 600.0, *MAP, frame_id='map')
        publisher.publish(PoseWithCovarianceStamped(header=old.header, pose=old.pose))

    def start():
        graph.start(use_pose=True)
        graph.drive(0.0)

    for step in (latch, start) if before else (start, latch):
        step()
    assert assert_in_map(graph, lambda t: 0.0).pose.covariance[0] > 0.1


def test_a_latched_pose_that_arrives_before_the_first_clock_is_used(graph):
    node = graph.start(use_sim_time=True, use_pose=True)
    old = odometry(5.0, *MAP, frame_id='map')
    publisher = graph.publisher(PoseWithCovarianceStamped, 'pose', LATCHED)
    publisher.publish(PoseWithCovarianceStamped(header=old.header, pose=old.pose))
    received = graph.listen(PoseWithCovarianceStamped, 'predicted/map_pose')
    graph.report('/clock is silent')
    graph.tick(node, odometry(10.0), 10.2)
    assert planar(graph.at(received, 10.2).pose.pose) == pytest.approx(MAP)


@pytest.mark.parametrize('given', ['static', 'parameter'])
@pytest.mark.parametrize('source', ['odometry', 'pose'])
def test_the_pose_of_a_laser_becomes_that_of_the_base(graph, given, source):
    mounting = {'pose_mounting': [0.27, 0.0, 0.0, 0.0, 0.0, 0.0]} if given == 'parameter' else {}
    graph.start(*NAMESPACED, use_pose=True, input=source, **mounting)
    if given == 'static':
        static = graph.publisher(TFMessage, 'tf_static', LATCHED)
        static.publish(tf(link(0, 'base_link', 'base_laser', 0.27)))
    start = graph.now()
    truth = graph.drive() if source == 'odometry' else lambda t: 0.5 * (t - start)
    frames = {'frame_id': 'map', 'child_frame_id': 'base_laser'}
    graph.keep('pose', lambda t: odometry(t, 3, 4.27 + truth(t), MAP[2], **frames), 0.1, 0.2)
    assert_in_map(graph, truth)
    assert graph.report()[0] == 'predicting'


@pytest.mark.parametrize(
    'make',
    [lambda t: link(t, 'map', 'base_link', *MAP), lambda t: Pose2D(x=3.0, y=4.0, theta=MAP[2])],
)
def test_a_transform_or_a_planar_pose_serves_as_the_pose(graph, make):
    graph.start(use_pose=True)
    graph.drive(0.0)
    graph.keep('pose', make, 0.1)
    assert_in_map(graph, lambda t: 0.0)


def test_odometry_on_its_own_clock_is_predicted_on_ours(graph):
    graph.start(link_delay=0.2)
    start, poses = graph.now(), graph.poses()
    graph.keep('odom', lambda t: odometry(t - 1e6, 0.5 * (t - start), vx=0.5), latency=0.2)
    graph.fresh(poses, 150)
    assert max_error(poses[-25:], lambda t: 0.5 * (t - start)) < 0.005
    assert float(graph.report()[1]['odometry clock ahead (s)']) == pytest.approx(-1e6, abs=0.01)


@pytest.mark.parametrize(
    ('frame', 'rival', 'expected'),
    [
        ('/map', ('map', 'odom'), 'also publishes the transform from map to odom'),
        ('map', ('odom', 'map'), 'also publishes the transform from odom to map'),
        ('map', ('world', 'odom'), 'also publishes the transform from world to odom'),
        ('odom', ('a', 'b'), 'a frame of its own'),
    ],
)
def test_a_map_transform_that_cannot_stand_is_warned_of(graph, frame, rival, expected):
    graph.start(*NAMESPACED, use_pose=True, publish_map_tf=True)
    graph.drive(0.0)
    graph.keep('pose', lambda t: odometry(t, *MAP, frame_id=frame), 0.1)
    publisher = graph.probe.create_publisher(TFMessage, 'tf', 10)
    graph.probe.create_timer(0.1, lambda: publisher.publish(tf(link(graph.now(), *rival))))
    graph.report(expected, WARN)


def test_a_planar_covariance_in_the_first_cells_is_published_as_a_valid_one(graph):
    graph.start()
    cells = [0.04, 0.01, 0.0, 0.01, 0.09, 0.0, 0.0, 0.0, 0.01] + [0.0] * 27
    graph.drive(pose_covariance=cells)
    matrix = graph.fresh(graph.listen(Odometry, 'predicted/odom')).pose.covariance.reshape(6, 6)
    assert np.array_equal(matrix, matrix.T)
    assert np.linalg.eigvalsh(matrix).min() > 0.009
