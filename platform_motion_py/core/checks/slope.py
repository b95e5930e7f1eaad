"""Extrapolates the height along the measured tilt, for a source whose height follows that tilt."""

import math

from ..math import quaternion
from ..math.geometry import Pose, clip, rotate
from ..math.least_squares import LeastSquares
from ..streams.sample import Sample
from .windows import Window

KEEP = 0.9
MIN_CLIMB_M = 0.002  # in a window; less is no evidence
MIN_EXPLAINED = 0.8


class SlopeCheck:
    """Compares the climb that the tilt predicts with the change of height.

    A legged robot pitches without climbing, and planar odometry may have a tilt and no height.
    """

    def __init__(self) -> None:
        """Start by believing the tilt."""
        self._fit, self._gain = LeastSquares(1), 1.0

    def observe(self, window: Window) -> None:
        """Add a continuous window."""
        if abs(predicted := _climb(window.start, window.end.pose)) > MIN_CLIMB_M:
            self._fit.add(
                [[predicted, window.end.reading.height - window.start.reading.height]], KEEP
            )
            coefficients, _, (explained,) = self._fit.solve()
            self._gain = (
                clip(float(coefficients[0, 0]), 0.0, 1.0) if explained > MIN_EXPLAINED else 0.0
            )

    def height(self, sample: Sample, pose: Pose) -> float:
        """Return the height at a pose that is reached from a sample."""
        return sample.reading.height + (self._gain and self._gain * _climb(sample, pose))


def _climb(sample: Sample, pose: Pose) -> float:
    """Return the change of height from a sample to a pose, in the plane of the base."""
    attitude = sample.reading.attitude
    if not attitude[0] and not attitude[1]:
        return 0.0
    x, y, z = quaternion.apply(attitude, (0.0, 0.0, 1.0))
    x, y = rotate(x, y, sample.pose.theta - quaternion.yaw_of(attitude))
    return -(x * (pose.x - sample.pose.x) + y * (pose.y - sample.pose.y)) / max(z, math.cos(1.0))
