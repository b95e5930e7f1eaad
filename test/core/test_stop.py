"""`Predictor.stop` against where a simulated base really comes to rest."""

import dataclasses
import math
import random

import pytest

from platform_motion_py.core import Limits, Predictor, Settings, Twist
from platform_motion_py.core.delivery import Event, deliver
from platform_motion_py.core.math.geometry import wrap
from platform_motion_py.core.model.uncertainty import CHI2_95
from platform_motion_py.core.streams.commands import Steering
from platform_motion_py.sim.base import BaseModel, Sensors, SimulatedBase

from support.motion import START, command, hear, ns, odometry

MODELS = 'constant_twist', 'kinematic', 'adaptive'
SIDEWAYS = {'min_vel_y': -1.0, 'max_vel_y': 1.0, 'acc_lim_y': 1.0}
LEGS = Twist(0.8, 0.0, 0.3), Twist(0.4, 0.0, -0.5), Twist(0.9, 0.0, 0.6), Twist(0.7, 0.0, -0.4)


def base(braking=1.5, limits=None, **fields):
    rates = {'acc_lim_x': 1.5, 'decel_lim_x': -braking, 'acc_lim_theta': 2.0}
    return BaseModel(limits=Limits(**rates, **limits or {}), step=0.01, **fields)


class Robot:
    """A simulated base at 20 Hz, whose odometry is 0.2 s late."""

    def __init__(self, model, predictor=None, *, localised=False):
        self.base, self.predictor = SimulatedBase(model), predictor or Predictor()
        self.streams, self.waiting = ('odom', 'pose')[: 1 + localised], []

    @property
    def now(self):
        return START + ns(self.base.t)

    def tick(self, asked, delay=0.0):
        deliver(self.predictor, Event(self.now, asked))
        self.base.command(self.base.t + delay, asked)
        self.base.run_until(self.base.t + 0.05)
        for stream in self.streams:
            message = self.base.message(stream, Sensors())
            message.timestamp = self.now // 1000
            self.waiting.append(Event(self.now + ns(0.2), message, stream))
        while self.waiting[0].now <= self.now:
            deliver(self.predictor, self.waiting.pop(0))

    def stop_after(self, asked, delay=0.0):
        """Drive and stop. Return the prediction, and the true poses then and at rest."""
        for _ in range(24):
            self.tick(asked)
        found, start, still = self.predictor.stop(self.now), (self.base.pose, self.base.in_map), 0
        while still < 6:
            self.tick(
                Steering(0.0, asked.angle) if isinstance(asked, Steering) else Twist(), delay
            )
            still += max(map(abs, self.base.twist)) < 0.005
        if found.in_map:
            return found.in_map, start[1], self.base.in_map
        return found, start[0], self.base.pose


def inside(found, end):
    xx, xy, yy, theta, *_ = found.covariance
    dx, dy, turn = end.x - found.pose.x, end.y - found.pose.y, wrap(end.theta - found.pose.theta)
    position = yy * dx**2 - 2 * xy * dx * dy + xx * dy**2 <= CHI2_95 * (xx * yy - xy**2)
    return position and turn**2 <= 4.0 * theta


def assert_learns(robot, legs):
    """Assert that each stop is inside its ellipse, and that the last is accurate and confident."""
    stops = [robot.stop_after(asked) for asked in legs]
    assert all(inside(found, end) for found, _, end in stops)
    found, start, end = stops[-1]
    distance = math.dist(start[:2], end[:2])
    assert math.dist(found.pose[:2], end[:2]) < max(0.1 * distance, 0.02)
    assert abs(wrap(found.pose.theta - end.theta)) < 0.03
    assert math.sqrt(found.covariance.xx + found.covariance.yy) < 0.03 + 0.3 * distance


@pytest.mark.parametrize('model', MODELS)
@pytest.mark.parametrize('braking', [0.5, 4.0])
def test_brakes_softer_and_harder_than_configured_are_learned_in_three_stops(model, braking):
    assert_learns(Robot(base(braking), Predictor(Settings(model=model))), LEGS)


@pytest.mark.parametrize('model', MODELS)
def test_the_first_stop_errs_long(model):
    found, _, end = Robot(base(1.0), Predictor(Settings(model=model))).stop_after(Twist(0.8))
    assert end.x < found.pose.x < end.x + 0.3


