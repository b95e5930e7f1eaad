"""Questions change nothing, and what they answer."""

import copy
import math

import numpy as np
import pytest

from platform_motion_py.core import Limits, ParameterError, Predictor, Settings, Twist
from platform_motion_py.core.config.settings import MODELS
from platform_motion_py.core.delivery import delayed, deliver
from platform_motion_py.sim import steering
from platform_motion_py.sim.base import Sensors

from support.motion import (
    START,
    feed,
    hear,
    kinematic,
    messages,
    ns,
    odometry,
    pose_of,
    seconds,
    simulate,
)


@pytest.fixture(scope='module')
def events():
    return simulate(16, sensors=Sensors(pose_rate=5.0, imu_rate=50.0))


def heard_until(t, events, **settings):
    predictor, late = Predictor(Settings(**settings)), delayed(events, 0.2)
    feed(predictor, (event for event in late if event.now <= START + ns(t)))
    return predictor, START + ns(t)


@pytest.mark.parametrize('model', MODELS)
def test_no_question_changes_a_later_answer(events, model):
    asked, spared = Predictor(Settings(model=model)), Predictor(Settings(model=model))
    for i, event in enumerate(delayed(events[:900], 0.2)):
        deliver(asked, event), deliver(spared, event)
        when = event.now + ns((-50.0, -0.5, 0.0, 0.6, 5000.0)[i % 5])
        if i % 7 == 0:
            asked.predict(when), asked.status(when), asked.path(when), asked.state_at(when)
            asked.rollout([(event.now, Twist(-1.0))], [event.now + ns(1.0)])
    assert asked.predict(event.now) == spared.predict(event.now) is not None
    assert asked.status(event.now) == spared.status(event.now)
    assert asked.export_learned() == spared.export_learned()


def test_a_deep_copy_goes_on_by_itself(events):
    original, now = heard_until(8, events)
    twin, before = copy.deepcopy(original), original.predict(now)
    rest = [event for event in delayed(events, 0.2) if event.now > now][:200]
    followed = feed(twin, rest)
    assert original.predict(now) == before
    assert feed(original, rest) == followed


def test_neither_a_message_given_nor_one_returned_is_shared():
    predictor, message = kinematic(), odometry(10.0, vx=1.0)
    predictor.add_motion(message, ns(10.0))
    message.frame_id = predictor.predict(ns(10.1)).source.frame_id = 'changed'
    assert predictor.predict(ns(10.1)).frame_id == 'odom'


def test_the_state_at_a_past_stamp_is_interpolated_over_ten_seconds(events):
    predictor, now = heard_until(15, events)
    for message in messages(simulate(14.7, rate=40.0))[190::31]:
        pose = predictor.state_at(message.timestamp * 1000).pose
        assert pose == pytest.approx(pose_of(message), abs=2e-3)
    assert predictor.state_at(now) == predictor.predict(now)
    assert predictor.state_at(START - ns(1)) is predictor.state_at(now + ns(2)) is None


def test_a_rollout_holds_each_command_and_answers_in_the_order_asked():
    predictor = kinematic(command_timeout=0.5)
    hear(predictor, 10.0)
    plan = [(ns(10.0), Twist(0.5)), (ns(12.0), Twist())]
    late, early = predictor.rollout(plan, [ns(13.0), ns(12.0)])
    assert (early.pose.x, early.twist.vx, late.pose.x) == pytest.approx((0.875, 0.5, 1.0))
    assert late.covariance.xx > early.covariance.xx


def test_a_rollout_of_the_commands_that_follow_foretells_the_motion(events):
    truth, misses = {m.timestamp * 1000: pose_of(m) for m in messages(events)}, {}
    for model in 'adaptive', 'kinematic':
        predictor, misses[model] = Predictor(Settings(model=model)), []
        for event in delayed(events, 0.2):
            now = event.now
            deliver(predictor, event)
            if event.is_of('odom') and now % ns(1) == 0 and 9 <= seconds(now) <= 14:
                plan = [(e.now, e.content) for e in events if e.stream == 'cmd' and e.now > now]
                (end,) = predictor.rollout(plan, [now + ns(1.5)])
                misses[model].append(math.dist(end.pose[:2], truth[end.stamp][:2]))
                assert end.in_map.stamp == end.stamp
    assert np.mean(misses['adaptive']) < 0.5 * np.mean(misses['kinematic'])


@pytest.mark.parametrize(
    ('twist', 'stamp', 'cause'),
    [(Twist(math.nan), 11.0, 'nan'), (Twist(), 1e4, 'at most 60 s'), (Twist(), 1.0, 'oldest')],
)
def test_a_bad_rollout_is_refused(twist, stamp, cause):
    predictor = kinematic()
    assert predictor.rollout([], [ns(11.0)]) == []
    hear(predictor, 10.0)
    with pytest.raises(ParameterError, match=cause):
        predictor.rollout([(ns(10.0), twist)], [ns(stamp)])


def test_a_stray_ins_part_does_not_stop_a_predictor_that_has_odometry():
    predictor = kinematic()
    hear(predictor, 10.0, vx=1.0)
    predictor.add_ins_part(odometry(10.05), ns(10.05))
    assert predictor.predict(ns(10.1)).pose.x == pytest.approx(0.1)


def test_a_misspelt_limit_is_refused_by_name():
    with pytest.raises(ParameterError, match=r'max_vel_xx .* max_vel_x\?'):
        Limits().updated({'max_vel_xx': 1.0})


def test_a_car_does_not_turn_at_rest_and_its_yaw_rate_follows_its_speed():
    predictor, angle = kinematic(wheelbase=0.5), math.atan(0.4)
    hear(predictor, 10.0)
    predictor.add_steering(0.0, angle, ns(10.0))
    assert predictor.predict(ns(10.2)).pose == (0.0, 0.0, 0.0)
    predictor.add_steering(1.0, angle, ns(10.2))
    assert predictor.predict(ns(10.7)).twist == pytest.approx((0.5, 0.0, 0.4))


def test_a_tight_pursuit_does_not_oscillate_from_cold_on_a_base_that_beats_the_default_limits():
    predictor, tight = Predictor(Settings(lookahead=0.15)), steering.PurePursuit(0.35)
    trail = steering.steer(predictor, 0.4, controller=tight, duration=12.0)
    assert steering.tracking_error(trail) < 0.01


def test_a_controller_settles_from_cold_on_default_limits_and_sooner_when_warm():
    def settled(predictor):
        trail = steering.steer(predictor, 0.4, duration=15.0)
        return trail[np.abs(steering.off_path(trail[:, 1:])) > 0.04, 0].max(initial=0.0)

    veteran, restarted = Predictor(), Predictor()
    assert settled(veteran) < 6.0
    restarted.import_learned(veteran.export_learned())
    assert settled(restarted) < 2.0
    assert settled(Predictor(Settings(model='constant_twist'))) > 12.0


def test_the_advised_lookahead_rescues_a_tight_pursuit_on_a_sluggish_base():
    base = steering.BaseModel(limits=steering.NIMBLE.limits, dead_time=0.2, lag=0.2)
    predictor, events = Predictor(), simulate(20, base)
    feed(predictor, events)
    advised = predictor.status(events[-1].now).advised_lookahead
    assert advised == pytest.approx(0.3, abs=0.05)
    errors = []
    for lookahead in 0.0, advised:
        driver = Predictor(Settings(lookahead=lookahead))
        driver.import_learned(predictor.export_learned())
        trail = steering.steer(driver, 0.1, model=base, duration=14.0)
        errors.append(steering.tracking_error(trail))
    assert errors[1] < 0.2 * errors[0]
