"""Writes a calibration as an overlay for Nav2's velocity smoother and MPPI controller."""

import math
from typing import NamedTuple

from ...core import Limits
from .calibrate import Calibration
from .identification import AxisFit, Measured
from .parameter_file import heading, yaml_value

AXES = 'x', 'y', 'theta'
# Each of the smoother's arrays, with our name for an element and Nav2's defaults.
SMOOTHER = {
    'max_velocity': ('max_vel_{}', (0.5, 0.0, 2.5)),
    'min_velocity': ('min_vel_{}', (-0.5, 0.0, -2.5)),
    'max_accel': ('acc_lim_{}', (2.5, 0.0, 3.2)),
    'max_decel': ('decel_lim_{}', (-2.5, 0.0, -3.2)),
}
# Each of MPPI's limits, with the elements that bound it. It has one value for both directions.
MPPI = {
    'vx_max': ('max_vel_x',),
    'vx_min': ('min_vel_x',),
    'vy_max': ('max_vel_y', 'min_vel_y'),
    'wz_max': ('max_vel_theta',),
    'ax_max': ('acc_lim_x',),
    'ax_min': ('decel_lim_x',),
    'ay_max': ('acc_lim_y',),
    'ay_min': ('decel_lim_y',),
    'az_max': ('acc_lim_theta', 'decel_lim_theta'),
}
MPPI_DELAYS = 'model_delay_vx', 'model_delay_vy', 'model_delay_wz'


class _Limit(NamedTuple):
    size: float
    origin: str  # 'measured', 'highest seen', 'as given' or 'default'


def overlay(calibration: Calibration, source: str, given: Limits) -> str:
    """Return the YAML. What the recording does not show is as `given`, or as Nav2's default."""
    limits: dict[str, _Limit] = {}
    for index, fit in enumerate(calibration.fits):
        limits |= _axis_limits(index, fit, given)
    lines = [
        heading(source),
        '# Load this after your own Nav2 parameters, or copy it into them. These are the limits',
        '# of the base: lower them for comfort and safety, and check each that was not measured.',
        'velocity_smoother:',
        '  ros__parameters:',
    ]
    for key, (pattern, defaults) in SMOOTHER.items():
        found = [limits[pattern.format(axis)] for axis in AXES]
        values = tuple(math.copysign(limit.size, defaults[0]) + 0.0 for limit in found)
        origins = ', '.join(limit.origin for limit in found)
        lines.append(f'    {key}: {yaml_value(values)}  # {origins}')
    if controller := _mppi(calibration, limits):
        lines += [
            'controller_server:',
            '  ros__parameters:',
            '    # MPPI, under its usual name. A version ignores the parameters that it lacks:',
            '    # the accelerations in Humble, and the delays before Lyrical.',
            '    FollowPath:',
            *(f'      {key}: {yaml_value(value)}' for key, value in controller.items()),
        ]
    return '\n'.join(lines) + '\n'


def _axis_limits(index: int, fit: AxisFit, given: Limits) -> dict[str, _Limit]:
    """Return the size of an axis's four limits. The smoother needs them all, measured or not."""
    axis, resolved = AXES[index], given.resolved()
    fastest = max(filter(None, (fit.highest, fit.lowest)), key=_size, default=None)
    speeds = (fastest, fastest) if axis == 'theta' else (fit.highest, fit.lowest)
    limits = {}
    for (pattern, defaults), measured in zip(
        SMOOTHER.values(), (*speeds, fit.acceleration, fit.deceleration), strict=True
    ):
        name, is_speed = pattern.format(axis), 'vel' in pattern
        ours = name.replace('min_vel_theta', 'max_vel_theta')
        if given.is_given(ours) or given.is_given(ours.replace('decel', 'acc')):
            limit = _Limit(abs(getattr(resolved, ours)), 'as given')
        else:
            # Nav2's defaults hold y still, so a base that moves sideways takes those of x.
            size = abs(defaults[index] or defaults[0]) if fastest else abs(defaults[index])
            limit = _Limit(min(size, _size(fastest)) if fastest and is_speed else size, 'default')
        # Gentle driving gives only lower bounds on the rates, which must not weaken the braking.
        if measured and (measured.reached or is_speed or _size(measured) > limit.size):
            limit = _Limit(_size(measured), 'measured' if measured.reached else 'highest seen')
        limits[name] = limit
    return limits


def _mppi(calibration: Calibration, limits: dict[str, _Limit]) -> dict[str, float]:
    """Return those of MPPI's parameters that the recording shows."""
    values = {}
    for key, names in MPPI.items():
        if any(limits[name].origin in ('measured', 'highest seen') for name in names):
            size = min(limits[name].size for name in names)
            values[key] = -size if key.endswith('_min') else size
    if dead_time := calibration.dead_time:
        for key, fit in zip(MPPI_DELAYS, calibration.fits, strict=True):
            values |= {key: round(dead_time.value, 3)} if fit.lag else {}
    return values


def _size(measured: Measured) -> float:
    return float(f'{abs(measured.value):.3g}')
