"""The poses of one source, gated against an expected motion.

Odometry, or a pose alone, is expected to go on as it was going. A localiser is expected to move
as the wheels did.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..adapters.message import PlatformMotionMessage, stamp_of
from ..adapters.planar import Projector, Reading
from ..config.settings import Settings
from ..diagnostics.catalogue import Finding
from ..diagnostics.faults import BadInput, Faults
from ..math.geodesy import Fix
from ..math.geometry import Pose, Twist, twist_between, wrap
from ..math.history import History
from .dead_reckoning import DeadReckoning
from .pose_filters import Differencer, FlipFilter, RepeatFilter, refined, resolution
from .pose_gate import DISTINCT, MAX_TWIST, PoseGate, Residual
from .sample import HISTORY_S, Sample
from .timeline import Timeline
from .timing import SAME_INSTANT_S, StreamTiming, gap_limit

MAX_GATED_GAP_S = 2.0  # after a longer gap in the odometry, any pose is accepted
CANDIDATE_TIMEOUT_S = 1.0  # at least; for a rejected pose to be continued by another
MIN_TIMED_M_S = 0.05  # slower motion does not show how much time has passed
MAX_STEP_M = 10.0  # of a pose, beyond any speed, that is never noise
MIN_SPIKE = 0.5  # m/s or rad/s; a smaller change of the twist is within every gate


class TwistCalibration(NamedTuple):
    """How to read the reported twist, as the rate check has found."""

    gains: tuple[float | None, ...] = (1.0, 1.0, 1.0)  # by axis; None takes it from the poses
    overrides_poses: tuple[bool, ...] = (False, False, False)  # by axis, if the poses are wrong

    def applied(self, reading: Reading) -> Sequence[float | None]:
        """Return the corrected twist, with None where it is missing."""
        if self is AS_REPORTED:
            return reading.twist
        return [
            None if value is None or gain is None else value * gain
            for value, gain in zip(reading.twist, self.gains, strict=True)
        ]


AS_REPORTED = TwistCalibration()


class Track:
    """The samples of one source, with no repeats, spikes, outliers or second source among them."""

    def __init__(
        self,
        stream: str,
        faults: Faults,
        timeline: Timeline,
        *,
        localiser: bool = False,
        origin: Fix | None = None,
    ) -> None:
        """Start with no samples. `stream` is its name in the diagnostics."""
        self.timing = StreamTiming(stream, faults, timeline)
        self.projector = Projector(stream, faults, origin)
        self.history: History[Sample] = History(HISTORY_S, (0.0,) * 6)
        self.newest: Sample | None = None
        self.continuous = False  # whether that follows another with no gap or reset in between
        self.message = PlatformMotionMessage()  # the newest sample's
        self.refusal: Finding | None = None  # why the last message was dropped, if it was
        self.gate = PoseGate()
        self.resolution = 0.0, 0.0  # m in x and y, where it is coarse
        self.calibration = AS_REPORTED
        self._stream, self._faults, self._timeline = stream, faults, timeline
        self._localiser, self._restarting = localiser, False
        self._repeats, self._flips = RepeatFilter(holds=localiser), FlipFilter()
        self._differencer = Differencer()
        self._candidate: Sample | None = None  # the last pose that did not fit the track
        self._alternations = 0  # between the track and the poses that continue that one
        self._bunch_end = -math.inf  # until when a reading replaces the newest sample

    def restart(self) -> None:
        """Start a new segment with the next reading, even if that is older than the newest."""
        self._restarting = True

    def time_moved(self, message: PlatformMotionMessage) -> float:
        """Return how long the newest twist takes to reach a message's position; inf at rest."""
        speed = math.hypot(*self.newest.twist[:2]) if self.newest else 0.0
        distance = math.dist(message.position[:2], self.message.position[:2])
        return distance / speed if speed > MIN_TIMED_M_S and distance else math.inf

    def read(
        self, message: PlatformMotionMessage, stamp: int, settings: Settings, timeout: float
    ) -> tuple[float, Reading]:
        """Return a message's time and planar reading, or raise BadInput."""
        # Odometry at rest may give a new measurement under the same coarse stamp.
        moving = self.newest is not None and (self._localiser or any(self.newest.velocity))
        same_stamp = message.timestamp == self.message.timestamp and stamp_of(message)
        if moving and same_stamp and message == self.message:
            raise BadInput('out of order')
        t = self.timing.time_of(stamp, timeout)
        self._check_source(message, timeout)
        return t, self.projector.project(message, t, settings)

    def append(
        self,
        message: PlatformMotionMessage,
        t: float,
        reading: Reading,
        reckoning: DeadReckoning | None = None,
    ) -> None:
        """Append what `read` returned, or raise BadInput. The track keeps `message`."""
        newest = self.newest
        if newest is None or self._restarting:
            self.gate, self._candidate, self._restarting = PoseGate(), None, False
            self.history.pop_after(t - 1e-6)
            sample = self._first(t, reading, newest.segment + 1 if newest else 0)
        else:
            sample = self._next(t, reading, newest, reckoning)
        velocity = sample.velocity
        if self.calibration is not AS_REPORTED:
            choices = zip(velocity, sample.twist, self.calibration.overrides_poses, strict=True)
            velocity = Twist(*[rate if override else moved for moved, rate, override in choices])
        samples = self.history.items
        self.continuous = bool(samples) and samples[-1].segment == sample.segment
        start = samples[-1].t if samples else t - HISTORY_S
        self.history.append(t, sample, (*velocity, *(sample.reference or sample.twist)), start)
        self.newest, self.message, self.refusal = sample, message, None
        self.timing.accept(t)

    def _check_source(self, message: PlatformMotionMessage, timeout: float) -> None:
        """Raise BadInput for another source while this one is alive; else switch to it."""
        new, old = _source(message), _source(self.message)
        if self.newest is None or new == old:
            return
        mounted = {bool(m.sensor_descriptor.transform.stack) for m in (message, self.message)}
        newly_mounted = new[:2] == old[:2] and len(mounted) > 1
        if not newly_mounted and self._timeline.arrival - self.newest.t <= timeout:
            raise BadInput('second source', difference=f'{old}, not {new}')
        self.projector.forget_heading()
        self.restart()

    def _next(
        self, t: float, reading: Reading, newest: Sample, reckoning: DeadReckoning | None
    ) -> Sample:
        """Return the sample to append. Of a bunch with nearly one stamp, the newest is kept."""
        if t < newest.t or (t == newest.t and reading[:2] == newest.reading[:2]):
            raise BadInput('out of order')
        if t >= max(self._bunch_end, newest.t + 1e-6):
            sample = self._following(newest, t, reading, reckoning)
            self._bunch_end = t + max(SAME_INSTANT_S, min(0.03 * (t - newest.t), 0.01))
            return sample
        if self.continuous:
            sample = self._following(self.history.items[-2], t, reading, reckoning)
        else:
            sample = self._first(t, reading, newest.segment)
        self.history.pop()
        self._faults.note('mended: bunched', self._stream)
        return sample

    def _first(self, t: float, reading: Reading, segment: int) -> Sample:
        """Return a reading as a segment's first sample. What its twist lacks is held."""
        newest = self.newest
        held = newest.twist if newest and newest.reading.pose != reading.pose else Twist()
        axes = zip(self.calibration.applied(reading), held, MAX_TWIST, strict=True)
        twist = Twist(*[old if new is None or abs(new) > top else new for new, old, top in axes])
        return Sample(t, reading.pose, twist, twist, segment, reading)

    def _following(
        self, last: Sample, t: float, reading: Reading, reckoning: DeadReckoning | None
    ) -> Sample:
        """Return a reading as the sample after `last`, or raise BadInput."""
        dt, wheels = t - last.t, reckoning.between(last.t, t) if reckoning else None
        gap = not wheels and dt > gap_limit(self.timing.period)
        if gap and dt > MAX_GATED_GAP_S:
            return self._first(t, reading, last.segment + 1)
        reading, pose = self._filtered(last, t, reading, wheels)
        if reckoning and wheels:
            velocity = reckoning.velocity(last, t, pose, wheels)
        else:
            velocity = twist_between(last.pose, pose, dt)
        residual = self.gate.residual(last, dt, reading, velocity, wheels)
        if self._is_outlier(last, t, reading, velocity, residual, reckoning):
            return self._jump(last, self._first(t, reading, last.segment + 1), residual, reckoning)
        if gap and self.timing.period:
            return self._first(t, reading, last.segment + 1)

        reported = self.calibration.applied(reading)
        twist = self._twist(last, t, pose, reported, velocity)
        if reckoning and wheels:
            velocity = self.gate.without_correction(velocity, wheels, wheels, dt, may_slip=True)
            dx, dy = reckoning.bend(last.t, t, wheels)
            velocity, wheels = (Twist(x + dx, y + dy, turn) for x, y, turn in (velocity, wheels))
        elif None not in reported and self.calibration is AS_REPORTED:
            velocity = self.gate.without_correction(velocity, last.twist, twist, dt)
        reference = (wheels or velocity) if self._localiser else None
        return Sample(t, pose, twist, velocity, last.segment, reading, reference)

    def _filtered(
        self, last: Sample, t: float, reading: Reading, wheels: Twist | None
    ) -> tuple[Reading, Pose]:
        """Return a reading with a flip undone, and its pose with rounding undone."""
        if angle := self._flips.angle(t, reading.pose, last, (wheels or last.twist).omega):
            self._faults.note('mended: yaw flips', self._stream, degrees=abs(math.degrees(angle)))
            x, y, theta = reading.pose
            reading = reading._replace(pose=Pose(x, y, wrap(theta - angle)))
        if reading.pose[:2] != last.reading.pose[:2]:  # A parked robot's may be round by chance.
            self.resolution = resolution(reading.pose)
        if any(self.resolution):
            self._faults.note('mended: coarse position', self._stream, step=max(self.resolution))
            twist = self._first(t, reading, last.segment).twist
            return reading, refined(reading.pose, self.resolution, last, t, twist)
        try:
            return self._repeats.filtered(t, reading, last, wheels), reading.pose
        except BadInput:
            self.timing.keep_alive()
            raise

    def _is_outlier(
        self,
        last: Sample,
        t: float,
        reading: Reading,
        velocity: Twist,
        residual: Residual,
        reckoning: DeadReckoning | None,
    ) -> bool:
        if math.hypot(velocity.vx, velocity.vy) > 2.0 * MAX_TWIST.vx + MAX_STEP_M / (t - last.t):
            return True
        if None in reading.twist and not self.continuous and not reckoning:
            return False  # There is no twist yet to expect anything from.
        slack = max(self.resolution)
        if residual.distance > residual.max_distance + slack or residual.turn > residual.max_turn:
            return True
        if (candidate := self._candidate) and candidate.t > last.t:
            # The gate widens with time, and must not let in what continues a rejected pose.
            onward = self._residual_from(candidate, t, reading, reckoning)
            if onward.distance < DISTINCT * residual.distance:
                return True
        self.gate.learn(residual)
        return False

    def _jump(
        self, last: Sample, sample: Sample, residual: Residual, reckoning: DeadReckoning | None
    ) -> Sample:
        """Return an outlier if it is a reset. Raise BadInput if it is alone, or a second source.

        A reset takes a second pose that continues the first. A localiser may not publish again
        for a long time, so its first is followed, as TF does, and the pose that it left is kept.
        """
        candidate, self._candidate = self._candidate, sample
        gap, continued = gap_limit(self.timing.period), False
        if candidate and sample.t - candidate.t < max(gap, CANDIDATE_TIMEOUT_S):
            onward = self._residual_from(candidate, sample.t, sample.reading, reckoning)
            returned = last.t > candidate.t
            continued = not onward.is_outlier and (not returned or residual.dwarfs(onward))
            self._alternations += returned
        if not continued:
            self._alternations = 0
            self.gate.learn(residual)
        allowed = 1 if self._localiser else 0  # A localiser may jump away and back, once.
        if self._alternations > allowed and sample.t - last.t < gap:
            distance = f'{residual.distance:.2f} m and {residual.turn:.2f} rad apart'
            raise BadInput('second source', difference=distance)
        if not continued and not self._localiser:
            raise BadInput('pose jumped')
        self._candidate = last if self._localiser else None
        self._alternations = min(self._alternations, allowed)
        self._faults.note('relocalisation followed' if self._localiser else 'pose reset followed')
        return sample

    def _residual_from(
        self, start: Sample, t: float, reading: Reading, reckoning: DeadReckoning | None
    ) -> Residual:
        dt, wheels = max(t - start.t, 1e-3), reckoning.between(start.t, t) if reckoning else None
        velocity = twist_between(start.pose, reading.pose, dt)
        return self.gate.residual(start, dt, reading, velocity, wheels)

    def _twist(
        self, last: Sample, t: float, pose: Pose, reported: Sequence[float | None], velocity: Twist
    ) -> Twist:
        """Return each axis as reported where that is plausible, and else from the poses."""
        values, differenced = [], None
        for axis, value in enumerate(reported):
            if value is not None and (change := abs(value - last.twist[axis])) > MIN_SPIKE:
                tolerance = self.gate.yaw if axis == 2 else self.gate.position
                # A pose that is never filled in contradicts nothing.
                unopposed = not any(velocity) and value == last.reading.twist[axis]
                residual = min(change, abs(value - velocity[axis]))
                spike = not unopposed and tolerance.is_spike(residual, t - last.t)
                if spike or abs(value) > MAX_TWIST[axis]:
                    self._faults.note('mended: spike', 'twist')
                    value = None
            if value is None:
                differenced = differenced or self._differencer.twist(self.history, last, t, pose)
                value = differenced[axis]
            values.append(value)
        return Twist(*values)


def _source(message: PlatformMotionMessage) -> tuple[int, str, str]:
    return message.header.src_guid, message.frame_id, message.child_frame_id
