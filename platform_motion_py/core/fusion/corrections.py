"""Turns a localiser's transform, from its frame to the odometry's, into poses of the base."""

import math
from typing import NamedTuple

import numpy as np

from ..adapters.message import NOT_AVAILABLE, PlatformMotionMessage, stamp_of
from ..adapters.planar import check_numbers, required_orientation
from ..checks.lag import LAGS, LagRegression
from ..diagnostics.faults import BadInput
from ..math import quaternion
from ..math.geometry import wrap
from ..math.history import History
from ..math.quaternion import Rigid
from ..streams.clock_estimator import ClockEstimator
from ..streams.clocks import MAX_POSE_AGE_S
from ..streams.imu import RATES_AND_BIAS, Imu
from ..streams.sample import VELOCITY, Sample, interpolate
from ..streams.timeline import Timeline
from ..streams.track import Track

PRESUMED_LATENCY_S = 0.15  # from a scan to its transform, until the motion shows better
MIN_SPACING_S = 0.04  # between poses; of quicker changes, the last stands for all
MIN_CHANGE = 1e-6  # m, or of a quaternion; a smaller change is rounding
MAX_REORDERING_NS = 10**9  # a stamp that goes back further is from a clock that was set
MIN_INTERVAL_S, MAX_INTERVAL_S = 0.19, 3.0  # between the changes that show the latency
MIN_DISPLACEMENT = 0.01  # m or rad


class ScanLatency:
    """Estimates the time from a scan to its transform, which the stamp does not give.

    Each change of the transform's yaw is what the wheels got wrong between two scans. So it is
    regressed on the wheels' and the gyro's motion, and the lag that fits best is the latency.
    """

    def __init__(self) -> None:
        """Start from the presumed latency."""
        self.latency = PRESUMED_LATENCY_S
        self._regression = LagRegression(inputs=7, outputs=1)

    def observe(self, start: float, end: float, change: float, odometry: Track, imu: Imu) -> None:
        """Add the `change` of yaw between the transforms that were sent at two times."""
        wheels = odometry.history
        if not 0.0 < end - start < MAX_INTERVAL_S or start - LAGS[-1] < wheels.times[0]:
            return
        edges = np.array([[[start]], [[end]]]) - LAGS  # (start or end, 1, lag)
        driven = wheels.integrals(edges)[VELOCITY, 0].T
        turned = imu.history.integrals(edges)[RATES_AND_BIAS, 0].T
        # A change that exceeds the motion is a relocalisation, and not slip.
        if np.abs(driven).max() > max(MIN_DISPLACEMENT, abs(change)):
            reference = np.concatenate((driven, turned), axis=2)
            self._regression.observe(reference, np.array([[change]]), end - start)
            if self._regression.lag is not None:
                self.latency = max(self._regression.lag, 0.0)


class _Change(NamedTuple):
    """A new transform, with when it was sent and the latest time that its scan can have."""

    sent: float
    latest_scan: float
    transform: Rigid


