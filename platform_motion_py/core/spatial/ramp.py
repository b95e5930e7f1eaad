"""The one ramp: how a velocity moves toward its target."""

from typing import Any, TypeVar

import numpy as np

from .history import Array

_V = TypeVar('_V', bound=Any)


def brakes(velocity: Any, change: Any) -> Any:
    """Tell whether a change loses speed, so that the deceleration limit is the one to apply."""
    return change * velocity < 0.0


def step(velocity: _V, target: Any, gain: Any, loss: Any, share: Any = 1.0) -> _V:
    """Close `share` of the gap to the target, gaining at most `gain` of speed, or losing `loss`.

    It takes numbers and NumPy arrays alike.
    """
    change, result = (target - velocity) * share, target
    if isinstance(change, np.ndarray):
        reach = np.where(brakes(velocity, change), loss, gain)
        result = velocity + np.minimum(np.maximum(change, -reach), reach)
    elif change > (reach := loss if change * velocity < 0.0 else gain):
        result = velocity + reach
    elif change < -reach:
        result = velocity - reach
    elif share < 1.0:  # Otherwise it is the target itself, which rounding could miss.
        result = velocity + change
    reached: _V = result
    return reached


def run(velocity: Array, targets: Array, gains: Array, losses: Array, shares: Array) -> Array:
    """Take a step for each of the targets, and return the velocity after each."""
    # Spread out beforehand, since broadcasting would cost more in each step than the step does.
    parts = np.empty((4, len(targets), *velocity.shape))
    parts[0], parts[1], parts[2], parts[3] = targets, gains, losses, shares
    for target, gain, loss, share in zip(*parts, strict=True):
        velocity = target[...] = step(velocity, target, gain, loss, share)
    result: Array = parts[0]
    return result
