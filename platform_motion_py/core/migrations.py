"""Converts the learned states of earlier versions to the present one."""

import base64
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .adapters.message import NOT_AVAILABLE
from .config.limits import LIMIT_SPECS
from .math.history import Array
from .math.packing import packed, unpacked

_TRACKS, _AXES = ('odometry', 'localiser'), ('x', 'y', 'theta')

# Version 1 had ten horizons, of which the first eight are kept, and a grid of ramps in place of a
# physical model. Its arrays are base64 of float64.
HORIZONS_1, KEPT = 10, slice(0, 8)
DEAD_TIME, LAG, GAIN, LOG_RATE, SCALE = 0.03, 0.05, 0.05, 0.3, 0.03  # standard errors of that grid
TRUST_FACTOR = 10.0  # times the evidence that its trust had
WHEEL_SCALE = -4  # the index of the feature that is half the wheels' mean velocity
UNKNOWN_ERRORS = [1.0] * 48  # m/s or rad/s; the largest errors were not stored before version 3


def migrated(state: Mapping[str, Any], version: int) -> Mapping[str, Any]:
    """Return a state in the present version; raise KeyError, TypeError or ValueError."""
    state = _to_version_2(state) if version < 2 else state
    return _to_version_3(state) if version < 3 else state


def _to_version_3(state: Mapping[str, Any]) -> dict[str, Any]:
    result = {**state, 'configured': {}, 'steering': {'wheelbase': 0.0}}
    for name in _TRACKS:
        model = state[name]['models']['adaptive']
        regressions = {
            key: {**each, 'features': _features(key), 'largest': UNKNOWN_ERRORS}
            for key, each in model['regressions'].items()
        }
        result[name] = {**state[name], 'physics': model['physics'], 'regressions': regressions}
    return result


def _features(regime: str) -> list[str]:
    """Return the names of the features that versions 1 and 2 stored for a regime, in order."""
    commanded, gyro, wheels = (
        name in regime.split('+') for name in ('commanded', 'gyro', 'wheels')
    )
    taps = [f'tap {delay:g}' for delay in (0, 0.05, 0.1, 0.16, 0.24, 0.35, 0.5, 0.75)]
    shifts = [*taps[1:], 'end 0.05', 'end 0.13', 'end 0.26']
    forces = [f'{axis} {window}' for window in ('tap 0', 'tap 0.1', 'end 0.05') for axis in 'xyz']
    groups = [
        (True, 'best input', ['mean', 'end']),
        (True, 'past velocity', ['24-14', '14-9', '9-6', '6-4', '4-3', '3-2', '2-1', '1-0']),
        (not wheels, 'past twist', ['9-6', '4-3', '3-2', '2-1']),
        (not wheels, 'decay', ['twist']),
        (not wheels, 'acceleration', ['3-2', '2-1', '1-0']),
        (not wheels, 'skid', ['coming turn', 'past turn', 'speed']),
        (commanded, 'command', taps),
        (commanded, 'steering', ['tap 0.05', 'tap 0.16', 'end 0', 'end 0.05']),
        (gyro, 'gyro', shifts),
        (gyro and not wheels, 'accelerometer', forces),
        (wheels, 'wheels', shifts),
        (wheels, 'wheel scale', ['mean']),
        (wheels, 'wheel mounting', ['x', 'y', 'yaw']),
    ]
    return [f'{group}: {label}' for stored, group, labels in groups if stored for label in labels]


def _to_version_2(state: Mapping[str, Any]) -> dict[str, Any]:
    envelope = state['envelope']
    pairs = zip(LIMIT_SPECS, envelope['measured'], strict=True)
    measured = {name: value for name, value in pairs if value != NOT_AVAILABLE}
    return {
        'envelope': {'measured': measured, 'topped': envelope['topped']},
        'alignment': {'shift': 0.0},
        **{name: _track(state[name], measured) for name in _TRACKS},
    }


