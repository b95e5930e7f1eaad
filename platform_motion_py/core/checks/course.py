"""Checks a track's yaw against its course over the ground, which needs no other sensor."""

import cmath
import math

import numpy as np

from ..adapters.planar import Reading
from ..config.settings import Settings
from ..diagnostics.catalogue import Finding
from ..math.geometry import Pose
from ..math.least_squares import LeastSquares
from .alignment import MIN_OFFSET
from .rates import RateCheck
from .windows import MIN_DISPLACEMENT, Window

KEEP = 0.98  # the share of the evidence that outlives a window of driving
MIN_WINDOWS = 8.0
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
        forward, sideways, turn = window.displacement
        asked = window.commanded
        length = math.hypot(forward, sideways)
        if length < 2.0 * MIN_DISPLACEMENT.vx + 4.0 * noise or (asked and asked.vy):
            return
        slip = complex(forward, sideways) / length * (-1.0 if asked and asked.vx < 0.0 else 1.0)
        total = slip * cmath.rect(1.0, 2.0 * window.start.pose.theta + turn)
        size = length + abs(turn)
        terms = 1.0, bool(asked), turn / size, (turn / size) ** 2, slip, total, slip**2, total**2
        self._sums = KEEP * self._sums + terms
        self._sideways.add([[forward / size, turn / size, sideways / size]], KEEP)

    @property
    def mounting(self) -> Pose | None:
        """Where the poses are on the base, if their sideways motion shows that. It hides y."""
        fit = self._sideways
        (forward, shared, _), (_, turned, _), _ = fit.moments.tolist()
        distinct = shared**2 < 0.8 * forward * turned and turned > MIN_TURN_VARIANCE * fit.count
        if fit.count < 2.0 * MIN_WINDOWS or not distinct:
            return None
        coefficients, _, (explained,) = fit.solve()
        skew, lever = coefficients[:, 0].tolist()
        yaw = -math.atan(skew)
        found = Pose(lever * math.cos(yaw), 0.0, yaw)
        return found if explained > MIN_EXPLAINED and max(map(abs, found)) > MIN_OFFSET else None

    def finding(
        self, stream: str, reading: Reading, rates: RateCheck, settings: Settings
    ) -> Finding | None:
        """Return the convention that the yaw of a track seems to follow, if it is not ROS's."""
        # A twist in the body frame that fits the poses shows that the yaw is right as it is.
        confirmed = settings.twist_frame == 'body' and rates.calibration.gains[:2] == (1.0, 1.0)
        if reading.twist[0] is not None and (confirmed or reading.from_heading):
            return None
        if (count := self._sums[0].real) < MIN_WINDOWS:
            return None
        means = (self._sums / count).tolist()
        _, commanded_share, turn, turn_square, slip, total, slip_2, total_2 = means
        commanded = commanded_share.real > 0.5
        varied = (turn_square - turn**2).real > MIN_TURN_VARIANCE
        cure = ['yaw_source: heading']
        if abs(total_2) > STEADY and abs(slip_2) < VARIED:
            relation, convention = 'runs clockwise', 'a compass heading, clockwise from north'
            certain = total.imag > 0.5 and total_2.real < -0.9
            cure.append('heading_clockwise: true')
        elif slip_2.real < -0.9 and abs(total_2) < VARIED and (commanded or varied):
            relation, convention = 'is a quarter turn off its course', 'a heading from north'
            certain = commanded and slip.imag > 0.5
        else:
            return None
        if not certain or settings.yaw_source == 'heading':
            return Finding('yaw off course', stream, {'relation': relation})
        if rates.fits_other_frame:
            cure.append(f'twist_frame: {"world" if settings.twist_frame == "body" else "body"}')
        values = {'convention': convention, 'settings': ' and '.join(cure)}
        return Finding('yaw is a heading', stream, values)
