"""Where the pose, the twist, the gyro and the commands disagree, the odd one out is suspect."""

import itertools
import json
import math

import numpy as np
import pytest

from platform_motion_py.core import Limits, Pose, Predictor, Twist
from platform_motion_py.core.delivery import delayed
from platform_motion_py.core.math import quaternion
from platform_motion_py.sim.base import BaseModel, Sensors, course

from support.motion import (
    command,
    feed,
    hear,
    messages,
    ns,
    pose_of,
    rms,
    seconds,
    simulate,
    spoiled,
    twist_of,
    wander,
)
from support.robot import only, place, run

BASE = BaseModel(twist_noise=0.005, step=0.01)


@pytest.fixture(scope='module')
def drive():
    return simulate(12, BASE, commands=wander())


def test_slow_encoders_that_are_republished_are_soon_as_good_as_no_twist(drive):
    fresh = []

    def republish(message, t):
        is_fresh = not fresh or round(t * 20) % 4 == 0
        if is_fresh:
            fresh[:] = [pose_of(message)]
        place(message, fresh[0])
        message.velocity[0] *= 4.0 * is_fresh
        message.rotation_rate[2] *= 4.0 * is_fresh

    def remove_twist(message, _):
        message.velocity = message.rotation_rate = [-999999999.0] * 3

    events = spoiled(drive, republish)
    ours, without = (run(each, drive) for each in (events, spoiled(events, remove_twist)))
    assert rms(ours.rows, 2.0, 6.0)[0] < rms(without.rows, 2.0, 6.0)[0] + 0.002
    assert ours.status.disagreement is None


def test_a_twist_that_drifts_while_parked_is_named_and_moves_nothing():
    predictor = Predictor()
    for i in range(200):
        command(predictor, t := 10.0 + i / 20)
        hear(predictor, t, 2.0, vx=0.3 * i / 200)
    found = predictor.predict(ns(t + 0.2))
    assert (found.pose.x, found.twist.vx) == pytest.approx((2.0, 0.0), abs=0.002)
    assert "the twist's linear.x does not follow" in predictor.status(ns(t)).disagreement


def test_a_pose_that_outruns_the_twist_and_the_commands_is_named_and_the_twist_is_kept(drive):
    def stretch(message, _):
        x, y, theta = pose_of(message)
        place(message, Pose(10.0 * x, 10.0 * y, theta))

    result = run(spoiled(drive, stretch), drive)
    truth = {m.timestamp * 1000: twist_of(m) for m in messages(drive)}
    assert max(abs(p.twist.vx - truth[p.stamp].vx) for p in result.predictions[100:]) < 0.15
    assert 'the pose moves 10 times as far' in result.status.disagreement


def test_a_yaw_that_is_put_straight_into_the_quaternion_is_named_for_its_length(drive):
    def misplace(message, _):
        message.orientation = [0.0, 0.0, pose_of(message).theta, 1.0]

    (warning,) = run(spoiled(drive, misplace), drive, model='kinematic').warnings
    assert 'not of unit length' in warning


def test_commands_that_are_a_stick_position_are_a_gain_and_are_obeyed():
    fast = Limits(min_vel_x=-3.0, max_vel_x=3.0, acc_lim_x=3.0, max_vel_theta=2, acc_lim_theta=3)
    events = simulate(12, BaseModel(limits=fast, gain=Twist(3.0, 1.0, 1.0), step=0.01))
    result = run(events, events)
    assert result.status.base_model.drive.x.gain.value == pytest.approx(3.0, rel=0.1)
    assert result.warnings == []


def test_each_share_of_dropped_messages_goes_with_its_own_reason(drive):
    def jump(message, t):
        message.position[0] += 5.0 * (round(t * 20) == 230)

    doubled = sorted(spoiled(drive, jump) + only(drive, 'odom'), key=lambda event: event.now)
    status = run(doubled, drive, model='kinematic').status
    assert status.counts['odometry dropped: pose jumped'] == 1
    assert list(status.advice) == ['odometry dropped: out of order']


def test_a_yaw_rate_of_the_wrong_sign_is_soon_noticed_after_the_clock_is_set_back(drive):
    def mirror(message, _):
        message.rotation_rate[2] *= -1.0

    predictor, again = Predictor(), spoiled(drive[:160], mirror)
    feed(predictor, drive + again)
    assert seconds(again[-1].now) <= 4.0
    assert 'angular.z' in predictor.status(again[-1].now).disagreement


def test_a_car_that_cannot_turn_as_tightly_as_commanded_still_takes_yaw_rates():
    def keyboard():
        yield from ((i / 20, Twist(0.5, 0.0, (-1) ** (i // 60))) for i in range(300))
        yield from ((i / 20, Twist(0.8, 0.0, 0.3 * (-1) ** (i // 40))) for i in range(300, 540))

    def full_lock(twist):
        return twist._replace(omega=float(np.clip(twist.omega, -0.5 * twist.vx, 0.5 * twist.vx)))

    real = simulate(27, BASE, commands=((t, full_lock(twist)) for t, twist in keyboard()))
    events = only(real, 'odom') + only(simulate(27, BASE, commands=keyboard()), 'cmd')
    predictor, now = Predictor(), real[-1].now
    feed(predictor, sorted(events, key=lambda event: event.now))
    (found,) = predictor.rollout([(now, Twist(0.8, 0.0, 0.3))], [now + ns(2.0)])
    assert found.twist.omega == pytest.approx(0.3, abs=0.03)


def test_a_link_that_loses_the_commands_and_the_odometry_shows_no_timeout():
    ends = {'odom': 6.0, 'cmd': 8.0}
    real = simulate(10, BASE, commands=((i / 20, Twist(0.5)) for i in itertools.count()))
    events = [e for e in real if not 4.0 < seconds(e.now) < ends[e.stream]]
    status = run(events, real, model='kinematic').status
    assert (status.command_timeout, status.advice) == (None, {})


def test_a_held_command_is_forgotten_once_the_base_is_seen_to_time_out():
    real = simulate(12, BASE, commands=iter([(1.0, Twist(0.5)), (8.5, Twist())]))
    sent = simulate(12, BASE, commands=iter([(1.0, Twist(0.5)), (8.0, Twist(0.5))]))
    events = sorted(only(real, 'odom') + only(sent, 'cmd'), key=lambda event: event.now)
    held = run([e for e in events if seconds(e.now) < 7.0], real, model='kinematic').status
    assert held.command_timeout == 0.0
    later = run(events, real, model='kinematic').status
    assert (later.command_timeout, later.advice) == (None, {})


def test_a_stored_gyro_axis_yields_to_an_imu_that_was_remounted():
    def drive(mounting):
        sensors = Sensors(imu_rate=40.0, imu_mounting=mounting)
        return only(simulate(8, BASE, commands=course(seed=3), sensors=sensors), 'odom', 'imu')

    first = Predictor()
    feed(first, delayed(drive(quaternion.IDENTITY), 0.2))
    learned = json.loads(json.dumps(first.export_learned()))
    flipped = drive(quaternion.from_euler(math.pi, 0.0, 0.0))
    warm, cold = run(flipped, flipped, learned=learned), run(flipped, flipped)
    assert rms(warm.rows, 2.5)[1] < 1.2 * rms(cold.rows, 2.5)[1]
    assert warm.warnings == []
