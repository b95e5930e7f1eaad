import math

import numpy as np
import pytest
import yaml
from base2d_kinematics_msgs.msg import Base2DKinematics
from rcl_interfaces.srv import SetParameters

from platform_motion_py.core.config.limits import LIMIT_SPECS
from platform_motion_py.core.config.settings import SETTING_SPECS
from platform_motion_py.ros.node import PlatformMotionNode
from platform_motion_py.ros.shared_limits import LATCHED, TOPIC

from support import ROOT
from support.graph import PATIENCE, odometry, parameter_messages, stamp, twist

SPECS = {**SETTING_SPECS, **LIMIT_SPECS}
INVALID = [
    {'acc_lim_x': -1},
    {'min_vel_x': 0.6, 'max_vel_x': 0.5},
    {'max_vel_x': math.nan},
    {'max_vel_x': True},
    {'rate': 0},
    {'lookahead': 1e6},
    {'model': 'magic'},
]


class NodeAsOnHumble(PlatformMotionNode):
    add_post_set_parameters_callback = None


any_release = pytest.mark.parametrize('kind', [PlatformMotionNode, NodeAsOnHumble])


def values(node):
    return {name: node.get_parameter(name).value for name in SPECS}


def test_every_parameter_is_described_and_only_the_live_ones_can_be_set(graph):
    node = graph.start()
    assert all(node.describe_parameter(name).description for name in SPECS)
    settable = {
        name for name, value in values(node).items() if graph.set(**{name: value}).successful
    }
    live = (
        'rate lookahead model odom_timeout command_delay command_timeout path_horizon publish_tf'
    )
    assert settable == {
        *live.split(),
        'publish_map_tf',
        'publish_base_tf',
        'link_delay',
        *LIMIT_SPECS,
    }


@any_release
def test_integers_are_taken_as_doubles_and_derived_limits_follow(graph, kind):
    node = graph.start(kind=kind, max_vel_x=1)
    latched = graph.listen(Base2DKinematics, TOPIC, LATCHED)
    assert repr(node.get_parameter('max_vel_x').value) == '1.0'
    assert graph.set(max_vel_x=2).successful
    graph.until(lambda: latched and latched[-1].max_speed_xy == latched[-1].max_vel_x == 2.0)
    assert [repr(values(node)[name]) for name in ('max_vel_x', 'max_speed_xy')] == ['2.0', '0.0']


@any_release
@pytest.mark.parametrize('change', [*INVALID, {'rate': None}, {'max_vel_x': None}], ids=str)
def test_an_invalid_request_is_refused_by_name_and_changes_nothing(graph, kind, change):
    node = graph.start(kind=kind)
    before, latched = values(node), graph.listen(Base2DKinematics, TOPIC, LATCHED)
    graph.until(lambda: latched)
    result = graph.set(max_vel_theta=0.8, **change)
    assert not result.successful
    assert next(iter(change)) in result.reason
    graph.spin(0.05)
    assert values(node) == before
    assert len(latched) == 1


@pytest.mark.parametrize('change', [*INVALID, {'nav2_params_file': 'absent.yaml'}], ids=str)
def test_an_invalid_parameter_at_start_up_is_one_line_and_a_failure(graph, log, change):
    assert graph.spawn(**change).wait(PATIENCE) != 0
    (line,) = log().splitlines()
    assert next(iter(change)) in line


def test_a_number_sent_as_text_is_taken_as_a_number(graph):
    node = graph.start()
    request = SetParameters.Request(parameters=parameter_messages(min_speed_xy='5e-06'))
    assert (
        graph.call(SetParameters, 'platform_motion/set_parameters', request).results[0].successful
    )
    assert node.get_parameter('min_speed_xy').value == 5e-06


def test_a_dump_of_the_parameters_starts_the_same_node(graph):
    first = graph.start(max_vel_x=0.5, rate=20, kinematics_role='publisher')
    second = graph.start('-r', '__node:=second', '-r', f'{TOPIC}:=limits', **values(first))
    assert values(second) == values(first)
    latched = graph.listen(Base2DKinematics, 'limits', LATCHED)
    graph.set('second', max_vel_x=0.75)
    graph.until(lambda: latched and latched[-1].max_speed_xy == 0.75)


@any_release
def test_a_change_of_limits_or_settings_shapes_the_next_prediction(graph, kind):
    node, poses = graph.start(kind=kind, use_sim_time=True), graph.poses()
    graph.set_clock(node, 10.0)
    graph.send('cmd_vel', twist(1.0))
    graph.send('odom', odometry(10.0))
    for t, change, x in (
        (10.1, {'acc_lim_x': 2}, 0.01),
        (10.2, {'command_delay': 0.1}, 0.01),
        (10.3, {'model': 'constant_twist'}, 0.0),
    ):
        assert graph.set(**change).successful
        graph.spin(0.02)
        graph.set_clock(node, t)
        graph.until(lambda t=t: poses and stamp(poses[-1]) == pytest.approx(t))
        assert poses[-1].pose.x == pytest.approx(x)


@pytest.mark.parametrize('graph', ['events', 'default'], indirect=True)
def test_the_rate_changes_at_once(graph):
    graph.start(rate=0.1)
    graph.drive()
    poses, start = graph.poses(), graph.now()
    graph.set(rate=20)
    graph.fresh(poses, 12)
    assert stamp(poses[0]) - start < 5.0
    assert np.median(np.diff([stamp(pose) for pose in poses])) == pytest.approx(0.05, rel=0.4)


def test_a_nav2_file_gives_the_limits_unless_one_is_given_explicitly(graph, log, tmp_path):
    smoother = {'max_velocity': [0.4, 0.0, 1.9], 'max_accel': [2.0, 0.0, 3.0]}
    smoother['min_velocity'] = [-0.4, 0.0, -1.9]
    path = tmp_path / 'nav2.yaml'
    path.write_text(yaml.safe_dump({'velocity_smoother': {'ros__parameters': smoother}}))
    found = values(graph.start(nav2_params_file=str(path), acc_lim_x=1.0))
    assert (found['max_vel_x'], found['max_vel_theta'], found['acc_lim_x']) == (0.4, 1.9, 1.0)
    assert 'max_vel_x = 0.4 from velocity_smoother.max_velocity' in log()


@pytest.mark.parametrize('path', sorted(ROOT.glob('config/*.yaml')), ids=lambda path: path.name)
def test_each_config_applies_in_any_namespace(graph, path):
    wanted = yaml.safe_load(path.read_text())['/**']['ros__parameters']
    assert wanted.items() <= values(graph.start('--params-file', str(path))).items()
