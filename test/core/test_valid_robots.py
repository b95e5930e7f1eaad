"""Robots with nothing wrong, which resemble faulty ones."""

import dataclasses
import pickle

import numpy as np
import pytest

from benchmarks.upsets.invariants import breaches
from benchmarks.upsets.scenario import Scenario
from platform_motion_py.core import Limits, ParameterError, Predictor, Twist
from platform_motion_py.core.streams.commands import Steering
from platform_motion_py.sim.base import BaseModel, course

from support.motion import command, hear, kinematic, ns, odometry, rms, simulate
from support.robot import run

PLAIN = Scenario(
    seed=1,
    base='differential',
    period=2,
    latency=0.2,
    commanded=True,
    imu_period=0,
    pose_period=0,
    pose_latency=0.1,
    pose_pauses=False,
    upsets=(),
    tick=0.0,
    averaged=0,
    in_motion=False,
)


@pytest.mark.parametrize(
    'traits',
    [
        pytest.param({'tick': 0.005, 'averaged': 1, 'period': 1}, id='encoder ticks'),
        pytest.param({'averaged': 5, 'commanded': False}, id='a filtered twist'),
        pytest.param({'base': 'walker'}, id='sway'),
        pytest.param({'base': 'car', 'seed': 38}, id='a car that steers as it brakes'),
        pytest.param({'base': 'omni', 'in_motion': True}, id='sideways, from a start in motion'),
    ],
)
def test_a_valid_robot_gets_no_warning_and_is_no_worse_than_the_arc(traits):
    assert breaches(dataclasses.replace(PLAIN, **traits)) == []


def test_the_wheelbase_is_learned_from_the_steering():
    limits = Limits(max_vel_x=3.0, max_vel_theta=3.0, acc_lim_theta=9.0)
    commands = ((t, Steering(c.vx, c.omega)) for t, c in course(Twist(2.0, 0.0, 0.35)))
    events = simulate(20, BaseModel(limits=limits, wheelbase=0.6, step=0.01), commands=commands)
    learned, given = run(events, events), run(events, events, wheelbase=0.6)
    assert learned.status.wheelbase == pytest.approx(0.6, rel=0.2)
    assert learned.warnings == []
    assert (rms(learned.rows, 10) < 1.2 * rms(given.rows, 10) + 0.001).all()
    arc = run(events, events, model='constant_twist')
    assert (rms(learned.rows, 10) < 0.4 * rms(arc.rows, 10)).all()


@pytest.mark.parametrize(
    'limits',
    [Limits(), pickle.loads(pickle.dumps(Limits())), Limits(**Limits().as_dict())],
    ids=['default', 'pickled', 'given'],
)
def test_equal_limits_give_equal_predictions(limits):
    predictor = Predictor(limits=limits)
    hear(predictor, 10.0)
    command(predictor, 10.0, 1.0)
    assert predictor.predict(ns(10.4)).twist.vx == pytest.approx(0.4)


def test_numpy_scalars_in_a_message_are_used():
    predictor = Predictor()
    for i in range(20):
        t = 10.0 + i / 20
        message = odometry(t, np.float32(i / 20), vx=np.float32(1.0))
        message.timestamp = np.int64(message.timestamp)
        assert predictor.add_motion(message, np.int64(ns(t)))
    assert predictor.predict(ns(11.0)).pose.x == pytest.approx(1.0, abs=1e-3)


def test_a_limit_as_large_as_a_float_is_no_limit():
    predictor = Predictor(limits=Limits(max_vel_x=1.79e308))
    for t in 10.0, 10.05, 10.1, 10.7:
        assert hear(predictor, t, t, vx=1.0)
    assert predictor.predict(ns(10.8)).pose.x == pytest.approx(10.8)


def test_a_plan_whose_axes_are_absurd_only_together_is_refused():
    predictor = kinematic()
    hear(predictor, 10.0)
    with pytest.raises(ParameterError):
        predictor.rollouts(ns(10.0), [[(6000.0, 0.0, 6000.0)]], 0.1)


def test_a_localiser_is_believed_while_the_wheels_spin_at_a_wall():
    predictor = Predictor()
    for i in range(200):
        hear(predictor, t := 10.0 + i / 20, i / 50, vx=0.4)
        predictor.add_pose(odometry(t, min(i / 50, 2.0), frame_id='map'), ns(t))
    assert predictor.predict(ns(t)).in_map.pose.x == pytest.approx(2.0, abs=0.01)