def _track(old: Mapping[str, Any], measured: Mapping[str, float]) -> dict[str, Any]:
    uncertainty, model = old['ledger']['uncertainty'], old['models']['adaptive']
    regressions, physics = dict(model['by_name']), _drive(model['responses'], measured)
    if 'wheels' in regressions:
        physics = _wheels(regressions['wheels'])
    return {
        'uncertainty': {
            'log_sizes': _array(uncertainty['logs'], 6, 6).tolist(),
            'log_scales': uncertainty['log_scales'],
        },
        'gyro': {'moments': _array(old['gyro_check']['moments'], 5, 5).tolist()},
        'models': {
            'adaptive': {
                'physics': physics,
                'regressions': {name: _regression(each) for name, each in regressions.items()},
            }
        },
    }


def _drive(old: Mapping[str, Any], measured: Mapping[str, float]) -> dict[str, Any]:
    found = {'dead_time': (old['dead_time'], DEAD_TIME)}
    axes = zip(
        _AXES, *(old[key] for key in ('seen', 'lags', 'gains', 'factors', 'base')), strict=True
    )
    for axis, seen, lag, gain, factor, (rate, braking) in axes:
        if seen and rate:
            rate = max(factor * rate, measured.get(f'acc_lim_{axis}', 0.0))
            braking = max(
                braking, -measured.get(f'decel_lim_{axis}', 0.0), rate * (axis == 'theta')
            )
            found |= {
                f'lag_{axis}': (lag, LAG),
                f'gain_{axis}': (gain, GAIN),
                f'log_rate_{axis}': (math.log(rate), LOG_RATE),
                f'log_braking_{axis}': (math.log(braking / rate), LOG_RATE),
            }
    return _physics(found, max(old['seen']))


def _wheels(old: Mapping[str, Any]) -> dict[str, Any]:
    """Return the wheels' scales, from the regression at 1.4 s."""
    sums, found = _moments(old)[:, -2], {}
    for axis, moments in zip(_AXES, sums, strict=True):
        wheels = moments[len(moments) + WHEEL_SCALE]
        if (squares := wheels[len(moments) + WHEEL_SCALE]) > 0.01:
            # The mean velocity less the wheels' is the first output less the first feature.
            found[f'scale_{axis}'] = 1.0 + 0.5 * (wheels[-2] - wheels[0]) / squares, SCALE
    return _physics(found, float(_array(old['remembered'], 3).max()))


def _physics(found: Mapping[str, tuple[float, float]], seconds: float) -> dict[str, Any]:
    return {
        'names': list(found),
        'mean': [value for value, _ in found.values()],
        'covariance': np.diag([error**2 for _, error in found.values()]).tolist(),
        'noise': [0.0] * 3,
        'seconds': seconds,
    }


def _regression(old: Mapping[str, Any]) -> dict[str, Any]:
    moments, count = _moments(old)[:, KEPT], HORIZONS_1
    rows, columns = np.triu_indices(moments.shape[2], m=moments.shape[3])
    return {
        'horizons': _array(old['horizons'], count)[KEPT].tolist(),
        'seconds': _array(old['remembered'], 3).tolist(),
        'moments': packed(moments[..., rows, columns]),
        'noise': packed(_array(old['noise'], 2, 3, count)[..., KEPT]),
        # Its record was against another baseline, and the physical model is only a rough one yet:
        # so the regression starts in full trust, until the first seconds have judged it anew.
        'trust': packed(
            TRUST_FACTOR * _array(old['trust']['sums'], 2, 3, count, 2)[[1, 1]][:, :, KEPT]
        ),
    }


def _moments(old: Mapping[str, Any]) -> Array:
    size = math.isqrt(len(base64.b64decode(old['moments'])) // (8 * 3 * HORIZONS_1))
    return _array(old['moments'], 3, HORIZONS_1, size, size + 2)


def _array(stored: Any, *shape: int) -> Array:
    return unpacked(stored, shape, kind='<f8')
