"""Turns a localiser's transform, from its frame to the odometry's, into poses of the base."""

import math

from ..adapters.message import NOT_AVAILABLE, PlatformMotionMessage, stamp_of
from ..adapters.planar import check_numbers, required_orientation
from ..config.settings import Settings
from ..diagnostics.faults import BadInput, Faults
from ..math import quaternion
from ..math.quaternion import Rigid
from .gyro import Gyro
from .repeats import out_of_order
from .scan_time import ScanTime
from .timeline import Timeline
from .track import SPAN, Track

SPACING = 0.04  # s between poses; of quicker changes, the last stands for all
SAME = 1e-6  # m, or of a quaternion; a smaller change is rounding
OVERTAKEN = 10**9  # ns; a stamp that goes back further is of a clock that was set


class Corrections:
    """Makes one pose for each change of the transform. Repeats only show that it is alive."""

    def __init__(self, faults: Faults, timeline: Timeline) -> None:
        """Start with nothing heard."""
        self._faults, self._timeline = faults, timeline
        self._scan_time = ScanTime()
        self.clear()

    def clear(self) -> None:
        """Forget what was heard, but not how long the localiser takes."""
        self.heard = -math.inf  # when the last transform came, changed or not
        self._last = PlatformMotionMessage()
        self._stamp = 0
        self._news: tuple[float, float, Rigid] | None = None  # sent, latest scan time, transform
        self._made = -math.inf  # the time of the last pose
        self._run: int | None = None  # the odometry's, if that pose was of this change
        self._scan_time.restart()

    def add(self, message: PlatformMotionMessage, odometry: Track, settings: Settings) -> bool:
        """Take a transform, and tell whether it is a change."""
        timeline, stamp = self._timeline, stamp_of(message)
        try:
            transform = _checked(message, odometry.message.frame_id)
            if stamp and 0 < self._stamp - stamp < OVERTAKEN:
                raise out_of_order()
        except BadInput as fault:
            self._faults.drop('pose', fault)
            return False
        self.heard, self._stamp = timeline.arrival, stamp
        age = (timeline.now - stamp) * 1e-9 if stamp else 0.0
        sent = self._scan_time.sent(timeline.arrival, age)
        if _is_same(message, self._last):
            return False
        # On our clock, a stamp may be dated ahead of its scan, but never behind.
        bounded = settings.stamp_clock == 'shared' and 0.0 < age < 0.5 * SPAN
        latest = timeline.arrival - age * bounded
        self._last, self._news = message.copy(), (sent, latest, transform)
        self._run = None
        return True

    def pose(self, odometry: Track, gyro: Gyro) -> PlatformMotionMessage | None:
        """Return the pose that the last change stands for: once, when the odometry allows.

        If the odometry breaks off before the change's scan, the change belongs to its next run.
        """
        sample = odometry.newest
        if self._news is None or sample is None or sample.t < self._made + SPACING:
            return None
        (sent, latest, transform), history = self._news, odometry.history
        scan, run, self._run = min(sent - self._scan_time.latency, latest), self._run, sample.run
        if scan <= sample.t:
            self._news = None
        if run == sample.run:
            return None
        t = max(history.times[0], self._made + SPACING, min(scan, sample.t))
        before, after = (
            history.items[min(history.index(t) + i, len(history.items) - 1)] for i in (0, 1)
        )
        t = self._made = after.t if after.run != before.run and t > before.t else t
        driven, _ = odometry.at(t) or (sample.pose, None)
        if run is None:
            self._scan_time.observe(sent, quaternion.yaw_of(transform.rotation), history, gyro)
        attitude = quaternion.with_yaw(sample.reading.attitude, driven.theta)
        position, orientation = transform.then(
            Rigid((driven.x, driven.y, sample.reading.height), attitude)
        )
        return PlatformMotionMessage(
            timestamp=(self._timeline.stamp(t) + 500) // 1000,
            position=list(position),
            orientation=list(orientation),
            frame_id=self._last.frame_id,
            child_frame_id=odometry.message.child_frame_id,
        )


def _checked(message: PlatformMotionMessage, odometry_frame: str) -> Rigid:
    check_numbers(message)
    (x, y, z), child = message.position, message.child_frame_id.lstrip('/')
    if NOT_AVAILABLE in (x, y):
        raise BadInput('incomplete', 'is missing a position')
    if child and odometry_frame and child != odometry_frame.lstrip('/'):
        raise BadInput(
            'wrong frame',
            f"is a transform to '{child}', and the odometry is in '{odometry_frame}': give the "
            "localiser's transform to that frame",
        )
    return Rigid((x, y, 0.0 if z == NOT_AVAILABLE else z), required_orientation(message))


def _is_same(a: PlatformMotionMessage, b: PlatformMotionMessage) -> bool:
    flipped = [-value for value in b.orientation]  # the same rotation
    turned = min(math.dist(a.orientation, b.orientation), math.dist(a.orientation, flipped))
    return a.frame_id == b.frame_id and math.dist(a.position, b.position) + turned < SAME
