"""One track, with what is learned from it and the buffers that feed that."""

from collections.abc import Callable
from typing import Any

from .checks.windows import Windows
from .math.geometry import State
from .model.scoring import Scorer
from .model.training import Trainer
from .state import TrackState
from .streams.track import Track


class Lane:
    """The odometry and the localiser have one each."""

    def __init__(self, track: Track, state: TrackState[Any]) -> None:
        """Start with empty buffers."""
        self.track, self.state = track, state
        self.windows = Windows()
        self.trainer = Trainer(state.model)
        self.scorer = Scorer()

    def settle(self, truth: Callable[[float], State | None]) -> None:
        """Score the predictions that the newest sample has caught up with."""
        track, sample = self.track, self.track.newest
        if sample is None or not track.continuous:  # Nothing can fairly settle them after a break.
            self.scorer = Scorer()
            return
        uncertainty = self.state.uncertainty
        self.scorer.settle_covariance(sample, track.timing.period, track.resolution, uncertainty)
        self.scorer.settle_accuracy(sample.t, truth, self.state.errors)
