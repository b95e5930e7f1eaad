"""Inputs that are stamped by other clocks, on a simulated base."""

import random

import pytest

from platform_motion_py.core import Predictor, Settings, Twist
from platform_motion_py.sim.base import BaseModel, Sensors

from support.motion import kinematic, ns, odometry, rms, simulate, wander
from support.robot import every, on_clock, only, run

CLOCKS = {
    'ahead': lambda t: 0.3,
    'far behind': lambda t: -90.0,
    'gaining': lambda t: 2.0 + 0.016 * t,
    'losing': lambda t: -0.005 * t,
    'stepped forward': lambda t: 0.25 * (t > 15),
    'stepped back': lambda t: -0.5 * (t > 15),
    'rebooted': lambda t: -110.0 * (t > 15),
    'one stray stamp': lambda t: 1000.0 * (abs(t - 15) < 0.01),
}


@pytest.fixture(scope='module')
def drive():
    sensors = Sensors(pose_rate=20.0, imu_rate=40.0)
    return simulate(24, BaseModel(step=0.01), commands=wander(), sensors=sensors)


def jittered(events, extra=lambda t: 0.0):
    """Delay the odometry by a random time, in order."""
    chance, last, result = random.Random(0), 0, []
    for event in events:
        if event.is_of('odom'):
            delay = chance.expovariate(1 / 0.02) + extra(event.now * 1e-9 - 100.0)
            last = max(last, event.now + ns(delay))
            event = event._replace(now=last)
        result.append(event)
    return result


@pytest.fixture(scope='module')
def on_true_stamps(drive):
    return run(jittered(only(drive, 'odom', 'cmd')), drive, model='kinematic').rows


@pytest.mark.parametrize('clock', ['ahead', 'far behind', 'stepped forward', 'stepped back'])
def test_by_default_a_clock_that_cannot_be_ours_is_followed(drive, clock):
    events = on_clock(only(drive, 'odom', 'cmd'), CLOCKS[clock], 'odom')
    result = run(events, drive, model='kinematic', latencies={'odom': 0.002})
    assert result.status.clock_offsets['odometry'] == pytest.approx(CLOCKS[clock](24), abs=0.01)
    assert rms(result.rows, 16)[0] < 0.002
    assert len(result.rows) > 0.98 * 24 * 20
    assert result.warnings == []


def test_by_default_a_slow_link_is_not_taken_for_a_clock(drive):
    events = only(drive, 'odom', 'cmd')
    slow = run(events, drive, model='kinematic', latencies={'odom': 0.8}).status
    assert (slow.clock_offsets, slow.age) == ({}, pytest.approx(0.8))
    assert run(events, drive, model='kinematic', latencies={'odom': 4.0}).predictions == []


@pytest.mark.parametrize('settings', [{}, {'stamp_clock': 'own', 'link_delay': 0.15}], ids=str)
def test_a_lasting_rise_of_the_link_delay_is_not_taken_for_a_clock(settings):
    predictor = kinematic(**settings)
    for i in range(900):  # It lasts for longer than the estimate's memory of a minute.
        t = 10.0 + i / 10
        now = t + (0.15 if t < 20.0 else 0.6)
        predictor.add_motion(odometry(t, t, vx=1.0), ns(now))
    assert predictor.predict(ns(now)).pose.x == pytest.approx(now, abs=0.005)
    assert predictor.status(ns(now)).advice == {}


@pytest.mark.parametrize('step', [0.0, 0.25, -0.5])
def test_a_clock_that_steps_keeps_the_latency_of_a_link_that_has_cleared(step):
    predictor = kinematic()
    for i in range(300):
        t = 10.0 + i / 10
        now = t + min(0.3, max(0.05, 0.3 - 0.1 * (t - 18.0)))
        predictor.add_motion(odometry(t + step * (t > 30.0), t, vx=1.0), ns(now))
    assert predictor.predict(ns(now)).pose.x == pytest.approx(now, abs=0.005)


@pytest.mark.parametrize(
    ('ahead', 'dropout'),
    [
        pytest.param(lambda t: 0.5 * (t > 30.0), 1.5, id='steps in a dropout'),
        pytest.param(lambda t: min(0.5, max(0.0, 0.083 * (t - 30.0))), 0.0, id='slews'),
    ],
)
def test_a_clock_that_gets_ahead_with_no_visible_step_keeps_the_latency(ahead, dropout):
    predictor = kinematic()
    for i in range(400):
        t = 10.0 + i / 10
        if not 29.5 < t < 29.5 + dropout:
            predictor.add_motion(odometry(t + ahead(t), t, vx=1.0), ns(t + 0.15))
    assert predictor.predict(ns(t + 0.15)).pose.x == pytest.approx(t + 0.15, abs=0.015)


