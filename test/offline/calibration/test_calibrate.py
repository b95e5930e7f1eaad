import itertools
import json
import random
import re

import numpy as np
import pytest

from platform_motion_py.core import Limits, Twist
from platform_motion_py.offline.analysis.recommendation import MAX_LOSS
from platform_motion_py.parameter_files import read_parameters
from platform_motion_py.sim.base import BaseModel, Sensors, course

from support.motion import errors, messages, rms, simulate
from support.recordings import write_folder, write_table

TRUTH = {
    'min_vel_x': -0.3,
    'max_vel_x': 0.7,
    'max_vel_theta': 1.4,
    'acc_lim_x': 0.8,
    'decel_lim_x': -1.6,
    'acc_lim_theta': 2.5,
    'decel_lim_theta': -2.5,
}


@pytest.mark.parametrize(('lag', 'noise', 'delay'), [(0.0, 0.01, 0.15), (0.1, 0.03, 0.3)])
def test_limits_and_delay_are_recovered_through_noise_and_spikes(run, tmp_path, lag, noise, delay):
    base = BaseModel(limits=Limits(**TRUTH), dead_time=delay, lag=lag, twist_noise=noise)
    events = simulate(60, base, commands=course(Twist(1.3, 0.0, 2.0)))
    for message in random.Random(0).sample(messages(events), 12):
        message.velocity[0], message.rotation_rate[2] = 3.0, -110.0
    text = run('calibrate', write_folder(tmp_path, events), '--out', tmp_path / 'robot.yaml')
    settings, limits = read_parameters(tmp_path / 'robot.yaml')
    assert {name: getattr(limits, name) for name in TRUTH} == pytest.approx(TRUTH, rel=0.1)
    assert settings.command_delay == pytest.approx(delay, abs=0.015)
    for name, true in {**TRUTH, 'command_delay': delay}.items():
        value, error = map(float, re.search(rf'{name}: (\S+) +# \+- (\S+)', text).groups())
        assert abs(value - true) <= 3.0 * error <= 0.15 * abs(true), name
    assert text == (tmp_path / 'robot.yaml').read_text()
    assert '# max_vel_y:' in text
    assert 'not exercised' in text
    assert 'mm before' in text


@pytest.mark.parametrize(('model', 'leeway'), [('kinematic', 1.001), ('adaptive', MAX_LOSS)])
def test_a_robot_that_is_no_ramp_is_left_no_worse(run, tmp_path, model, leeway):
    events = simulate(20, BaseModel(gain=Twist(0.3, 1, 0.5), twist_filter=0.3, side_slip=0.3))
    folder = write_folder(tmp_path, events)
    run('calibrate', folder, '--model', model, '--out', tmp_path / 'robot.yaml')
    settings, limits = read_parameters(tmp_path / 'robot.yaml')
    found = {'command_delay': settings.command_delay, **limits.as_dict()}
    before, after = (rms(errors(events, 0.2, model=model, **p), 1.0) for p in ({}, found))
    assert (after <= leeway * before).all()


def test_a_parked_robot_gives_a_file_that_changes_nothing(run, tmp_path):
    events = simulate(5, commands=iter(()))
    folder = write_folder(tmp_path / 'odd\nname: 1', events)
    assert 'no commands' in run('calibrate', folder, '--out', tmp_path / 'robot.yaml')
    assert read_parameters(tmp_path / 'robot.yaml') == read_parameters(None)


def test_a_slow_steady_speed_counts_as_exercised(run, tmp_path):
    commands = ((i / 10, Twist(0.13 * (10 <= i < 110), 0.0, 0.0)) for i in itertools.count())
    events = simulate(12, BaseModel(twist_noise=0.03, pose_noise=0.0005), commands=commands)
    text = run('calibrate', write_folder(tmp_path, events), '--model', 'kinematic')
    value, comment = re.search(r'max_vel_x: +(?:# measured )?(\S+) (.*)', text).groups()
    assert float(value) == pytest.approx(0.13, abs=0.005)
    assert '+-' in comment
    assert re.search(r'# max_vel_theta: +# not exercised', text)


@pytest.mark.parametrize('model', ['adaptive', 'kinematic'])
def test_the_error_quoted_is_that_of_the_file_written(run, folder, tmp_path, model):
    text = run('calibrate', folder, '--model', model, '--out', tmp_path / 'robot.yaml')
    assert read_parameters(tmp_path / 'robot.yaml')[0].model == model
    quoted = re.search(rf'# {model} RMS error at 0.5 s: position (\S+) mm before, (\S+) ', text)
    for figure, flags in zip(
        quoted.groups(), ([], ['--params', tmp_path / 'robot.yaml']), strict=True
    ):
        printed = run('evaluate', folder, '--json', '--latency', 0.2, '--latency', 0.5, *flags)
        error = [
            r['position_rms_m'] for r in json.loads(printed)['errors'] if r['method'] == model
        ]
        assert float(figure) == pytest.approx(error[1] * 1e3, abs=0.01)


