"""The model that goes on as the robot was going."""

from collections.abc import Sequence

from ..math.geometry import advance
from .protocol import MotionModel, Scene, State


class ConstantTwist(MotionModel):
    """The exact arc of the last twist."""

    def trace(self, scene: Scene, horizons: Sequence[float]) -> list[State]:
        """Return the state at each horizon."""
        _, pose, twist, *_ = scene.anchor
        return [(advance(pose, twist, horizon), twist) for horizon in horizons]
