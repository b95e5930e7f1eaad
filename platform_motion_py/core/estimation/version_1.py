"""Turns a learned state of version 1 into one of version 2.

Version 1 had the same features, at ten horizons, and a grid of ramps in place of a physical model.
Its arrays are base64 of float64.
"""

import base64
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..adapters.message import NOT_AVAILABLE
from ..config.limits import LIMIT_SPECS
from ..math.history import Array
from ..math.packing import packed, unpacked
from ..model.adaptive.stages import AXES
from ..model.adaptive.tuning import HORIZONS

OLD_HORIZONS = np.array([0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6, 0.9, 1.4, 2.2])
KEPT = np.abs(OLD_HORIZONS - HORIZONS[:, None]).argmin(axis=1)
# The standard errors that its grid of ramps is good for, and its longer horizons.
DEAD_TIME, LAG, GAIN, LOG_RATE, SCALE = 0.03, 0.05, 0.05, 0.3, 0.03
FIRMER = 10.0  # times the evidence that its trust had
WHEEL_SCALE = -4  # the place of the feature that is half the wheels' mean velocity


def migrated(state: Mapping[str, Any]) -> dict[str, Any]:
    """Return the state in version 2; raise KeyError, TypeError or ValueError."""
    envelope = state['envelope']
    pairs = zip(LIMIT_SPECS, envelope['measured'], strict=True)
    measured = {name: value for name, value in pairs if value != NOT_AVAILABLE}
    return {
        'envelope': {'measured': measured, 'topped': envelope['topped']},
        'alignment': {'shift': 0.0},
        **{name: _estimator(state[name], measured) for name in ('odometry', 'localiser')},
    }


def _estimator(old: Mapping[str, Any], measured: Mapping[str, float]) -> dict[str, Any]:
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
                'exact': model['exact'],
                'physics': physics,
                'regressions': {name: _regression(each) for name, each in regressions.items()},
            }
        },
    }


def _drive(old: Mapping[str, Any], measured: Mapping[str, float]) -> dict[str, Any]:
    found = {'dead_time': (old['dead_time'], DEAD_TIME)}
    axes = zip(
        AXES, *(old[key] for key in ('seen', 'lags', 'gains', 'factors', 'base')), strict=True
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
    """Return what the wheels are worth, from the regression at 1.4 s."""
    sums, found = _moments(old)[:, -2], {}
    for axis, moments in zip(AXES, sums, strict=True):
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
    moments, count = _moments(old)[:, KEPT], len(OLD_HORIZONS)
    rows, columns = np.triu_indices(moments.shape[2], m=moments.shape[3])
    return {
        'horizons': _array(old['horizons'], count)[KEPT].tolist(),
        'seconds': _array(old['remembered'], 3).tolist(),
        'moments': packed(moments[..., rows, columns]),
        'noise': packed(_array(old['noise'], 2, 3, count)[..., KEPT]),
        # Its record was against another fallback, and the physical model is only a rough one yet:
        # so the regression starts in full trust, until the first seconds have judged it anew.
        'trust': packed(FIRMER * _array(old['trust']['sums'], 2, 3, count, 2)[[1, 1]][:, :, KEPT]),
        'change': packed(_array(old['surprise']['sums'], 2, 3, 3)),
    }


def _moments(old: Mapping[str, Any]) -> Array:
    size = math.isqrt(len(base64.b64decode(old['moments'])) // (8 * 3 * len(OLD_HORIZONS)))
    return _array(old['moments'], 3, len(OLD_HORIZONS), size, size + 2)


def _array(stored: Any, *shape: int) -> Array:
    return unpacked(stored, shape, kind='<f8')
