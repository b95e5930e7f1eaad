import csv

import pytest
from base2d_kinematics_msgs.msg import Base2DKinematics
from geometry_msgs.msg import Pose2D
from nav_2d_msgs.msg import Twist2D
from rcl_interfaces.msg import SetParametersResult

from platform_motion_py.core import ParameterError
from platform_motion_py.core.config.limits import LIMIT_SPECS
from platform_motion_py.ros import KinematicParameters

from support import ROOT

AXES = 'x', 'y', 'theta'


def initialized(*arguments):
    limits = KinematicParameters()
    limits.initialize(*arguments)
    return limits


def test_every_result_of_the_cpp_class_is_matched():
    with (ROOT / 'test/data/base2d_vectors.csv').open() as file:
        rows = [{name: float(cell) for name, cell in row.items()} for row in csv.DictReader(file)]
    assert len(rows) == 500
    for row in rows:
        cmd, vel, pose, new_vel, new_pose, clamped = (
            {axis: row[f'{name}_{axis}'] for axis in AXES}
            for name in ('cmd', 'vel', 'pose', 'new_vel', 'new_pose', 'clamped')
        )
        limits = initialized(Base2DKinematics(**{name: row[name] for name in LIMIT_SPECS}))
        velocity = limits.calculate_new_velocity(Twist2D(**cmd), Twist2D(**vel), row['dt'])
        position = limits.calculate_new_position(Pose2D(**pose), Twist2D(**vel), row['dt'])
        for result, expected in (velocity, new_vel), (position, new_pose):
            assert {a: getattr(result, a) for a in AXES} == pytest.approx(expected, abs=1e-9)
        assert limits.clamp(**cmd) == pytest.approx(tuple(clamped.values()), abs=1e-9)
        assert limits.is_valid_speed(**cmd) == bool(row['valid'])


def test_a_new_object_has_every_limit_zero():
    assert KinematicParameters().to_msg() == Base2DKinematics()


def test_a_message_is_copied_verbatim_and_shows_in_read_only_properties():
    message = Base2DKinematics(**{name: float(i) for i, name in enumerate(LIMIT_SPECS, 1)})
    limits = initialized(message)
    names = 'min_x max_x min_y max_y max_theta acc_x decel_x acc_y decel_y acc_theta decel_theta'
    names += ' min_speed_xy max_speed_xy min_speed_theta min_theta'
    assert [getattr(limits, name) for name in names.split()] == [*range(1, 15), -5]
    assert limits.to_msg() == message
    assert list(Base2DKinematics.get_fields_and_field_types()) == list(LIMIT_SPECS)
    with pytest.raises(AttributeError):
        limits.max_x = 1.0


def test_two_prefixes_in_one_node_are_followed_apart(graph):
    node = graph.other(**{'front.max_vel_x': 2, 'max_vel_x': 'its own'})
    front, rear = initialized(node, 'front.'), initialized(node, 'rear.')
    assert (front.max_x, front.max_speed_xy, rear.max_x) == (2.0, 2.0, 1.0)
    assert graph.set('other', **{'rear.acc_lim_x': 3}).successful
    assert (rear.acc_x, rear.decel_x, front.acc_x) == (3.0, -3.0, 1.0)
    assert 'rear.acc_lim_x' in graph.set('other', **{'rear.acc_lim_x': -3.0}).reason


def test_the_nodes_other_parameters_are_left_alone(graph):
    node = graph.other()
    initialized(node, 'front.')
    initialized(node, 'rear.')
    node.declare_parameter('gain', 1)
    seen = []
    node.add_on_set_parameters_callback(
        lambda request: seen.extend(request) or SetParametersResult(successful=True)
    )
    assert graph.set('other', gain=-2).successful
    assert [parameter.name for parameter in seen] == ['gain']
    assert node.get_parameter('gain').value == -2


def test_a_change_that_another_callback_refuses_is_not_applied(graph):
    node = graph.other()
    node.add_on_set_parameters_callback(
        lambda request: SetParametersResult(successful=all(p.value != 0.25 for p in request))
    )
    limits = initialized(node)
    assert not graph.set('other', max_vel_x=0.25).successful
    assert limits.max_x == 1.0


def test_invalid_parameters_raise_and_leave_none_declared(graph):
    node = graph.other(acc_lim_x=-1.0)
    with pytest.raises(ParameterError, match='acc_lim_x'):
        initialized(node)
    assert not node.has_parameter('max_vel_x')


def test_a_late_subscriber_gets_the_limits_and_then_each_change(graph):
    source, copy = graph.other('source', max_vel_x=0.7), KinematicParameters()
    limits = initialized(source)
    limits.start_publisher(source)
    copy.start_subscriber(graph.other('copy'))
    graph.until(lambda: copy.max_x == 0.7)
    graph.set('source', max_vel_x=0.3)
    graph.until(lambda: copy.max_x == 0.3)
    assert copy.to_msg() == limits.to_msg()
