"""The physical numbers that are reported, against those of the simulated base."""

import dataclasses

import pytest

from platform_motion_py.core import Limits, Predictor, Settings, Twist
from platform_motion_py.core.delivery import delayed, deliver
from platform_motion_py.core.model.base_model import UNITS
from platform_motion_py.core.streams.commands import Steering
from platform_motion_py.sim.base import BaseModel, Sensors, course

from support.motion import simulate, spoiled

LIMITS = Limits(acc_lim_x=0.8, decel_lim_x=-1.4, max_vel_theta=1.5, acc_lim_theta=2.0)
BASE = BaseModel(limits=LIMITS, dead_time=0.2, lag=0.15, gain=Twist(0.8, 1.0, 0.9))


def identified(events, **settings):
    """Return the base model of a predictor that is told none of the rates."""
    predictor = Predictor(Settings(**settings), Limits(max_vel_theta=1.5))
    for event in events:
        deliver(predictor, event)
    return predictor.base_model


def assert_recovers(model, truth):
    """Check that each (value, bound) is within 4 standard errors, and those under the bound."""
    found = dict(model.items())
    for name, (value, bound) in truth.items():
        assert abs(found[name].value - value) < 4.0 * found[name].error < bound, (
            name,
            found[name],
        )


@pytest.fixture(scope='module')
def differential():
    return identified(simulate(40, BASE))


def test_it_recovers_the_response_of_a_differential_base(differential):
    truth = {
        'dead_time': (0.2, 0.01),
        'x.gain': (0.8, 0.02),
        'x.lag': (0.15, 0.02),
        'x.acceleration': (0.8, 0.1),
        'theta.gain': (0.9, 0.02),
        'theta.lag': (0.15, 0.02),
        'theta.acceleration': (2.0, 0.25),
        'theta.deceleration': (2.0, 0.25),
        'coupling': (0.0, 0.05),
        'understeer': (0.0, 0.03),
    }
    assert_recovers(differential, truth)
    # A step through zero at one rate makes unequal rates a little biased.
    assert differential.drive.x.deceleration.value == pytest.approx(1.4, rel=0.05)


def test_what_no_motion_has_shown_keeps_a_wide_error(differential):
    assert differential.drive.y.gain == pytest.approx((1.0, 0.25), abs=0.01)
    assert differential.wheels is None


def test_it_recovers_the_response_of_a_car():
    commands = ((t, Steering(twist.vx, 0.3 * twist.omega)) for t, twist in course())
    limits = Limits(max_vel_theta=1.5, acc_lim_theta=100.0)
    car = dataclasses.replace(BASE, limits=limits, wheelbase=0.4)
    model = identified(simulate(40, car, commands=commands), wheelbase=0.4)
    assert_recovers(model, {'x.gain': (0.8, 0.02), 'x.acceleration': (1.0, 0.15)})
    assert_recovers(model, {'dead_time': (0.2, 0.02), 'theta.gain': (0.9, 0.06)})


def test_it_recovers_what_slipping_wheels_are_worth_and_how_late_the_pose_is():
    def restamp(message, t):
        message.timestamp += 80_000

    slipping = BaseModel(traction=Twist(0.85, 1.0, 0.7))
    events = simulate(30, slipping, sensors=Sensors(pose_rate=10.0))
    model = identified(delayed(spoiled(events, restamp, 'pose'), 0.2, stream='pose'))
    truth = {
        'wheels.scale_x': (0.85, 0.03),
        'wheels.scale_theta': (0.7, 0.03),
        'wheels.offset': (0.0, 0.05),
        'wheels.crab': (0.0, 0.03),
        'wheels.delay': (0.08, 0.05),
    }
    assert_recovers(model, truth)
    assert {name.rpartition('.')[2] for name, _ in model.items()} == set(UNITS)


def test_it_follows_a_base_that_changes():
    after = dataclasses.replace(BASE, gain=Twist(0.55, 1.0, 0.7))
    model = identified(simulate(40, BASE, change=(20, after)))
    assert (model.drive.x.gain.value, model.drive.theta.gain.value) == pytest.approx(
        (0.55, 0.7), abs=0.02
    )


@pytest.mark.parametrize('model', ['kinematic', 'constant_twist'])
def test_a_model_that_fits_nothing_reports_nothing(model):
    assert identified(simulate(1), model=model) is None
