import itertools
import math

import pytest

from platform_motion_py.core import Limits, Pose, Twist
from platform_motion_py.core.math.geometry import advance

from support.motion import command, hear, kinematic, ns, odometry

GENTLE = {'acc_lim_x': 0.1, 'decel_lim_x': -0.5}


def speed_and_place(predictor, t):
    prediction = predictor.predict(ns(t))
    return prediction.twist.vx, prediction.pose.x


@pytest.mark.parametrize('model', ['constant_twist', 'kinematic', 'adaptive'])
class TestWithNoCommands:
    def test_late_odometry_is_carried_to_the_tick(self, model):
        predictor = kinematic(model=model)
        predictor.add_motion(odometry(10.0, vx=1.0), ns(10.15))
        prediction = predictor.predict(ns(10.2))
        assert (prediction.stamp, prediction.pose.x) == (ns(10.2), pytest.approx(0.2))

    def test_a_turn_follows_the_exact_arc(self, model):
        predictor = kinematic(model=model)
        hear(predictor, 10.0, vx=1.0, omega=1.0)
        pose = predictor.predict(ns(10.2)).pose
        assert pose == pytest.approx((0.198669, 0.019933, 0.2), abs=1e-6)

    def test_creep_under_the_dead_band_is_real(self, model):
        predictor = kinematic(model=model, min_speed_xy=0.5)
        hear(predictor, 10.0, vx=0.1)
        assert speed_and_place(predictor, 10.2) == pytest.approx((0.1, 0.02))

    def test_yaw_is_wrapped(self, model):
        predictor = kinematic(model=model)
        hear(predictor, 10.0, theta=3.13, omega=1.0)
        assert predictor.predict(ns(10.1)).pose.theta == pytest.approx(-3.053185, abs=1e-6)

    def test_a_speed_past_the_limits_is_believed_and_named(self, model):
        predictor = kinematic(model=model)
        hear(predictor, 10.0, vx=20.0)
        assert speed_and_place(predictor, 10.2) == pytest.approx((20.0, 4.0))
        assert predictor.status(ns(10.2)).exceeded['max_vel_x'] == 20.0


@pytest.mark.parametrize(
    ('parameters', 'vx', 'commands', 'horizon', 'expected'),
    [
        pytest.param({'command_delay': 0.2}, 0, {0: 0.5}, 0.3, (0.1, 0.005), id='delayed'),
        pytest.param({}, 0, {0: 0.5, 0.1: 0.0}, 0.2, (0, 0.01), id='go, then stop'),
        pytest.param({}, 0.5, {0: 1.0}, 0.1, (0.6, 0.055), id='speeding up'),
        pytest.param(GENTLE, 0, {0: -0.5}, 1.0, (-0.1, -0.05), id='reversing accelerates'),
        pytest.param(GENTLE, -0.5, {0: 0.0}, 0.5, (-0.25, -0.1875), id='braking in reverse'),
        pytest.param({'decel_lim_x': -2}, 0.5, {0: -0.5}, 0.5, (-0.25, 0.03125), id='via zero'),
        pytest.param({'min_speed_xy': 0.25}, 0, {0: 0.5}, 0.5, (0.5, 0.125), id='dead band'),
        pytest.param({'max_vel_x': 0.2}, 0, {0: 94.0}, 0.5, (0.2, 0.08), id='clamped'),
        pytest.param({'acc_lim_x': 0}, 0.5, {0: 0.0}, 0.2, (0.5, 0.1), id='axis not commanded'),
    ],
)
def test_commands_are_ramped_to(parameters, vx, commands, horizon, expected):
    predictor = kinematic(**parameters)
    hear(predictor, 10.0, vx=vx)
    for t, target in commands.items():
        command(predictor, 10.0 + t, target)
    assert speed_and_place(predictor, 10.0 + horizon) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ('sent', 'now', 'lookahead', 'expected'),
    [
        pytest.param(10.0, 10.8, 0.0, (0.2, 0.155), id='expired since the odometry: brakes'),
        pytest.param(9.8, 10.8, 0.0, (0.5, 0.2), id='expired before it: the twist is held'),
        pytest.param(10.0, 10.4, 1.0, (0.5, 0.5), id='live now: held through the look-ahead'),
    ],
)
def test_a_timeout_is_judged_against_now(sent, now, lookahead, expected):
    predictor = kinematic(command_timeout=0.5, lookahead=lookahead)
    command(predictor, sent, 0.5)
    hear(predictor, 10.4, vx=0.5)
    assert speed_and_place(predictor, now) == pytest.approx(expected)


@pytest.mark.parametrize(('start', 'target'), list(itertools.product([-0.6, 0.0, 0.3], repeat=2)))
def test_every_sign_agrees_with_tiny_steps_on_all_axes(start, target):
    rates = {'acc_lim_y': 0.7, 'decel_lim_y': 2.0, 'decel_lim_x': 1.5, 'decel_lim_theta': 0.5}
    parameters = {'min_vel_y': -1.0, 'max_vel_y': 1.0, **rates}
    twist, wanted = Twist(start, -start, start), Twist(target, target, -target)
    predictor = kinematic(**parameters)
    hear(predictor, 10.0, 0.0, 0.0, 0.0, *twist)
    command(predictor, 10.0, *wanted)
    pose, limits = Pose(), Limits(**parameters).resolved()
    for _ in range(4000):
        twist = limits.step_velocity(wanted, twist, 2e-4)
        pose = advance(pose, twist, 2e-4)
    prediction = predictor.predict(ns(10.8))
    assert (*prediction.pose, *prediction.twist) == pytest.approx((*pose, *twist), abs=5e-4)


def test_repeating_a_command_changes_nothing():
    once, often = kinematic(), kinematic()
    for predictor, count in (once, 1), (often, 80):
        hear(predictor, 10.0, vx=0.3, omega=-0.4)
        for i in range(count):
            command(predictor, 10.0 + 0.01 * i, 0.9, 0.0, 0.8)
    assert often.predict(ns(10.9)).pose == pytest.approx(once.predict(ns(10.9)).pose, abs=1e-12)


def test_commands_count_by_their_stamps_and_not_their_order():
    predictor = kinematic()
    hear(predictor, 10.0)
    predictor.add_command(Twist(0.0), ns(10.15), ns(10.1))
    predictor.add_command(Twist(0.5), ns(10.16), ns(10.0))
    assert speed_and_place(predictor, 10.2) == pytest.approx((0.0, 0.01))


def test_the_path_runs_from_now_to_the_horizon():
    predictor = kinematic(path_horizon=2.0)
    hear(predictor, 10.0, vx=1.0, omega=0.5)
    path = predictor.path(ns(10.1))
    assert (path[0][0], path[-1][0]) == (ns(10.1), ns(12.1))
    for stamp, pose in path:
        turn = 0.5 * (stamp - ns(10.0)) * 1e-9
        assert pose == pytest.approx((2 * math.sin(turn), 2 - 2 * math.cos(turn), turn))