@pytest.mark.parametrize('clock', sorted(CLOCKS.keys() - {'ahead', 'far behind'}))
def test_another_clock_is_followed_with_no_jump(drive, on_true_stamps, clock):
    events = jittered(on_clock(only(drive, 'odom', 'cmd'), CLOCKS[clock], 'odom'))
    result = run(events, drive, model='kinematic', stamp_clock='own', link_delay=0.2)
    assert len(result.rows) == len(on_true_stamps)
    assert rms(result.rows, 8)[0] < rms(on_true_stamps, 8)[0] + 0.002
    assert result.rows[160:, 1].max() < on_true_stamps[160:, 1].max() + 0.015
    assert result.warnings == []
    assert result.status.clock_offsets['odometry'] == pytest.approx(CLOCKS[clock](24), abs=0.01)


def test_a_congested_link_is_not_taken_for_a_step(drive):
    events = only(drive, 'odom', 'cmd')
    true, own = (
        run(jittered(given, lambda t: 0.5 * (12 < t < 20)), drive, model='kinematic', **settings)
        for given, settings in (
            (events, {}),
            (on_clock(events, lambda t: 50, 'odom'), {'stamp_clock': 'own', 'link_delay': 0.2}),
        )
    )
    assert rms(own.rows, 12, 20)[0] < rms(true.rows, 12, 20)[0] + 0.002
    assert true.warnings == []


@pytest.mark.parametrize(
    ('robots', 'localisers'),
    [
        pytest.param(CLOCKS['stepped forward'], CLOCKS['stepped forward'], id='one that steps'),
        pytest.param(lambda t: 22.0, lambda t: 0.0, id='the localiser on ours'),
        pytest.param(lambda t: -0.4, lambda t: 0.0, id='on ours, and the robot a little behind'),
        pytest.param(lambda t: 0.0, lambda t: 0.016 * t, id='the localiser drifts'),
    ],
)
def test_streams_keep_their_spacing_whichever_clocks_they_are_on(drive, robots, localisers):
    events = on_clock(on_clock(every(2, drive), robots, 'odom', 'imu'), localisers, 'pose')
    latencies = {'imu': 0.1, 'odom': 0.15, 'pose': 0.3}
    settings = {'model': 'kinematic', 'stamp_clock': 'own', 'link_delay': 0.1}
    result = run(events, drive, latencies=latencies, **settings)
    assert rms(result.rows, 8)[0] < 0.012
    assert result.warnings == []


@pytest.mark.parametrize(
    ('stream', 'clock', 'latency', 'seen'),
    [
        ('odom', CLOCKS['stepped forward'], 0.4, 'is 0.150 s, after a change of -0.25 s'),
        ('odom', CLOCKS['stepped back'], 0.02, 'is 0.520 s, after a change of +0.50 s'),
        ('odom', lambda t: 0.05, 0.02, 'odometry stamps is -0.030 s'),
        ('pose', lambda t: 0.016 * t, 0.5, 'least age of the pose stamps is 0.1'),
    ],
)
def test_a_clock_that_should_be_ours_and_is_not_is_named(drive, stream, clock, latency, seen):
    events = on_clock(only(drive, 'odom', stream), clock, stream)
    settings = {'model': 'kinematic', 'stamp_clock': 'shared'}
    (warning,) = run(events, drive, latencies={stream: latency}, **settings).warnings
    assert seen in warning
    assert 'stamp_clock' in warning


@pytest.mark.parametrize(('ahead', 'age'), [(0.0, 0.0), (500.0, 0.2), (-77.0, 0.0)])
def test_a_command_is_timed_by_the_clock_that_fits_its_stamp(ahead, age):
    """It is stamped by ours, by the robot's behind the link, or by one that is not known."""
    predictor = kinematic(stamp_clock='own', link_delay=0.2)
    predictor.add_motion(odometry(599.8), ns(100.0))
    assert predictor.add_command(Twist(1.0), ns(100.0), ns(100.0 + ahead - age))
    assert predictor.predict(ns(100.1)).twist.vx == pytest.approx(0.1 + age)


def test_link_delay_takes_effect_at_once():
    predictor = Predictor(Settings(stamp_clock='own'))
    predictor.add_motion(odometry(5.0), ns(100.0))
    predictor.set_settings(Settings(stamp_clock='own', link_delay=0.5))
    for i in range(1, 20):
        predictor.add_motion(odometry(5.0 + i / 20), ns(100.0 + i / 20))
    assert predictor.status(ns(100.95)).age == pytest.approx(0.5)
