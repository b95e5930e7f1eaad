"""A car on a circle of 50 m, whose fix, IMU and velocity come at different rates and delays."""

import cmath
import math

import pytest

from platform_motion_py.core import PlatformMotionMessage, Predictor, Settings
from platform_motion_py.core.math import geodesy, quaternion

from support.motion import kinematic, ns

DATUM = -33.9, 151.2, 10.0
SPEED, TURN = 10.0, 0.2
STREAMS = {'fix': (5, 0.25), 'imu': (100, 0.01), 'velocity': (20, 0.08)}  # Hz, and delay in s


def place(t):
    return SPEED / TURN * 1j * (1 - cmath.exp(1j * TURN * (t - 10)))


def part(name, t, twist_frame):
    message, yaw = PlatformMotionMessage(timestamp=round(t * 1e6)), TURN * (t - 10)
    if name == 'fix':
        fix = geodesy.displaced(geodesy.from_degrees(*DATUM), place(t).real, place(t).imag)
        message.latitude, message.longitude, message.altitude = fix
    elif name == 'imu':
        message.orientation, message.rotation_rate = list(quaternion.from_yaw(yaw)), [0, 0, TURN]
    else:
        velocity = cmath.rect(SPEED, yaw if twist_frame == 'world' else 0.0)
        message.velocity = [velocity.real, velocity.imag, 0.0]
    return message


def run(end, ends=None, **settings):
    """Return the predictor at time `end`. Each stream in `ends` falls silent at its time."""
    predictor = kinematic(datum=DATUM, **settings)
    deliveries = sorted(
        (10.003 + i / rate + delay, 10.003 + i / rate, name)
        for name, (rate, delay) in STREAMS.items()
        for i in range(round(((ends or {}).get(name, end) - 10) * rate))
    )
    for now, t, name in deliveries:
        if now < end:
            predictor.add_ins_part(part(name, t, settings.get('twist_frame')), ns(now))
            predictor.predict(ns(now))
    return predictor


def miss(predictor, t):
    return abs(complex(*predictor.predict(ns(t)).pose[:2]) - place(t))


@pytest.mark.parametrize('twist_frame', ['body', 'world'])
def test_the_streams_are_joined_by_their_own_stamps(twist_frame):
    predictor = run(14.0, twist_frame=twist_frame)
    assert miss(predictor, 14.0) < 0.005
    assert predictor.predict(ns(14.01)).frame_id == 'map'
    status = predictor.status(ns(14.01))
    assert status.origin == pytest.approx((math.radians(-33.9), math.radians(151.2), 10.0))
    assert (status.counts, status.disagreement) == ({}, None)


def test_a_lost_fix_is_ridden_out_until_the_timeout():
    predictor = run(13.7, {'fix': 13.0})
    assert miss(predictor, 13.7) < 0.005
    assert predictor.predict(ns(13.9)) is None
    assert 'missing fix' in predictor.status(ns(13.9)).problem


def test_a_fix_waits_for_the_velocity_of_its_stamp_but_not_past_the_next_fix():
    predictor = kinematic(datum=DATUM)

    def speed_after(t, *names, delay=0.02):
        for name in names:
            message = part(name, t, 'body')
            if name == 'velocity':
                message.velocity[0] = t  # It gains 1 m/s each second, so its age shows.
            predictor.add_ins_part(message, ns(t + delay))
        return predictor.predict(ns(t + delay)).twist.vx

    for t in 10.0, 10.1, 10.2:
        speed_after(t, 'fix', 'imu', 'velocity')
    assert speed_after(10.3, 'fix', 'imu') == pytest.approx(10.2)
    assert speed_after(10.3, 'velocity', delay=0.03) == pytest.approx(10.3)
    for t in 10.4, 10.5:
        speed_after(t, 'fix', 'imu')
    assert predictor.status(ns(10.52)).age == pytest.approx(0.02)


def test_without_velocity_the_fixes_give_it():
    assert miss(run(14.0, {'velocity': 10.0}), 14.0) < 0.02


def test_without_an_imu_nothing_is_predicted_and_it_is_named():
    assert 'missing imu' in run(12.0, {'imu': 10.0}).status(ns(12.0)).problem


def test_a_part_with_nothing_in_it_is_counted():
    predictor = run(12.0)
    predictor.add_ins_part(PlatformMotionMessage(timestamp=12 * 10**6), ns(12.0))
    assert sum(predictor.status(ns(12.0)).counts.values()) == 1
    assert miss(predictor, 12.0) < 0.005


def test_a_turn_that_only_the_imu_has_seen_yet_is_predicted():
    def yaw(t):
        return TURN * (t - 10) - 2 * TURN * max(0.0, t - 15.8)

    predictor = Predictor(Settings(datum=DATUM))
    for now in (10 + i / 100 for i in range(601)):
        imu = part('imu', now, None)
        imu.orientation, imu.acceleration = list(quaternion.from_yaw(yaw(now))), [0.0, 0.0, 9.81]
        imu.rotation_rate[2] = TURN if now < 15.8 else -TURN
        predictor.add_ins_part(imu, ns(now))
        if round(now * 100) % 20 == 0 and now > 10.3:
            for name in 'velocity', 'fix':
                predictor.add_ins_part(part(name, now - 0.3, None), ns(now))
    assert predictor.predict(ns(16.0)).pose.theta == pytest.approx(yaw(16.0), abs=0.01)