def test_what_is_learned_at_the_desk_helps_on_another_drive(run, tmp_path):
    base, learned = BaseModel(gain=Twist(0.7, 1.0, 0.7), dead_time=0.2), tmp_path / 'learned.json'
    run('calibrate', write_folder(tmp_path / 'first', simulate(20, base)), '--learned', learned)
    events = simulate(4, base, commands=course(seed=1))
    folder = write_folder(tmp_path / 'second', events)
    truth = np.array([m.position[:2] for m in messages(events)])[4:]
    cold, warm = (
        np.linalg.norm(run.replay(folder, *flags)[:-4, 1:3] - truth)
        for flags in ([], ['--learned', learned])
    )
    assert warm < 0.5 * cold


def test_what_a_localiser_taught_is_in_the_learned_file(run, tmp_path):
    base, sensors = BaseModel(traction=Twist(0.8, 1.0, 0.7)), Sensors(pose_rate=10.0)
    first = write_folder(tmp_path / 'first', simulate(15, base, sensors=sensors))
    learned = tmp_path / 'learned.json'
    run('calibrate', first, '--pose-topic', 'pose', '--learned', learned)
    events = simulate(2, base, commands=course(seed=1), sensors=sensors)
    folder = write_folder(tmp_path / 'second', events)
    truth = np.array([m.position[:2] for m in messages(events, 'pose')])[2:]
    cold, warm = (
        np.linalg.norm(run.replay(folder, '--pose-topic', 'pose', *flags)[:-2, 1:3] - truth)
        for flags in ([], ['--learned', learned])
    )
    assert warm < 0.7 * cold


@pytest.mark.parametrize(
    'text', ['', '{"version": 1', '[]', '{"version": 999}', '[' * 100_000], ids=len
)
def test_a_bad_learned_file_is_refused_by_name(run, folder, tmp_path, text):
    (tmp_path / 'learned.json').write_text(text)
    assert 'learned.json' in run.refusal(folder, '--learned', tmp_path / 'learned.json')


def fitted(run, folder, t, speeds, asked):
    """Return the text of calibrate for a base that drives straight at these speeds."""
    x, zero = np.cumsum(speeds * np.gradient(t)), np.zeros(len(t))
    odometry = np.column_stack((t, x, zero, zero, speeds, zero, zero))
    write_table(folder / 'odom.csv', ('t', 'x', 'y', 'theta', 'vx', 'vy', 'omega'), odometry)
    write_table(folder / 'cmd.csv', ('t', 'vx', 'omega'), np.column_stack((t, asked, zero)))
    text = run('calibrate', folder, '--model', 'constant_twist')
    return {name: float(value) for name, value in re.findall(r'(\w+): +#? ?(-?[\d.]+) ', text)}


def test_encoders_that_beat_against_the_odometry_do_not_bias_the_speed(run, tmp_path):
    t = np.arange(1.0, 15.0, 0.05)
    speeds = np.interp(t, (2, 2.3, 13, 13.3), (0, 0.13, 0.13, 0)) * np.resize((0.8, 1.2), len(t))
    found = fitted(run, tmp_path, t, speeds, 0.13 * ((t >= 2) & (t < 13)))
    assert found['max_vel_x'] == pytest.approx(0.13, abs=0.003)


def test_an_overshoot_is_not_the_top_speed(run, tmp_path):
    t = np.arange(1.0, 20.0, 0.05)
    speeds = np.interp(t, (2, 3.5, 3.8, 4.3, 17, 18.3), (0, 1.5, 1.5, 1.3, 1.3, 0))
    found = fitted(run, tmp_path, t, speeds, (5.0 - 0.01 * t) * ((t >= 2) & (t < 17)))
    assert (found['max_vel_x'], found['acc_lim_x']) == pytest.approx((1.3, 1.0), rel=0.05)


def test_a_base_that_falls_short_of_every_command_is_not_taken_to_be_at_its_limit(run, tmp_path):
    folder = write_folder(tmp_path, simulate(15, BaseModel(gain=Twist(0.8, 1.0, 1.0))))
    text = run('calibrate', folder, '--model', 'constant_twist')
    assert re.search(r'max_vel_x: .*the limit may be higher; this axis reaches 0\.80 ', text)


def test_a_noisy_twist_on_a_robot_that_stays_put_exercises_nothing(run, tmp_path):
    t, chance = np.arange(1.0, 30.0, 0.1), np.random.default_rng(0)
    x, vx = chance.uniform(-0.03, 0.03, len(t)), np.repeat(chance.normal(0.0, 0.8, 29), 10)
    odometry = np.column_stack((t, x, 0 * t, 0 * t, vx, 0 * t, 0 * t))
    write_table(tmp_path / 'odom.csv', ('t', 'x', 'y', 'theta', 'vx', 'vy', 'omega'), odometry)
    text = run('calibrate', tmp_path)
    assert re.search(r'# min_vel_x: +# not exercised', text)
    assert re.search(r'# max_vel_x: +# not exercised', text)
