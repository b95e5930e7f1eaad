import random

import pytest

from platform_motion_py.core import Limits

from support.motion import command, hear, kinematic, ns


def drive(predictor, speeds, start=10.0, x=0.0):
    """Deliver 20 Hz odometry with these speeds; return the time and place of the next sample."""
    for i, vx in enumerate(speeds):
        hear(predictor, start + i / 20, x, vx=vx)
        x += vx / 20
    return start + len(speeds) / 20, x


def test_a_measured_speed_replaces_the_limit_for_commands_too():
    predictor = kinematic()
    t, _ = drive(predictor, [3.0] * 20)
    command(predictor, t, 10.0)
    assert predictor.predict(ns(t + 0.5)).twist.vx == pytest.approx(3.0)
    assert predictor.status(ns(t + 0.5)).exceeded['max_vel_x'] == pytest.approx(3.0)


def test_a_measured_acceleration_replaces_the_limit():
    predictor = kinematic(max_vel_x=5.0)
    t, _ = drive(predictor, [0.0] * 10 + [0.15 * i for i in range(20)])
    assert predictor.status(ns(t)).exceeded == {'acc_lim_x': pytest.approx(3.0, rel=0.05)}


def test_noise_and_a_lone_spike_widen_nothing():
    predictor, noise = kinematic(), random.Random(0)
    speeds = [noise.gauss(0.97, 0.03) for _ in range(600)]
    speeds[300] = 1.6
    t, _ = drive(predictor, speeds)
    assert predictor.status(ns(t)).exceeded == {}


def test_setting_a_limit_forgets_its_envelope_and_no_other():
    predictor = kinematic()
    t, _ = drive(predictor, [0.0] * 10 + [0.15 * i for i in range(10)] + [1.5] * 10)
    predictor.set_limits(Limits(), forget=['max_vel_x'])
    exceeded = predictor.status(ns(t)).exceeded
    assert 'max_vel_x' not in exceeded
    assert 'acc_lim_x' in exceeded


def test_the_envelope_fades_within_two_minutes():
    predictor = kinematic()
    t, x = drive(predictor, [1.5] * 10 + [1.5 - 0.02 * i for i in range(50)])
    assert predictor.status(ns(t)).exceeded
    t, _ = drive(predictor, [0.5] * 2400, t, x)
    assert predictor.status(ns(t)).exceeded == {}
