"""Checks a track's yaw against its course over the ground, which needs no other sensor."""

import cmath
import math

from ..config.settings import Settings
from ..math.geometry import Pose, twist_between, wrap
from .agreement import CHUNK
from .screening import Sample

LEAST = 0.04  # m of travel in a chunk, noise aside; less shows no course
KEEP = 0.98  # share of the evidence that outlives a chunk
ENOUGH = 8.0  # chunks
STEADY, VARIED = 0.93, 0.75  # mean resultant lengths, of an angle that is constant or is not
NEAR = 0.2  # rad from a known convention
LEAST_OFFSET = 0.1  # m or rad; a smaller mounting is within what a skidding base shows
EXPLAINED = 0.9  # share of the sideways travel that a mounting must explain


class CourseCheck:
    """Most bases drive the way that they face, so course less yaw is constant, and is zero.

    Where course *plus* yaw is constant instead, the yaw runs clockwise. Angles are doubled before
    they are averaged, so that reversing counts as driving.
    """

    def __init__(self) -> None:
        """Start with no evidence."""
        self._start: Sample | None = None
        self._weight, self._difference, self._sum = 0.0, 0j, 0j
        self._moments = [0.0] * 6  # of forward, turn and sideways travel: ff ft tt fs ts ss

    def observe(self, sample: Sample, scatter: float) -> None:
        """Take a sample of a track whose positions scatter so much, in m."""
        start = self._start
        if start and start.run == sample.run and 0.0 <= sample.t - start.t < CHUNK:
            return
        self._start = sample
        if not start or start.run != sample.run or sample.t < start.t:
            return
        forward, sideways, turn = twist_between(start.pose, sample.pose, 1.0)
        if (length := math.hypot(forward, sideways)) < LEAST + 4.0 * scatter:
            return
        slip, yaw = math.atan2(sideways, forward), start.pose.theta + 0.5 * turn
        self._weight = KEEP * self._weight + 1.0
        self._difference = KEEP * self._difference + cmath.rect(1.0, 2.0 * slip)
        self._sum = KEEP * self._sum + cmath.rect(1.0, 2.0 * (slip + 2.0 * yaw))
        f, t, s = (value / (length + abs(turn)) for value in (forward, turn, sideways))
        products = f * f, f * t, t * t, f * s, t * s, s * s
        self._moments = [
            KEEP * old + new for old, new in zip(self._moments, products, strict=True)
        ]

    @property
    def mounting(self) -> Pose | None:
        """Where the poses are on the base, if sideways travel shows that; y cannot be told."""
        ff, ft, tt, fs, ts, ss = self._moments
        determinant = ff * tt - ft * ft
        if self._weight < 2.0 * ENOUGH or determinant < 0.2 * ff * tt or tt < 0.02 * self._weight:
            return None
        skew, lever = (fs * tt - ts * ft) / determinant, (ts * ff - fs * ft) / determinant
        yaw = -math.atan(skew)
        found = Pose(lever * math.cos(yaw), 0.0, yaw)
        clear = skew * fs + lever * ts > EXPLAINED * ss
        return found if clear and max(map(abs, found)) > LEAST_OFFSET else None

    def advice(self, stream: str, settings: Settings, also: list[str]) -> str | None:
        """Name the convention that the yaw seems to follow. `also` are settings needed besides."""
        if self._weight < ENOUGH:
            return None
        difference, total = self._difference / self._weight, self._sum / self._weight
        if abs(total) > STEADY and abs(difference) < VARIED:
            if abs(wrap(cmath.phase(total) - math.pi)) < 2.0 * NEAR:
                seen = 'is a compass heading, clockwise from north'
                cures = ['yaw_source: heading', 'heading_clockwise: true']
            else:
                seen, cures = 'runs clockwise, or the y axis is mirrored', []
        elif abs(difference + 1.0) < 2.0 * NEAR and abs(total) < VARIED:
            seen = 'is a quarter turn off, as a heading from north or a turned sensor is'
            cures = ['yaw_source: heading']
        else:
            return None
        cure = 'have it published counter-clockwise from the x axis, with y to the left'
        if cures and settings.yaw_source != 'heading':
            cure = f'set {" and ".join(cures + also)}'
        return f"yaw and track disagree: the {stream}'s orientation {seen}: {cure}"
