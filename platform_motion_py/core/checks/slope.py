"""Carries the position along the measured tilt, for a source whose height follows that tilt."""

import math
from collections.abc import Callable
from typing import NamedTuple

from ..math import quaternion
from ..math.geometry import Pose, State, Twist, rotate, twist_between
from ..streams.sample import Sample
from .windows import Window

KEEP = 0.8  # of the evidence, at each window that adds to it
MIN_CLIMB_M = 0.002  # by the tilt, in a window; less is no evidence
MAX_ERROR_SHARE = 0.25  # of the squared error of holding the height, for the tilt to be used
PRIOR_ERROR_M = 0.025  # of using the tilt, so that a gait's first steps do not pass for a slope
MIN_UPRIGHT = 0.5  # the cosine of the steepest slope


class SlopeCheck:
    """Uses the tilt only while it predicts the height clearly better than holding that does.

    A legged robot pitches without climbing, and planar odometry may have a tilt and no height.
    """

    def __init__(self) -> None:
        """Start by holding the height."""
        self.climbs = False  # whether the source's height follows its tilt
        self._carried, self._held = PRIOR_ERROR_M**2, 0.0  # the recent squared errors of each way

    def observe(self, window: Window) -> None:
        """Add a continuous window."""
        start, end = window.start, window.end
        if abs(predicted := _climb(start, end.pose)) > MIN_CLIMB_M:
            measured = end.reading.height - start.reading.height
            self._carried = KEEP * self._carried + (measured - predicted) ** 2
            self._held = KEEP * self._held + measured**2
            self.climbs = self._carried < MAX_ERROR_SHARE * self._held

    def height(self, sample: Sample, pose: Pose) -> float:
        """Return the height at a pose that is reached from a sample."""
        return sample.reading.height + (_climb(sample, pose) if self.climbs else 0.0)


class Foreshortened(NamedTuple):
    """A trajectory whose speed is along the slope, as seen from above."""

    anchor: Sample
    along_slope: Callable[[float], State]

    def at(self, t: float) -> State:
        """Return the pose and the twist at a time. The twist stays in the body's frame."""
        (pose, twist), start = self.along_slope(t), self.anchor.pose
        dx, dy = pose.x - start.x, pose.y - start.y
        share = math.cos(math.atan2(_climb(self.anchor, pose), math.hypot(dx, dy)))
        return Pose(start.x + share * dx, start.y + share * dy, pose.theta), twist

    def velocity(self, t: float) -> Twist:
        """Return the horizontal twist at a time."""
        return twist_between(self.at(t)[0], self.at(t + 1e-3)[0], 1e-3)


def _climb(sample: Sample, pose: Pose) -> float:
    """Return the change of height from a sample to a pose, in the plane of the base."""
    attitude = sample.reading.attitude
    if not attitude[0] and not attitude[1]:
        return 0.0
    x, y, z = quaternion.apply(attitude, (0.0, 0.0, 1.0))
    x, y = rotate(x, y, sample.pose.theta - quaternion.yaw_of(attitude))
    return -(x * (pose.x - sample.pose.x) + y * (pose.y - sample.pose.y)) / max(z, MIN_UPRIGHT)
