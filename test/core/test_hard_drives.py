"""Drives on which a learner is easily misled: it must do as well as the plain alternatives."""

import itertools

import numpy as np
import pytest

from platform_motion_py.core import Limits, Predictor, Settings, Twist
from platform_motion_py.core.delivery import Event, deliver
from platform_motion_py.core.streams.commands import Steering
from platform_motion_py.sim.base import BaseModel, Sensors, course

from support.motion import (
    START,
    compared,
    errors,
    feed,
    hear,
    messages,
    ns,
    rms,
    seconds,
    simulate,
    wander,
    without_commands,
)
from support.robot import run

BRISK = Limits(max_vel_x=2.0, acc_lim_x=3.0, max_vel_theta=2.0, acc_lim_theta=3.0)
FAST = BaseModel(limits=BRISK, step=0.01)


def is_command(event):
    return isinstance(event.content, Twist | Steering)


def speeds(after):
    """Yield a lively drive, then 1.5 m/s from 12 s, and `after` m/s from 14 s."""
    yield from itertools.takewhile(lambda item: item[0] < 12.0, course(Twist(1.5, 0.0, 1.0)))
    yield from ((i / 20, Twist(1.5 if i < 280 else after, 0.0, 0.0)) for i in range(240, 400))


@pytest.mark.parametrize(('sent', 'obeyed'), [(1.5, 0.0), (0.0, 1.5)])
def test_commands_that_something_overrides_are_let_go(sent, obeyed):
    real, said = (simulate(18, FAST, commands=speeds(after)) for after in (obeyed, sent))
    events = without_commands(real) + [e for e in said if is_command(e)]
    events.sort(key=lambda event: event.now)
    ours, arc = (
        run(events, real, latencies={'odom': 0.5}, model=model, odom_timeout=2.0)
        for model in ('adaptive', 'constant_twist')
    )
    assert rms(ours.rows, 15.5)[0] < rms(arc.rows, 15.5)[0] + 0.01
    assert any('does not do as the commands say' in text for text in ours.warnings)


def test_a_base_that_obeys_is_never_said_not_to():
    events = simulate(25, BaseModel(dead_time=0.3, lag=0.3, gain=Twist(0.7, 1.0, 0.6), step=0.01))
    assert 'command not obeyed' not in run(events, events).status.counts


def test_a_base_that_holds_its_last_command_is_learned_as_one():
    def sparse():
        changes = (next(same) for _, same in itertools.groupby(wander(), key=lambda c: c[1]))
        yield from changes

    events = simulate(30, BaseModel(dead_time=0.17, step=0.01), commands=sparse())
    default, given = run(events, events), run(events, events, command_timeout=0.0)
    expected = given.status.advised_lookahead
    assert default.status.advised_lookahead == pytest.approx(expected, abs=0.03)
    assert any('command_timeout' in text for text in default.warnings)


def test_a_long_rest_does_not_wash_out_the_slip():
    def commands():
        yield from itertools.takewhile(lambda item: item[0] < 30.0, course())
        yield from ((30.0 + i / 2, Twist()) for i in itertools.count())

    base = BaseModel(traction=Twist(0.8, 1.0, 0.7), step=0.025)
    sensors = Sensors(pose_rate=5.0, pose_noise=0.02)
    predictor, found = Predictor(), []
    for event in simulate(120, base, commands=commands(), sensors=sensors, rate=10.0):
        deliver(predictor, event)
        if event.is_of('odom') and seconds(event.now) in (40.0, 120.0):
            wheels = predictor.base_model.wheels
            found.append((wheels.scale_x.value, wheels.scale_theta.value))
    assert found[1] == pytest.approx(found[0], abs=0.01)
    assert found[1] == pytest.approx((0.8, 0.7), abs=0.05)


@pytest.mark.parametrize('imu_rate', [0.0, 50.0])
def test_more_than_half_a_turn_between_poses_is_followed(imu_rate):
    spin = ((i / 10, Twist(0.5, 0.0, 1.9)) for i in itertools.count())
    truth = simulate(14, FAST, commands=spin, sensors=Sensors(pose_rate=20.0, imu_rate=imu_rate))
    events = [e for e in truth if not e.is_of('pose') or round(seconds(e.now) * 20) % 40 == 0]
    ours, composed = (run(events, truth, model=model) for model in ('adaptive', 'kinematic'))
    assert rms(ours.rows, 6.0)[0] < 1.5 * rms(composed.rows, 6.0)[0] < 0.015
    assert not [text for text in ours.warnings if 'beyond' not in text]


