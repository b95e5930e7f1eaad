"""Localisers, odometry and gyros that misbehave beside one another, on a simulated base."""

import pytest

from platform_motion_py.core import Predictor, Settings
from platform_motion_py.core.delivery import delayed
from platform_motion_py.sim.base import BaseModel, Sensors

from support.motion import compared, feed, messages, rms, seconds, simulate, spoiled
from support.robot import every


@pytest.fixture(scope='module')
def drive():
    """Return a drive on wheels that never slip, with a pose at each odometry sample."""
    return simulate(16, BaseModel(step=0.01), sensors=Sensors(pose_rate=20.0))


def tick(event):
    return round(seconds(event.now) * 20)


def in_map(events, drive, model='adaptive'):
    """Return the errors in the map, and the warnings."""
    predictor = Predictor(Settings(model=model))
    predictions = feed(predictor, delayed(events, 0.3, stream='pose'))
    rows = compared([p and p.in_map for p in predictions], messages(drive, 'pose'))
    return rows, ' '.join(predictor.status(events[-1].now).advice.values())


def test_with_nothing_to_gain_it_stays_with_composition():
    drive = simulate(40, BaseModel(step=0.01), sensors=Sensors(pose_rate=20.0))
    ours, composed = (
        rms(in_map(every(20, drive), drive, m)[0]) for m in ('adaptive', 'kinematic')
    )
    assert (ours < 1.15 * composed).all()


@pytest.mark.parametrize('restamped', [False, True])
def test_a_slow_pose_that_is_sent_again_and_again_counts_once(drive, restamped):
    events, last = [], None
    for event in drive:
        if event.is_of('pose'):
            last = event.content if last is None or tick(event) % 20 == 0 else last.copy()
            last.timestamp = event.content.timestamp if restamped else last.timestamp
            event = event._replace(content=last)
        events.append(event)
    rows, warnings = in_map(events, drive, 'kinematic')
    assert (rms(rows, 3.0) < 0.01).all()
    assert ('repeated' if restamped else 'twice') in warnings


def test_two_localisers_are_not_mixed(drive):
    def second(message, t):
        message.position[0] += 0.5 * (round(t * 20) % 4 == 2 and t > 3.0)

    rows, warnings = in_map(every(2, spoiled(drive, second, 'pose')), drive, 'kinematic')
    assert rms(rows, 5.0)[0] < 0.01
    assert 'two sources' in warnings


def test_a_small_correction_is_followed_in_full(drive):
    def nudge(message, t):
        message.position[0] += 0.1 * (t > 11.9)

    nudged = spoiled(drive, nudge, 'pose')
    events = [e for e in every(4, nudged) if not e.is_of('pose') or seconds(e.now) < 12.3]
    assert rms(in_map(events, nudged)[0], 12.6, 14.0)[0] < 0.025


@pytest.mark.parametrize('outage', [0.9, 2.5])
def test_travel_during_an_outage_of_the_odometry_is_not_lost(drive, outage):
    silent = {'odom': (10.0, 10.0 + outage), 'pose': (9.5, 99.0)}
    events = [
        e
        for e in drive
        if not any(e.is_of(name) and a < seconds(e.now) < b for name, (a, b) in silent.items())
    ]
    assert rms(in_map(events, drive, 'kinematic')[0], 13.0, 15.0)[0] < 0.02


@pytest.mark.parametrize(('rate', 'length'), [(35.0, 0.01), (2000.0, 0.07)])
def test_a_gyro_that_spikes_goes_on_helping(rate, length):
    def spike(message, t):
        if 6.0 <= t < 6.0 + length:
            message.rotation_rate[2] = rate

    def yaw_error(events):
        rows = compared(feed(Predictor(), delayed(events, 0.3)), messages(events))
        return rms(rows, 6.0 if length < 0.02 else 9.0)[1]

    events = simulate(12, BaseModel(step=0.01), sensors=Sensors(imu_rate=50.0))
    assert yaw_error(spoiled(events, spike, 'imu')) < yaw_error(events) + 0.003
