"""After an upset the answer is right, or else it says that it may not be."""

import dataclasses
import itertools
import math

import pytest

from benchmarks.upsets import invariants
from benchmarks.upsets.scenario import UPSETS, Scenario
from platform_motion_py.core import Limits, Predictor, Settings, Twist
from platform_motion_py.core.adapters.planar import pose_only
from platform_motion_py.sim.base import BaseModel, Sensors, SimulatedBase, course, drive

from support.motion import (
    START,
    command,
    errors,
    feed,
    hear,
    ns,
    odometry,
    rms,
    simulate,
    without_commands,
)
from support.robot import every, run

# The first drive in which each upset comes alone, and the first with none. Those with a gyro or
# 50 Hz odometry cost several times as much, and are left to benchmarks/campaign.py.
DRAWN = [s for s in map(Scenario.draw, range(400)) if s.period > 1 and not s.imu_period]
SCENARIOS = {
    kind: next(s for s in DRAWN if s.commanded and ''.join(u.kind for u in s.upsets) == kind)
    for kind in ('', *UPSETS)
}


@pytest.mark.parametrize('kind', UPSETS)
def test_the_invariants_hold(kind):
    assert invariants.breaches(SCENARIOS[kind]) == []


def test_a_calm_start_with_no_commands_is_no_promise():
    scenario = Scenario.draw(1084)  # Its first hard manoeuvre comes after 19 s.
    assert not scenario.commanded
    assert invariants.breaches(scenario) == []


def test_the_invariants_catch_a_predictor_that_is_wrong_sure_of_it_or_noisy(monkeypatch):
    class Wrong(Predictor):
        def predict(self, now):
            found = super().predict(now)
            return dataclasses.replace(found, pose=found.pose._replace(x=found.pose.x + 1.0))

        def status(self, now):
            said = 'nothing' if self.odometry and now % ns(100) > ns(15) else None
            return dataclasses.replace(super().status(now), disagreement=said)

    monkeypatch.setattr(invariants, 'Predictor', Wrong)
    found = {breach.invariant for breach in invariants.breaches(SCENARIOS[''])}
    assert found == set(invariants.INVARIANTS)


def after_an_outage(x, silence, back_at, *, asked=None, speed=0.0):
    """Return the map pose and the warnings, of a robot last heard at x with the map 10 m away."""
    predictor = Predictor()
    for i in range(40):
        t = 10.0 + i / 20
        hear(predictor, t, x + speed * (t - 11.95), vx=speed)
        if i == 20:
            predictor.add_pose(odometry(t, 10.0 + x + speed * (t - 11.95), frame_id='map'), ns(t))
    for i in range(round(silence * 10)) if asked is not None else ():
        command(predictor, 12.0 + i / 10, asked)
    for i in range(10):
        hear(predictor, t := 11.95 + silence + i / 20, back_at + speed * i / 20, vx=speed)
    return predictor.predict(ns(t)).in_map, ' '.join(predictor.status(ns(t)).advice.values())


def test_a_robot_that_is_told_to_reverse_to_its_origin_has_done_so():
    found, warnings = after_an_outage(1.3, 3.0, 0.0, asked=-0.45)
    assert (found.pose.x, warnings) == (pytest.approx(10.0, abs=0.01), '')


def test_travel_far_past_any_speed_seen_is_still_travel():
    found, _ = after_an_outage(1.0, 6.0, 15.0)
    assert found.pose.x == pytest.approx(25.0, abs=0.01)


def test_a_return_to_the_origin_that_is_commanded_past_the_limits_is_travel():
    found, warnings = after_an_outage(14.0, 6.0, 0.0, asked=-2.35)
    assert (found.pose.x, warnings) == (pytest.approx(10.0, abs=0.01), '')


@pytest.mark.parametrize('silence', [0.05, 0.5, 1.5, 3.0])
def test_a_driver_that_restarts_while_parked_does_not_move_the_robot(silence):
    found, warnings = after_an_outage(6.0, silence, 0.0)
    assert found.pose.x == pytest.approx(16.0, abs=0.01)
    assert bool(warnings) == (silence == 3.0)  # Some robots can drive 6 m in that time.


@pytest.mark.parametrize('asked', [None, 0.5])
@pytest.mark.parametrize('counted', [0.3, 1.2])
def test_a_driver_that_has_counted_for_a_while_before_it_is_heard_has_restarted(asked, counted):
    found, _ = after_an_outage(6.0, 3.0, counted, asked=asked, speed=0.5)
    assert found.pose.x == pytest.approx(16.0 + 0.5 * 3.45, abs=0.05)


def park(predictor, start, x, yaw=0.0, count=40):
    for i in range(count):
        hear(predictor, t := start + i / 20, x, theta=yaw)
    return predictor.predict(ns(t)).in_map


def localised_at(x, yaw=0.0):
    """Return a predictor that is parked from 10 to 12 s, with the map 10 m away."""
    predictor = Predictor()
    park(predictor, 10.0, x, yaw)
    predictor.add_correction(
        odometry(11.95, 10.0, frame_id='map', child_frame_id='odom'), ns(11.95)
    )
    return predictor


def test_a_restart_that_shows_only_in_the_yaw_widens_the_yaw():
    found = park(localised_at(0.0, yaw=2.0), 14.0, 0.0)
    assert math.sqrt(found.covariance.theta) > 0.95


def test_a_stray_pose_that_ends_an_outage_leaves_no_trace():
    predictor = localised_at(6.0)
    hear(predictor, 14.0, 9.0)
    assert park(predictor, 14.05, 6.5).pose.x == pytest.approx(16.5, abs=0.01)


