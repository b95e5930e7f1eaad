"""The one ramp: how a velocity moves toward its target. It takes numbers and arrays alike."""

from collections.abc import Iterable
from typing import Any

import numpy as np

Value = Any  # a float, or an array of them for many at once


def clip(value: Value, low: Value, high: Value) -> Value:
    """Return the nearest value from `low` to `high`."""
    if isinstance(value, np.ndarray):
        return np.minimum(np.maximum(value, low), high)
    return low if value < low else high if value > high else value


def brakes(velocity: Value, change: Value) -> Value:
    """Tell whether a change loses speed, so that the deceleration limit is the one to apply."""
    return change * velocity < 0.0


def follow(
    velocity: Value, targets: Iterable[Value], gain: Value, loss: Value, keep: Value = 0.0
) -> list[Value]:
    """Return the velocity after a step toward each target.

    A step leaves `keep` of the gap, and gains at most `gain` of speed, or loses at most `loss`.
    """
    ends, extra = [], loss - gain
    for target in targets:
        gap = target - velocity
        reach = gain + extra * brakes(velocity, gap)
        velocity = clip(target - keep * gap, velocity - reach, velocity + reach)
        ends.append(velocity)
    return ends


def lagged(value: Value, targets: Iterable[Value], keep: Value) -> list[Value]:
    """Return a first-order lag's output after each step, which leaves `keep` of the gap."""
    return [value := target + keep * (value - target) for target in targets]
