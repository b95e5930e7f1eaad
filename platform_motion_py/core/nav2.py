"""Finds a robot's kinematic limits in the parameters of its Nav2 stack."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .errors import ParameterError
from .limits import LIMIT_SPECS
from .parameters import as_number

# The velocity smoother's arrays: the limit that x, y and theta give, and Nav2's own default.
_SMOOTHER = {
    'max_velocity': (('max_vel_x', 'max_vel_y', 'max_vel_theta'), (0.5, 0.0, 2.5)),
    'min_velocity': (('min_vel_x', 'min_vel_y', None), (-0.5, 0.0, -2.5)),
    'max_accel': (('acc_lim_x', 'acc_lim_y', 'acc_lim_theta'), (2.5, 0.0, 3.2)),
    'max_decel': (('decel_lim_x', 'decel_lim_y', 'decel_lim_theta'), (-2.5, 0.0, -3.2)),
    'deadband_velocity': (('min_speed_xy', None, 'min_speed_theta'), None),
}
# A controller's names for our limits. Later entries win, so the older forms come first.
_CONTROLLER = {
    'max_trans_vel': 'max_speed_xy',
    'min_trans_vel': 'min_speed_xy',
    'max_rot_vel': 'max_vel_theta',
    'min_rot_vel': 'min_speed_theta',
    'vx_max': 'max_vel_x',
    'vx_min': 'min_vel_x',
    'wz_max': 'max_vel_theta',
    'ax_max': 'acc_lim_x',
    'ax_min': 'decel_lim_x',
    'az_max': 'acc_lim_theta',
    **{name: name for name in LIMIT_SPECS},
}
# MPPI's files give these for every robot, but only its omnidirectional model obeys them.
_MPPI_SIDEWAYS = {'vy_max': 'max_vel_y', 'ay_max': 'acc_lim_y', 'ay_min': 'decel_lim_y'}


class Found(NamedTuple):
    """A limit's value, and the Nav2 parameter that it came from."""

    value: float
    source: str


def find_limits(nodes: Mapping[str, Mapping[str, Any]]) -> dict[str, Found]:
    """Return the limits in these nodes' flattened parameters; raise ParameterError if none.

    The velocity smoother wins, being last in line. Without one, the first controller that has
    limits gives them.
    """
    for node, parameters in nodes.items():
        if 'velocity_smoother' in node and _SMOOTHER.keys() & parameters.keys():
            return dict(_from_smoother(node, parameters))
    for node in sorted(nodes, key=lambda name: not name.endswith('controller_server')):
        for plugin in _plugins(node, nodes[node]):
            if found := _from_controller(node, plugin, nodes[node]):
                return found
    raise ParameterError('it has no velocity smoother, and no controller with limits')


def _from_smoother(node: str, parameters: Mapping[str, Any]) -> Iterator[tuple[str, Found]]:
    for key, (names, default) in _SMOOTHER.items():
        source = f'{node}.{key}' if key in parameters else f"Nav2's default {key}"
        values = parameters.get(key, default)
        if values is None:
            continue
        # Nav2 also takes six values, of which the last is the yaw rate.
        if not isinstance(values, (list, tuple)) or len(values) not in (3, 6):
            raise ParameterError(f'{source} must be a list of 3 or 6 numbers, not {values!r}')
        for name, value in zip(names, (values[0], values[1], values[-1]), strict=True):
            if name:
                yield name, Found(as_number(source, value), source)


def _plugins(node: str, parameters: Mapping[str, Any]) -> list[str]:
    """Return the prefixes under which a node may keep a controller's parameters."""
    listed = parameters.get('controller_plugins')
    if isinstance(listed, list):
        return [f'{plugin}.' for plugin in listed]
    if 'controller' not in node and 'planner' not in node.lower():
        return []
    return list(dict.fromkeys(key[: key.rfind('.') + 1] for key in parameters))


def _from_controller(node: str, plugin: str, parameters: Mapping[str, Any]) -> dict[str, Found]:
    # The rotation shim may keep the real controller one level down.
    prefixes = plugin, f'{plugin}primary_controller.'
    omni = any('omni' in str(parameters.get(f'{p}motion_model')).lower() for p in prefixes)
    found = {}
    for key, name in {**(_MPPI_SIDEWAYS if omni else {}), **_CONTROLLER}.items():
        for prefix in prefixes:
            if prefix + key in parameters:
                source = f'{node}.{prefix}{key}'
                found[name] = Found(as_number(source, parameters[prefix + key]), source)
                if key == 'vy_max':
                    found['min_vel_y'] = Found(-found[name].value, source)
    return found
