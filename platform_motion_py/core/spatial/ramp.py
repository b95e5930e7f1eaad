"""The one ramp: how a velocity moves toward its target."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .history import Array


def brakes(velocity: Any, change: Any) -> Any:
    """Tell whether a change loses speed, so that the deceleration limit is the one to apply."""
    return change * velocity < 0.0


def follow(
    velocity: float, targets: Iterable[float], gain: float, loss: float, share: float = 1.0
) -> list[float]:
    """Return the velocity after a step toward each target.

    A step closes `share` of the gap, gaining at most `gain` of speed, or losing `loss`.
    """
    ends = []
    for target in targets:
        change = (target - velocity) * share
        reach = loss if change * velocity < 0.0 else gain
        if change > reach:
            velocity += reach
        elif change < -reach:
            velocity -= reach
        else:  # A whole share is the target itself, which rounding could miss.
            velocity = velocity + change if share < 1.0 else target
        ends.append(velocity)
    return ends


def run(velocity: Array, targets: Array, gains: Array, losses: Array, shares: Array) -> Array:
    """Do as `follow` for each element of an array. The others broadcast to (step, *its shape)."""
    # Spread out and flat, since broadcasting would cost more in each step than the step does.
    parts = np.empty((4, len(targets), *velocity.shape))
    parts[0], parts[1], parts[2], parts[3] = targets, gains, losses, shares
    velocity, flat = velocity.ravel(), parts.reshape(4, len(targets), velocity.size)
    for change, reach, loss, share in zip(*flat, strict=True):
        change -= velocity
        change *= share
        np.putmask(reach, brakes(velocity, change), loss)
        np.maximum(np.minimum(change, reach, out=change), -reach, out=change)
        velocity = np.add(velocity, change, out=change)
    result: Array = parts[0]
    return result
