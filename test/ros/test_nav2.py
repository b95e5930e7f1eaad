"""What Nav2 needs of the node, as far as that shows without Nav2."""

import importlib.util
import itertools

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage

from platform_motion_py.ros.lifecycle_node import PlatformMotionLifecycleNode

from support.graph import LATCHED, NAMESPACED, increasing, link, odometry, stamp, tf, twist

WARN = DiagnosticStatus.WARN
BESIDE = {'publish_tf': True, 'predicted_frame': 'base_link_predicted'}
as_the_base = pytest.mark.parametrize(
    'recipe', [{'publish_base_tf': True}, {'publish_tf': True, 'predicted_frame': 'base_link'}]
)


def links_to(child, heard):
    return [each for m in heard for each in m.transforms if each.child_frame_id == child]


def localise_on_tf(graph, ahead):
    publisher = graph.probe.create_publisher(TFMessage, 'tf', 10)
    return graph.probe.create_timer(
        0.05, lambda: publisher.publish(tf(link(graph.now() + ahead, 'map', 'odom', 2.0)))
    )


def test_the_bases_transform_is_of_the_frame_that_the_odometry_names(graph):
    graph.start(*NAMESPACED, publish_base_tf=True)
    truth = graph.drive(latency=0.3, child_frame_id='base_footprint')
    heard = graph.listen(TFMessage, 'tf')
    (last,) = graph.fresh(heard, 30).transforms
    assert (last.header.frame_id, last.child_frame_id) == ('odom', 'base_footprint')
    assert last.transform.translation.x == pytest.approx(truth(stamp(last)), abs=1e-3)
    assert increasing(links_to('base_footprint', heard))
    assert graph.report()[0] == 'predicting'


@as_the_base
def test_a_driver_that_still_publishes_the_bases_transform_is_warned_of(graph, recipe):
    graph.start(*NAMESPACED, **recipe)
    graph.drive()
    graph.keep('tf', lambda t: tf(link(t, 'odom', 'base_link')), latency=0.1)
    graph.report('another node also publishes the transform from odom to base_link', WARN)


@as_the_base
def test_what_nav2_drives_on_ends_with_the_link_whatever_the_timeout(graph, recipe):
    graph.start(*NAMESPACED, odom_timeout=30.0, **recipe)
    graph.drive(latency=0.3)
    poses, heard = graph.poses(), graph.listen(TFMessage, 'tf')
    beats = graph.listen(LaserScan, 'predicted/heartbeat', qos_profile_sensor_data)
    graph.fresh(heard, 30)
    graph.driver.cancel()
    died = graph.now()
    graph.report('the odometry is overdue', WARN)
    graph.until(lambda: stamp(poses[-1]) > died + 1.0)
    assert max(stamp(beats[-1]), stamp(heard[-1].transforms[0])) < died + 0.5
    graph.driver.reset()
    graph.fresh(beats)
    graph.fresh(heard)


def test_the_heartbeat_is_an_empty_scan_of_now_that_comes_only_while_predicting(graph):
    node = graph.start(use_sim_time=True, lookahead=0.5)
    beats, poses = graph.listen(LaserScan, 'predicted/heartbeat'), graph.poses()
    graph.set_clock(node, 9.0)
    graph.tick(node, odometry(10.0), 10.2)
    beat = graph.at(beats, 10.2)
    assert (beat.header.frame_id, len(beat.ranges)) == ('base_link', 0)
    graph.set_clock(node, 11.5)
    graph.tick(node, odometry(12.0), 12.1)
    graph.at(poses, 12.6)
    assert not [each for each in beats if not 10.0 < stamp(each) < 11.0 and stamp(each) < 12.0]


@pytest.mark.parametrize('recipe', [{**BESIDE, 'use_pose': True}, {'publish_base_tf': True}])
def test_a_map_transform_that_falls_short_of_the_prediction_is_warned_of(graph, recipe):
    graph.start(*NAMESPACED, '-r', 'pose:=tf', lookahead=0.3, **recipe)
    graph.drive()
    localise_on_tf(graph, 0.0)
    message, _ = graph.report('before the prediction, and Nav2 aborts', WARN)
    assert 'publish_map_tf' in message


