"""Stops, starts and surprises, which are what a safety check asks about."""

import dataclasses
import itertools

import numpy as np
import pytest

from platform_motion_py.core import Limits, Predictor, Settings, Twist
from platform_motion_py.core.delivery import delayed
from platform_motion_py.sim.base import BaseModel, SimulatedBase, drive

from support.motion import START, compared, coverage, errors, feed, messages, seconds, simulate

BASE = BaseModel(limits=Limits(), dead_time=0.05, lag=0.05)
CRASH = dataclasses.replace(BASE, limits=Limits(decel_lim_x=-8.0), gain=Twist(), lag=0.0)
LATENCY, CYCLE, EMERGENCY = 0.5, 6.0, 20.0  # It drives for half of each cycle.
MODELS = pytest.mark.parametrize('model', ['adaptive', 'kinematic'])


def stop_and_go(emergency):
    base, events = SimulatedBase(BASE), []
    commands = ((i / 20, Twist(0.9 * (i / 20 % CYCLE < 3.0))) for i in itertools.count())
    for event in itertools.takewhile(lambda _: base.t < 42, drive(base, commands, 20.0, START)):
        base.model = CRASH if emergency <= base.t < emergency + 2.0 else BASE
        events.append(event)
    return events


@MODELS
def test_one_emergency_stop_does_not_shorten_later_stops(model):
    def overshoots(emergency):
        """Return by how much the robot went further than predicted, in the later stops."""
        events = stop_and_go(emergency)
        truth = {m.timestamp * 1000: m.position[0] for m in messages(events)}
        said = feed(Predictor(Settings(model=model)), delayed(events, LATENCY))
        late = [p for p in said if p.stamp in truth and seconds(p.stamp) > 24.0]
        return np.array([truth[p.stamp] - p.pose.x for p in late if seconds(p.stamp) % CYCLE > 3])

    after, usual = overshoots(EMERGENCY), overshoots(99.0)
    assert after.max() < usual.max() + 0.02
    assert after.min() > usual.min() - 0.04  # For a while it doubts that the base obeys.


def test_a_base_that_starts_briskly_is_not_presumed_to_stop_so():
    brisk = dataclasses.replace(BASE, limits=Limits(acc_lim_x=3.0, decel_lim_x=-1.0))
    events = simulate(5, brisk, commands=((i / 20, Twist(0.9)) for i in itertools.count()))
    predictor, now = Predictor(), events[-1].now
    start = feed(predictor, events)[-1].pose.x
    (stopped,) = predictor.rollout([(now, Twist())], [now + 2 * 10**9])
    assert stopped.pose.x - start > 0.9**2 / 2


def test_the_braking_limit_gives_way_once_several_commanded_stops_agree():
    hard = dataclasses.replace(BASE, limits=Limits(decel_lim_x=-3.0))
    commands = ((i / 20, Twist(0.9 * (i / 20 % 4.0 < 2.0))) for i in itertools.count())
    events, predictor, found = simulate(16, hard, commands=commands), Predictor(), []
    for _, cycle in itertools.groupby(events[:-2], lambda event: seconds(event.now) // 4):
        now = feed(predictor, cycle)[-1].stamp
        found.append(predictor.status(now).exceeded.get('decel_lim_x'))
    assert found == [None, None, *[pytest.approx(-3.0, rel=0.15)] * 2]


@MODELS
def test_the_covariance_grows_after_a_surprise(model):
    spreads = []
    for emergency in EMERGENCY, 99.0:
        predictor = Predictor(Settings(model=model))
        predictions = feed(predictor, delayed(stop_and_go(emergency), LATENCY))
        spreads.append(next(p for p in predictions if seconds(p.stamp) > 21.0).covariance.xx)
    assert spreads[0] > 4.0 * spreads[1]


@MODELS
def test_after_a_long_rest_the_ellipse_holds_the_start(model):
    commands = ((i / 20, Twist(0.6, 0.0, 0.4) if i >= 600 else Twist()) for i in itertools.count())
    events = simulate(32, commands=commands)
    predictions = feed(Predictor(Settings(model=model)), delayed(events, 0.3))
    assert coverage(compared(predictions, messages(events)), 30.0, 31.5) >= 0.85
    resting, starting = (predictions[i].covariance.xx for i in (580, 600))
    assert starting > 25.0 * resting


@MODELS
def test_the_ellipse_holds_in_the_second_after_a_change_of_command(model):
    events = simulate(60)
    sent = np.array([(seconds(e.now), *e.content) for e in events if e.stream == 'cmd'])
    changes = sent[1:, 0][np.abs(np.diff(sent[:, 1:], axis=0)).max(axis=1) > 0.2]
    rows = errors(events, 0.3, model=model)
    rows = rows[rows[:, 0] > changes[0]]
    assert coverage(rows[rows[:, 0] - changes[changes.searchsorted(rows[:, 0]) - 1] < 1.0]) > 0.85
