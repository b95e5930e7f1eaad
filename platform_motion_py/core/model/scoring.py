"""Keeps some predictions until later samples show their errors."""

import collections
import math
from collections.abc import Callable
from typing import NamedTuple

from ..math.geometry import Pose, State, advance, rotate, wrap
from ..streams.sample import Sample
from .uncertainty import ErrorFeatures, Uncertainty

# Between the predictions that teach the covariance: while that is still a guess, and later.
DENSE_SPACING_S, SPARSE_SPACING_S, DENSE_COUNT = 0.09, 0.19, 100
ACCURACY_PERIOD_S = 0.7319  # A consumer reads between messages, so this matches no usual rate.
ACCURACY_MEMORY_S = 30.0


class Error(NamedTuple):
    """A root-mean-square error, in metres and radians."""

    position: float
    yaw: float


class Accuracy(NamedTuple):
    """Recent errors of the predictions, of the constant-twist arc, and of not predicting."""

    predicted: Error
    arc: Error
    unpredicted: Error


class RunningErrors:
    """The exponentially weighted errors of those three."""

    def __init__(self) -> None:
        """Start with no errors."""
        self._squares, self._weight = [0.0] * 6, 0.0

    @property
    def accuracy(self) -> Accuracy | None:
        """The recent errors, or None until there is one."""
        if not self._weight:
            return None
        rms = [math.sqrt(square / self._weight) for square in self._squares]
        return Accuracy(Error(*rms[0:2]), Error(*rms[2:4]), Error(*rms[4:6]))

    def add(self, poses: tuple[Pose, ...], true: Pose) -> None:
        """Add the three poses for one instant."""
        keep = math.exp(-ACCURACY_PERIOD_S / ACCURACY_MEMORY_S)
        pairs = ((math.dist(pose[:2], true[:2]), wrap(pose.theta - true.theta)) for pose in poses)
        errors = (error for pair in pairs for error in pair)
        self._squares = [
            keep * old + new**2 for old, new in zip(self._squares, errors, strict=True)
        ]
        self._weight = keep * self._weight + 1.0


class Scorer:
    """One track's open predictions: for its covariance, and for its reported accuracy."""

    def __init__(self) -> None:
        """Start with none."""
        self._predictions = collections.deque[tuple[float, State, ErrorFeatures]](maxlen=2048)
        self._comparisons = collections.deque[tuple[float, tuple[Pose, ...]]](maxlen=256)
        self._recorded = self._settled = -math.inf

    def is_due(self, t: float, uncertainty: Uncertainty) -> bool:
        """Return whether a prediction for time `t` is worth recording."""
        dense = uncertainty.count < DENSE_COUNT
        return t - self._recorded >= (DENSE_SPACING_S if dense else SPARSE_SPACING_S)

    def record(self, t: float, state: State, features: ErrorFeatures) -> None:
        """Keep a prediction for the covariance."""
        self._recorded = t
        self._predictions.append((t, state, features))

    def compare(self, t: float, poses: tuple[Pose, ...]) -> None:
        """Keep the prediction, the arc and the newest pose for a time, for the accuracy."""
        self._comparisons.append((t, poses))

    def settle_accuracy(
        self, until: float, truth: Callable[[float], State | None], errors: RunningErrors
    ) -> None:
        """Score the comparisons up to a time against the measured states."""
        while self._comparisons and self._comparisons[0][0] <= until:
            t, poses = self._comparisons.popleft()
            if true := truth(t):
                errors.add(poses, true[0])

    def settle_covariance(
        self,
        sample: Sample,
        period: float,
        resolution: tuple[float, float],
        uncertainty: Uncertainty,
    ) -> None:
        """Score the prediction that is nearest to a sample, extrapolated to the sample's time.

        Nothing is interpolated between samples, which may be seconds apart.
        """
        due, last = [], sample.t + 0.5 * min(period, DENSE_SPACING_S)
        while self._predictions and self._predictions[0][0] <= last:
            due.append(self._predictions.popleft())
        if not due:
            return
        t, (pose, twist), features = min(due, key=lambda each: abs(each[0] - sample.t))
        pose = advance(pose, twist, sample.t - t)
        features = features._replace(horizon=max(0.0, features.horizon + sample.t - t))
        # The covariance allows for the rounding of the sample by other means.
        dx, dy = (
            math.copysign(max(0.0, abs(ours - true) - 0.5 * step), ours - true)
            for ours, true, step in zip(pose, sample.pose, resolution, strict=False)
        )
        errors = [*rotate(dx, dy, -pose.theta), wrap(pose.theta - sample.pose.theta)]
        errors += [ours - true for ours, true in zip(twist, sample.twist, strict=True)]
        elapsed, self._settled = min(max(sample.t - self._settled, 0.0), 1.0), sample.t
        uncertainty.learn(features, errors, elapsed)
