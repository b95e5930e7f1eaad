"""The model that TF gives every robot: a late pose, moved by what the odometry did since."""

from collections.abc import Sequence

from ..streams.dead_reckoning import follow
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
