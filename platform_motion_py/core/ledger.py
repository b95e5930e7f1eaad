"""Checks past predictions against the odometry that later arrives."""

import collections
import math
from typing import NamedTuple

from .geometry import Pose, Twist, advance, rotate, wrap
from .screening import Sample
from .uncertainty import Uncertainty

SPACING = 0.09  # s between the predictions that are kept; closer ones would tell nothing new
MEMORY = 30.0  # s; time constant of the reported errors


class Error(NamedTuple):
    """A root-mean-square error, in metres and radians."""

    position: float
    yaw: float


class Accuracy(NamedTuple):
    """Recent errors of the predictions, of the plain arc, and of not predicting at all."""

    predicted: Error
    arc: Error
    unpredicted: Error


class _Entry(NamedTuple):
    t: float
    pose: Pose
    twist: Twist
    origin: Sample


class Ledger:
    """Holds predictions until odometry settles them, and learns their covariance from that."""

    def __init__(self) -> None:
        """Start with no predictions."""
        self.uncertainty = Uncertainty()
        self._open: collections.deque[_Entry] = collections.deque(maxlen=2048)
        self._booked = -math.inf
        self._squares = [0.0] * 6
        self._weight = 0.0

    @property
    def accuracy(self) -> Accuracy | None:
        """The recent errors, or None until a prediction has been settled."""
        if not self._weight:
            return None
        rms = [math.sqrt(square / self._weight) for square in self._squares]
        return Accuracy(Error(*rms[0:2]), Error(*rms[2:4]), Error(*rms[4:6]))

    def book(self, t: float, pose: Pose, twist: Twist, origin: Sample) -> None:
        """Keep the prediction for time `t` that was made from `origin`."""
        if t > origin.t and t - self._booked >= SPACING:
            self._booked = t
            self._open.append(_Entry(t, pose, twist, origin))

    def void(self) -> None:
        """Drop the open predictions: after a reset or gap, nothing can fairly settle them."""
        self._open.clear()
        self._booked = -math.inf

    def settle(self, before: Sample, after: Sample) -> None:
        """Score the predictions whose time lies between two successive samples."""
        while self._open and self._open[0].t <= after.t:
            entry = self._open.popleft()
            interval = after.t - before.t
            share = (entry.t - before.t) / interval
            dx, dy, yaw = _miss(after.pose, before.pose)
            x, y, theta = before.pose
            pose = Pose(x + share * dx, y + share * dy, theta + share * yaw)
            origin, horizon = entry.origin, entry.t - entry.origin.t

            dx, dy, yaw = _miss(entry.pose, pose)
            errors = [*rotate(dx, dy, -entry.pose.theta), yaw]
            for said, a, b in zip(entry.twist, before.twist, after.twist, strict=True):
                errors.append(said - a - share * (b - a))
            spacing = max(SPACING, interval)
            self.uncertainty.learn(horizon, errors, spacing)

            keep = math.exp(-spacing / MEMORY)
            self._weight = keep * self._weight + 1.0
            rivals = entry.pose, advance(origin.pose, origin.twist, horizon), origin.pose
            for i, (dx, dy, yaw) in enumerate(_miss(rival, pose) for rival in rivals):
                self._squares[2 * i] = keep * self._squares[2 * i] + dx * dx + dy * dy
                self._squares[2 * i + 1] = keep * self._squares[2 * i + 1] + yaw * yaw


def _miss(pose: Pose, truth: Pose) -> tuple[float, float, float]:
    return pose.x - truth.x, pose.y - truth.y, wrap(pose.theta - truth.theta)
