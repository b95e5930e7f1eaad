"""Faults of real drivers, on a simulated base whose 20 Hz odometry is 0.2 s late."""

import math

import numpy as np
import pytest

from platform_motion_py.core import Predictor, Settings
from platform_motion_py.core.delivery import delayed
from platform_motion_py.core.math import quaternion
from platform_motion_py.sim.base import BaseModel

from support.motion import (
    compared,
    coverage,
    feed,
    messages,
    ns,
    rms,
    seconds,
    simulate,
    spoiled,
    twist_of,
    wander,
    without_commands,
)

LATENCY, END = 0.2, 18.0
OPTICAL = quaternion.from_euler(-math.pi / 2, 0.0, -math.pi / 2)


@pytest.fixture(scope='module')
def clean():
    return simulate(END, BaseModel(twist_noise=0.005, step=0.01), commands=wander())


def run(events, model='kinematic'):
    """Return the predictions, and the status and all the warnings at the end."""
    predictor = Predictor(Settings(model=model))
    predictions = feed(predictor, delayed(events, LATENCY))
    status = predictor.status(events[-1].now + ns(LATENCY))
    return predictions, status, [*status.advice.values(), *filter(None, [status.disagreement])]


def assert_right(predictions, clean, start=10.0):
    truth = {m.timestamp * 1000: twist_of(m) for m in messages(clean)}
    unpredicted = LATENCY * np.sqrt(np.mean([twist.vx**2 for twist in truth.values()]))
    assert rms(compared(predictions, messages(clean)), start)[0] < 0.25 * unpredicted
    misses = [
        np.subtract(p.twist, truth[p.stamp])
        for p in predictions
        if p and p.stamp in truth and seconds(p.stamp) > start
    ]
    assert (np.sqrt(np.mean(np.square(misses), axis=0)) < (0.06, 0.06, 0.15)).all()


def scaled(linear, angular, start=0.0, end=math.inf):
    def spoil(message, t):
        if start <= t < end:
            message.velocity[0] *= linear
            message.rotation_rate[2] *= angular

    return spoil


def unsigned(message, _):
    message.rotation_rate[2] = abs(message.rotation_rate[2])


def stuck(message, t):
    if t > 4.0:
        message.velocity[0], message.rotation_rate[2] = 0.3, 0.4


def turned(rotation):
    def spoil(message, _):
        back = quaternion.inverse(rotation)
        message.orientation = list(quaternion.multiply(message.orientation, rotation))
        message.velocity = list(quaternion.apply(back, message.velocity))
        message.rotation_rate = list(quaternion.apply(back, message.rotation_rate))

    return spoil


def test_clean_input_raises_no_warning(clean):
    predictions, status, warnings = run(clean, 'adaptive')
    assert_right(predictions, clean)
    assert (warnings, status.counts) == ([], {})


@pytest.mark.parametrize(
    ('spoil', 'cause'),
    [
        pytest.param(scaled(0, 0), 'linear.x and angular.z stays at zero', id='no twist'),
        pytest.param(scaled(1, 1e-10), "'s angular.z stays at zero", id='a vanishing yaw rate'),
        pytest.param(scaled(1, 180 / math.pi), 'angular.z is 57.', id='degrees'),
        pytest.param(scaled(1000, 1), 'linear.x is 1e+03 times', id='millimetres'),
        pytest.param(scaled(1, -1), 'angular.z is -', id='mirrored'),
        pytest.param(unsigned, 'angular.z ', id='no sign'),
        pytest.param(stuck, 'it is stuck', id='frozen'),
        pytest.param(turned((1.0, 0.0, 0.0, 0.0)), 'upside down', id='upside down'),
        pytest.param(turned(OPTICAL), 'optical frame', id='optical frame'),
    ],
)
def test_a_wrong_twist_is_corrected_and_one_warning_names_the_cause(clean, spoil, cause):
    predictions, _, warnings = run(spoiled(clean, spoil), 'adaptive')
    assert_right(predictions, clean, start=13.0)
    (warning,) = warnings
    assert cause in warning


def test_a_child_frame_that_is_upside_down_is_given_as_it_came(clean):
    events = spoiled(clean[:200], turned((1.0, 0.0, 0.0, 0.0)))
    last = feed(Predictor(), events)[-1]
    alike = np.dot(last.orientation(last.pose.theta), messages(events)[-1].orientation)
    assert abs(alike) == pytest.approx(1.0)


def test_swapped_axes_are_not_taken_for_a_pose_that_stands_still(clean):
    def swap(message, _):
        message.velocity[:2] = message.velocity[1::-1]

    predictions, _, (warning,) = run(spoiled(clean, swap))
    assert_right(predictions, clean, start=13.0)
    assert 'linear.x stays at zero' in warning


