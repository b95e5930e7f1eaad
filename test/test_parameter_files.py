import json

import pytest

from platform_motion_py.core import Limits, ParameterError
from platform_motion_py.parameter_files import (
    MAX_BYTES,
    foreign_file,
    nav2_stop_warning,
    read_nav2_limits,
    read_parameters,
)

from support import ROOT
from support.motion import command, hear, kinematic, ns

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


def values(path, text, namespace=''):
    path.write_text(text)
    return {name: found.value for name, found in read_nav2_limits(str(path), namespace).items()}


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


def controller(**parameters):
    plugins = {'controller_plugins': ['FollowPath'], 'FollowPath': parameters}
    return json.dumps({'controller_server': {'ros__parameters': plugins}})


def after_a_second(limits, *twist):
    """Return the twist of a base that was at rest and is then given this command."""
    predictor = kinematic(**limits, odom_timeout=2.0)
    hear(predictor, 10.0)
    command(predictor, 10.0, *twist)
    return predictor.predict(ns(11.0)).twist


def test_the_minimum_speeds_of_dwb_are_no_dead_band(path):
    limits = values(path, controller(max_vel_x=0.5, min_speed_xy=0.0, min_speed_theta=0.4))
    assert after_a_second(limits, 0.3, 0.0, 0.2) == pytest.approx((0.3, 0.0, 0.2))


@pytest.mark.parametrize(
    ('plugin', 'given', 'expected'),
    [
        (
            'nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController',
            {'desired_linear_vel': 0.7, 'max_angular_accel': 2.0},
            {'max_vel_x': 0.7, 'max_vel_theta': 1.8, 'acc_lim_theta': 2.0},
        ),
        (
            'nav2_graceful_controller::GracefulController',
            {'v_linear_min': 0.1, 'v_linear_max': 0.8, 'v_angular_max': 1.5},
            {'max_vel_x': 0.8, 'max_vel_theta': 1.5},
        ),
    ],
    ids=['pursuit', 'graceful'],
)
def test_other_controllers_give_their_own_limits(path, plugin, given, expected):
    assert values(path, controller(plugin=plugin, **given)) == expected
    assert after_a_second(expected, 1.0).vx == pytest.approx(expected['max_vel_x'])


def test_omnidirectional_mppi_with_no_accelerations_still_moves_sideways(path):
    limits = values(path, controller(motion_model='Omni', vx_max=0.5, vy_max=0.4))
    assert after_a_second(limits, 0.0, -0.3).vy == pytest.approx(-0.3)


def smoother(key, speed):
    return f'{key}: {{ros__parameters: {{max_velocity: [{speed}, 0.0, 1.0]}}}}\n'


def test_a_node_takes_the_section_of_its_own_namespace(path):
    text = smoother('/r1/velocity_smoother', 0.3) + smoother('/r2/velocity_smoother', 0.6)
    assert [values(path, text, space)['max_vel_x'] for space in ('/r1', '/r2')] == [0.3, 0.6]
    with pytest.raises(ParameterError, match='/r1, /r2, and none for /r3'):
        values(path, text, '/r3')


def test_a_wildcard_section_is_merged_in_the_order_of_the_file(path):
    shared = '/**: {ros__parameters: {max_velocity: [0.2, 0.0, 1.0], max_accel: [0.7, 0, 1]}}\n'
    named = smoother('velocity_smoother', 0.6)
    for text, speed in (shared + named, 0.6), (named + shared, 0.2):
        limits = values(path, text)
        assert (limits['max_vel_x'], limits['acc_lim_x']) == (speed, 0.7)


def test_our_own_sections_are_merged_too(path):
    path.write_text(
        '/**: {ros__parameters: {rate: 20, max_vel_x: 0.4}}\n'
        'platform_motion: {ros__parameters: {max_vel_x: 0.6}}\n'
        'amcl: {ros__parameters: {rate: 1}}'
    )
    settings, limits = read_parameters(path)
    assert (settings.rate, limits.max_vel_x) == (20.0, 0.6)


