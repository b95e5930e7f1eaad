"""Mends a yaw that flips and flips back, as that of a symmetric marker or tag does."""

import math

from ..adapters.planar import Reading
from ..diagnostics.faults import Faults
from ..math.geometry import wrap
from .screening import Sample

LEAST = 1.0  # rad off the expected yaw, for a flip
ALIKE = 0.35  # rad; two flips that differ by less are the same one
LONGEST = 2.0  # s; a yaw that stays flipped for longer has been reset
SLOWEST = 0.35  # s between poses, past which a flip may be a turn
IN_PLACE = 0.15  # m; a pose that also moves further than this, and its travel, has been reset


class Flips:
    """Follows a first flip, which may be a reset. Once one has come back, the like are undone."""

    def __init__(self, stream: str, faults: Faults) -> None:
        """Start with no suspicion. `stream` is its name for the user."""
        self._stream, self._faults = stream, faults
        self._angle: float | None = None  # by which this source is known to flip
        self._followed = -math.inf, 0.0  # when a flip was last let through, and its angle
        self._since: float | None = None  # when the flip that is being undone began

    def mended(self, t: float, reading: Reading, last: Sample, yaw_rate: float) -> Reading:
        """Return a reading that follows `last`, with its yaw turned back if it is flipped."""
        pose, dt = reading.pose, t - last.t
        angle = wrap(pose.theta - last.pose.theta - yaw_rate * dt)
        if abs(angle) < LEAST or dt > SLOWEST:
            self._since = None
            return reading
        reach = IN_PLACE + 2.0 * math.hypot(*last.twist[:2]) * dt
        if math.dist(pose[:2], last.pose[:2]) > reach:
            return reading
        when, earlier = self._followed
        if self._angle is None or abs(abs(angle) - self._angle) > ALIKE:
            if t - when < LONGEST and abs(wrap(angle + earlier)) < ALIKE:
                quarters = round(abs(earlier) / (0.5 * math.pi)) * 0.5 * math.pi
                self._angle = quarters if abs(abs(earlier) - quarters) < ALIKE else abs(earlier)
            self._followed = t, angle
            return reading
        if t - when < SLOWEST and abs(wrap(angle - earlier)) < ALIKE:
            return reading  # The track has yet to follow the flip that was let through.
        self._since = t if self._since is None else self._since
        if t - self._since > LONGEST:
            self._followed = t, angle
            return reading
        self._faults.note(
            f'{self._stream} mended: yaw flips',
            f'the yaw of the {self._stream} flips by {math.degrees(self._angle):.0f} degrees and '
            'back, so it is turned back: look for a symmetric marker, tag or room',
        )
        theta = wrap(pose.theta - math.copysign(self._angle, angle))
        return reading._replace(pose=pose._replace(theta=theta))
