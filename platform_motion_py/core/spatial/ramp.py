"""The one ramp: how a velocity moves toward its target."""

from typing import Any, TypeVar

import numpy as np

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
