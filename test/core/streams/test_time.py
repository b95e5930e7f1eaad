import math

import pytest

from support.motion import command, hear, kinematic, ns, odometry


def test_a_clock_set_back_clears_the_histories_and_output_resumes():
    predictor = kinematic()
    hear(predictor, 203.3, 40.0, vx=1.0)
    command(predictor, 203.3, -1.0)
    assert predictor.predict(ns(203.4))
    assert predictor.predict(ns(162.5)) is None
    hear(predictor, 162.55, vx=0.5)
    prediction = predictor.predict(ns(162.65))
    assert (prediction.stamp, prediction.pose.x) == (ns(162.65), pytest.approx(0.05))


@pytest.mark.parametrize(('stamp', 'now'), [(3617.0, 1.7e9), (1.7e9, 3617.0)])
def test_stamps_on_another_clock_give_no_output_and_name_the_offset(stamp, now):
    predictor = kinematic(stamp_clock='shared')
    predictor.add_motion(odometry(stamp, vx=1.0), ns(now))
    assert predictor.predict(ns(now + 0.01)) is None
    problem = predictor.status(ns(now + 0.01)).problem
    assert '1699996383' in problem
    assert 'use_sim_time' in problem


def test_a_zero_stamp_stands_for_the_arrival():
    predictor = kinematic()
    predictor.add_motion(odometry(0.0, vx=1.0), ns(100.0))
    assert predictor.predict(ns(100.05)).pose.x == pytest.approx(0.05)
    assert list(predictor.status(ns(100.05)).advice) == ['odometry mended: no stamp']


def test_a_stamp_slightly_ahead_is_skew_and_is_used():
    predictor = kinematic()
    assert predictor.add_motion(odometry(10.1, 1.0, vx=1.0), ns(10.0))
    assert predictor.predict(ns(10.02)).pose.x == pytest.approx(0.92)
    assert not predictor.add_motion(odometry(10.2, 1.1, vx=1.0), ns(10.05))


def test_stale_odometry_gives_nothing_and_says_why():
    predictor = kinematic(odom_timeout=0.3)
    hear(predictor, 10.0, vx=1.0)
    assert predictor.predict(ns(10.3))
    assert (predictor.predict(ns(10.31)), predictor.path(ns(10.31))) == (None, [])
    assert 'odom_timeout' in predictor.status(ns(10.31)).problem


def test_the_last_state_is_still_known_when_only_commands_have_come_for_an_hour():
    predictor = kinematic(model='adaptive')
    hear(predictor, 10.0, 2.0, vx=1.0)
    for i in range(120):
        command(predictor, 10.0 + 30.0 * i, 1.0)
    assert predictor.state_at(ns(10.0)).pose.x == pytest.approx(2.0)


def test_a_prediction_does_not_depend_on_earlier_ticks():
    poses = []
    for ticks in [10.5], [10.1, 10.2, 10.3, 10.5]:
        predictor = kinematic()
        hear(predictor, 10.0, vx=0.2, omega=0.3)
        command(predictor, 10.0, 1.0, 0.0, -1.0)
        poses.append([predictor.predict(ns(t)).pose for t in ticks][-1])
    assert poses[0] == poses[1]


def test_reset_forgets_the_odometry_and_the_counts():
    predictor = kinematic()
    hear(predictor, 10.0, vx=20.0)
    hear(predictor, 10.0, vx=20.0)
    predictor.reset()
    status = predictor.status(ns(10.1))
    assert (predictor.predict(ns(10.1)), status.counts, status.exceeded) == (None, {}, {})


def test_the_status_scores_predictions_against_later_odometry():
    predictor = kinematic()
    for i in range(100):
        predictor.add_motion(odometry(10 + i / 20, i / 20, vx=0.9), ns(10.2 + i / 20))
        predictor.predict(ns(10.2 + i / 20))
    status = predictor.status(ns(15.15))
    assert (status.age, status.rate) == pytest.approx((0.2, 20.0))
    # A consumer reads between messages too, so the newest is 0.2 to 0.25 s old.
    assert status.accuracy.predicted.position == pytest.approx(0.0225, abs=0.0005)
    assert status.accuracy.unpredicted.position == pytest.approx(0.225, abs=0.005)


def test_the_status_compares_the_map_pose_with_what_tf_composes():
    """The wheels report 1 m/s of a true 0.8, and a pose comes each second, 0.3 s late."""
    predictor = kinematic()
    for i in range(1200):
        hear(predictor, t := 10 + i / 50, i / 50, vx=1.0)
        if i % 50 == 15:
            predictor.add_pose(odometry(t - 0.3, 0.8 * (t - 10.3), frame_id='map'), ns(t))
    slipped = 0.2 * math.sqrt(0.8**2 + 1 / 12)  # over an age that is uniform from 0.3 to 1.3 s
    _, arc, composed = predictor.status(ns(t)).map_accuracy
    assert arc.position == pytest.approx(slipped, rel=0.03)
    assert composed.position == pytest.approx(slipped - 0.01, rel=0.03)
