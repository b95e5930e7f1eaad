"""Many plans at once, against one at a time and against the simulated base itself."""

import copy
import functools
import math

import numpy as np
import pytest

from platform_motion_py.core import Limits, ParameterError, Predictor, Settings, Twist
from platform_motion_py.core.delivery import delayed, deliver
from platform_motion_py.core.streams.commands import Steering
from platform_motion_py.sim.base import BaseModel, Sensors, SimulatedBase, course, drive

from support.motion import START, ns

LIMITS = Limits(acc_lim_x=1.5, max_vel_theta=1.5, acc_lim_theta=3.0)
WHEELBASE, STEP, END = 0.4, 0.05, 14.0
NOW = START + ns(END)
CLOSE = 0.007, 0.01, 0.12  # m, rad, and m/s or rad/s
MODELS = 'adaptive', 'kinematic', 'constant_twist'


@functools.cache
def driven(kind):
    """Return a base, and a predictor that has heard it up to NOW, the odometry 0.1 s late."""
    car, commands = kind == 'car', course()
    if car:
        commands = ((t, Steering(twist.vx, 0.4 * twist.omega)) for t, twist in commands)
    limits = LIMITS.updated({'acc_lim_theta': 100.0}) if car else LIMITS  # a quick servo
    model = BaseModel(
        limits=limits,
        wheelbase=WHEELBASE * car,
        traction=Twist(0.9, 1.0, 0.8),
        side_slip=0.3 * (kind == 'skid'),
    )
    base, predictor = SimulatedBase(model), Predictor(Settings(wheelbase=WHEELBASE * car), LIMITS)
    sensors = Sensors(pose_rate=10.0, imu_rate=50.0 * (kind == 'gyro'))

    def events():
        for event in drive(base, commands, 20.0, START, sensors):
            yield event
            if event.now == NOW and event.is_of('pose'):
                return

    for event in delayed(delayed(events(), 0.1), 0.2, stream='pose'):
        if event.now <= NOW:
            deliver(predictor, event)
    return base, predictor


def trained(kind='differential', model='adaptive'):
    base, predictor = driven(kind)
    predictor.set_settings(Settings(model=model, wheelbase=base.model.wheelbase))
    return predictor


def plans(kind='differential', count=4):
    """Return plans of 2 s, in which the command changes every half second."""
    low, high = ((0.1, -0.4), (0.9, 0.4)) if kind == 'car' else ((-0.3, 0, -1.2), (0.9, 0, 1.2))
    return np.random.default_rng(1).uniform(low, high, (count, 4, len(low))).repeat(10, axis=1)


def commands_of(plan):
    return [Twist(*row) if len(row) == 3 else Steering(*row) for row in plan.tolist()]


def one_by_one(predictor, given, step=STEP, *, in_map=False):
    stamps, states = [NOW + ns(k * step) for k in range(given.shape[1] + 1)], []
    for plan in given:
        found = predictor.rollout(zip(stamps, commands_of(plan), strict=False), stamps[1:])
        states.append([(*p.pose, *p.twist) for p in (p.in_map if in_map else p for p in found)])
    return np.array(states)


def misses(found, expected):
    """Return the largest difference in position, in yaw, and in any part of the twist."""
    gap = found - expected
    yaw = np.angle(np.exp(1j * gap[..., 2]))
    return np.array([np.hypot(*gap.T[:2]).max(), np.abs(yaw).max(), np.abs(gap[..., 3:]).max()])


@pytest.mark.parametrize('in_map', [False, True], ids=['odom', 'map'])
@pytest.mark.parametrize('kind', ['differential', 'gyro', 'car'])
@pytest.mark.parametrize('model', MODELS)
def test_many_plans_lead_where_each_does_alone(model, kind, in_map):
    """The adaptive model corrects many plans at fewer horizons than it does one."""
    predictor, given = trained(kind, model), plans(kind)
    found = predictor.rollouts(NOW, given, STEP, in_map=in_map)
    assert found.shape == (4, 40, 6)
    most = CLOSE if model == 'adaptive' else 1e-6
    gap = misses(found, one_by_one(predictor, given, in_map=in_map))
    assert (gap < most).all(), gap


def test_a_skid_that_only_the_regression_knows_is_in_many_plans_as_in_one():
    predictor, given = trained('skid'), np.full((1, 16, 3), (0.5, 0.0, 1.0))
    (found,), (alone,) = predictor.rollouts(NOW, given, STEP), one_by_one(predictor, given)
    (unskidded,) = trained('skid', 'kinematic').rollouts(NOW, given, STEP)
    assert misses(found, alone)[0] < 0.15 * misses(unskidded, alone)[0]


@pytest.mark.parametrize('step', [0.004, 0.033, 0.7])
def test_a_step_of_any_length_will_do(step):
    predictor, given = trained(), plans()[:, ::10]
    gap = misses(predictor.rollouts(NOW, given, step), one_by_one(predictor, given, step))
    assert (gap < CLOSE).all(), gap


