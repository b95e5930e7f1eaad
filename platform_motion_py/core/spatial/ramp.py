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


def step(velocity: Array, target: Any, gain: Any, loss: Any, share: Any) -> Array:
    """Take one step of `follow` for each element of an array."""
    change = (target - velocity) * share
    reach = np.where(brakes(velocity, change), loss, gain)
    result: Array = velocity + np.minimum(np.maximum(change, -reach), reach)
    return result


def run(velocity: Array, targets: Array, gains: Array, losses: Array, shares: Array) -> Array:
    """Take a step for each of the targets, and return the velocity after each."""
    # Spread out beforehand, since broadcasting would cost more in each step than the step does.
    parts = np.empty((4, len(targets), *velocity.shape))
    parts[0], parts[1], parts[2], parts[3] = targets, gains, losses, shares
    for target, gain, loss, share in zip(*parts, strict=True):
        velocity = target[...] = step(velocity, target, gain, loss, share)
    result: Array = parts[0]
    return result
