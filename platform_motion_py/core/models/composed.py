"""The model that TF gives every robot: a late pose, moved by what the odometry did since."""

from collections.abc import Sequence

import numpy as np

from ..inputs.screening import Sample
from ..inputs.track import TRAVEL
from ..spatial.geometry import Pose, advance
from ..spatial.history import History
from .protocol import MotionModel, Scene, State


class Composed(MotionModel):
    """Trusts the wheels. Following their travel, not their poses, carries it over a reset."""

    def trace(self, scene: Scene, horizons: Sequence[float]) -> list[State]:
        """Return the state at each of the rising horizons."""
        assert scene.wheels is not None
        start, pose, states = scene.anchor.t, scene.anchor.pose, []
        for horizon in horizons:
            states.append(follow(scene.wheels, start, pose, scene.anchor.t + horizon))
            start, pose = scene.anchor.t + horizon, states[-1][0]
        return states


def follow(wheels: History[Sample], start: float, pose: Pose, end: float) -> State:
    """Return the state at time `end` of a robot that was at `pose` at time `start`."""
    first, last = sorted((start, end))
    edges = [first, *wheels.times[wheels.index(first) + 1 : wheels.index(last) + 1], last]
    integrals = wheels.integral(np.array(edges if start <= end else edges[::-1]))
    for travel in np.diff(integrals[:, TRAVEL], axis=0).tolist():
        pose = advance(pose, travel, 1.0)
    return pose, wheels.items[min(wheels.index(end - 1e-9) + 1, len(wheels.items) - 1)].twist