@pytest.mark.parametrize('in_map', [False, True], ids=['odom', 'map'])
@pytest.mark.parametrize('kind', ['differential', 'gyro', 'car'])
def test_plans_lead_where_the_simulated_base_then_goes(kind, in_map):
    given, truth = plans(kind), []
    for plan in given:
        base = copy.deepcopy(driven(kind)[0])
        for k, command in enumerate(commands_of(plan)):
            base.command(END + k * STEP, command)
            base.run_until(END + (k + 1) * STEP)
            twist = np.multiply(base.twist, base.model.traction if in_map else 1.0)
            truth.append((*(base.in_map if in_map else base.pose), *twist))
    truth = np.reshape(truth, (4, 40, 6))
    learned, ramped = (
        misses(trained(kind, model).rollouts(NOW, given, STEP, in_map=in_map), truth)
        for model in MODELS[:2]
    )
    assert (learned < 0.2 * ramped).all(), (learned, ramped)
    assert learned[0] < 0.02


def test_a_plan_leads_to_the_same_state_whatever_other_plans_there_are():
    predictor, given = trained(), plans(count=50)
    alone = predictor.rollouts(NOW, given[7:8].tolist(), STEP)
    assert predictor.rollouts(NOW, given, STEP)[7:8] == pytest.approx(alone, abs=1e-4)


def test_commands_past_the_limits_lead_where_those_at_them_do():
    predictor = Predictor(limits=LIMITS)
    for event in drive(SimulatedBase(BaseModel()), course(), 20.0, START):
        if event.now > START + ns(0.3):
            break
        deliver(predictor, event)
    given = np.array([[(1.0, 0.0, -1.5)], [(90.0, 7.0, -40.0)]]).repeat(40, axis=1)
    at, past = predictor.rollouts(START + ns(0.3), given, STEP)
    assert past == pytest.approx(at, abs=0.01)
    assert at[-1, 3:] == pytest.approx((1.0, 0.0, -1.5), abs=0.05)


@pytest.mark.parametrize('model', MODELS)
def test_a_question_changes_no_later_answer_nor_the_plans(model):
    asked = copy.deepcopy(trained('car', model))
    left, given = copy.deepcopy(asked), plans('car')
    for now in NOW, NOW + ns(0.7):
        asked.rollouts(now, given, STEP, in_map=True)
        asked.rollouts(now, plans(), 0.2)
    assert (given == plans('car')).all()
    base = copy.deepcopy(driven('car')[0])
    base.run_until(END + 0.05)
    message = base.message('odom', Sensors())
    message.timestamp = (NOW + ns(0.05)) // 1000
    for predictor in asked, left:
        assert predictor.add_motion(message, NOW + ns(0.15))
    assert asked.predict(NOW + ns(0.3)) == left.predict(NOW + ns(0.3))
    assert asked.export_learned() == left.export_learned()
    assert np.array_equal(*(p.rollouts(NOW + ns(0.2), given, STEP) for p in (asked, left)))


def test_with_nothing_sound_to_go_on_there_is_no_answer():
    assert Predictor().rollouts(NOW, plans(), STEP) is None
    assert trained().rollouts(NOW + ns(5.0), plans(), STEP) is None


def test_with_no_localiser_there_is_no_answer_in_its_frame():
    predictor = Predictor()
    event = next(
        e for e in drive(SimulatedBase(BaseModel()), course(), 20, START) if e.is_of('odom')
    )
    deliver(predictor, event)
    assert predictor.rollouts(event.now, plans(), STEP) is not None
    assert predictor.rollouts(event.now, plans(), STEP, in_map=True) is None


@pytest.mark.parametrize('shape', [(0, 5), (5, 0), (1, 1)])
def test_the_fewest_plans_and_steps_keep_their_shape(shape):
    assert trained().rollouts(NOW, np.zeros((*shape, 3)), STEP).shape == (*shape, 6)


@pytest.mark.parametrize(
    ('kind', 'commands', 'step', 'cause'),
    [
        pytest.param('car', 'forward', STEP, 'array of numbers', id='text'),
        pytest.param('car', [[[1, 0]], [[1, 0], [1, 0]]], STEP, 'array of numbers', id='ragged'),
        pytest.param('car', [[1, 0, 0]], STEP, r'not \(1, 3\)', id='one plan'),
        pytest.param('car', [[[1, 0, 0, 0]]], STEP, r'not \(1, 1, 4\)', id='four channels'),
        pytest.param('car', [[[math.nan, 0, 0]]], STEP, 'not finite', id='NaN'),
        pytest.param('car', [[[0, 0, -math.inf]]], STEP, 'not finite', id='infinite'),
        pytest.param('car', [[[1, -30]]], STEP, 'steering angle', id='degrees'),
        pytest.param('differential', [[[1, 0.1]]], STEP, 'set wheelbase', id='no wheelbase'),
        pytest.param('car', np.broadcast_to(0.0, (10**6, 5, 2)), STEP, 'in all', id='too many'),
        pytest.param('car', [[[1, 0]]], 0.0, 'step', id='no step'),
        pytest.param('car', [[[1, 0]]], math.nan, 'step', id='a step of NaN'),
        pytest.param('car', [[[1, 0]] * 61], 1.0, '60 s', id='over a minute'),
    ],
)
def test_bad_plans_are_refused_with_the_cause(kind, commands, step, cause):
    with pytest.raises(ParameterError, match=cause):
        trained(kind).rollouts(NOW, commands, step)