def test_two_seconds_each_way_do_no_worse_than_the_ramp():
    events = simulate(25, BaseModel(dead_time=2.0, step=0.01))
    ours, ramp = (
        rms(errors(events, 2.0, model=model, command_delay=2.0), 6.0)
        for model in ('adaptive', 'kinematic')
    )
    assert (ours < ramp).all()


def test_a_steering_angle_in_angular_z_helps_the_position_and_leaves_the_yaw_near_the_arc():
    def steering():
        for t, (vx, _, omega) in course(Twist(2.0, 0.0, 0.35)):
            yield t, Steering(vx, omega)

    limits = Limits(min_vel_x=-2.0, max_vel_x=2.0, acc_lim_x=3.0, max_vel_theta=9, acc_lim_theta=9)
    real = simulate(60, BaseModel(limits=limits, wheelbase=0.33, step=0.01), commands=steering())
    events = [
        Event(e.now, Twist(e.content.speed, 0.0, e.content.angle)) if is_command(e) else e
        for e in real
    ]
    ours, arc = run(events, real), run(events, real, model='constant_twist')
    assert (rms(ours.rows, 5.0) < (0.5, 1.15) * rms(arc.rows, 5.0)).all()


@pytest.mark.parametrize('model', ['adaptive', 'constant_twist'])
def test_a_long_rollout_knows_how_wrong_it_may_be(model):
    events = simulate(40, BaseModel(dead_time=0.2, gain=Twist(0.9, 1.0, 0.8), step=0.01))
    rows = []
    predictor, sent = Predictor(Settings(model=model)), [e for e in events if is_command(e)]
    for event in events:
        deliver(predictor, event)
        if event.is_of('odom') and event.now % ns(0.5) == 0 and event.now > START + ns(10):
            end = event.now + ns(2.0)
            plan = [(e.now, e.content) for e in sent if event.now < e.now < end]
            rows += predictor.rollout(plan, [end])
    assert compared(rows, messages(events))[:, 3].mean() >= 0.85


def test_an_answer_depends_on_no_other_question():
    answers = []
    for curious in False, True:
        predictor, events = Predictor(), simulate(5)
        feed(predictor, events)
        now = events[-1].now
        predictor.set_limits(Limits(max_vel_x=0.4))
        if curious:
            predictor.predict(now)
        stamps = [now + ns(0.8), now + ns(2.0)][: 1 + curious]
        answers.append(predictor.rollout([(now, Twist(1.0, 0.0, 1.0))], stamps)[0])
    assert answers[0].pose == pytest.approx(answers[1].pose, abs=1e-9)
    assert answers[0].twist == pytest.approx(answers[1].twist, abs=1e-9)


def test_from_a_cold_start_many_plans_lead_where_one_does():
    predictor, now = Predictor(), ns(100.0)
    hear(predictor, 100.0)
    (one,) = predictor.rollout([(now, Twist(1.0, 0.0, 0.5))], [now + ns(1.0)])
    many = predictor.rollouts(now, np.tile((1.0, 0.0, 0.5), (2, 20, 1)), 0.05)
    assert many[0, -1] == pytest.approx((*one.pose, *one.twist), abs=0.002)


def test_a_localiser_needs_no_heading_because_the_odometry_has_one():
    events = simulate(2, sensors=Sensors(pose_rate=20.0))
    status = run(events, events, yaw_source='heading', heading_clockwise=False).status
    assert 'pose dropped: incomplete' not in status.counts


def test_a_long_dead_time_is_not_taken_for_a_held_command():
    def bursts():
        for t, twist in course(seed=5):
            if t % 6.0 < 3.0:
                yield t, twist
            elif 3.45 < t % 6.0 < 3.6:
                yield t, Twist()  # The base's own watchdog.

    events = simulate(30, BaseModel(step=0.01, dead_time=1.0), commands=bursts())
    assert run(events, events).status.command_timeout is None


def test_a_stored_state_leaves_alone_what_it_never_saw():
    first, second = Predictor(), Predictor(Settings(), Limits(acc_lim_theta=0.3))
    feed(first, simulate(10, commands=course(Twist(0.9, 0.0, 0.0))))
    second.import_learned(first.export_learned())
    hear(second, 10.0)
    second.add_command(Twist(omega=1.0), ns(10.0))
    assert second.predict(ns(10.5)).twist.omega <= 0.3 * 0.5
    assert second.base_model.drive.x.acceleration.value == pytest.approx(1.5, rel=0.1)


def test_motion_from_before_a_clock_jump_is_not_fitted_to_the_commands_after_it():
    predictor = Predictor()
    feed(predictor, simulate(8))
    feed(predictor, simulate(10, commands=((t + 7.0, twist) for t, twist in course(seed=2))))
    assert predictor.base_model.drive.x.acceleration.value == pytest.approx(1.5, rel=0.1)
