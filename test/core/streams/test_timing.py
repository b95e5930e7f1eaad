"""A link that dies, and commands that repeat their stamps."""

import math

import pytest

from platform_motion_py.core import Predictor, Settings, Twist

from support.motion import hear, kinematic, ns, odometry


def cruising(arrival=lambda t: t + 0.3, until=5.0):
    predictor = Predictor(Settings(odom_timeout=3.0, command_timeout=0.0))
    for i in range(round(until * 20) + 1):
        t = 10.0 + i / 20
        predictor.add_command(Twist(0.5), ns(arrival(t)))
        predictor.add_motion(odometry(t, 0.5 * (t - 10.0), vx=0.5), ns(arrival(t)))
    return predictor


def test_a_slow_link_is_not_overdue_between_its_messages():
    predictor = cruising()
    assert not predictor.predict(ns(15.55)).overdue
    assert not predictor.status(ns(15.55)).advice


@pytest.mark.parametrize('silence', [0.35, 2.5])
def test_a_dead_link_is_a_warning_and_the_covariance_allows_for_a_stop(silence):
    predictor, now = cruising(), ns(15.3 + silence)
    found = predictor.predict(now)
    assert found.overdue
    assert 'the odometry is overdue' in predictor.status(now).advice['odometry overdue']
    assert 1.5 < (found.pose.x - 2.5) / math.sqrt(found.covariance.xx) <= 2.0
    assert found.twist.vx / math.sqrt(found.covariance.vx) <= 2.0


def test_a_link_that_always_delivers_in_bursts_is_overdue_only_past_those():
    predictor = cruising(lambda t: math.ceil(2.0 * t) / 2.0 + 0.01)
    assert [predictor.predict(ns(now)).overdue for now in (15.5, 15.9)] == [False, True]


def test_long_stalls_never_become_normal():
    predictor = cruising(lambda t: math.ceil(t / 1.5) * 1.5 + 0.01, until=8.0)
    assert predictor.predict(ns(18.9)).overdue


def test_one_dropout_does_not_make_the_next_one_normal():
    predictor = cruising(lambda t: max(t, 13.0) if t > 11.0 else t)
    assert predictor.predict(ns(15.4)).overdue


def test_commands_under_one_stamp_each_count_from_when_they_came():
    predictor = kinematic(acc_lim_x=1000.0, odom_timeout=2.0)
    hear(predictor, 10.0)
    for i, speed in enumerate((1.0, 0.75, 0.5, 0.25, 0.0)):
        assert predictor.add_command(Twist(speed), ns(10.01 + 0.2 * i), ns(10.0))
    assert predictor.predict(ns(11.0)).pose.x == pytest.approx(0.5, abs=1e-3)
    assert not predictor.status(ns(11.0)).advice
