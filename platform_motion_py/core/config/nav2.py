"""Finds a robot's kinematic limits in the parameters of its Nav2 stack."""

import reprlib
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from .errors import ParameterError
from .limits import LIMIT_SPECS
from .parameters import as_number

# The velocity smoother's arrays: the limit that x, y and theta give, and Nav2's own default.
_SMOOTHER = {
    'max_velocity': (('max_vel_x', 'max_vel_y', 'max_vel_theta'), (0.5, 0.0, 2.5)),
    'min_velocity': (('min_vel_x', 'min_vel_y', 'min_vel_theta'), (-0.5, 0.0, -2.5)),
    'max_accel': (('acc_lim_x', 'acc_lim_y', 'acc_lim_theta'), (2.5, 0.0, 3.2)),
    'max_decel': (('decel_lim_x', 'decel_lim_y', 'decel_lim_theta'), (-2.5, 0.0, -3.2)),
    'deadband_velocity': (('min_speed_xy', None, 'min_speed_theta'), None),
}
# A controller's names for our limits. Later entries win, so older and looser ones come first.
# Its minimum speeds are no dead band: DWB refuses a twist only when it is under both.
_CONTROLLER = {
    'desired_linear_vel': 'max_vel_x',
    'max_linear_vel': 'max_vel_x',
    'rotate_to_heading_angular_vel': 'max_vel_theta',
    'max_angular_vel': 'max_vel_theta',
    'max_linear_accel': 'acc_lim_x',
    'max_angular_accel': 'acc_lim_theta',
    'v_linear_max': 'max_vel_x',
    'v_angular_max': 'max_vel_theta',
    'max_trans_vel': 'max_speed_xy',
    'max_rot_vel': 'max_vel_theta',
    'vx_max': 'max_vel_x',
    'vx_min': 'min_vel_x',
    'wz_max': 'max_vel_theta',
    'ax_max': 'acc_lim_x',
    'ax_min': 'decel_lim_x',
    'az_max': 'acc_lim_theta',
    **{name: name for name in LIMIT_SPECS if not name.startswith('min_speed')},
}
# Nav2's own defaults, for the controllers whose files often leave their limits out.
_DEFAULTS = {
    'RegulatedPurePursuit': {
        'desired_linear_vel': 0.5,
        'rotate_to_heading_angular_vel': 1.8,
        'max_angular_accel': 3.2,
    },
    'Graceful': {'v_linear_max': 0.5, 'v_angular_max': 1.0},
}
# MPPI's files give these for every robot, but only its omnidirectional model obeys them.
_MPPI_SIDEWAYS = {'vy_max': 'max_vel_y', 'ay_max': 'acc_lim_y', 'ay_min': 'decel_lim_y'}
_MPPI_SIDEWAYS_DEFAULTS = {'vy_max': 0.5, 'ay_max': 3.0}


class Found(NamedTuple):
    """A limit's value, and the Nav2 parameter that it came from."""

    value: float
    source: str


def find_limits(
    nodes: Mapping[str, Mapping[str, Any]], named: Collection[str]
) -> dict[str, Found]:
    """Return the limits in these nodes' flattened parameters; raise ParameterError if none.

    The velocity smoother wins, being last in line. It is there if it has limits, or is `named` by
    a section of its own. Without one, the first controller that has limits gives them.
    """
    for node, parameters in nodes.items():
        if 'velocity_smoother' in node and (node in named or _SMOOTHER.keys() & parameters.keys()):
            return _both_ways(_from_smoother(node, parameters))
    for node in sorted(nodes, key=lambda name: not name.endswith('controller_server')):
        for plugin in _plugins(node, nodes[node]):
            if found := _from_controller(node, plugin, nodes[node]):
                return _both_ways(found)
    raise ParameterError('it has no velocity smoother, and no controller with limits')


def _both_ways(found: dict[str, Found]) -> dict[str, Found]:
    """Widen the limits that hold both ways, where the way back is the faster."""
    if (lowest := found.pop('min_vel_theta', None)) and -lowest.value > found[
        'max_vel_theta'
    ].value:
        found['max_vel_theta'] = Found(-lowest.value, lowest.source)
    for axis in 'xy':
        lowest, highest = found.get(f'min_vel_{axis}'), found.get(f'max_vel_{axis}')
        if lowest and highest and -lowest.value > highest.value:
            # Left to follow the maximums, this would hold the base back in reverse.
            found.setdefault('max_speed_xy', Found(-1.0, lowest.source))
    return found


def _from_smoother(node: str, parameters: Mapping[str, Any]) -> dict[str, Found]:
    found = {}
    for key, (names, default) in _SMOOTHER.items():
        source = f'{node}.{key}' if key in parameters else f"Nav2's default {key}"
        values = parameters.get(key, default)
        if values is None:
            continue
        # Nav2 also takes six values, of which the last is the yaw rate.
        if not isinstance(values, (list, tuple)) or len(values) not in (3, 6):
            raise ParameterError(
                f'{source} must be a list of 3 or 6 numbers, not {reprlib.repr(values)}'
            )
        for name, value in zip(names, (values[0], values[1], values[-1]), strict=True):
            if name:
                found[name] = Found(as_number(source, value), source)
    return found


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
    given = {
        key[len(prefix) :]: (value, f'{node}.{key}')
        for prefix in prefixes
        for key, value in parameters.items()
        if key.startswith(prefix)
    }
    kind = str([given.get(key) for key in ('plugin', 'primary_controller')])
    omni = 'omni' in str(given.get('motion_model', [''])[0]).lower()
    defaults = dict(_MPPI_SIDEWAYS_DEFAULTS) if omni else {}
    for name, values in _DEFAULTS.items():
        defaults |= values if name in kind else {}
    names, found = {**(_MPPI_SIDEWAYS if omni else {}), **_CONTROLLER}, {}
    for known in {key: (value, f"Nav2's default {key}") for key, value in defaults.items()}, given:
        for key in (key for key in names if key in known):
            value, source = known[key]
            found[names[key]] = Found(as_number(source, value), source)
    if omni:
        found['min_vel_y'] = Found(-found['max_vel_y'].value, found['max_vel_y'].source)
    return found
