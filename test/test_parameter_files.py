import pytest

from platform_motion_py.core import Limits, ParameterError
from platform_motion_py.parameter_files import MAX_BYTES, read_nav2_limits, read_parameters

from support import ROOT

DWB = """
controller_server:
  ros__parameters:
    min_x_velocity_threshold: 0.001
    controller_plugins: [FollowPath]
    FollowPath: {plugin: 'dwb_core::DWBLocalPlanner', max_vel_x: 0.26, decel_lim_x: -2.5}
"""
SMOOTHER = """
velocity_smoother:
  ros__parameters:
    max_velocity: [0.4, 0.1, 1.9]
    min_velocity: [-0.2, -0.1, -1.9]
    max_accel: [2, 1, 3]
"""
MPPI = """
robot1:
  controller_server:
    ros__parameters:
      Follow: {vx_max: 0.5, vx_min: -0.35, vy_max: 0.4, wz_max: 1.9, ax_min: -3, motion_model: %s}
"""
OLD = """
/robot/controller_server:
  ros__parameters:
    P: {max_trans_vel: 0.5, min_trans_vel: 0.1, max_rot_vel: 2, min_rot_vel: 0.4}
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / 'nav2.yaml'


def values(path, text):
    path.write_text(text)
    return {name: found.value for name, found in read_nav2_limits(str(path)).items()}


def test_the_velocity_smoother_wins(path):
    limits = values(path, DWB + SMOOTHER)
    assert [limits[n] for n in ('max_vel_x', 'min_vel_y', 'acc_lim_theta')] == [0.4, -0.1, 3.0]
    assert read_nav2_limits(str(path))['max_vel_x'].source == 'velocity_smoother.max_velocity'


def test_without_a_smoother_the_controller_counts(path):
    assert values(path, DWB) == {'max_vel_x': 0.26, 'decel_lim_x': -2.5}


def test_mppi_moves_sideways_only_if_omnidirectional(path):
    common = {'max_vel_x': 0.5, 'min_vel_x': -0.35, 'max_vel_theta': 1.9, 'decel_lim_x': -3.0}
    assert values(path, MPPI % 'DiffDrive') == common
    sideways = {'max_vel_y': 0.4, 'min_vel_y': -0.4, 'acc_lim_y': 3.0}  # With no ay_max given.
    assert values(path, MPPI % 'Omni') == {**common, **sideways}


def test_the_older_names_count(path):
    assert values(path, OLD) == {'max_speed_xy': 0.5, 'max_vel_theta': 2}


def test_a_limit_given_explicitly_wins_over_nav2(path, tmp_path):
    path.write_text(SMOOTHER)
    ours = tmp_path / 'ours.yaml'
    ours.write_text(f'/**: {{ros__parameters: {{nav2_params_file: "{path}", max_vel_x: 1}}}}')
    _, limits = read_parameters(ours)
    assert (limits.max_vel_x, limits.min_vel_x) == (1.0, -0.2)


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        pytest.param('', 'no velocity smoother', id='empty'),
        pytest.param('a: [', 'not valid YAML', id='broken'),
        pytest.param(SMOOTHER.replace('[2, 1, 3]', '2'), 'max_accel must be a list', id='scalar'),
        pytest.param(DWB.replace('0.26', 'fast'), 'FollowPath.max_vel_x', id='text'),
        pytest.param('#' * (MAX_BYTES + 1), 'larger than', id='huge'),
        pytest.param('a: &a {b: *a}', 'not valid YAML', id='endless'),
    ],
)
def test_a_bad_nav2_file_is_refused_by_name(path, text, cause):
    with pytest.raises(ParameterError, match=f'nav2_params_file .*{cause}'):
        values(path, text)


@pytest.mark.parametrize('config', sorted(ROOT.glob('config/*.yaml')), ids=lambda path: path.name)
def test_each_config_is_valid_in_any_namespace(config):
    assert read_parameters(config)[1] != Limits()
    assert '\n/**:' in config.read_text()
