"""Notices when the reported twist does not explain the poses, and which setting would."""

import cmath

from .geometry import wrap
from .screening import Sample
from .settings import Settings

CHUNK = 0.5  # s over which travel is compared, so that noise in the poses matters little
MIN_TRAVEL = 0.02  # m in a chunk; less is not evidence
MIN_CHUNKS = 5
SKID = 0.5  # m per rad
KEEP = 0.85  # share of the evidence that outlives a chunk
DISAGREE, AGREE = 0.2, 0.05  # squared miss over squared travel: about 26 and 13 degrees
MAX_MISS = 2.0 * DISAGREE  # so that a smoothed twist, which errs only at a stop, raises no alarm


class Consistency:
    """Compares the track with the twist, read as configured and under the other conventions."""

    def __init__(self) -> None:
        """Start with no evidence."""
        self._start: Sample | None = None
        self._expected = [0j, 0j, 0j]  # as configured, other twist_frame, mirrored heading
        self._misses = [0.0, 0.0, 0.0]
        self._travel = 0.0
        self._chunks = 0

    def restart(self) -> None:
        """Begin a new chunk, after a reset or a gap."""
        self._start, self._expected = None, [0j, 0j, 0j]

    def observe(self, before: Sample, after: Sample, twist_frame: str) -> None:
        """Take two successive samples."""
        start = self._start = self._start or before
        facing = cmath.rect(1.0, after.pose.theta)
        body = complex(after.twist.vx, after.twist.vy) * (after.t - before.t)
        self._expected[0] += body * facing
        self._expected[1] += body if twist_frame == 'body' else body * facing * facing
        self._expected[2] -= body * facing.conjugate()
        if after.t - start.t < CHUNK:
            return
        moved = complex(after.pose.x - start.pose.x, after.pose.y - start.pose.y)
        travel = max(abs(moved), abs(self._expected[0]))
        if travel > MIN_TRAVEL:
            # Each chunk counts alike, so that one fast stretch does not speak for long.
            # A skidding base strays as it turns, so turning excuses some of the miss.
            travel += SKID * abs(wrap(after.pose.theta - start.pose.theta))
            self._misses = [
                KEEP * miss + min((abs(moved - expected) / travel) ** 2, MAX_MISS)
                for miss, expected in zip(self._misses, self._expected, strict=True)
            ]
            self._travel = KEEP * self._travel + 1.0
            self._chunks += 1
        self.restart()

    def advice(self, settings: Settings, *, from_heading: bool) -> str | None:
        """Say what to try if twist and track disagree."""
        if self._chunks < MIN_CHUNKS:
            return None
        configured, other_frame, mirrored = (miss / self._travel for miss in self._misses)
        if configured < DISAGREE:
            return None
        frame = f'twist_frame: {"world" if settings.twist_frame == "body" else "body"}'
        sense = f'heading_clockwise: {str(not settings.heading_clockwise).lower()}'
        remedies = [frame] if other_frame < AGREE else []
        if from_heading and mirrored < AGREE:
            remedies.append(sense)
        if not remedies:
            remedies = ['yaw_source: orientation', sense, frame] if from_heading else [frame]
        subject = 'heading and track' if from_heading else 'twist and pose'
        return f'{subject} disagree: try {", or ".join(remedies)}'
