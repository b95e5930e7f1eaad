"""How far off a consumer has lately been, with the prediction and without it."""

import collections
import math
from collections.abc import Callable
from typing import NamedTuple

from ..math.geometry import Pose, wrap

MEMORY = 30.0  # s; time constant of the reported errors
# Seconds between the instants that are judged. A consumer reads between messages, so this is in
# step with no usual rate.
PERIOD = 0.3719


class Error(NamedTuple):
    """A root-mean-square error, in metres and radians."""

    position: float
    yaw: float


class Accuracy(NamedTuple):
    """Recent errors of the predictions, of the plain arc, and of not predicting at all."""

    predicted: Error
    arc: Error
    unpredicted: Error


class Scorecard:
    """Holds three rival poses for each instant, until the track has passed it."""

    def __init__(self) -> None:
        """Start with no errors."""
        self._open: collections.deque[tuple[float, tuple[Pose, ...]]] = collections.deque(
            maxlen=256
        )
        self._squares, self._weight = [0.0] * 6, 0.0

    @property
    def accuracy(self) -> Accuracy | None:
        """The recent errors, or None until an instant has been judged."""
        if not self._weight:
            return None
        rms = [math.sqrt(square / self._weight) for square in self._squares]
        return Accuracy(Error(*rms[0:2]), Error(*rms[2:4]), Error(*rms[4:6]))

    def book(self, t: float, predicted: Pose, arc: Pose, unpredicted: Pose) -> None:
        """Keep what each says of the time `t`."""
        self._open.append((t, (predicted, arc, unpredicted)))

    def void(self) -> None:
        """Drop the open instants: after a reset or gap, nothing can fairly judge them."""
        self._open.clear()

    def settle(self, until: float, truth: Callable[[float], Pose | None]) -> None:
        """Judge the instants up to a time."""
        while self._open and self._open[0][0] <= until:
            t, rivals = self._open.popleft()
            if true := truth(t):
                keep = math.exp(-PERIOD / MEMORY)
                self._weight = keep * self._weight + 1.0
                misses = [
                    miss
                    for pose in rivals
                    for miss in (math.dist(pose[:2], true[:2]), wrap(pose.theta - true.theta))
                ]
                self._squares = [
                    keep * old + miss**2 for old, miss in zip(self._squares, misses, strict=True)
                ]
