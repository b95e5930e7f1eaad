import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from platform_motion_py.core import Settings
from platform_motion_py.core.adapters.ros_layout import Flat
from platform_motion_py.core.adapters.tf import TfInput
from platform_motion_py.core.diagnostics.faults import Faults
from platform_motion_py.core.math import quaternion

from support.motion import odometry, pose_of

QUARTER = math.pi / 2


def link(parent, child, x=0.0, y=0.0, yaw=0.0):
    return Flat(10**9, parent, child, (x, y, 0.0, *quaternion.from_yaw(yaw)))


def heard(links, static=(), **settings):
    """Return the odometry's poses, the corrections' poses and the advice."""
    tf = TfInput(Settings(**settings), faults := Faults())
    tf.add(static, static=True)
    found = [(tf.odometry(x), tf.correction(x)) for each in links for x in tf.add([each])]
    tf.check(odometry=True, correction=False)
    odometries, corrections = ([pose_of(row[i]) for row in found if row[i]] for i in (0, 1))
    return odometries, corrections, ' '.join(faults.advice.values())


def test_the_only_moving_child_is_the_base_and_our_own_frames_do_not_count():
    links = [link('odom', 'chassis_predicted', 9), link('odom', 'ahead', 8)]
    links += link('/odom', '/chassis', 1), link('chassis', 'wheel', 2), link('map', 'odom', 3)
    assert heard(links, predicted_frame='ahead') == ([(1, 0, 0)], [(3, 0, 0)], '')


def test_of_several_moving_children_the_base_is_known_by_its_name_or_asked_for():
    assert heard([link('odom', 'base_link', 1), link('odom', 'goal', 2)]) == ([(1, 0, 0)], [], '')
    assert 'set base_frame' in heard([link('odom', 'a'), link('odom', 'b')])[2]


@pytest.mark.parametrize(
    ('links', 'static'),
    [
        ([link('odom', 'foot', 1, 2, QUARTER)], [link('foot', 'base', 0.5)]),
        ([link('odom', 'lidar', 1, 3, QUARTER)], [link('lidar', 'base', -0.5)]),
        ([link('base', 'odom', -2.5, 1, -QUARTER)], []),
        ([link('odom', 'wheels', 1, 2, QUARTER), link('wheels', 'base', 0.5)], []),
    ],
)
def test_a_named_base_is_found_along_any_chain_either_way(links, static):
    (pose,), corrections, advice = heard(links, static, base_frame='base')
    assert (pose, corrections, advice) == (pytest.approx((1, 2.5, QUARTER)), [], '')


@pytest.mark.parametrize(
    ('bad', 'said'),
    [
        (link('base_link', 'odom'), 'closes a cycle'),
        (link('odom', 'odom'), 'closes a cycle'),
        (link('odom', 'base_link', math.nan), 'nan'),
        (Flat(0, 'odom', 'base_link', (0.0,) * 7), 'check its publisher'),
    ],
)
@pytest.mark.parametrize('first', [True, False])
def test_a_bad_transform_is_named_and_the_good_ones_go_on(bad, said, first):
    good = link('odom', 'base_link', 1)
    poses, corrections, advice = heard([bad, good, good] if first else [good, bad, good])
    assert (poses, corrections) == ([(1, 0, 0)] * 2, [])
    assert said in advice


def test_a_missing_frame_is_named_with_those_that_there_are():
    advice = heard([link('r1/odom', 'r1/base_link')])[2]
    assert "TF has r1/odom to r1/base_link, and nothing from 'odom'" in advice


@pytest.mark.parametrize('wheels', [True, False])
def test_a_sensor_is_mounted_by_the_static_transforms(wheels):
    tf = TfInput(Settings(), Faults())
    tf.add([link('base_link', 'mast', 0.2, 0, QUARTER), link('mast', 'laser', 0.1)], static=True)
    tf.add([link('map', 'laser', 5.0)])  # As the F1TENTH's localiser has it: a second parent.
    if wheels:
        tf.follow(odometry(0.0))
    tf.mount(pose := odometry(0.0, child_frame_id='/laser'))
    (mounting,) = pose.sensor_descriptor.transform.stack
    assert (mounting.origin, pose.child_frame_id) == (pytest.approx([0.2, 0.1, 0]), 'base_link')


names = st.sampled_from(['odom', 'map', 'base_link', 'a', 'b', '', '/odom'])
values = st.just((1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)) | st.tuples(*[st.floats()] * 7)
links = st.lists(st.builds(Flat, st.just(0), names, names, values), max_size=10)


@given(links, links, names)
def test_any_transforms_give_only_finite_poses(moving, static, base):
    odometries, corrections, _ = heard(moving, static, base_frame=base)
    assert all(math.isfinite(sum(pose)) for pose in odometries + corrections)


def test_a_sensor_whose_name_ends_like_the_base_is_not_taken_for_it():
    tf = TfInput(Settings(input='pose'), Faults())
    mount = link('base_link', 'velodyne_base_link', 0.8)
    tf.add([mount, link('velodyne_base_link', 'velodyne')], static=True)
    tf.mount(pose := odometry(1.0, child_frame_id='velodyne'))
    (mounting,) = pose.sensor_descriptor.transform.stack
    assert (pose.child_frame_id, mounting.origin[0]) == ('base_link', 0.8)