def test_a_smoother_that_is_faster_backwards_is_not_clipped(path):
    both = '{max_velocity: [0.3, 0, 1], min_velocity: [-0.6, 0, -2]}'
    limits = values(path, f'velocity_smoother: {{ros__parameters: {both}}}')
    assert after_a_second(limits, -0.6, 0.0, -2.0) == pytest.approx((-0.6, 0.0, -2.0))
    assert after_a_second(limits, 0.3, 0.0, 1.0) == pytest.approx((0.3, 0.0, 1.0))


def test_a_smoother_with_no_limits_has_the_defaults_of_nav2(path):
    limits = values(path, DWB + 'velocity_smoother: {ros__parameters: {feedback: OPEN_LOOP}}')
    assert [limits[n] for n in ('max_vel_x', 'min_vel_x', 'max_vel_theta')] == [0.5, -0.5, 2.5]
    assert [limits[n] for n in ('acc_lim_x', 'decel_lim_theta')] == [2.5, -3.2]


ALIASES = 'a0: &a0 [x, x]\n' + ''.join(
    f'a{i + 1}: &a{i + 1} [{", ".join([f"*a{i}"] * 9)}]\n' for i in range(9)
)


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        pytest.param('/**: {ros__parameters: {model: 2025-13-01}}', 'month', id='date'),
        pytest.param(ALIASES + '/**: {ros__parameters: {rate: *a9}}', 'entries', id='aliases'),
        pytest.param('/**:\n  ros__parameters:\n    a: 1\n   b: 2', 'YAML: line 4,', id='indent'),
        pytest.param('[' * 5000, 'not valid YAML', id='deep'),
        pytest.param('/**: {ros__parameters: {rate: !!bool maybe}}', 'not valid YAML', id='tag'),
        pytest.param('/**: {ros__parameters: {lookahed: 0.1}}', 'mean lookahead', id='misspelt'),
    ],
)
def test_odd_yaml_gets_one_short_line(path, text, cause):
    path.write_text(text)
    with pytest.raises(ParameterError, match=cause) as caught:
        read_parameters(path)
    assert len(str(caught.value)) < len(str(path)) + 200
    assert '\n' not in str(caught.value)


@pytest.mark.parametrize('section', ['platform_motion', '/**', '/robot/platform_motion', 'amcl'])
def test_a_file_with_nothing_for_our_node_is_told_apart(tmp_path, section):
    (path := tmp_path / 'params.yaml').write_text(f'{section}: {{ros__parameters: {{rate: 5}}}}')
    assert ('nav2_params_file' in (foreign_file(str(path)) or '')) == (section == 'amcl')


@pytest.mark.parametrize(
    ('monitor', 'said'),
    [
        (None, 'no collision monitor'),
        ('observation_sources: [scan], scan: {enabled: false}', 'no collision monitor'),
        ('observation_sources: [scan]', None),
        ('observation_sources: [scan], source_timeout: 0.0', 'source_timeout: 0.0'),
        ('observation_sources: [scan], scan: {source_timeout: 0.0}', 'source_timeout: 0.0'),
        ('observation_sources: [scan], source_timeout: 0.0, scan: {source_timeout: 1.0}', None),
        ('observation_sources: [scan, zone], zone: {source_timeout: 0.0}', None),
        (
            'observation_sources: [a, b], b: {topic: predicted/heartbeat, source_timeout: 0.0}',
            'source_timeout: 0.0',
        ),
    ],
)
def test_a_file_under_which_nav2_would_not_stop_is_named(path, monitor, said):
    section = f'collision_monitor: {{ros__parameters: {{{monitor}}}}}' if monitor else ''
    path.write_text(SMOOTHER + section)
    warning = nav2_stop_warning(str(path))
    assert said in warning if said else warning is None