@pytest.mark.parametrize('changes', [1, 2])
def test_a_correction_for_a_restarted_driver_may_come_before_that_driver(changes):
    predictor = localised_at(6.0)
    park(predictor, 12.0, 6.0, count=10)
    for i in range(changes):
        t = 13.2 + i / 5
        predictor.add_correction(
            odometry(t, 16.0 + i / 1e3, frame_id='map', child_frame_id='odom'), ns(t)
        )
    assert park(predictor, 13.6, 0.0).pose.x == pytest.approx(16.0, abs=0.01)


def test_a_pose_that_comes_after_two_outages_is_carried_over_both():
    predictor = Predictor()
    for start, x in (10.0, 5.0), (11.5, 5.2), (13.0, 5.4):
        park(predictor, start, x, count=20)
    predictor.add_pose(odometry(10.5, 15.0, frame_id='map'), ns(13.95))
    assert predictor.predict(ns(13.95)).in_map.pose.x == pytest.approx(15.4, abs=0.01)


def test_the_doubt_of_an_outage_outlasts_a_step_of_the_clock():
    predictor = localised_at(1.3)
    park(predictor, 15.0, 0.0)
    park(predictor, 2.0, 0.0, count=150)
    assert 'pose doubted: travel or a restart' in predictor.status(ns(9.45)).advice


def test_poses_alone_that_stop_dead_are_predicted_to_stand_and_are_not_overdue():
    predictor = Predictor(Settings(input='pose'))
    for i in range(140):
        t = 10.0 + i / 20
        predictor.add_pose(pose_only(odometry(t, 0.5 * min(i / 20, 5.0))), ns(t))
        found = predictor.predict(ns(t + 0.04))
        assert not found.overdue
        assert t < 15.7 or found.pose.x == pytest.approx(2.5, abs=0.005)


def test_a_driver_that_restarts_on_the_way_loses_none_of_it():
    found, _ = after_an_outage(6.0, 1.0, 0.0, speed=0.5)
    assert found.pose.x == pytest.approx(16.0 + 0.5 * 1.45, abs=0.01)


@pytest.mark.parametrize(('asked', 'taken', 'other'), [(None, 10.0, 11.3), (0.0, 11.3, 10.0)])
def test_where_it_cannot_be_told_there_is_a_warning_and_room_for_both(asked, taken, other):
    found, warnings = after_an_outage(1.3, 3.0, 0.0, asked=asked)
    assert found.pose.x == pytest.approx(taken, abs=0.01)
    assert abs(other - taken) < 2.1 * math.sqrt(found.covariance.xx)
    assert 'drove there or the driver restarted' in warnings


def test_a_stop_long_after_a_bump_is_predicted_as_if_there_had_been_none():
    laps = itertools.takewhile(lambda item: item[0] < 52.0, course())
    stop = ((i / 20, Twist(0.9 * (i < 1120))) for i in range(1040, 1200))
    base, events = SimulatedBase(BaseModel(step=0.01)), []
    for event in drive(base, itertools.chain(laps, stop), 20.0, START):
        base.model = BaseModel(step=0.01, push=Twist(-0.5 * (40.0 <= base.t < 41.0)))
        if base.t > 58.0:
            break
        events.append(event)
    rows = errors(events, 0.5)
    assert rows[rows[:, 0] > 56.0, 1].max() < 0.023


def test_poses_a_second_apart_teach_no_slip_to_wheels_that_have_none():
    truth = simulate(12, sensors=Sensors(pose_rate=20.0), commands=course(seed=57))
    ours, composed = (run(every(20, truth), truth, model=m) for m in ('adaptive', 'kinematic'))
    assert rms(ours.rows, 2.0)[0] < rms(composed.rows, 2.0)[0] + 0.002


def worst_sigmas(events, truth, latency):
    """Return the largest error of over 5 cm, in standard deviations along its direction."""
    found = run(events, truth, latencies={'odom': latency})
    sizes = {p.stamp: math.sqrt(p.covariance.xx + p.covariance.yy) for p in found.predictions}
    return max(error / sizes[START + ns(t)] for t, error, *_ in found.rows if error > 0.05)


def test_a_command_past_a_default_limit_widens_the_ellipse():
    fast = BaseModel(limits=Limits(max_vel_x=2.0, acc_lim_x=2.5, acc_lim_theta=3.0), step=0.01)
    slow = itertools.takewhile(lambda item: item[0] < 12.0, course())
    dash = ((i / 20, Twist(0.9 if i < 300 else 2.0)) for i in range(240, 400))
    events = simulate(17, fast, commands=itertools.chain(slow, dash))
    assert worst_sigmas(events, events, 0.4) < 5.0


def test_with_no_commands_a_calm_spell_does_not_rule_out_the_next_manoeuvre():
    legs = ((i / 20, Twist(0.9 * (i // 160 % 2))) for i in range(700))
    events = simulate(34, BaseModel(step=0.01), commands=legs)
    assert worst_sigmas(without_commands(events), events, 0.4) < 5.0


@pytest.mark.parametrize('rate', [20.0, 100.0])
def test_noise_contradicts_no_limit_and_nor_does_passing_a_default(rate):
    true = Limits(max_vel_x=0.9, max_vel_y=0.0, acc_lim_x=1.5, acc_lim_theta=3.0)
    events, found = simulate(6, BaseModel(limits=true, pose_noise=0.004), rate=rate), []
    for event in without_commands(events):
        event.content.velocity = event.content.rotation_rate = [-999999999.0] * 3
    for limits in true, Limits(max_vel_x=0.3), Limits():
        predictor = Predictor(Settings(model='kinematic'), limits)
        feed(predictor, events)
        found.append(set(predictor.status(events[-1].now).contradicted))
    assert found == [set(), {'max_vel_x'}, set()]