def test_a_turn_on_the_spot():
    assert_learns(Robot(base()), [Twist(0.0, 0.0, omega) for omega in (1.0, -0.5, 0.7, -0.9)])


def test_an_omnidirectional_base():
    robot = Robot(base(limits=SIDEWAYS | {'acc_lim_y': 0.6}), Predictor(limits=Limits(**SIDEWAYS)))
    assert_learns(robot, [Twist(0.3, vy, 0.3) for vy in (0.7, -0.4, 0.5, -0.6)])


def test_a_car_keeps_to_its_curve():
    robot = Robot(base(wheelbase=0.5), Predictor(Settings(wheelbase=0.5)))
    assert_learns(robot, [Steering(vx, 0.5 * omega) for vx, _, omega in LEGS])


def test_the_stop_in_the_map_allows_for_slipping_wheels():
    assert_learns(Robot(base(0.7, traction=Twist(0.8, 1.0, 0.7)), localised=True), LEGS)


def test_the_ellipse_holds_stops_whose_commands_are_delayed_at_random():
    robot, chance = Robot(base(), Predictor(Settings(model='kinematic'))), random.Random(0)
    stops = [robot.stop_after(Twist(0.9), chance.uniform(0.0, 0.4)) for _ in range(12)]
    assert all(inside(found, end) for found, _, end in stops)


def test_the_ellipse_grows_with_the_jitter_of_the_odometry():
    def variance(ages):
        predictor = Predictor(Settings(model='kinematic'))
        for t in [10.0 + 0.25 * i for i in range(20)]:
            now = t + ages[round(4.0 * t) % 2]
            predictor.add_motion(odometry(t, t, vx=1.0), ns(now))
        return predictor.stop(ns(now)).covariance.xx

    assert variance((0.0, 0.24)) - variance((0.24, 0.24)) > 0.1**2


def test_one_stop_against_a_wall_does_not_make_the_next_confidently_short():
    robot = Robot(usual := base(0.8))
    for model in usual, usual, dataclasses.replace(base(20.0), lag=0.0), usual:
        robot.base.model = model
        found, _, end = robot.stop_after(Twist(0.8))
    assert inside(found, end)


def test_the_ellipse_holds_the_second_stop_with_a_new_load():
    robot = Robot(base(2.0), Predictor(Settings(model='kinematic')))
    for asked in LEGS * 2:
        robot.stop_after(asked)
    robot.base.model = base(0.7)
    _, (found, _, end) = (robot.stop_after(Twist(0.8)) for _ in range(2))
    assert inside(found, end)


@pytest.mark.parametrize('model', MODELS)
def test_a_base_at_rest_stops_here_and_now(model):
    predictor = Predictor(Settings(model=model))
    assert predictor.stop(ns(10.0)) is None
    hear(predictor, 10.0, 1.0, 2.0, 3.0)
    found = predictor.stop(ns(10.2))
    assert (found.stamp, found.twist, found.in_map) == (ns(10.2), Twist(), None)
    assert found.pose == pytest.approx((1.0, 2.0, 3.0))
    assert predictor.stop(ns(12.0)) is None


@pytest.mark.parametrize('model', MODELS)
@pytest.mark.parametrize('commanded', [False, True])
def test_braking_starts_now_and_not_at_the_late_odometry(model, commanded):
    predictor = Predictor(Settings(model=model, command_timeout=0.0), Limits(max_vel_x=30.0))
    if commanded:
        command(predictor, 9.0, 20.0)
    hear(predictor, 10.0, vx=20.0)
    found = predictor.stop(ns(10.5))
    assert 10.0 + 200.0 <= found.pose.x < 10.0 + 1.6 * 200.0
    assert 30.5 <= found.stamp * 1e-9 < 45.0


@pytest.mark.parametrize('model', MODELS)
@pytest.mark.parametrize('rate', [0.0, 1e-300, 1e300])
def test_absurd_limits_give_a_stop_that_a_message_can_hold(model, rate):
    predictor = Predictor(Settings(model=model), Limits(acc_lim_x=rate, acc_lim_theta=rate))
    hear(predictor, 10.0, vx=1.0, omega=0.5)
    found = predictor.stop(ns(10.2))
    assert all(map(math.isfinite, (*found.pose, *found.covariance)))
    assert ns(10.2) < found.stamp < ns(2.0**31)
