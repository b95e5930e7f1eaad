"""Predictions that reach past their evidence: the gyro's last sample, a command, a limit."""

import numpy as np
import pytest

from platform_motion_py.core import Limits, Predictor, Twist
from platform_motion_py.core.delivery import delayed, deliver
from platform_motion_py.sim.base import BaseModel, Sensors, course

from support.motion import START, messages, ns, pose_of, simulate
from support.numerics import integral

END = 12.0
NOW = START + ns(END)
STRAIGHT = Twist(0.5)


def heard(events, latency=0.0, limits=None):
    predictor = Predictor(limits=limits)
    for event in delayed(events, latency):
        if event.now <= NOW:
            deliver(predictor, event)
    return predictor


def then_steady(until, steady=STRAIGHT):
    """Yield the course, and from 10 s on one command."""
    for t, command in course():
        if t > until:
            return
        yield t, command if t < 10.0 else steady


def test_a_shove_that_only_the_gyro_has_seen_stays_in_the_yaw_and_fades_from_the_twist():
    shove = END - 0.3, BaseModel(push=Twist(omega=0.6))
    events = simulate(END, commands=then_steady(END), change=shove, sensors=Sensors(imu_rate=100))
    times = np.linspace(0.01, 1.01, 101)
    found = heard(events, 0.4).rollout([(NOW, Twist(0.5))], [NOW + ns(t) for t in times])
    yaws, rates = np.array([(p.pose.theta, p.twist.omega) for p in found]).T
    assert yaws[0] == pytest.approx(pose_of(messages(events)[-1]).theta, abs=0.04)
    assert rates[0] > 0.3
    assert rates[-1] == pytest.approx(0.0, abs=0.02)
    assert yaws - yaws[0] == pytest.approx(integral(times, rates), abs=0.005)


def test_a_command_that_has_timed_out_drives_on_for_the_dead_time_and_then_the_base_stops():
    """It timed out 0.1 s ago, so 0.3 s of it are still to take effect."""
    events = simulate(END, BaseModel(dead_time=0.4), commands=then_steady(END - 0.59))
    soon, later = heard(events).rollout([], [NOW + ns(0.15), NOW + ns(1.5)])
    assert (soon.twist.vx, later.twist.vx) == pytest.approx((0.5, 0.0), abs=0.05)


def test_a_base_that_outruns_its_commands_is_still_held_to_its_top_speed():
    eager = BaseModel(gain=Twist(1.6, 1.0, 1.0))
    predictor = heard(
        simulate(END, eager, commands=course(Twist(0.5, 0.0, 0.8))), 0, Limits(max_vel_x=1.0)
    )
    speeds = [
        predictor.rollout([(NOW, Twist(vx))], [NOW + ns(2)])[0].twist.vx for vx in (0.5, 0.9)
    ]
    assert speeds == pytest.approx([0.8, 1.0], abs=0.02)


def test_a_steady_skid_that_only_the_regression_knows_is_in_a_plan_from_its_first_step():
    turning = Twist(0.5, 0.0, 0.9)
    events = simulate(END + 0.5, BaseModel(side_slip=0.3), commands=then_steady(99, turning))
    (found,) = heard(events).rollouts(NOW, [[turning] * 10], 0.05)
    truth = np.array([pose_of(message) for message in messages(events)[-10:]])
    assert found[:, :2] == pytest.approx(truth[:, :2], abs=0.01)  # of 0.13 m of skid
