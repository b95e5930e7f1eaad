"""A late localiser and a gyro, on a simulated base whose wheels slip."""

import dataclasses
import itertools
import math
import random

import numpy as np
import pytest

from platform_motion_py.core import Predictor, Settings, Twist
from platform_motion_py.core.delivery import delayed
from platform_motion_py.core.math import quaternion
from platform_motion_py.sim.base import BaseModel, Sensors, course

from support.motion import (
    START,
    compared,
    coverage,
    feed,
    messages,
    ns,
    odometry,
    ratio_to_arc,
    rms,
    seconds,
    simulate,
    spoiled,
    while_alive,
    without_commands,
)

SLIPPING = BaseModel(traction=Twist(0.85, 1.0, 0.7), step=0.01)
END = 30.0


@pytest.fixture(scope='module')
def drive():
    """Return a drive with a pose at each odometry sample, to thin out and to score against."""
    return simulate(END, SLIPPING, sensors=Sensors(pose_rate=20.0))


def thinned(events, every=4, keep=lambda t: True):
    return [
        e
        for e in events
        if not e.is_of('pose')
        or (round(seconds(e.now) * 20) % every == 0 and keep(seconds(e.now)))
    ]


def until(end, events):
    return [event for event in events if seconds(event.now) < end]


def late(events, latency=0.4):
    return list(delayed(events, latency, stream='pose'))


def in_map(events, truth, model='adaptive'):
    predictor, events = Predictor(Settings(model=model)), while_alive(events)
    rows = compared([p and p.in_map for p in feed(predictor, events)], messages(truth, 'pose'))
    return rows, predictor.status(events[-1].now)


def shuffled_by_delay(events):
    chance = random.Random(0)
    held = [e._replace(now=e.now + ns(chance.uniform(0.1, 3.0)) * e.is_of('pose')) for e in events]
    return sorted((e for e in held if e.now <= START + ns(END)), key=lambda event: event.now)


@pytest.mark.parametrize(
    ('arrange', 'most'),
    [
        pytest.param(lambda events: late(thinned(events)), 0.3, id='5 Hz'),
        pytest.param(lambda events: shuffled_by_delay(thinned(events)), 0.7, id='seconds late'),
    ],
)
def test_it_beats_composition_and_starts_no_worse(drive, arrange, most):
    (ours, status), (composed, _) = (
        in_map(arrange(drive), drive, model) for model in ('adaptive', 'constant_twist')
    )
    assert (rms(ours, 15) < most * rms(composed, 15)).all()
    assert (rms(ours, 0, 5) < 1.05 * rms(composed, 0, 5)).all()
    assert coverage(ours, 5) > 0.85
    assert status.disagreement is None


def test_a_relocalisation_is_followed_at_once_and_not_learned(drive):
    def jump(message, t):
        message.position[0] += 3.0 * (t > 7.99)

    plain = until(14.0, drive)
    jumped = spoiled(plain, jump, 'pose')
    (rows, status), (usual, _) = (in_map(late(thinned(e)), e) for e in (jumped, plain))
    assert rms(rows, 8.5)[0] < 1.5 * rms(usual, 8.5)[0]
    assert status.counts == {'relocalisation followed': 1}


def test_a_localiser_leaves_the_odometrys_prediction_alone(drive):
    def jump(message, t):
        message.position[0] += 3.0 * (t > 4.0)

    start = until(8.0, drive)
    localised, alone = (
        feed(Predictor(), delayed(events, 0.2))
        for events in (thinned(spoiled(start, jump, 'pose')), thinned(start, keep=lambda t: False))
    )
    assert [p.pose for p in localised] == [p.pose for p in alone]


def test_a_reset_of_the_odometry_does_not_move_the_robot_in_the_map(drive):
    def reset(message, t):
        message.position[0] -= 8.0 * (t > 12.02)

    rows, _ = in_map(late(thinned(spoiled(until(15.0, drive), reset))), drive)
    assert rows[rows[:, 0] > 11.0, 1].max() < 0.04


def test_a_localiser_that_dies_is_carried_on_and_named_and_taken_back(drive):
    events = late(thinned(drive, keep=lambda t: not 16 < t < 26))
    (ours, status), (composed, _) = (in_map(events, drive, m) for m in ('adaptive', 'kinematic'))
    assert rms(ours, 17, 26)[0] < 0.5 * rms(composed, 17, 26)[0]
    assert coverage(ours, 17, 26) > 0.9
    assert rms(ours, 27)[0] < 0.02
    assert 'check the localiser' in status.advice['pose missed: silent in motion']


def test_a_localiser_that_is_silent_at_rest_stays_put_with_no_warning():
    commands = ((t, c if t < 8 else Twist()) for t, c in course())
    events = simulate(20, SLIPPING, commands=commands, sensors=Sensors(pose_rate=20.0))
    predictor = Predictor()
    heard = feed(predictor, late(thinned(events, keep=lambda t: t < 10)))
    assert rms(compared([p.in_map for p in heard[220:]], messages(events, 'pose')))[0] < 0.01
    assert heard[240].in_map.covariance.theta < heard[-1].in_map.covariance.theta
    assert predictor.status(events[-1].now).advice == {}


