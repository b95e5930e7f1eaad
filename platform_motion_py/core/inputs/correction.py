"""Turns a localiser's transform, from its frame to the odometry's, into poses of the base."""

import math

from ..config.settings import Settings
from ..messages.faults import BadInput, Faults
from ..messages.message import NOT_AVAILABLE, PlatformMotionMessage, stamp_of
from ..messages.planar import check_numbers, required_orientation
from ..spatial import quaternion
from ..spatial.quaternion import Rigid
from .repeats import out_of_order
from .timeline import Timeline
from .track import SPAN, Track

LATENCY = 0.1  # s that a localiser is taken to need, since its stamp is dated ahead
SPACING = 0.04  # s between poses; of quicker changes, the last stands for all
SAME = 1e-6  # m, or of a quaternion; a smaller change is rounding
OVERTAKEN = 10**9  # ns; a stamp that goes back further is of a clock that was set


class Corrections:
    """Makes one pose for each change of the transform. Repeats only show that it is alive."""

    def __init__(self, faults: Faults, timeline: Timeline) -> None:
        """Start with nothing heard."""
        self.heard = -math.inf  # when the last transform came, changed or not
        self._faults, self._timeline = faults, timeline
        self._last = PlatformMotionMessage()
        self._stamp = 0
        self._news: tuple[float, Rigid] | None = None  # the time of its scan, and the transform
        self._made = -math.inf  # the time of the last pose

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
        if _is_same(message, self._last):
            return False
        t, stamped = timeline.arrival - LATENCY, timeline.seconds(stamp)
        if settings.stamp_clock == 'shared' and stamp and t - 0.5 * SPAN < stamped < t:
            t = stamped
        self._last, self._news = message.copy(), (t, transform)
        return True

    def pose(self, odometry: Track) -> PlatformMotionMessage | None:
        """Return, once, the pose that the last change stands for, as soon as the odometry allows."""
        sample = odometry.newest
        if self._news is None or sample is None or sample.t < self._made + SPACING:
            return None
        (t, transform), self._news = self._news, None
        oldest = max(odometry.history.times[0], self._made + SPACING)
        t = self._made = max(oldest, min(t, sample.t))
        (x, y, yaw), _ = odometry.at(t) or (sample.pose, None)
        base = Rigid(
            (x, y, sample.reading.height), quaternion.with_yaw(sample.reading.attitude, yaw)
        )
        position, orientation = transform.then(base)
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
