"""Joins the three streams of a GNSS/INS, which come at different rates and delays."""

import bisect
import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from . import geodesy, quaternion
from .faults import BadInput, Faults, check_age
from .geodesy import Fix
from .geometry import rotate
from .message import NOT_AVAILABLE, PlatformMotionMessage, stamp_of
from .planar import check_numbers
from .settings import Settings

HISTORY = 2048  # messages of each stream
SILENCE = 0.5  # s; an IMU or velocity message says nothing about a time further away

_T = TypeVar('_T')


class _Stream(Generic[_T]):
    """Values in the order of their stamps (ns)."""

    def __init__(self) -> None:
        self.stamps: list[int] = []
        self.values: list[_T] = []

    def add(self, stamp: int, value: _T) -> None:
        index = bisect.bisect_left(self.stamps, stamp)
        if self.stamps[index : index + 1] != [stamp]:
            self.stamps.insert(index, stamp)
            self.values.insert(index, value)
        if len(self.stamps) > HISTORY:
            del self.stamps[: HISTORY // 4], self.values[: HISTORY // 4]

    def between(self, start: int, end: int) -> list[int]:
        """Return the stamps after `start`, up to and including `end`."""
        stamps = self.stamps
        return stamps[bisect.bisect_right(stamps, start) : bisect.bisect_right(stamps, end)]

    def at(self, stamp: int, mix: Callable[[_T, _T, float], _T]) -> _T | None:
        """Interpolate; past the ends or across a silence, give the nearest value, if near."""
        index = bisect.bisect_left(self.stamps, stamp)
        near = [
            i
            for i in (index - 1, index)
            if 0 <= i < len(self.stamps) and abs(self.stamps[i] - stamp) <= SILENCE * 1e9
        ]
        if len(near) < 2 or self.stamps[index] == stamp:
            return self.values[near[-1]] if near else None
        share = (stamp - self.stamps[index - 1]) / (self.stamps[index] - self.stamps[index - 1])
        return mix(self.values[index - 1], self.values[index], share)


class InsJoin:
    """Makes one whole message for each fix or velocity stamp that the IMU has caught up with.

    Its position is the latest fix, carried forward by the velocities since.
    """

    def __init__(self, faults: Faults) -> None:
        """Start with nothing heard."""
        self._faults = faults
        self._fixes: _Stream[PlatformMotionMessage] = _Stream()
        self._imus: _Stream[PlatformMotionMessage] = _Stream()
        self._velocities: _Stream[list[float]] = _Stream()
        self._place: Fix | None = None
        self._joined = 0
        self._carried = 0, 0, 0j  # from which fix stamp, to which stamp, and how far (east, north)

    def add(self, part: PlatformMotionMessage, now: int, settings: Settings) -> str:
        """Take a fix, an orientation or a velocity. If it is dropped, return why."""
        stamp = stamp_of(part) or now // 1000 * 1000
        try:
            check_numbers(part)
            check_age('INS input', (now - stamp) * 1e-9, settings.odom_timeout)
            if NOT_AVAILABLE not in (part.latitude, part.longitude):
                datum = geodesy.from_degrees(*settings.datum) if settings.datum else None
                geodesy.check_fix(part.latitude, part.longitude, self._place or datum)
                self._place = Fix(part.latitude, part.longitude)
                self._fixes.add(stamp, part)
            elif quaternion.normalized(part.orientation):
                self._imus.add(stamp, part)
            elif NOT_AVAILABLE not in part.velocity[:2]:
                self._velocities.add(stamp, part.velocity)
            else:
                raise BadInput('INS input dropped: no fix, orientation or velocity in it')
        except BadInput as fault:
            self._faults.note(fault.reason, fault.advice)
            return str(fault)
        return ''

    def missing(self, now: int, timeout: float) -> list[str]:
        """Name the streams without which nothing can be predicted now."""
        return [
            name
            for name, stream in (('fix', self._fixes), ('imu', self._imus))
            if not stream.stamps or (now - stream.stamps[-1]) * 1e-9 > timeout
        ]

    def drain(self, now: int, settings: Settings) -> list[PlatformMotionMessage]:
        """Return the messages that have become possible, oldest first."""
        if self.missing(now, settings.odom_timeout):
            return []
        start = max(
            self._joined, self._fixes.stamps[0] - 1, now - int(settings.odom_timeout * 1e9)
        )
        end, fixes = self._imus.stamps[-1], self._fixes.stamps
        if len(fixes) > 2 and self._velocities.stamps[-2:] == fixes[-3:-1]:
            # Each fix comes with a velocity of the same stamp, and the newest one's is on its way.
            end = min(end, fixes[-1] - 1)
        stamps = sorted({*self._fixes.between(start, end), *self._velocities.between(start, end)})
        self._joined = stamps[-1] if stamps else self._joined
        joined = (self._join(stamp, settings) for stamp in stamps)
        return [message for message in joined if message]

    def _join(self, stamp: int, settings: Settings) -> PlatformMotionMessage | None:
        imu = self._imus.at(stamp, _mix_imus)
        index = bisect.bisect_right(self._fixes.stamps, stamp) - 1
        fix, fixed = self._fixes.values[index], self._fixes.stamps[index]
        if imu is None or (stamp - fixed) * 1e-9 > settings.odom_timeout:
            return None
        shift = self._travel(fixed, stamp, settings.twist_frame)
        place = geodesy.displaced(Fix(fix.latitude, fix.longitude), shift.real, shift.imag)
        pose_covariance = None
        if fix.pose_covariance or imu.pose_covariance:
            blank = [0.0] * 36  # The fix has the upper block, and the IMU the lower.
            upper, lower = fix.pose_covariance or blank, imu.pose_covariance or blank
            pose_covariance = upper[:18] + lower[18:]
        return dataclasses.replace(
            imu,
            timestamp=stamp // 1000,
            velocity=self._velocities.at(stamp, _mix) or [NOT_AVAILABLE] * 3,
            latitude=place.latitude,
            longitude=place.longitude,
            altitude=fix.altitude,
            frame_id='map',
            child_frame_id='base_link',
            pose_covariance=pose_covariance,
        )

    def _travel(self, fixed: int, stamp: int, twist_frame: str) -> complex:
        """Integrate the velocity from a fix's stamp, going on from the last call if possible."""
        _, t, shift = self._carried if self._carried[0] == fixed else (fixed, fixed, 0j)
        for end in sorted({*self._velocities.between(t, stamp), stamp} - {t}):
            middle = (t + end) // 2
            velocity, imu = self._velocities.at(middle, _mix), self._imus.at(middle, _mix_imus)
            if velocity and imu:
                yaw = quaternion.yaw_of(
                    quaternion.normalized(imu.orientation) or quaternion.IDENTITY
                )
                east, north = rotate(velocity[0], velocity[1], yaw * (twist_frame == 'body'))
                shift += complex(east, north) * (end - t) * 1e-9
            t = end
        self._carried = fixed, stamp, shift
        return shift


def _mix(a: Sequence[float], b: Sequence[float], share: float) -> list[float]:
    return [
        NOT_AVAILABLE if NOT_AVAILABLE in (x, y) else x + share * (y - x)
        for x, y in zip(a, b, strict=True)
    ]


def _mix_imus(
    a: PlatformMotionMessage, b: PlatformMotionMessage, share: float
) -> PlatformMotionMessage:
    # q and -q are the same rotation; mixing must go the short way round.
    sign = math.copysign(
        1.0, sum(x * y for x, y in zip(a.orientation, b.orientation, strict=True))
    )
    return dataclasses.replace(
        a,
        orientation=_mix(a.orientation, [sign * value for value in b.orientation], share),
        rotation_rate=_mix(a.rotation_rate, b.rotation_rate, share),
        acceleration=_mix(a.acceleration, b.acceleration, share),
    )
