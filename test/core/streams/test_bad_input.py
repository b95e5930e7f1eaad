import math

import pytest

from platform_motion_py.core import PlatformMotionMessage, Twist

from support.motion import command, hear, kinematic, ns, odometry

MODELS = pytest.mark.parametrize('model', ['kinematic', 'adaptive'])


def cruise(predictor, start, end, x=0.0):
    """Deliver 20 Hz odometry at 0.5 m/s."""
    for i in range(round((end - start) * 20) + 1):
        assert hear(predictor, start + i / 20, x + i / 40, vx=0.5)


@pytest.mark.parametrize(
    'fault',
    [
        *({name: value} for name in ('x', 'vx') for value in (math.nan, math.inf, 1e256)),
        {'omega': -math.inf},
        {'orientation': [0.0] * 4},
        {'orientation': [0.0, 0.0, math.nan, 1.0]},
    ],
    ids=str,
)
def test_bad_odometry_is_dropped_and_counted_and_the_next_is_used(fault):
    predictor = kinematic()
    hear(predictor, 10.0, vx=0.5)
    assert not hear(predictor, 10.05, **fault)
    assert predictor.predict(ns(10.1)).pose.x == pytest.approx(0.05)
    assert sum(predictor.status(ns(10.1)).counts.values()) == 1
    assert hear(predictor, 10.1, 0.051, vx=0.5)
    assert predictor.predict(ns(10.2)).pose.x == pytest.approx(0.101)


@pytest.mark.parametrize('value', [math.nan, math.inf, 1e256])
def test_a_bad_command_is_dropped_and_counted_and_the_next_is_used(value):
    predictor = kinematic()
    hear(predictor, 10.0, vx=0.5)
    assert not command(predictor, 10.05, value)
    assert predictor.predict(ns(10.1)).pose.x == pytest.approx(0.05)
    assert sum(predictor.status(ns(10.1)).counts.values()) == 1
    assert command(predictor, 10.1, 1.0)
    assert predictor.predict(ns(10.2)).twist.vx == pytest.approx(0.6)


def test_a_message_with_too_little_in_it_says_what_is_missing():
    predictor = kinematic()
    assert not predictor.add_motion(PlatformMotionMessage(timestamp=10**7), ns(10.0))
    assert 'missing a position, or latitude and longitude' in predictor.status(ns(10.0)).problem
    predictor.add_motion(PlatformMotionMessage(timestamp=10**7, position=[0, 0, 0]), ns(10.0))
    assert 'missing an orientation or a heading' in predictor.status(ns(10.0)).problem


@MODELS
def test_a_yaw_rate_spike_at_the_wrap_is_neither_integrated_nor_learned(model):
    predictor, rate = kinematic(model=model), (math.tau - 6.26) / 0.05
    for i in range(-40, 40):
        theta = math.remainder(3.13 + rate * i / 20, math.tau)
        hear(predictor, 10.0 + i / 20, theta=theta, omega=-125.0 if i == 1 else rate)
        prediction = predictor.predict(ns(10.04 + i / 20))
        assert prediction.twist.omega == pytest.approx(rate, abs=1e-6)
    status = predictor.status(ns(12.0))
    assert (status.counts, status.exceeded) == ({'twist mended: spike': 1}, {})


@MODELS
def test_a_lone_stray_pose_is_ignored(model):
    predictor = kinematic(model=model)
    cruise(predictor, 10.0, 11.0)
    assert not hear(predictor, 11.05, 7.0, vx=0.5)
    assert predictor.predict(ns(11.06)).pose.x == pytest.approx(0.53)
    assert hear(predictor, 11.1, 0.55, vx=0.5)


@MODELS
def test_a_pose_that_jumps_and_stays_is_followed_by_its_second_sample(model):
    predictor = kinematic(model=model)
    cruise(predictor, 10.0, 11.0)
    hear(predictor, 11.05, 7.0, vx=0.5)
    cruise(predictor, 11.1, 11.1, 7.025)
    assert predictor.predict(ns(11.2)).pose.x == pytest.approx(7.075)
    assert predictor.status(ns(11.2)).counts['pose reset followed'] == 1


def test_old_duplicate_and_restamped_odometry_is_dropped():
    predictor = kinematic()
    cruise(predictor, 10.0, 11.0)
    assert not predictor.add_motion(odometry(10.9, 0.45, vx=0.5), ns(11.01))
    assert not predictor.add_motion(odometry(11.0, 0.5, vx=0.5), ns(11.01))
    assert not hear(predictor, 11.02, 0.5, vx=0.5)
    assert predictor.predict(ns(11.1)).pose.x == pytest.approx(0.55)


@pytest.mark.parametrize('key', ['frame_id', 'child_frame_id', 'src_guid'])
def test_a_second_source_is_ignored_until_the_first_goes_stale(key):
    def other(t):
        message = odometry(t, 50.0, vx=0.1)
        if key == 'src_guid':
            message.header.src_guid = 2**63 + 1
        else:
            setattr(message, key, 'other')
        return predictor.add_motion(message, ns(t))

    predictor = kinematic()
    cruise(predictor, 10.0, 11.0)
    assert not any(other(t) for t in (11.01, 11.02, 11.9))
    assert predictor.predict(ns(11.9)).pose.x == pytest.approx(0.95)
    assert other(12.1)
    assert not hear(predictor, 12.15, 1.0, vx=0.5)
    assert predictor.predict(ns(12.2)).pose.x == pytest.approx(50.01)


@pytest.mark.parametrize(('twist_frame', 'warned'), [('body', True), ('world', False)])
def test_a_twist_in_the_world_frame_is_noticed_or_configured(twist_frame, warned):
    predictor = kinematic(twist_frame=twist_frame)
    for i in range(80):
        hear(predictor, 10.0 + i / 20, 0.0, i / 40, math.pi / 2, 0.0, 0.5)
    advice = predictor.status(ns(14.0)).disagreement
    assert advice.endswith('set twist_frame: world') if warned else advice is None
    if not warned:
        assert predictor.predict(ns(14.0)).pose[:2] == pytest.approx((0.0, 2.0))


def test_a_command_on_another_clock_is_dropped_if_the_clock_should_be_shared():
    predictor = kinematic(stamp_clock='shared')
    assert not predictor.add_command(Twist(1.0), ns(1.7e9), ns(3617.0))
    assert 'use_sim_time' in predictor.status(ns(1.7e9)).advice['command dropped: too old']


def test_a_smoothed_twist_raises_no_alarm_at_a_stop():
    predictor = kinematic()
    for i in range(200):
        vx = 0.5 * math.exp(min(0, 100 - i) / 10)
        hear(predictor, 10.0 + i / 20, min(i, 100) / 40, vx=vx)
        assert predictor.status(ns(10.0 + i / 20)).disagreement is None
