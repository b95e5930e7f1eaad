"""The predictor's status as the key-value pairs of a diagnostic."""

import functools
import math

from ..core import Accuracy, BaseModel, Estimate, PlatformMotionMessage, Predictor, Status
from ..core.model.base_model import UNITS

MAX_SHARE_OF_PRIOR = 0.8  # An estimate is shown once its error is under this share of the prior's.


def _errors(accuracy: Accuracy, prefix: str) -> dict[str, str]:
    predicted, _, unpredicted = accuracy
    return {
        f'{prefix}position error (m)': f'{predicted.position:.5f}',
        f'{prefix}position error without prediction (m)': f'{unpredicted.position:.5f}',
        f'{prefix}yaw error (rad)': f'{predicted.yaw:.5f}',
        f'{prefix}yaw error without prediction (rad)': f'{unpredicted.yaw:.5f}',
    }


def measurements(status: Status) -> dict[str, str]:
    """Return the counters, the errors, and what has been identified."""
    values = {
        'dropped': str(sum(n for reason, n in status.counts.items() if 'dropped' in reason)),
        **{reason: str(count) for reason, count in sorted(status.counts.items())},
    }
    for name, value in status.exceeded.items():
        values[f'measured beyond {name}'] = f'{value:.3g}'
    if status.accuracy:
        values |= _errors(status.accuracy, '')
        predicted, arc, _ = status.accuracy
        if predicted.position > 1e-6:
            values['gain over the arc'] = f'{arc.position / predicted.position:.2f}'
    if status.map_accuracy:
        values |= _errors(status.map_accuracy, 'map ')
    if status.command_delay is not None:
        values['command delay found (s)'] = f'{status.command_delay:.3f}'
        values['command lag found (s)'] = f'{status.command_lag:.3f}'
        values['lookahead advised (s)'] = f'{status.advised_lookahead:.2f}'
    for name, ahead in status.clock_offsets.items():
        values[f'{name} clock ahead (s)'] = f'{ahead:.4f}'
    if status.pose_lag is not None:
        values['pose lag found (s)'] = f'{status.pose_lag:.3f}'
    if status.wheelbase:
        values['wheelbase found (m)'] = f'{status.wheelbase:.3f}'
    for name, (value, error) in _identified(status.base_model).items():
        unit = UNITS[name.rpartition('.')[2]].format('rad' if name.startswith('theta') else 'm')
        values[f'base {name}' + f' ({unit})' * bool(unit)] = f'{value:.4g} +- {error:.2g}'
    if status.origin:
        values['origin latitude (deg)'] = f'{math.degrees(status.origin.latitude):.8f}'
        values['origin longitude (deg)'] = f'{math.degrees(status.origin.longitude):.8f}'
        values['origin altitude (m)'] = f'{status.origin.altitude:.3f}'
    return values


def _identified(model: BaseModel | None) -> dict[str, Estimate]:
    return {
        name: estimate
        for name, estimate in (model.items() if model else ())
        if _spread(name, estimate) < MAX_SHARE_OF_PRIOR * _prior_spreads()[name]
    }


def _spread(name: str, estimate: Estimate) -> float:
    # A rate's prior is relative to the configured limit.
    is_rate = name.endswith(('acceleration', 'deceleration'))
    return estimate.error / estimate.value if is_rate else estimate.error


@functools.cache
def _prior_spreads() -> dict[str, float]:
    """Ask a predictor that has had one sample and one pose, so that it models the wheels too."""
    predictor, now = Predictor(), 10**9
    at_rest = PlatformMotionMessage(
        timestamp=now // 1000, position=[0.0] * 3, orientation=[0.0, 0.0, 0.0, 1.0]
    )
    predictor.add_motion(at_rest, now)
    predictor.add_pose(at_rest, now)
    assert predictor.base_model
    return {name: _spread(name, estimate) for name, estimate in predictor.base_model.items()}
