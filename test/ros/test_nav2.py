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
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage

from platform_motion_py.ros.lifecycle_node import PlatformMotionLifecycleNode

from support.graph import LATCHED, NAMESPACED, increasing, link, odometry, stamp, tf, twist

WARN = DiagnosticStatus.WARN
BESIDE = {'publish_tf': True, 'predicted_frame': 'base_link_predicted'}
NAV2_FILE = """
velocity_smoother: {ros__parameters: {max_velocity: [0.5, 0.0, 2.0]}}
collision_monitor: {ros__parameters: {observation_sources: [scan]}}
"""
as_the_base = pytest.mark.parametrize(
    'recipe', [{'publish_base_tf': True}, {'publish_tf': True, 'predicted_frame': 'base_link'}]
)


def links_to(child, received):
    return [each for m in received for each in m.transforms if each.child_frame_id == child]


def localise_on_tf(graph, ahead):
    publisher = graph.probe.create_publisher(TFMessage, 'tf', 10)
    return graph.probe.create_timer(
        0.05, lambda: publisher.publish(tf(link(graph.now() + ahead, 'map', 'odom', 2.0)))
    )


def test_the_bases_transform_is_of_the_frame_that_the_odometry_names(graph):
    graph.start(*NAMESPACED, publish_base_tf=True)
    truth = graph.drive(latency=0.3, child_frame_id='base_footprint')
    received = graph.listen(TFMessage, 'tf')
    (last,) = graph.fresh(received, 30).transforms
    assert (last.header.frame_id, last.child_frame_id) == ('odom', 'base_footprint')
    assert last.transform.translation.x == pytest.approx(truth(stamp(last)), abs=1e-3)
    assert increasing(links_to('base_footprint', received))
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
    poses, received = graph.poses(), graph.listen(TFMessage, 'tf')
    beats = graph.listen(LaserScan, 'predicted/heartbeat', qos_profile_sensor_data)
    locks = graph.listen(Bool, 'predicted/lock')
    graph.fresh(received, 30)
    graph.driver.cancel()
    died = graph.now()
    graph.report('the odometry is overdue', WARN)
    graph.until(lambda: stamp(poses[-1]) > died + 1.0)
    assert max(stamp(beats[-1]), stamp(received[-1].transforms[0])) < died + 0.5
    assert {lock.data for lock in locks} == {False}
    locks.clear()
    graph.fresh(poses, 5)
    assert not locks
    graph.driver.reset()
    graph.fresh(locks)
    graph.fresh(beats)
    graph.fresh(received)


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


@as_the_base
@pytest.mark.parametrize(('lookahead', 'lead'), [(0.0, 0.03), (0.2, 0.2)])
def test_the_bases_transform_reaches_past_the_next_tick(graph, recipe, lookahead, lead):
    node = graph.start(*NAMESPACED, use_sim_time=True, lookahead=lookahead, **recipe)
    graph.tick(node, odometry(10.0, vx=1.0), 10.1)
    received = graph.listen(TFMessage, 'tf')
    graph.until(lambda: node.count_subscribers(f'{graph.namespace}/tf') == 2)
    graph.set_clock(node, 10.2)
    ours = graph.until(
        lambda: [m for m in links_to('base_link', received) if stamp(m) > 10.2 + 1e-6]
    )
    graph.until(lambda: stamp(received[-1].transforms[0]) == pytest.approx(10.2 + lead))
    assert ours[-1].transform.translation.x == pytest.approx(stamp(ours[-1]) - 10.0)


@pytest.mark.parametrize(('under_nav2', 'lead'), [(False, 0.0), (True, 0.03)])
def test_the_frame_beside_the_base_leads_only_under_nav2(graph, tmp_path, under_nav2, lead):
    (path := tmp_path / 'nav2.yaml').write_text(NAV2_FILE)
    nav2 = {'nav2_params_file': str(path)} if under_nav2 else {}
    node = graph.start(*NAMESPACED, use_sim_time=True, **BESIDE, **nav2)
    graph.tick(node, odometry(10.0, vx=1.0), 10.1)
    received = graph.listen(TFMessage, 'tf')
    graph.until(lambda: node.count_subscribers(f'{graph.namespace}/tf') == 1 + under_nav2)
    graph.set_clock(node, 10.2)
    ours = graph.until(
        lambda: [m for m in links_to('base_link_predicted', received) if stamp(m) > 10.19]
    )
    assert stamp(ours[-1]) == pytest.approx(10.2 + lead)
    assert ours[-1].transform.translation.x == pytest.approx(0.2 + lead)


