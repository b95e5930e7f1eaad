"""The track of odometry, or of poses alone, which is screened by its own motion."""

import collections
import math
from collections.abc import Callable

from ..adapters.message import PlatformMotionMessage
from ..adapters.planar import Reading, heading_from_orientation
from ..config.settings import Settings
from ..diagnostics.faults import BadInput, Faults
from ..math.geometry import Pose, Twist, twist_between
from .course import CourseCheck
from .outage import Outage
from .repeats import Repeats, is_resent, out_of_order, restamped
from .screening import DISTINCT, MAX_TWIST, Miss, Sample
from .timeline import Timeline
from .track import Track
from .twist_check import TwistCheck

SMALL_CHANGE = 0.5  # m/s or rad/s; under every tolerance, so not worth a closer look
OUTAGES = 32  # that are kept, for a pose that comes later than several
STRAY = 1.0  # m from the origin, past which an impossible pose is no restart


class OdometryTrack(Track):
    """The samples of one source, with no repeats, spikes, stray poses or second source in them."""

    def __init__(
        self,
        stream: str,
        faults: Faults,
        timeline: Timeline,
        explain: Callable[[Sample, Sample], Outage],
    ) -> None:
        """Start with nothing heard, believing the twist. `explain` judges each silence."""
        self._explain = explain
        self.check, self.course = TwistCheck(), CourseCheck()
        super().__init__(stream, faults, timeline)

    def clear(self) -> None:
        """Forget what was heard, but not what it showed of the source."""
        super().clear()
        self.outages: collections.deque[Outage] = collections.deque(maxlen=OUTAGES)
        self._before: Sample | None = None  # the last sample before the last of those
        self._repeats, self._repeated = Repeats(), -math.inf  # and the time of the last repeat
        self._returned = False  # whether the track has gone on since the last stray pose

    def add(self, message: PlatformMotionMessage, stamp: int, settings: Settings) -> bool:
        """Take a message that is the track's to keep, and tell whether it was used."""
        try:
            # At rest, a repeat may be a new measurement under a coarse stamp.
            if is_resent(message, self.message) and self.newest and any(self.newest.travel):
                raise out_of_order(same=True)
            t = self.stamps.time_of(stamp, settings.odom_timeout)
            changed = self._is_new_source(message, settings.odom_timeout)
            read = heading_from_orientation(message, settings)
            self._accept(t, self.projector.project(read, t, settings), settings, changed=changed)
        except BadInput as fault:
            self.refusal, self.refused_for = self._faults.drop(self._stream, fault), fault.reason
            return False
        self.message, self.refusal = message, ''
        self.stamps.use(t)
        return True

    def advice(self, settings: Settings) -> str | None:
        """Say what was seen and what to check, while the twist or the yaw fits no poses."""
        if self.newest is None:
            return None
        reading, check = self.newest.reading, self.check
        # A twist in the body frame that fits the poses shows that the yaw is right as it is.
        vouched = (
            reading.twist[0] is not None
            and settings.twist_frame == 'body'
            and not any(check.faulty[:2])
        )
        if not vouched and not (reading.from_heading and reading.twist[0] is not None):
            also = check.other_frame(settings)
            if found := self.course.advice(self._stream, settings, also):
                return found
        return check.advice(settings, from_heading=reading.from_heading)

    def _accept(self, t: float, reading: Reading, settings: Settings, *, changed: bool) -> None:
        newest = self.newest
        if newest is None or changed or self._interrupted:
            self._restart(self._first(t, reading, newest.run + 1 if newest else 0))
            return
        silence, longest = t - max(newest.t, self._repeated), max(settings.odom_timeout, 2.0)
        if silence > longest or self._is_gap(silence):
            first = self._first(t, reading, newest.run + 1)
            outage = self._explain(newest, first)
            # A lone stray may follow a short silence too, and is screened as any other.
            doubtful = outage.restarted and math.hypot(*first.pose[:2]) > STRAY
            if silence > longest or not doubtful:
                self._resume(newest, first, outage)
                return
        last = self._predecessor(t, reading, newest)
        reading = self._flips.mended(t, reading, newest, newest.twist.omega)
        if self._repeats.is_stale(t, reading, newest):
            self._repeated = t
            self.stamps.hear()
            raise restamped()
        if last is None or last.run != newest.run:
            sample = self._first(t, reading, newest.run)
        else:
            sample = self._follow(last, t, reading)
        if last is newest and len(samples := self.history.items) > 1:
            # The newest but one, since only that can no longer be replaced.
            self.verdicts += self.check.observe(
                samples[-2], newest, self._screen, settings.twist_frame
            )
            self.course.observe(newest, self._screen.position.scatter)
        self._extend(sample, last, newest)

    def _is_gap(self, dt: float) -> bool:
        return self.stamps.interval > 0.0 and dt > self._patience and not self.bunched

    def _resume(self, last: Sample, first: Sample, outage: Outage) -> None:
        """Go on after a silence, whose travel is kept apart lest a model read it as speed."""
        self.outages.append(outage)
        self._before = last
        if outage.restarted:
            self._faults.note('pose reset followed')
        self._append(first, None)
        self._stray = None

    def _first(self, t: float, reading: Reading, run: int) -> Sample:
        """Return a reading as the start of a run, where nothing can contradict its twist."""
        stands = self.newest is not None and self.newest.reading.pose == reading.pose
        held = Twist() if stands else super()._first(t, reading, run).twist
        twist = Twist(
            *[
                old if value is None or gain is None or abs(value * gain) > most else value * gain
                for value, gain, old, most in zip(
                    reading.twist, self.check.gains, held, MAX_TWIST, strict=True
                )
            ]
        )
        return Sample(t, reading.pose, twist, twist, run, reading)

    def _follow(self, last: Sample, t: float, reading: Reading) -> Sample:
        """Return a reading as the sample after `last`, or raise BadInput."""
        dt, pose, screen = t - last.t, self._resolved(last, t, reading), self._screen
        travel = twist_between(last.pose, pose, dt)
        miss = screen.by_twist(last, dt, reading, travel)
        blind = None in reading.twist and self._starts_run(last)
        if self._is_jump(miss, travel, dt, blind=blind):
            return self._jump(last, t, reading, miss)
        if self._stray:
            onward = self._from_stray(self._stray, t, reading)
            if not self._returned and onward.distance < DISTINCT * miss.distance:
                # Only the longer time has brought the stray's track within reach.
                return self._jump(last, t, reading, miss)
            self._stray = None if onward.distance < miss.distance else self._stray
        self._returned = True
        twist = self._twist(last, t, pose, reading, travel)
        gap = self._is_gap(dt)
        if None not in reading.twist and not any(self.check.faulty) and not gap:
            travel = screen.without_correction(travel, last.twist, twist, dt)
        return Sample(t, pose, twist, travel, last.run + gap, reading)

    def _from_stray(self, stray: Sample, t: float, reading: Reading) -> Miss:
        dt = max(t - stray.t, 1e-3)
        travel = twist_between(stray.pose, reading.pose, dt)
        return self._screen.by_twist(stray, dt, reading, travel)

    def _jump(self, last: Sample, t: float, reading: Reading, miss: Miss) -> Sample:
        """Tell a reset from a stray pose and from a second source; raise BadInput for those."""
        stray, sample = self._stray, self._first(t, reading, last.run + 1)
        self._stray, returned, self._returned = sample, self._returned, False
        patience = self._patience
        if stray and t - stray.t < max(patience, 1.0):
            onward = self._from_stray(stray, t, reading)
            if not onward.is_jump or (None in reading.twist and _is_near(stray, last, sample)):
                if returned:
                    if miss.dwarfs(onward):
                        raise self._two_sources(t, miss)
                elif t - self._rival < patience and t - last.t < patience:
                    raise self._two_sources(t, miss)
                else:
                    self._stray = None
                    if self._before and self.outages[-1].end == last.t:  # That was the stray.
                        self.outages[-1] = self._explain(self._before, sample)
                    self._faults.note('pose reset followed')
                    return sample
        self._screen.learn(miss)
        advice = 'poses land far from where the twist leads: check the source and its stamps'
        raise BadInput('pose jumped', advice, routine=True)

    def _twist(self, last: Sample, t: float, pose: Pose, reading: Reading, travel: Twist) -> Twist:
        """Return each component as reported where that is credible, and else by the poses."""
        values: list[float] = []
        by_poses = None
        for axis, value in enumerate(reading.twist):
            if value is not None and (gain := self.check.gains[axis]) is not None:
                value *= gain
                change = abs(value - last.twist[axis])
                if change <= SMALL_CHANGE or not self._is_spike(axis, value, last, t, travel):
                    values.append(value)
                    continue
                self._faults.note('twist mended: spike')
            by_poses = by_poses or self._differenced(last, t, pose)
            values.append(by_poses[axis])
        return Twist(*values)

    def _is_spike(self, axis: int, value: float, last: Sample, t: float, travel: Twist) -> bool:
        if abs(value) > MAX_TWIST[axis]:
            return True
        if not any(travel) and value == last.reading.twist[axis]:
            return False  # A pose that is never filled in contradicts nothing.
        tolerance = self._screen.yaw if axis == 2 else self._screen.position
        miss = min(abs(value - last.twist[axis]), abs(value - travel[axis]))
        return tolerance.is_spike(miss, t - last.t)


def _is_near(stray: Sample, last: Sample, sample: Sample) -> bool:
    """With no twist to go by: tell whether a pose lies much nearer the stray than the track."""
    return math.dist(sample.pose[:2], stray.pose[:2]) < 0.5 * math.dist(
        sample.pose[:2], last.pose[:2]
    )
