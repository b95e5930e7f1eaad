import random

import pytest

from platform_motion_py.core import Limits, Twist
from platform_motion_py.parameter_files import read_parameters
from platform_motion_py.sim.base import BaseModel, course

from support.motion import errors, messages, rms, simulate
from support.recordings import write_folder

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
    assert settings.command_delay == pytest.approx(delay, abs=0.05)
    assert text == (tmp_path / 'robot.yaml').read_text()
    assert '# max_vel_y:' in text
    assert 'not exercised' in text
    assert 'mm before' in text


def test_a_robot_that_is_no_ramp_is_left_no_worse(run, tmp_path):
    events = simulate(20, BaseModel(gain=Twist(0.3, 1, 0.5), twist_filter=0.3, side_slip=0.3))
    run('calibrate', write_folder(tmp_path, events), '--out', tmp_path / 'robot.yaml')
    settings, limits = read_parameters(tmp_path / 'robot.yaml')
    found = {'command_delay': settings.command_delay, **limits.as_dict()}
    before, after = (rms(errors(events, 0.2, model='kinematic', **p)) for p in ({}, found))
    assert (after <= 1.001 * before).all()


def test_a_parked_robot_gives_a_file_that_changes_nothing(run, tmp_path):
    events = simulate(5, commands=iter(()))
    folder = write_folder(tmp_path / 'odd\nname: 1', events)
    assert 'no commands' in run('calibrate', folder, '--out', tmp_path / 'robot.yaml')
    assert read_parameters(tmp_path / 'robot.yaml') == read_parameters(None)