class Corrections:
    """Makes one pose for each change of the transform. Repeats only show that it is alive."""

    def __init__(self, timeline: Timeline, scan: ScanLatency) -> None:
        """Start with no transform."""
        self.received = -math.inf  # when the last transform came, changed or not
        self._timeline = timeline
        self._scan = scan
        self._clock: ClockEstimator | None = None
        self._last = PlatformMotionMessage()  # the last change
        self._stamp = 0  # of the last transform
        self._pending: _Change | None = None  # until the odometry has reached its scan
        self._made = -math.inf  # the time of the last pose
        self._segment: int | None = None  # the odometry's, if that pose was for the pending change
        self._compared = -math.inf, 0.0  # the time and yaw of the last change that `scan` saw

    def add(self, message: PlatformMotionMessage, odometry_frame: str, *, own_clock: bool) -> bool:
        """Return whether a transform is a change, or raise BadInput."""
        timeline, stamp = self._timeline, stamp_of(message)
        transform = _checked(message, odometry_frame)
        if stamp and 0 < self._stamp - stamp < MAX_REORDERING_NS:
            raise BadInput('out of order')
        arrival = self.received = timeline.arrival
        age = (timeline.now - stamp) * 1e-9 if stamp else 0.0
        self._stamp = stamp
        if self._clock is None:
            self._clock = ClockEstimator(arrival, age)
        else:
            self._clock.observe(arrival, age)
        # The stamps give the spacing of the scans, without the jitter of the link.
        sent = min(arrival - age + self._clock.offset(self._clock.least_age(arrival)), arrival)
        if _is_same(message, self._last):
            return False
        # On our clock, a stamp may be dated ahead of its scan, but never behind it.
        stamp_is_usable = not own_clock and 0.0 < age < MAX_POSE_AGE_S
        self._pending = _Change(sent, arrival - age if stamp_is_usable else arrival, transform)
        self._last = message
        self._segment = None
        return True

    def pose(self, odometry: Track, imu: Imu) -> PlatformMotionMessage | None:
        """Return the pose that the last change stands for: once, as soon as the odometry allows.

        If the odometry breaks off before the scan, the change applies to its next segment too.
        """
        sample = odometry.newest
        if self._pending is None or sample is None or sample.t < self._made + MIN_SPACING_S:
            return None
        sent, latest_scan, transform = self._pending
        scan = min(sent - self._scan.latency, latest_scan)
        segment, self._segment = self._segment, sample.segment
        if scan <= sample.t:
            self._pending = None
        if segment == sample.segment:
            return None
        if segment is None:
            self._observe_latency(sent, quaternion.yaw_of(transform.rotation), odometry, imu)
        t = self._made = self._pose_time(min(scan, sample.t), odometry.history)
        state = interpolate(odometry.history, t)
        driven = state[0] if state else sample.pose
        attitude = quaternion.with_yaw(sample.reading.attitude, driven.theta)
        base = Rigid((driven.x, driven.y, sample.reading.height), attitude)
        position, orientation = transform.then(base)
        return PlatformMotionMessage(
            timestamp=(self._timeline.stamp(t) + 500) // 1000,
            position=list(position),
            orientation=list(orientation),
            frame_id=self._last.frame_id,
            child_frame_id=odometry.message.child_frame_id,
        )

    def _pose_time(self, scan: float, wheels: History[Sample]) -> float:
        """Return the first time from a scan on that follows the last pose, and is in no gap."""
        t = max(scan, wheels.times[0], self._made + MIN_SPACING_S)
        index = wheels.index(t)
        before, *after = wheels.items[index : index + 2]
        in_gap = after and after[0].segment != before.segment and t > before.t
        return after[0].t if in_gap else t

    def _observe_latency(self, sent: float, yaw: float, odometry: Track, imu: Imu) -> None:
        start, earlier_yaw = self._compared
        if not 0.0 <= sent - start < MIN_INTERVAL_S:
            self._compared = sent, yaw
            self._scan.observe(start, sent, wrap(yaw - earlier_yaw), odometry, imu)


def _checked(message: PlatformMotionMessage, odometry_frame: str) -> Rigid:
    check_numbers(message)
    x, y, z = message.position
    child = message.child_frame_id.lstrip('/')
    if NOT_AVAILABLE in (x, y):
        raise BadInput('incomplete', missing='a position')
    if child and odometry_frame and child != odometry_frame.lstrip('/'):
        raise BadInput('wrong frame', child=child, frame=odometry_frame)
    return Rigid((x, y, 0.0 if z == NOT_AVAILABLE else z), required_orientation(message))


def _is_same(a: PlatformMotionMessage, b: PlatformMotionMessage) -> bool:
    negated = [-value for value in b.orientation]  # the same rotation
    turned = min(math.dist(a.orientation, b.orientation), math.dist(a.orientation, negated))
    return a.frame_id == b.frame_id and math.dist(a.position, b.position) + turned < MIN_CHANGE
