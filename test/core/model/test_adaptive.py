"""The adaptive model on simulated bases, each with a fault that real robots have."""

import dataclasses
import itertools
import math
import random

import numpy as np
import pytest

from platform_motion_py.core import Limits, Predictor, Settings, Twist
from platform_motion_py.core.delivery import Event, delayed
from platform_motion_py.sim.base import BaseModel, SimulatedBase, course

from support.motion import (
    START,
    command,
    compared,
    coverage,
    errors,
    feed,
    hear,
    kinematic,
    messages,
    ns,
    odometry,
    ratio_to_arc,
    rms,
    simulate,
    without_commands,
)

OMNI = Limits(min_vel_y=-1, max_vel_y=1, acc_lim_y=1.5)


@pytest.fixture(scope='module')
def events():
    return simulate(40)


@pytest.fixture
def trained(events):
    """Return a predictor that has heard the drive 0.2 s late, and the time after that."""
    predictor = Predictor()
    feed(predictor, delayed(events, 0.2))
    return predictor, START * 1e-9 + 40.25


@pytest.mark.parametrize(
    ('model', 'rate', 'most'),
    [
        pytest.param(BaseModel(), 20, 0.35, id='dead time and lag'),
        pytest.param(BaseModel(), 20 / 3, 0.6, id='7 Hz'),
        pytest.param(BaseModel(), 100, 0.35, id='100 Hz'),
        pytest.param(BaseModel(dead_time=0.4, lag=0.3), 20, 0.4, id='sluggish'),
        pytest.param(BaseModel(gain=Twist(0.4, 1, 0.6)), 20, 0.45, id='low gain'),
        pytest.param(BaseModel(side_slip=0.3), 20, 0.14, id='skid-steer'),
        pytest.param(BaseModel(twist_noise=0.1), 20, 0.35, id='noisy twist'),
        pytest.param(BaseModel(twist_filter=0.3), 20, 0.25, id='filtered twist'),
    ],
)
def test_it_learns_how_the_base_answers(model, rate, most):
    assert (
        ratio_to_arc(simulate(40 if rate < 50 else 20, model, rate=rate), 0.3, start=10).max()
        < most
    )


def test_it_learns_sideways_motion():
    events = simulate(40, BaseModel(limits=OMNI), commands=course(Twist(0.6, 0.6, 0.8)))
    assert ratio_to_arc(events, 0.3, start=10, **OMNI.as_dict()).max() < 0.35


def test_it_gains_without_commands(events):
    assert ratio_to_arc(without_commands(events), 0.2, start=10).max() < 0.85


def test_commands_that_explain_nothing_do_no_harm(events):
    others = course(seed=5)
    misleading = [
        Event(e.now, next(others)[1]) if isinstance(e.content, Twist) else e for e in events
    ]
    assert ratio_to_arc(misleading, 0.3, model='kinematic').max() > 1.1
    assert ratio_to_arc(misleading, 0.3, start=10).max() < 1.05


def test_rows_repeated_under_new_stamps_do_no_harm(events):
    repeats = [
        Event(m.timestamp * 1000 + ns(0.02), dataclasses.replace(m, timestamp=m.timestamp + 20000))
        for m in messages(events)
    ]
    doubled = sorted(events + repeats, key=lambda event: event.now)
    assert ratio_to_arc(doubled, 0.3, start=10).max() < 0.4


@pytest.mark.parametrize(
    ('after', 'most'),
    [
        pytest.param(BaseModel(gain=Twist(0.5, 1, 0.5)), 0.6, id='slippery'),
        pytest.param(BaseModel(lag=0.5), 0.5, id='loaded'),
        pytest.param(BaseModel(push=Twist(0.3, 0.2, 0.2)), 1.0, id='pushed off its commands'),
    ],
)
def test_it_follows_a_change_within_seconds(after, most):
    events = simulate(45, change=(30, after))
    assert ratio_to_arc(events, 0.3, start=35).max() < most