def test_a_pose_that_is_updated_less_often_than_its_twist_is_used_when_fresh(clean):
    fresh = []

    def hold(message, t):
        if not fresh or round(t * 20) % 4 == 0:
            fresh[:] = message.position, message.orientation
        message.position, message.orientation = map(list, fresh)

    predictions, _, (warning,) = run(spoiled(clean, hold))
    assert coverage(compared(predictions, messages(clean)), 10.0) > 0.85
    assert 'repeated under new stamps' in warning


def test_the_warning_ends_when_the_fault_does(clean):
    predictions, _, warnings = run(spoiled(clean, scaled(0, 0, end=8)))
    assert_right(predictions, clean, start=8.5)
    assert warnings == []


def test_a_passing_fault_does_not_cost_what_was_learned(clean):
    predictor = Predictor()
    feed(predictor, spoiled(clean, scaled(0, 0, start=14)))
    status = predictor.status(clean[-1].now)
    assert (bool(status.disagreement), status.learning) == (True, False)


@pytest.mark.parametrize('commanded', [True, False])
def test_a_pose_that_never_moves_is_named(clean, commanded):
    def freeze(message, _):
        message.position, message.orientation = [0.0] * 3, list(quaternion.IDENTITY)

    events = spoiled(clean, freeze)
    predictions, _, (warning,) = run(events if commanded else without_commands(events))
    assert 'the pose stands still' in warning
    assert predictions[-6].twist == pytest.approx(twist_of(messages(clean)[-2]), abs=0.12)


def test_of_two_publishers_with_the_same_frames_one_is_kept_to(clean):
    def aside(message, _):
        message.timestamp += 15_000
        message.position[1] += 0.5

    twins = [e._replace(now=e.now + ns(0.015)) for e in without_commands(spoiled(clean, aside))]
    predictions, _, (warning,) = run(sorted(clean + twins, key=lambda event: event.now))
    assert_right(predictions, clean, start=1.0)
    assert 'two sources' in warning


@pytest.mark.parametrize(
    'restamp',
    [
        pytest.param(lambda us: us // 10**6 * 10**6 + us % 10**6 // 1000, id='wrong unit'),
        pytest.param(lambda us: us // 200_000 * 200_000, id='a slow clock'),
    ],
)
def test_stamps_that_stand_still_are_filled_in_and_named(clean, restamp):
    events = spoiled(clean, lambda m, _: setattr(m, 'timestamp', restamp(m.timestamp)))
    predictions, _, warnings = run(events)
    assert_right(predictions, clean)
    assert any('stamps stand still' in warning for warning in warnings)


def test_of_samples_stamped_on_receipt_in_a_bunch_the_newest_counts(clean):
    def bunch(message, t):
        later = -round(t * 20) % 5
        message.timestamp += later * 50_000 - later * 20

    events = [
        e._replace(now=e.content.timestamp * 1000) if e.is_of('odom') else e
        for e in spoiled(clean, bunch)
    ]
    predictions, _, _ = run(sorted(events, key=lambda event: event.now))
    assert_right(predictions, clean)
    assert coverage(compared(predictions, messages(clean)), 5) > 0.85


def test_utm_coordinates_in_float32_reset_nothing_and_the_ellipse_holds(clean):
    def far(kind):
        def spoil(message, _):
            x, y, _ = message.position
            message.position[:2] = float(kind(x + 500_000.0)), float(kind(y + 5_000_000.0))

        return spoiled(clean, spoil)

    predictions, status, (warning,) = run(far(np.float32))
    assert 'resolution' in warning
    assert 'pose reset followed' not in status.counts
    assert coverage(compared(predictions, messages(far(float))), 1) > 0.88


def test_two_unrelated_outliers_in_a_row_are_both_dropped(clean):
    def stray(message, t):
        message.position[0] = {240: 7.0, 241: -300.0}.get(round(t * 20), message.position[0])

    predictions, status, _ = run(spoiled(clean, stray))
    assert_right(predictions, clean)
    assert status.counts == {'odometry dropped: pose jumped': 2}


def test_small_corrections_of_the_pose_are_followed_and_not_learned(clean):
    def correct(message, t):
        message.position[0] += 0.02 * ((t + 0.01) // 2)

    events = spoiled(clean, correct)
    predictions, _, warnings = run(events, 'adaptive')
    expected, _, _ = run(clean, 'adaptive')
    rows, usual = compared(predictions, messages(events)), compared(expected, messages(clean))
    unforeseeable = (rows[:, 0] + 0.01) % 2 < LATENCY
    assert rms(rows[~unforeseeable], 10)[0] < 1.3 * rms(usual, 10)[0]
    assert warnings == []


def test_when_much_is_dropped_for_a_routine_reason_a_warning_says_why(clean):
    doubled = sorted(clean + without_commands(clean), key=lambda event: event.now)
    (warning,) = run(doubled)[2]
    assert 'of the messages are dropped' in warning
    assert 'twice' in warning
