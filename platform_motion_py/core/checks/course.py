"""Checks a track's yaw against its course over the ground, which needs no other sensor."""

import cmath
import math

import numpy as np

from ..diagnostics.catalogue import Finding
from ..math.geometry import Pose
from ..math.least_squares import LeastSquares
from .alignment import MIN_OFFSET
from .windows import MIN_DISPLACEMENT, Window

KEEP, MIN_WINDOWS = 0.98, 8.0
STEADY, VARIED = 0.93, 0.75  # mean resultant lengths, of an angle that is constant or is not
MIN_TURN_VARIANCE = 0.02  # of the turn's share of the motion; on one circle there is none
MIN_EXPLAINED = 0.9  # of the sideways motion, by a mounting


class CourseCheck:
    """Unless it is commanded sideways, a base drives the way that it faces.

    So course less yaw is zero. If course *plus* yaw is constant instead, the yaw runs clockwise.
    """

    def __init__(self) -> None:
        """Start with no evidence."""
        self._sideways = LeastSquares(2)  # from the forward motion and the turn
        # Of: 1, whether commanded, the turn and its square; and as unit vectors, course less yaw
        # and course plus yaw, then both doubled, so that reversing counts as driving.
        self._sums = np.zeros(8, complex)

    def observe(self, window: Window, noise: float) -> None:
        """Add a continuous window of a track whose positions have this noise, in m."""
        (forward, sideways, turn), asked = window.displacement, window.commanded
        length = math.hypot(forward, sideways)
        if length < 2.0 * MIN_DISPLACEMENT.vx + 4.0 * noise or (asked and asked.vy):
            return
        slip = complex(forward, sideways) / length * (-1.0 if asked and asked.vx < 0.0 else 1.0)
        total, size = (
            slip * cmath.rect(1.0, 2.0 * window.start.pose.theta + turn),
            length + abs(turn),
        )
        terms = 1.0, bool(asked), turn / size, (turn / size) ** 2, slip, total, slip**2, total**2
        self._sums = KEEP * self._sums + terms
        self._sideways.add([[forward / size, turn / size, sideways / size]], KEEP)

    @property
    def mounting(self) -> Pose | None:
        """Where the poses are on the base, if their sideways motion shows that; y is not shown."""
        fit = self._sideways
        (forward, shared, _), (_, turned, _), _ = fit.moments.tolist()
        distinct = shared**2 < 0.8 * forward * turned and turned > MIN_TURN_VARIANCE * fit.count
        if fit.count < 2.0 * MIN_WINDOWS or not distinct:
            return None
        ((skew,), (lever,)), _, (explained,) = (each.tolist() for each in fit.solve())
        found = Pose(lever * math.cos(math.atan(skew)), 0.0, -math.atan(skew))
        return found if explained > MIN_EXPLAINED and max(map(abs, found)) > MIN_OFFSET else None

    def finding(self, stream: str, settings: list[str] | None) -> Finding | None:
        """Return the convention that the yaw seems to follow, if it is not ROS's.

        `settings` are those that are needed besides a cure, or None if none can be advised.
        """
        if (count := self._sums[0].real) < MIN_WINDOWS:
            return None
        _, commanded, turn, turn_square, slip, total, slip_2, total_2 = (
            self._sums / count
        ).tolist()
        commanded = commanded.real > 0.5
        varied = (turn_square - turn**2).real > MIN_TURN_VARIANCE
        cure = ['yaw_source: heading']
        if abs(total_2) > STEADY and abs(slip_2) < VARIED:
            relation, convention = 'runs clockwise', 'a compass heading, clockwise from north'
            certain, cure = (
                total.imag > 0.5 and total_2.real < -0.9,
                [*cure, 'heading_clockwise: true'],
            )
        elif slip_2.real < -0.9 and abs(total_2) < VARIED and (commanded or varied):
            relation, convention = 'is a quarter turn off its course', 'a heading from north'
            certain = commanded and slip.imag > 0.5
        else:
            return None
        if not certain or settings is None:
            return Finding('yaw off course', stream, {'relation': relation})
        values = {'convention': convention, 'settings': ' and '.join(cure + settings)}
        return Finding('yaw is a heading', stream, values)