def test_it_stops_expecting_a_blocked_robot_to_move():
    events = simulate(40, change=(30, BaseModel(gain=Twist(0, 0, 0), twist_noise=0)))
    assert (rms(errors(events, 0.3), start=34) < 0.001).all()


def test_a_safety_stop_during_a_turn_on_the_spot_does_not_spoil_later_turns():
    def yaw_error(*, held):
        limits = Limits(max_vel_theta=2.0, acc_lim_theta=3.2)
        base = SimulatedBase(BaseModel(limits=limits, dead_time=0.08, lag=0.15, step=0.01))
        events, omega = [], 0.0
        for t in (np.arange(500) / 20).tolist():
            goal = (t % 2.5 < 1.7) * (-1.0) ** (t // 2.5)
            omega += min(max(goal - omega, -0.16), 0.16)
            base.run_until(t)
            base.command(t, Twist() if held and 15.0 <= t < 17.0 else Twist(omega=omega))
            pose, twist = base.odometry()
            message = odometry(START * 1e-9 + t, *pose, *twist)
            events += Event(START + ns(t), Twist(omega=omega)), Event(START + ns(t), message)
        return rms(errors(events, 0.3, **limits.as_dict()), 20.0)[1]

    assert yaw_error(held=True) < 4.0 * yaw_error(held=False) < 0.003


def test_with_no_commands_a_stop_is_not_extrapolated_into_reverse(events):
    predictor = Predictor()
    feed(predictor, without_commands(events))
    x, start = 50.0, START * 1e-9 + 41.0
    for i, vx in enumerate([0.8] * 30 + [0.6, 0.4, 0.2, 0.05]):
        hear(predictor, start + i / 20, x := x + vx / 20, vx=vx)
    later = [predictor.predict(ns(start + i / 20 + age / 10)) for age in range(9)]
    assert min(each.twist.vx for each in later) >= 0.0
    assert min(each.pose.x for each in later) >= x


def test_while_it_sheds_load_it_predicts_but_does_not_learn(events):
    predictor = Predictor()
    predictor.set_shedding(True)
    assert all(feed(predictor, events[:600]))
    status = predictor.status(events[599].now)
    assert (status.learning, status.accuracy) == (True, None)
    predictor.set_shedding(False)
    feed(predictor, events[600:])
    assert not predictor.status(events[-1].now).learning


def test_on_a_steady_circle_it_is_exact():
    predictor = Predictor()
    for t in np.arange(600) / 20:
        hear(predictor, 10 + t, math.sin(t), 1 - math.cos(t), t, 1.0, 0.0, 1.0)
    pose = predictor.predict(ns(10.5 + t)).pose
    assert pose[:2] == pytest.approx((math.sin(t + 0.5), 1 - math.cos(t + 0.5)), abs=1e-9)


@pytest.mark.parametrize('vx', [0.0, 0.5], ids=['at rest', 'on a straight line'])
def test_five_minutes_of_nothing_new_neither_winds_it_up_nor_makes_it_creep(trained, events, vx):
    (predictor, start), noise = trained, random.Random(0)
    for t in np.arange(1500) / 5:
        command(predictor, start + t, vx)
        hear(predictor, start + t, 9 + vx * t, vx=vx + noise.gauss(0.0, 0.02 * vx))
    ahead = predictor.predict(ns(start + t + 0.4)).pose.x - (9 + vx * (t + 0.4))
    assert abs(ahead) <= 0.01 * vx + 1e-9

    shift = ns(start + t + 1) - START
    again = [
        Event(now + shift, content)
        if isinstance(content, Twist)
        else Event(now + shift, dataclasses.replace(content, timestamp=(now + shift) // 1000))
        for now, content, _ in events[:800]
    ]
    rows = compared(feed(predictor, delayed(again, 0.2))[20:], messages(again))
    assert rms(rows)[0] < 0.6 * rms(errors(events[:800], 0.2, model='constant_twist'))[0]


def test_it_learns_nothing_from_spikes_resets_and_gaps(events):
    def spoiled(index, event):
        if isinstance(event.content, Twist):
            return event
        message = event.content.copy()
        message.position[0] += 5.0 * min(index // 300, 3)
        if index % 101 == 0 and index < 1000:
            message.rotation_rate[2], message.velocity[0] = -125.0, 30.0
        return Event(event.now, message)

    heard = [e for i, e in enumerate(events) if isinstance(e.content, Twist) or not 700 < i < 780]
    faulty = list(itertools.starmap(spoiled, enumerate(heard)))
    harm = rms(errors(faulty, 0.3), 28) - rms(errors(events, 0.3), 28)
    assert (harm < 0.03 * rms(errors(events, 0.3, model='constant_twist'), 28)).all()


def test_it_learns_over_a_link_that_breaks_every_second(events):
    broken = [e for e in events if not e.is_of('odom') or e.now % ns(1.2) < ns(0.8)]
    predictor = Predictor()
    feed(predictor, broken)
    assert predictor.status(broken[-1].now).command_delay == pytest.approx(0.1, abs=0.05)
    assert not predictor.status(broken[-1].now).learning


def test_it_gives_the_odometry_at_horizon_zero_and_is_smooth_from_there(events):
    predictor = Predictor(Settings(odom_timeout=3.0, command_timeout=0.0))
    last = feed(predictor, events)[-1]
    assert last.pose == predictor.odometry.pose
    later = [predictor.predict(last.stamp + ns(h / 200)) for h in range(1, 401)]
    speeds = np.diff([p.pose[:2] for p in [last, *later]], axis=0) * 200
    assert np.abs(speeds).max() < 1.2
    assert np.abs(np.diff(speeds, axis=0)).max() < 0.05
    assert np.abs(np.diff([p.twist for p in later], axis=0)).max() < 0.05


def test_a_new_limit_binds_at_once(trained):
    predictor, t = trained
    for i in range(20):
        hear(predictor, t + i / 20, 50.0)
    predictor.set_settings(Settings(lookahead=2.0))
    command(predictor, t + 1.0, 0.8)
    assert predictor.predict(ns(t + 1.0)).twist.vx > 0.6
    predictor.set_limits(Limits(max_vel_x=0.2))
    assert 0.15 < predictor.predict(ns(t + 1.001)).twist.vx <= 0.2
    predictor.set_limits(Limits(acc_lim_x=0.05))
    assert 0.0 < predictor.predict(ns(t + 1.002)).twist.vx <= 0.11


def test_it_reports_the_delay_and_its_gain():
    predictor, events = Predictor(), simulate(30, BaseModel(dead_time=0.3, lag=0.0))
    feed(predictor, delayed(events, 0.2))
    status = predictor.status(events[-1].now + ns(0.2))
    assert status.command_delay == pytest.approx(0.3, abs=0.05)
    assert status.accuracy.arc.position > 2.0 * status.accuracy.predicted.position


def test_the_ellipse_holds_about_95_percent_of_the_errors(events):
    assert 0.88 < coverage(errors(events, 0.3), 1) < 0.99


def test_the_covariance_is_positive_definite_and_grows_with_age(trained):
    predictor, t = trained
    covariances = [predictor.predict(ns(t + age / 20)).covariance for age in range(15)]
    assert all(c.xx * c.yy > c.xy**2 and min(c.xx, *c[3:]) > 0 for c in covariances)
    for younger, older in itertools.pairwise(covariances):
        assert older.xx + older.yy > younger.xx + younger.yy
        assert older.theta > younger.theta


def test_a_change_of_model_takes_effect_at_once(trained, events):
    (predictor, t), plain = trained, kinematic(model='constant_twist')
    plain.add_motion(messages(events)[-1], ns(t))
    predictor.set_settings(Settings(model='constant_twist'))
    assert predictor.predict(ns(t)).pose == pytest.approx(plain.predict(ns(t)).pose)
