"""A localiser that is heard through its transform alone, or once, on a simulated base."""

import math

import pytest

from platform_motion_py.core import Pose, Predictor, Settings, Twist
from platform_motion_py.core.math import quaternion
from platform_motion_py.sim.base import BaseModel, Sensors

from support.motion import hear, ns, odometry, rms, simulate, wander
from support.robot import as_transforms, run, transform


@pytest.mark.parametrize('ahead', [0.0, 5000.0])
def test_the_changes_of_a_transform_teach_what_the_wheels_are_worth(ahead):
    model = BaseModel(traction=Twist(0.85, 1.0, 0.7), step=0.01)
    drive = simulate(25, model, commands=wander(), sensors=Sensors(pose_rate=20.0))
    events = as_transforms(drive, ahead)
    ours, by_tf = (run(events, drive, model=name) for name in ('adaptive', 'constant_twist'))
    assert (rms(ours.rows, 12) < 0.5 * rms(by_tf.rows, 12)).all()
    assert ours.warnings == []
    assert not ours.status.learning


def test_a_repeat_is_no_news_and_shows_that_the_localiser_lives():
    predictor, used = Predictor(), []
    for i in range(200):
        hear(predictor, t := 10 + i / 20, i / 20, vx=1.0)
        used.append(predictor.add_correction(transform(t + 1, 3.0, 4.0, math.pi / 2), ns(t)))
    assert used == [True] + [False] * 199
    assert predictor.predict(ns(20.0)).in_map.pose == pytest.approx((3, 14, math.pi / 2), abs=1e-3)
    assert predictor.status(ns(20.0)).advice == {}


def test_a_tilted_transform_that_comes_before_the_odometry_is_composed_in_space():
    predictor, tilt = Predictor(), list(quaternion.from_euler(0.0, -0.2, 0.0))
    assert predictor.add_correction(transform(11.0, orientation=tilt), ns(10.0))
    hear(predictor, 10.1, 5.0)
    in_map = predictor.predict(ns(10.1)).in_map
    assert (in_map.pose.x, in_map.height) == pytest.approx((5 * math.cos(0.2), 5 * math.sin(0.2)))


@pytest.mark.parametrize(
    ('fault', 'reason'),
    [
        ({'x': math.nan}, 'not finite or absurdly large'),
        ({'orientation': [0.0] * 4}, 'invalid quaternion'),
        ({'child_frame_id': 'base_link'}, 'wrong frame'),
    ],
)
def test_a_bad_transform_is_counted_named_and_survived(fault, reason):
    predictor = Predictor()
    hear(predictor, 10.0)
    predictor.add_correction(transform(11.0, 2.0), ns(10.0))
    assert not predictor.add_correction(transform(11.1, **fault), ns(10.1))
    assert list(predictor.status(ns(10.1)).advice) == [f'pose dropped: {reason}']
    assert predictor.predict(ns(10.1)).in_map.pose.x == 2.0


@pytest.mark.parametrize('age', [3.0, 1e9])
@pytest.mark.parametrize('first', ['pose', 'odometry'])
def test_a_latched_pose_serves_however_old_with_a_covariance_that_allows_for_that(age, first):
    predictor, start = Predictor(), 1.5e9
    if first == 'odometry':
        hear(predictor, start)
    assert predictor.add_pose(odometry(start - age, 3.0, 4.0, frame_id='map'), ns(start))
    for i in range(1, 41):
        hear(predictor, start + i / 20)
        in_map = predictor.predict(ns(start + i / 20)).in_map
        assert in_map.pose == pytest.approx((3.0, 4.0, 0.0))
        assert 0.25 <= in_map.covariance.xx < 10.0


@pytest.mark.parametrize(('x', 'expected'), [(1.0, Pose(3.0, 5.0, math.pi / 2)), (-9.0, None)])
def test_the_map_pose_outlasts_a_clock_that_is_set_back_unless_the_odometry_jumps(x, expected):
    predictor = Predictor(Settings(model='constant_twist'))
    for i in range(20):
        hear(predictor, 10 + i / 20, i / 20, vx=1.0)
        if i == 0:
            predictor.add_pose(odometry(10.0, 3.0, 4.0, math.pi / 2, frame_id='map'), ns(10.0))
    hear(predictor, 10.8, x, vx=1.0)
    in_map = predictor.predict(ns(10.8)).in_map
    assert (in_map and in_map.pose) == (expected and pytest.approx(expected))
    assert predictor.add_pose(odometry(10.85, frame_id='map'), ns(10.85))
