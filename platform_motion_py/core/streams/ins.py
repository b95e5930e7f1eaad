"""Joins the three streams of a GNSS/INS, which come at different rates and delays."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from ..adapters.message import (
    NOT_AVAILABLE,
    PlatformMotionMessage,
    SensorDescriptor,
    Transform,
)
from ..adapters.planar import check_fix, check_numbers, rotate_known
from ..config.settings import Settings
from ..diagnostics.catalogue import Finding
from ..diagnostics.faults import BadInput, Faults
from ..math import geodesy, quaternion
from ..math.geodesy import Fix
from ..math.geometry import rotate
from ..math.history import History
from .timeline import Timeline
from .timing import StreamTiming

HISTORY_S = 10.0
MAX_HOLD_S = 0.5  # an IMU or velocity message says nothing about a time further away

_T = TypeVar('_T')
_Mix = Callable[[PlatformMotionMessage, PlatformMotionMessage, float], _T]


class InsJoin:
    """Makes one whole message for each fix or velocity stamp that the IMU has caught up with.

    Its position is the latest fix, carried forward by the velocities since. Times are seconds.
    """

    def __init__(self, faults: Faults, timeline: Timeline) -> None:
        """Start with no messages."""
        names = 'fix', 'imu', 'velocity'
        self.timings = {name: StreamTiming(name, faults, timeline) for name in names}
        self.refusal: Finding | None = None  # why the last part was dropped, if it was
        self._faults, self._timeline = faults, timeline
        self._parts: dict[str, History[PlatformMotionMessage]] = {
            name: History(HISTORY_S) for name in self.timings
        }
        self._place: Fix | None = None
        self._joined = -math.inf
        self._carried = 0.0, 0.0, 0j  # from which fix, to which time, and how far (east, north)

    def add(self, part: PlatformMotionMessage, stamp: int, settings: Settings) -> str:
        """Add a fix, an orientation or a velocity. The join takes ownership of `part`.

        Returns which of 'fix', 'imu' and 'velocity' it was, or nothing if it was dropped.
        """
        try:
            check_numbers(part)
            name = _kind(part)
            t = self.timings[name].time_of(stamp, settings.odom_timeout)
            if name == 'fix':
                datum = geodesy.from_degrees(*settings.datum) if settings.datum else None
                check_fix(part.latitude, part.longitude, self._place or datum)
                self._place = Fix(part.latitude, part.longitude)
        except BadInput as fault:
            self.refusal = self._faults.drop('INS input', fault)
            return ''
        history = self._parts[name]
        later = history.pop_after(t)
        for time, message in [(t, part)] * (history.times[-1:] != [t]) + later:
            history.append(time, message)
        self.timings[name].accept(t)
        self.refusal = None
        return name

    def missing(self, now: float, timeout: float) -> list[str]:
        """Name the streams without which nothing can be predicted now."""
        return [
            name for name in ('fix', 'imu') if now - self.timings[name].newest > timeout + 1e-9
        ]

    def drain(self, settings: Settings) -> list[PlatformMotionMessage]:
        """Return the messages that have become possible, oldest first."""
        arrival = self._timeline.arrival
        if self.missing(arrival, settings.odom_timeout):
            return []
        fixes, imus, velocities = (history.times for history in self._parts.values())
        start, end = max(self._joined, fixes[0] - 1e-9, arrival - settings.odom_timeout), imus[-1]
        if len(fixes) > 2 and velocities[-2:] == fixes[-3:-1]:
            # Each fix comes with a velocity of the same stamp, and the newest one's is on its way.
            end = min(end, fixes[-1] - 1e-9)
        times = sorted({*self._between('fix', start, end), *self._between('velocity', start, end)})
        self._joined = times[-1] if times else self._joined
        joined = (self._join(t, (self._timeline.stamp(t) + 500) // 1000, settings) for t in times)
        return [message for message in joined if message]

    def _between(self, name: str, start: float, end: float) -> list[float]:
        history = self._parts[name]
        return history.times[history.index(start) + 1 : history.index(end) + 1]

    def _at(self, name: str, t: float, mix: _Mix[_T]) -> _T | None:
        """Interpolate; past the ends or across a silence, give the nearest value, if near."""
        history = self._parts[name]
        times, index = history.times, history.index(t)
        near = [
            i
            for i in (index, index + 1)
            if 0 <= i < len(times) and abs(times[i] - t) <= MAX_HOLD_S
        ]
        if not near:
            return None
        first, last = near[0], near[-1]
        share = (t - times[first]) / (times[last] - times[first]) if last > first else 0.0
        return mix(history.items[first], history.items[last if share else first], share)

    def _join(self, t: float, timestamp: int, settings: Settings) -> PlatformMotionMessage | None:
        fixes = self._parts['fix']
        imu, index = self._imu(t, settings), fixes.index(t)
        fix, fixed = fixes.items[index], fixes.times[index]
        if imu is None or index < 0 or t - fixed > settings.odom_timeout:
            return None
        self._check_frames(
            fix.child_frame_id or fix.frame_id, imu.child_frame_id or imu.frame_id, settings
        )
        shift = self._displacement(fixed, t, settings)
        place = geodesy.displaced(Fix(fix.latitude, fix.longitude), shift.real, shift.imag)
        pose_covariance = None
        if fix.pose_covariance or imu.pose_covariance:
            blank = [0.0] * 36  # The fix has the upper block, and the IMU the lower.
            upper, lower = fix.pose_covariance or blank, imu.pose_covariance or blank
            pose_covariance = upper[:18] + lower[18:]
        sensor = imu.sensor_descriptor
        if settings.antenna_offset:
            sensor = SensorDescriptor()
            sensor.transform.stack.append(Transform(origin=list(settings.antenna_offset)))
        return dataclasses.replace(
            imu,
            sensor_descriptor=sensor,
            timestamp=timestamp,
            velocity=self._at('velocity', t, _mix_velocities) or [NOT_AVAILABLE] * 3,
            latitude=place.latitude,
            longitude=place.longitude,
            altitude=fix.altitude,
            frame_id='map',
            child_frame_id='base_link',
            pose_covariance=pose_covariance,
        )

    def _imu(self, t: float, settings: Settings) -> PlatformMotionMessage | None:
        """Return the IMU's message at a time, as if the IMU were square on the base."""
        imu = self._at('imu', t, _mix_imus)
        if imu and settings.imu_rotation:
            turn = quaternion.from_euler(*settings.imu_rotation)
            x, y, z, w = imu.orientation
            imu.orientation = list(quaternion.multiply((x, y, z, w), quaternion.inverse(turn)))
            imu.rotation_rate = rotate_known(turn, imu.rotation_rate)
            imu.acceleration = rotate_known(turn, imu.acceleration)
        return imu

    def _check_frames(self, fix: str, imu: str, settings: Settings) -> None:
        if fix and imu and fix != imu and not (settings.antenna_offset or settings.imu_rotation):
            names = 'antenna_offset and imu_rotation'
            self._faults.note(
                'doubted: frames differ', 'INS input', one=fix, other=imu, settings=names
            )

    def _displacement(self, fixed: float, until: float, settings: Settings) -> complex:
        """Integrate the velocity from a fix's time, going on from the last call if possible."""
        _, t, shift = self._carried if self._carried[0] == fixed else (fixed, fixed, 0j)
        for end in sorted({*self._between('velocity', t, until), until} - {t}):
            middle = 0.5 * (t + end)
            velocity = self._at('velocity', middle, _mix_velocities)
            if velocity and (imu := self._imu(middle, settings)):
                attitude = quaternion.normalized(imu.orientation) or quaternion.IDENTITY
                yaw = quaternion.yaw_of(attitude) if settings.twist_frame == 'body' else 0.0
                east, north = rotate(velocity[0], velocity[1], yaw)
                shift += complex(east, north) * (end - t)
            t = end
        self._carried = fixed, until, shift
        return shift


