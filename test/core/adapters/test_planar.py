import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from platform_motion_py.core import NOT_AVAILABLE, PlatformMotionMessage, Transform
from platform_motion_py.core.math import quaternion

from support.motion import kinematic, ns, odometry

BLANK = [NOT_AVAILABLE] * 3
METRES_PER_DEGREE = 111_319.49  # along the equator


def fix(t, latitude, longitude, heading=0.1, **fields):
    """Return a message with coordinates given in degrees."""
    place = {'latitude': math.radians(latitude), 'longitude': math.radians(longitude)}
    return PlatformMotionMessage(timestamp=round(t * 1e6), heading=heading, **place, **fields)


def measured(*messages, **settings):
    predictor = kinematic(**settings)
    for message in messages:
        predictor.add_motion(message, message.timestamp * 1000)
    return predictor.odometry


def test_the_first_fix_is_the_origin_and_heading_zero_is_north():
    assert measured(fix(10, 48.0, 11.0, 0.0)).pose == pytest.approx((0, 0, math.pi / 2))


@pytest.mark.parametrize(('clockwise', 'yaw'), [(False, 2.0708), (True, 1.0708)])
def test_the_heading_turns_as_configured(clockwise, yaw):
    pose = measured(fix(10, 48.0, 11.0, 0.5), heading_clockwise=clockwise).pose
    assert pose.theta == pytest.approx(yaw, abs=1e-4)


def test_east_goes_on_across_the_antimeridian():
    pose = measured(fix(10, 1e-9, -179.9995), datum=(0.0, 179.9995, 0.0)).pose
    assert pose[:2] == pytest.approx((0.001 * METRES_PER_DEGREE, 0.0), abs=1e-3)


def test_north_is_up_in_the_southern_hemisphere():
    # A degree of latitude is 110,941 m long at 35 degrees.
    pose = measured(fix(10, -34.999, 150.0), datum=(-35.0, 150.0, 0.0)).pose
    assert pose[:2] == pytest.approx((0.0, 110.941), abs=0.01)


def test_far_from_the_origin_the_yaw_still_points_along_the_track():
    north = [fix(10 + i, 60.0 + 1e-4 * i, 11.0, 0.0) for i in range(2)]
    first, second = (measured(message, datum=(60.0, 10.0, 0.0)).pose for message in north)
    track = math.atan2(second.y - first.y, second.x - first.x)
    assert first.theta == pytest.approx(track, abs=1e-4)
    assert abs(first.theta - math.pi / 2) > 0.01


@pytest.mark.parametrize(
    ('position', 'yaw_source', 'yaw'),
    [
        ([1.0, 2.0, 0.0], 'auto', 0.3),
        (BLANK, 'auto', math.pi / 2 + 0.1),
        ([1.0, 2.0, 0.0], 'heading', math.pi / 2 + 0.1),
        (BLANK, 'orientation', 0.3),
    ],
)
def test_the_source_of_yaw_follows_that_of_position_unless_set(position, yaw_source, yaw):
    message = fix(10, 48.0, 11.0, position=position, orientation=list(quaternion.from_yaw(0.3)))
    assert measured(message, yaw_source=yaw_source).pose.theta == pytest.approx(yaw)


@given(*[st.floats(-3, 3)] * 4)
def test_the_mounting_is_taken_out_lever_arm_included(x, y, turn, yaw):
    facing, arm, turned = (complex(math.cos(yaw), math.sin(yaw)), complex(x, y), -1j * turn)
    place, velocity = 5 + 6j + facing * arm, (2.0 + 0.5j * arm) * math.e**turned
    message = odometry(10, place.real, place.imag, yaw + turn, velocity.real, velocity.imag, 0.5)
    message.sensor_descriptor.transform.stack = [
        Transform(origin=[x, y, 0.0]),
        Transform(orientation=list(quaternion.from_yaw(turn))),
    ]
    _, pose, twist, _ = measured(message)
    assert (*pose, *twist) == pytest.approx((5, 6, yaw, 2, 0, 0.5), abs=1e-9)


def test_an_upside_down_sensor_turns_the_other_way():
    message = odometry(10, vx=1.0, omega=-0.5, orientation=[1.0, 0.0, 0.0, 0.0])
    message.sensor_descriptor.transform.stack = [Transform(orientation=[1.0, 0.0, 0.0, 0.0])]
    assert measured(message).twist == pytest.approx((1.0, 0.0, 0.5))


def test_a_missing_twist_is_taken_from_the_poses():
    blank = {'velocity': BLANK, 'rotation_rate': BLANK}
    times = [i / 20 for i in range(10)]
    circle = [odometry(10 + t, 20 * math.sin(t), 20 - 20 * math.cos(t), t, **blank) for t in times]
    assert measured(*circle).twist == pytest.approx((20.0, 0.0, 1.0), abs=1e-9)


@pytest.mark.parametrize('latitude', [0.0, 100.0, math.nan])
def test_an_impossible_latitude_is_dropped_and_does_not_become_the_origin(latitude):
    rows = fix(10, latitude, 11.0), fix(10.1, 48.0, 11.0), fix(10.2, latitude, 11.0)
    stamp, pose, _, _ = measured(*rows)
    assert (stamp, pose[:2]) == (ns(10.1), (0.0, 0.0))


def test_a_heading_stuck_at_zero_is_carried_on_by_the_yaw_rate():
    rate = {'rotation_rate': [0.0, 0.0, 0.5], 'velocity': [0.0] * 3}
    rows = [fix(10 + i / 10, 48.0, 11.0, 1.0 if i == 0 else 0.0, **rate) for i in range(5)]
    assert measured(*rows).pose.theta == pytest.approx(math.pi / 2 + 1.2)


def test_when_heading_and_track_disagree_the_setting_is_named():
    predictor = kinematic()
    for i in range(50):  # Eastward, with a compass's heading.
        message = fix(10 + i / 10, 1e-3, i / METRES_PER_DEGREE, math.pi / 2, velocity=[10, 0, 0])
        predictor.add_motion(message, ns(10 + i / 10))
    assert 'heading_clockwise: true' in predictor.status(ns(15)).disagreement


def test_height_roll_and_pitch_are_passed_on():
    predictor, tilted = kinematic(), quaternion.normalized((0.05, 0.1, 0.0, 1.0))
    predictor.add_motion(odometry(10, position=[0, 0, 3.0], orientation=list(tilted)), ns(10))
    prediction = predictor.predict(ns(10.1))
    assert prediction.height == 3.0
    assert prediction.orientation(prediction.pose.theta) == pytest.approx(tilted)