def test_the_transform_is_continuous_through_an_abrupt_stop_and_the_topics_are_not(graph):
    node = graph.start(*NAMESPACED, use_sim_time=True, publish_base_tf=True)
    poses, publisher = graph.poses(), graph.publisher(Odometry, 'odom')
    graph.tick(node, odometry(9.7, -0.15, vx=0.5), 10.0)
    received = graph.listen(TFMessage, 'tf')
    for step in range(1, 70):
        t = 0.02 * step - 0.3  # The base stops at 0.4 s, and the node learns of it at 0.7 s.
        publisher.publish(odometry(10.0 + t, 0.5 * min(t, 0.4), vx=0.5 * (t < 0.399)))
        graph.set_clock(node, 10.0 + t + 0.3)
    t, x = np.transpose(
        [(stamp(m), m.transform.translation.x) for m in links_to('base_link', received)]
    )
    assert x.max() > 0.33
    assert np.abs(np.diff(x) / np.diff(t)).max() < 1.2
    assert x[t > 11.2] == pytest.approx([0.2] * sum(t > 11.2), abs=1e-3)
    assert np.diff([pose.pose.x for pose in poses]).min() < -0.1


@pytest.mark.parametrize(
    ('recipe', 'ahead'),
    [
        ({'publish_base_tf': True}, -0.3),
        ({'publish_base_tf': True}, 1.0),
        ({**BESIDE, 'nav2_params_file': None}, -0.3),
        ({**BESIDE, 'use_pose': True, 'publish_map_tf': True}, -0.3),
    ],
)
def test_the_localisers_transform_is_repeated_if_it_trails_ours(graph, tmp_path, recipe, ahead):
    if 'nav2_params_file' in recipe:
        recipe = {**recipe, 'nav2_params_file': str(tmp_path / 'nav2.yaml')}
        (tmp_path / 'nav2.yaml').write_text(NAV2_FILE)
    graph.start(*NAMESPACED, *('-r', 'pose:=tf') * ('use_pose' in recipe), **recipe)
    graph.drive()
    localise_on_tf(graph, ahead)
    received = graph.listen(TFMessage, 'tf')
    graph.fresh(received, 40)
    ours = [m.transforms for m in received if len(m.transforms) == 2]
    assert bool(ours) == (ahead < 0.0)
    assert all(stamp(b) > stamp(a) and b.transform.translation.x == 2.0 for a, b in ours)


def test_a_localiser_whose_stamps_have_stopped_is_no_longer_repeated(graph):
    graph.start(*NAMESPACED, publish_base_tf=True)
    graph.drive()
    frozen = tf(link(graph.now(), 'map', 'odom', 2.0))
    graph.keep('tf', lambda _: frozen, 0.05)
    received = graph.listen(TFMessage, 'tf')
    graph.until(lambda: any(len(m.transforms) == 2 for m in received))
    graph.until(lambda: all(len(m.transforms) == 1 for m in received[-30:]))


def test_the_maps_transform_is_ahead_of_the_next_prediction_when_amcl_started_first(graph):
    latched = odometry(graph.now() - 60.0, 3.0, frame_id='map')
    amcl = graph.probe.create_publisher(PoseWithCovarianceStamped, 'pose', LATCHED)
    amcl.publish(PoseWithCovarianceStamped(header=latched.header, pose=latched.pose))
    graph.start(*NAMESPACED, use_pose=True, publish_map_tf=True, lookahead=0.2, **BESIDE)
    graph.drive(0.0)
    received = graph.listen(TFMessage, 'tf')
    graph.until(lambda: len(links_to('odom', received)) > 10)
    pose, in_map = received[-1].transforms
    assert in_map.transform.translation.x == pytest.approx(3.0)
    assert 0.1 < stamp(in_map) - stamp(pose) < 0.15


def test_a_nav2_file_that_would_not_stop_the_robot_is_warned_of_until_a_mux_locks(graph, tmp_path):
    (file := tmp_path / 'nav2.yaml').write_text(NAV2_FILE.split('collision')[0])
    graph.start(*NAMESPACED, nav2_params_file=str(file), publish_base_tf=True)
    graph.drive()
    graph.report('no collision monitor', WARN)
    graph.listen(Bool, 'predicted/lock')
    graph.report('predicting', DiagnosticStatus.OK)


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