def test_a_nav2_file_is_reason_enough_to_watch_the_map_transform(graph, tmp_path):
    file = tmp_path / 'nav2.yaml'
    file.write_text('velocity_smoother: {ros__parameters: {max_velocity: [0.5, 0.0, 2.0]}}')
    graph.start(*NAMESPACED, lookahead=0.3, nav2_params_file=str(file), **BESIDE)
    graph.drive()
    localise_on_tf(graph, 0.0)
    graph.report('before the prediction, and Nav2 aborts', WARN)


@pytest.mark.parametrize('ahead', [-0.3, 1.0])
def test_the_localisers_transform_is_kept_ahead_only_while_it_lives_and_trails(graph, ahead):
    graph.start(*NAMESPACED, '-r', 'pose:=tf', use_pose=True, publish_map_tf=True, **BESIDE)
    graph.drive()
    localiser, heard = localise_on_tf(graph, ahead), graph.listen(TFMessage, 'tf')
    graph.fresh(heard, 60)
    ours = [m.transforms for m in heard if len(m.transforms) == 2]
    assert bool(ours) == (ahead < 0.0)
    assert all(stamp(b) > stamp(a) and b.transform.translation.x == 2.0 for a, b in ours)
    assert graph.report()[0] == 'predicting'
    localiser.cancel()
    graph.until(lambda: all(len(m.transforms) == 1 for m in heard[-30:]))


def test_the_maps_transform_is_ahead_of_the_next_prediction_when_amcl_started_first(graph):
    latched = odometry(graph.now() - 60.0, 3.0, frame_id='map')
    amcl = graph.probe.create_publisher(PoseWithCovarianceStamped, 'pose', LATCHED)
    amcl.publish(PoseWithCovarianceStamped(header=latched.header, pose=latched.pose))
    graph.start(*NAMESPACED, use_pose=True, publish_map_tf=True, lookahead=0.2, **BESIDE)
    graph.drive(0.0)
    heard = graph.listen(TFMessage, 'tf')
    graph.until(lambda: len(links_to('odom', heard)) > 10)
    pose, in_map = heard[-1].transforms
    assert in_map.transform.translation.x == pytest.approx(3.0)
    assert 0.1 < stamp(in_map) - stamp(pose) < 0.15


def test_the_smoothers_repeated_stamps_are_no_warning(graph):
    graph.start()
    graph.drive(0.0)
    sent = itertools.count()
    stamps = [graph.now()]

    def smoothed(t):
        if next(sent) % 10 == 0:
            stamps.append(t)
        return twist(stamp=stamps[-1])

    graph.keep('cmd_vel', smoothed, 0.05)
    graph.until(lambda: len(stamps) > 3)
    assert graph.report('command age')[0] == 'predicting'


def test_a_display_gets_a_flat_ellipse_while_filters_are_told_that_the_rest_is_unknown(graph):
    graph.start()
    graph.drive()
    shown = graph.fresh(graph.listen(PoseWithCovarianceStamped, 'predicted/ellipse'))
    fused = graph.fresh(graph.listen(Odometry, 'predicted/odom'))
    assert np.sign(shown.pose.covariance[::7]).tolist() == [1, 1, 0, 0, 0, 1]
    assert shown.pose.covariance.max() < 0.1
    assert fused.pose.covariance[14:29:7].tolist() == [1e6] * 3


@pytest.mark.skipif(not importlib.util.find_spec('bondpy'), reason='needs bondpy')
def test_the_managed_node_keeps_a_bond_while_it_is_active(graph):
    from bond.msg import Status

    node = graph.start(kind=PlatformMotionLifecycleNode)
    node.trigger_configure()
    for _ in range(2):
        node.trigger_activate()
        beat = graph.fresh(graph.listen(Status, 'bond'), 3)
        assert (beat.id, beat.active) == ('platform_motion', True)
        node.trigger_deactivate()
        graph.until(lambda: not graph.probe.count_publishers(f'{graph.namespace}/bond'))


@pytest.mark.skipif(bool(importlib.util.find_spec('bondpy')), reason='needs bondpy to be absent')
def test_without_bondpy_the_managed_node_says_what_the_manager_needs(graph, log):
    node = graph.start(kind=PlatformMotionLifecycleNode)
    node.trigger_configure()
    node.trigger_activate()
    assert 'bond_timeout: 0.0' in log()