def _kind(part: PlatformMotionMessage) -> str:
    if NOT_AVAILABLE not in (part.latitude, part.longitude):
        return 'fix'
    if quaternion.normalized(part.orientation):
        return 'imu'
    if NOT_AVAILABLE not in part.velocity[:2]:
        return 'velocity'
    raise BadInput('no fix, orientation or velocity in it')


def _mix_velocities(
    a: PlatformMotionMessage, b: PlatformMotionMessage, share: float
) -> list[float]:
    return _mix(a.velocity, b.velocity, share)


def _mix(a: Sequence[float], b: Sequence[float], share: float) -> list[float]:
    return [
        NOT_AVAILABLE if NOT_AVAILABLE in (x, y) else x + share * (y - x)
        for x, y in zip(a, b, strict=True)
    ]


def _mix_imus(
    a: PlatformMotionMessage, b: PlatformMotionMessage, share: float
) -> PlatformMotionMessage:
    # q and -q are the same rotation; mixing must go the short way round.
    dot = sum(x * y for x, y in zip(a.orientation, b.orientation, strict=True))
    sign = math.copysign(1.0, dot)
    return dataclasses.replace(
        a,
        orientation=_mix(a.orientation, [sign * value for value in b.orientation], share),
        rotation_rate=_mix(a.rotation_rate, b.rotation_rate, share),
        acceleration=_mix(a.acceleration, b.acceleration, share),
    )