def test_a_pose_alone_gives_the_pose_and_the_twist(drive):
    events = late([e for e in thinned(drive, 2) if not e.is_of('odom')], 0.3)
    ours, arc = (
        feed(Predictor(Settings(input='pose', model=model)), events, 'pose')
        for model in ('adaptive', 'constant_twist')
    )
    errors = [rms(compared(p, messages(drive, 'pose')), 10) for p in (ours, arc)]
    assert (errors[0] < 0.4 * errors[1]).all()
    speeds = {m.timestamp * 1000: 0.85 * m.velocity[0] for m in messages(drive)}
    assert np.std([p.twist.vx - speeds[p.stamp] for p in ours[100:-5]]) < 0.06
    assert ours[-1].frame_id == 'map'


def imu_drive(**sensors):
    events = simulate(16, BaseModel(step=0.01), sensors=Sensors(imu_rate=100.0, **sensors))
    return without_commands(events)


def trailing(events, delay):
    moved = spoiled(events, lambda m, _: setattr(m, 'timestamp', m.timestamp + delay), 'imu')
    return list(delayed(moved, delay * 1e-6, stream='imu'))


@pytest.mark.parametrize(
    ('make', 'most'),
    [
        pytest.param(
            lambda: imu_drive(
                imu_mounting=quaternion.from_euler(math.pi / 2, 0, 1), gyro_bias=0.1
            ),
            0.1,
            id='y up, and biased',
        ),
        pytest.param(lambda: imu_drive(gyro_scale=-180 / math.pi), 0.1, id='degrees, mirrored'),
        pytest.param(lambda: trailing(imu_drive(), 80_000), 0.25, id='trailing'),
    ],
)
def test_a_fresher_gyro_bridges_late_odometry_however_it_is_mounted(make, most):
    assert ratio_to_arc(make(), 0.3, start=10)[1] < most


def test_a_gyro_that_shows_only_noise_is_ignored_and_named():
    events, predictor = imu_drive(gyro_scale=0.0, gyro_noise=0.5), Predictor()
    blind = [e for e in events if not e.is_of('imu')]
    ours, without = feed(predictor, delayed(events, 0.3)), feed(Predictor(), delayed(blind, 0.3))
    assert ours[-1].pose == pytest.approx(without[-1].pose, abs=1e-3)
    assert 'does not follow the turns' in predictor.status(events[-1].now).disagreement


def test_a_gyro_that_falls_silent_is_dropped_without_a_jump():
    steps, drive = [], imu_drive()
    for end in 15.0, 0.0:
        events = [e for e in drive if not e.is_of('imu') or seconds(e.now) < end]
        yaws = [p.pose.theta for p in feed(Predictor(), delayed(events, 0.3))[280:320]]
        steps.append(np.abs(np.diff(np.unwrap(yaws))).max())
    assert steps[0] < 1.1 * steps[1]


def test_an_accelerometer_bridges_the_speed_and_moves_no_parked_robot():
    commands = ((t, c if t < 30 else Twist()) for t, c in course())
    base = BaseModel(twist_noise=0.0, step=0.01)
    events = simulate(36, base, commands=commands, sensors=Sensors(imu_rate=40))
    events, chance = without_commands(events), random.Random(0)
    times, speeds = np.transpose(
        [(seconds(e.now), e.content.velocity[0]) for e in events if e.is_of('odom')]
    )

    def feel(message, t):  # Its y axis points forward.
        forward = np.diff(np.interp((t - 0.025, t), times, speeds))[0] / 0.025
        message.acceleration = [chance.gauss(value, 0.05) for value in (0.0, forward, 9.81)]

    felt = spoiled(events, feel, 'imu')
    ours, without = (feed(Predictor(), delayed(each, 0.3)) for each in (felt, events))
    errors = [rms(compared(each, messages(events)), 15, 30)[0] for each in (ours, without)]
    assert errors[0] < 0.6 * errors[1]
    parked = ours[-1]
    assert parked.pose[:2] == pytest.approx(messages(events)[-1].position[:2], abs=1e-4)


@pytest.mark.parametrize(
    ('stream', 'fault', 'reason'),
    [
        ('pose', {'position': [math.nan, 0.0, 0.0]}, 'not finite or absurdly large'),
        ('pose', {'orientation': [0.0] * 4}, 'invalid quaternion'),
        ('pose', {'frame_id': 'other'}, 'second source'),
        ('pose', {'timestamp': 10**15}, 'stamped in the future'),
        ('imu', {'rotation_rate': [0.0, 0.0, math.inf]}, 'not finite or absurdly large'),
        ('imu', {'child_frame_id': 'other'}, 'second source'),
        ('imu', {'timestamp': 1}, 'too old'),
    ],
)
def test_bad_input_is_counted_named_and_survived(stream, fault, reason):
    predictor = Predictor()
    add = getattr(predictor, f'add_{stream}')
    for t, change in itertools.zip_longest((20.0, 20.05, 20.1), ({}, fault), fillvalue={}):
        message = odometry(t, t - 20.0, vx=1.0)
        predictor.add_motion(message, ns(t))
        assert add(dataclasses.replace(message, **change), ns(t)) == (not change)
    assert list(predictor.status(ns(20.1)).advice) == [f'{stream} dropped: {reason}']
    prediction = predictor.predict(ns(20.2))
    assert (prediction.in_map or prediction).pose == pytest.approx((0.2, 0.0, 0.0), abs=1e-6)


@pytest.mark.parametrize(('frame', 'warned'), [('laser', True), ('base_footprint', False)])
def test_a_pose_of_another_frame_than_the_odometry_is_doubted(frame, warned):
    predictor = Predictor()
    predictor.add_motion(odometry(10.0), ns(10.0))
    assert predictor.add_pose(odometry(10.0, child_frame_id=frame), ns(10.0))
    assert ('pose doubted: frames differ' in predictor.status(ns(10.0)).advice) == warned
