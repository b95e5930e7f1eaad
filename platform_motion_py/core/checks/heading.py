"""Replaces the yaw of a localiser that measures only positions, or whose yaw runs backwards."""

import cmath
import math
from typing import NamedTuple

from ..adapters.planar import Reading
from ..diagnostics.catalogue import Finding
from ..math.geometry import Pose, advance, wrap
from ..math.history import History
from ..math.hysteresis import Hysteresis
from ..math.least_squares import LeastSquares
from ..streams.sample import Sample

PATH_MEMORY_M = 0.6  # a radian counts as a metre; long against noise, and short against slip
MIN_SPREAD_M = 0.04  # RMS of the positions about their mean, to show a direction
MIN_EXPLAINED = 0.7  # of that spread, by the odometry's path
MAX_YAW_ERROR_RAD = 0.3  # of a yaw that never changes
TURN_MEMORY_RAD, MIN_TURN_RAD = 10.0, 0.002
MIN_CORRELATION = 0.8  # negative, between the two turns, for the yaw to be mirrored


class _Pair(NamedTuple):
    """The localiser's pose, and the odometry's pose and segment at the same time."""

    pose: Pose
    driven: Pose
    segment: int


class HeadingCheck:
    """Finds the rotation that best lays the odometry's recent path on the localiser's.

    That is a weighted Procrustes fit. Where the reported yaw is of no use, the odometry's yaw plus
    that rotation replaces it. This works on each pose, since the gate would reject such poses.
    """

    def __init__(self) -> None:
        """Start by believing the orientation."""
        self.variance = 0.0  # rad^2, of the yaw that replaces the reported one
        self._constant = Hysteresis(2, 1)  # in poses
        self._mirrored = Hysteresis(1.0, 0.5)  # in radians turned
        self._turns = LeastSquares(1)  # the poses' from the wheels'
        self._last: _Pair | None = None
        self._path = LeastSquares(2)  # the position from 1 and the wheels', as complex numbers
        self._rotation: float | None = None

    @property
    def finding(self) -> Finding | None:
        """What is wrong with the orientation, while it is replaced."""
        if self._constant.active:
            return Finding('yaw constant')
        return Finding('yaw mirrored') if self._mirrored.active else None

    def corrected(self, t: float, reading: Reading, wheels: History[Sample]) -> Reading:
        """Update the check with a reading at time `t`, and return it with the better yaw."""
        if (index := wheels.index(t)) < 0:
            return reading
        sample, pose = wheels.items[index], reading.pose
        driven = advance(sample.pose, sample.twist, min(t - sample.t, 1.0))
        last, pair = self._last, _Pair(pose, driven, sample.segment)
        self._last = pair
        if last is None or last.segment != pair.segment:
            self._path = LeastSquares(2)
            self._rotation = None
        elif pose != last.pose:
            self._observe(last, pair)
        if not self.finding or self._rotation is None:
            self.variance = math.pi**2 / 3.0 if self.finding else 0.0
            return reading
        return reading._replace(pose=pose._replace(theta=wrap(driven.theta + self._rotation)))

    def _observe(self, before: _Pair, after: _Pair) -> None:
        change = wrap(after.pose.theta - before.pose.theta)
        turn = wrap(after.driven.theta - before.driven.theta)
        if change and abs(turn) > MIN_TURN_RAD:
            self._turns.add([[turn, change]], math.exp(-abs(turn) / TURN_MEMORY_RAD))
            (wheels, shared), (_, poses) = self._turns.moments.tolist()
            opposed = shared < -MIN_CORRELATION * math.sqrt(wheels * poses)
            self._mirrored.update(opposed, min(abs(turn), 0.1))
        if change and not self._mirrored.active:
            self._constant.update(False)
            self._rotation = None
            return
        self._fit_path(before, after, abs(turn))
        if self._rotation is not None and not change:
            error = wrap(after.pose.theta - after.driven.theta - self._rotation)
            if abs(error) > MAX_YAW_ERROR_RAD:
                self._constant.update(True)

    def _fit_path(self, before: _Pair, after: _Pair, turn: float) -> None:
        """Add a pair of positions, weighted by the distance driven."""
        step = complex(*after.pose[:2]) - complex(*before.pose[:2])
        driven_step = complex(*after.driven[:2]) - complex(*before.driven[:2])
        # Both paths are kept relative to their newest points, which keeps the sums small.
        shift: list[list[complex]] = [[1.0, -driven_step, -step], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]
        self._path.transform(shift)
        weight = abs(driven_step)
        keep = math.exp(-min(weight + turn, PATH_MEMORY_M) / PATH_MEMORY_M)
        self._path.add([[math.sqrt(weight), 0.0, 0.0]], keep)
        moments = self._path.moments
        total = float(moments[0, 0].real) + 1e-12
        centred = moments[1:, 1:] - moments[1:, :1] * moments[:1, 1:] / total
        (wheels, shared), (_, poses) = centred.tolist()
        if min(wheels.real, poses.real) > MIN_SPREAD_M**2 * total:
            explained = abs(shared) ** 2 / (wheels.real * poses.real)
            if explained > MIN_EXPLAINED:
                self._rotation = cmath.phase(shared)
                self.variance = max(1.0 - explained, 0.0) * max(weight / total, 0.1) + 1e-4
