"""What `calibrate` gives to Nav2 and to diff_drive_controller."""

import itertools
import math
import re

import pytest
import yaml

from platform_motion_py.core import Limits, Twist
from platform_motion_py.core.adapters.ros_layout import ODOMETRY, POSE, TWIST
from platform_motion_py.parameter_files import read_parameters
from platform_motion_py.sim.base import BaseModel, Sensors, course

from support.bags import write_bag
from support.motion import messages, pose_of, simulate
from support.recordings import write_folder

LIMITS = {
    'min_vel_x': -0.3,
    'max_vel_x': 0.7,
    'max_vel_theta': 1.4,
    'acc_lim_x': 0.8,
    'decel_lim_x': -1.6,
    'acc_lim_theta': 2.5,
}


def overlay_of(run, folder, *flags):
    run('calibrate', folder, '--nav2', folder / 'nav2.yaml', '--model', 'constant_twist', *flags)
    return yaml.safe_load((folder / 'nav2.yaml').read_text())


def read_back(folder, nav2):
    (folder / 'nav2.yaml').write_text(yaml.safe_dump(nav2))
    parameters = {'/**': {'ros__parameters': {'nav2_params_file': str(folder / 'nav2.yaml')}}}
    (folder / 'node.yaml').write_text(yaml.safe_dump(parameters))
    return read_parameters(folder / 'node.yaml')[1]


def test_the_overlay_reads_back_as_the_bases_limits(run, tmp_path):
    base = BaseModel(limits=Limits(**LIMITS), dead_time=0.15, lag=0.0)
    events = simulate(40, base, commands=course(Twist(1.3, 0.0, 2.0)))
    nav2 = overlay_of(run, write_folder(tmp_path, events))
    smoother = nav2['velocity_smoother']['ros__parameters']
    assert all(type(value) is float for values in smoother.values() for value in values)
    assert max(smoother['min_velocity'] + smoother['max_decel']) <= 0.0
    mppi = nav2['controller_server']['ros__parameters']['FollowPath']
    assert (mppi['model_delay_vx'], mppi['model_delay_wz']) == pytest.approx([0.15] * 2, abs=0.015)
    assert not mppi.keys() & {'vy_max', 'ay_max', 'model_delay_vy'}
    for node, section in nav2.items():
        limits = read_back(tmp_path, {node: section})
        assert {name: getattr(limits, name) for name in LIMITS} == pytest.approx(LIMITS, rel=0.1)


def test_gentle_driving_neither_weakens_the_braking_nor_changes_what_it_did_not_use(run, tmp_path):
    commands = ((i / 10, Twist(0.3 * math.sin(i / 30) ** 2)) for i in itertools.count())
    folder = write_folder(tmp_path, simulate(10, commands=commands))
    params = tmp_path / 'robot.yaml'
    params.write_text('/**: {ros__parameters: {min_vel_x: 0.0, max_vel_theta: 0.9}}')
    smoother = overlay_of(run, folder, '--params', params)['velocity_smoother']['ros__parameters']
    assert smoother['max_velocity'] == pytest.approx([0.3, 0.0, 0.9], abs=0.01)
    assert smoother['min_velocity'] == [0.0, 0.0, -0.9]
    assert smoother['max_decel'] == [-2.5, 0.0, -3.2]


def drive_with(radius, separation, seed):
    """Simulate wheels of 0.1 m at 0.4 m apart, under a controller that believes these values."""
    true_over_reported = Twist(0.1 / radius, 1.0, (0.1 / 0.4) / (radius / separation))
    base = BaseModel(traction=true_over_reported)
    return simulate(25, base, commands=course(seed=seed), sensors=Sensors(pose_rate=10.0))


def drift(events):
    """Return by how much the odometry's path length and total turn differ from the truth."""
    totals = []
    for stream, stride in ('odom', 20), ('pose', 10):
        poses = [pose_of(message) for message in messages(events, stream)[stride - 1 :: stride]]
        pairs = list(itertools.pairwise(poses))
        turns = (abs(math.remainder(b.theta - a.theta, math.tau)) for a, b in pairs)
        totals.append((sum(math.dist(a[:2], b[:2]) for a, b in pairs), sum(turns)))
    return [abs(reported / true - 1.0) for reported, true in zip(*totals, strict=True)]


def test_the_multipliers_remove_a_bases_drift(run, tmp_path):
    radius, separation = 0.106, 0.36
    before = drive_with(radius, separation, seed=0)
    bag = write_bag(
        tmp_path / 'bag', before, {'/odom': ODOMETRY, '/cmd_vel': TWIST, '/slam': POSE}
    )
    text = run('calibrate', bag, '--model', 'constant_twist')
    found = {name: float(value) for name, value in re.findall(r'(\w+)_multiplier: (\S+)', text)}
    assert found['left_wheel_radius'] == found['right_wheel_radius']
    corrected = radius * found['left_wheel_radius'], separation * found['wheel_separation']
    assert min(drift(before)) > 0.05
    assert max(drift(drive_with(*corrected, seed=1))) < 0.01


def test_a_drive_with_no_turn_gives_no_multipliers(run, tmp_path):
    events = simulate(6, commands=course(Twist(0.9)), sensors=Sensors(pose_rate=10.0))
    flags = '--pose-topic', 'pose', '--model', 'constant_twist'
    text = run('calibrate', write_folder(tmp_path, events), *flags)
    assert '_multiplier:' not in text
    assert 'record more driving and turning' in text
