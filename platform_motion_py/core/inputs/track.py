"""A stream of poses, from odometry or a localiser, screened into one history."""

import math

from ..config.settings import Settings
from ..messages.faults import BadInput, Faults
from ..messages.message import PlatformMotionMessage, stamp_of
from ..messages.planar import Projector, Reading
from ..spatial.geometry import Pose, Twist, advance, twist_between
from ..spatial.history import History
from .differencing import Differencer
from .repeats import Repeats, is_resent, out_of_order
from .screening import COARSE, MAX_TWIST, Guide, Sample, Screen, refined, resolution
from .stamps import SAME_INSTANT, Stamps
from .twist_check import TwistCheck

SPAN = 20.0  # s that are kept: the latest that a pose may come, and as much again to learn from
GAP = 0.3  # s; a longer silence, of over three periods too, breaks the track
SMALL_CHANGE = 0.5  # m/s or rad/s; under every tolerance, so not worth a closer look

# The signal's channels: velocity by the poses, as reported or guided, and reported acceleration.
TRAVEL, REPORTED, ACCELERATION = slice(0, 3), slice(3, 6), slice(6, 9)


class Track:
    """The samples of one source, with no repeats, spikes, stray poses or second source in them."""

    def __init__(self, stream: str, faults: Faults) -> None:
        """Start with nothing heard. `stream` is its name for the user."""
        self.projector = Projector(stream, faults)
        self.check = TwistCheck()
        self.verdicts = 0  # rises whenever the check finds a fault
        self._stream = stream
        self._faults = faults
        self.clear()

    def clear(self) -> None:
        """Forget what was heard, but not what it showed of the source."""
        self.stamps = Stamps(self._stream, self._faults)
        self.history: History[Sample] = History(SPAN, (0.0,) * 9)
        self.newest: Sample | None = None
        self.message = PlatformMotionMessage()  # the newest sample's
        self.refusal = ''  # why the last message was dropped, if it was
        self.bunched = False  # whether the newest sample may yet be replaced by a newer
        self.resolution = 0.0, 0.0  # m, in x and y, where it is coarse
        self._screen, self._differencer, self._repeats = Screen(), Differencer(), Repeats()
        self._stray: Sample | None = None  # the last pose that was not of this track
        self._rival = -math.inf  # when such poses were last seen to make a track of their own
        self._bunch = -math.inf, -math.inf  # when the newest bunch ends, and when the last came
        self.projector.forget_heading()

    def add(
        self,
        message: PlatformMotionMessage,
        now: int,
        epoch: int,
        timeout: float,
        settings: Settings,
        guide: Guide | None = None,
    ) -> bool:
        """Take a message that is the track's to keep, and tell whether it was used."""
        try:
            # At rest, a repeat may be a new measurement under a coarse stamp.
            if (
                is_resent(message, self.message)
                and self.newest
                and (guide or any(self.newest.travel))
            ):
                raise out_of_order()
            t = self.stamps.time_of(stamp_of(message), now, epoch, timeout)
            changed = self._is_new_source(message, (now - epoch) * 1e-9, timeout)
            self._accept(t, self.projector.project(message, t, settings), settings, changed, guide)
        except BadInput as fault:
            self.refusal = self._faults.drop(self._stream, fault)
            return False
        self.message, self.refusal = message, ''
        self.stamps.use(t)
        return True

    @property
    def continuous(self) -> bool:
        """Whether the newest sample follows another with no gap or reset in between."""
        return self.newest is not None and not self._starts_run(self.newest)

    def at(self, t: float) -> tuple[Pose, Twist] | None:
        """Return the state at a time up to the newest sample's, or None before the oldest."""
        samples, index = self.history.items, self.history.index(t)
        if index < 0:
            return None
        before = samples[index]
        if t == before.t or index + 1 == len(samples) or samples[index + 1].run != before.run:
            return advance(before.pose, before.twist, t - before.t), before.twist
        after = samples[index + 1]
        share = (t - before.t) / (after.t - before.t)
        twist = Twist(
            *[a + share * (b - a) for a, b in zip(before.twist, after.twist, strict=True)]
        )
        return advance(before.pose, twist_between(before.pose, after.pose, 1.0), share), twist

    def _is_new_source(self, message: PlatformMotionMessage, now: float, timeout: float) -> bool:
        new, old = _source(message), _source(self.message)
        if self.newest is None or new == old:
            return False
        if now - self.newest.t <= timeout:
            raise BadInput(
                'second source',
                f'comes from two sources: keeping to {old} and ignoring {new}; give each a topic '
                'of its own',
            )
        self.projector.forget_heading()
        return True

    def _accept(
        self, t: float, reading: Reading, settings: Settings, changed: bool, guide: Guide | None
    ) -> None:
        last = newest = self.newest
        silence = max(settings.odom_timeout, 2.0) if guide is None else math.inf
        if newest is None or last is None or changed or t - newest.t > silence:
            self._screen, self._stray = Screen(), None
            self.history.pop_after(t - 1e-6)
            sample = self._first(t, reading, newest.run + 1 if newest else 0)
            self._append(_resumed(sample, newest) if newest and not changed else sample, None)
            return
        replaces = self._replaces(t, reading, newest, guide)
        if replaces:
            last = self.history.items[-2] if len(self.history.items) > 1 else None
        if last is None or last.run != newest.run:
            sample = self._first(t, reading, newest.run)
        else:
            sample = self._follow(last, t, reading, guide)
        if replaces:
            self.history.pop()
            self._bunch = self._bunch[0], t
            self._faults.note(f'{self._stream} mended: bunched')
        else:
            self._bunch = t + max(SAME_INSTANT, min(0.03 * (t - newest.t), 0.01)), self._bunch[1]
            samples = self.history.items
            if guide is None and len(samples) > 1:
                # The newest but one, since only that can no longer be replaced.
                self.verdicts += self.check.observe(
                    samples[-2], newest, self._screen, settings.twist_frame
                )
        self.bunched = t - self._bunch[1] < 2.0
        self._append(sample, last)

    def _replaces(self, t: float, reading: Reading, newest: Sample, guide: Guide | None) -> bool:
        """Tell whether a reading is the fresher of a bunch; raise BadInput if it is no news."""
        if t < newest.t or (t == newest.t and reading[:2] == newest.reading[:2]):
            raise out_of_order()
        self._repeats.check(t, reading, newest, guide)
        return t < max(self._bunch[0], newest.t + 1e-6)

    def _first(self, t: float, reading: Reading, run: int) -> Sample:
        """Return a reading as the start of a run, where nothing can contradict it."""
        held = self.newest.twist if self.newest and self.newest.run + 1 >= run else Twist()
        twist = Twist(
            *[
                old if value is None or gain is None or abs(value * gain) > most else value * gain
                for value, gain, old, most in zip(
                    reading.twist, self.check.gains, held, MAX_TWIST, strict=True
                )
            ]
        )
        return Sample(t, reading.pose, twist, twist, run, reading)

    def _follow(self, last: Sample, t: float, reading: Reading, guide: Guide | None) -> Sample:
        """Return a reading as the sample after `last`, or raise BadInput."""
        dt, pose, screen = t - last.t, reading.pose, self._screen
        steps = self.resolution = resolution(pose)
        if (step := max(steps)) > COARSE:
            self._note_resolution(step)
            pose = refined(pose, steps, last, t, self._first(t, reading, last.run).twist)
        wheels = guide(last.t, t) if guide else None
        travel = twist_between(last.pose, pose, dt)
        far, farthest, turned, most = screen.misses(last, dt, travel, reading, wheels)
        # Nothing says yet how fast a source with no twist moves.
        unknown = not wheels and None in reading.twist and self._starts_run(last)
        impossible = math.hypot(travel.vx, travel.vy) > 2.0 * MAX_TWIST.vx + 10.0 / dt
        if impossible or (not unknown and (far > farthest + step or turned > most)):
            return self._jump(last, t, reading, guide, (far, farthest, turned, most))
        if not unknown:
            screen.position.learn(far, farthest)
            screen.yaw.learn(turned, most)
        twist = self._twist(last, t, pose, reading, travel)
        interval = self.stamps.interval
        gap = not wheels and interval > 0.0 and dt > max(GAP, 3.0 * interval) and not self.bunched
        if wheels:
            travel = screen.without_correction(travel, wheels, wheels, dt, slipping=True)
        elif None not in reading.twist and not any(self.check.faulty) and not gap:
            travel = screen.without_correction(travel, last.twist, twist, dt)
        return Sample(
            t, pose, twist, travel, last.run + gap, reading, guide and (wheels or travel)
        )

    def _starts_run(self, sample: Sample) -> bool:
        index = self.history.index(sample.t)
        return index == 0 or self.history.items[index - 1].run != sample.run

    def _jump(
        self,
        last: Sample,
        t: float,
        reading: Reading,
        guide: Guide | None,
        misses: tuple[float, float, float, float],
    ) -> Sample:
        """Tell a reset from a stray pose and from a second source; raise BadInput for those."""
        stray, sample = self._stray, self._first(t, reading, last.run + 1)
        wheels = guide(stray.t, t) if guide and stray and t > stray.t else None
        patience = max(GAP, 3.0 * self.stamps.interval)
        related = (
            stray is not None
            and t - stray.t < max(patience, 1.0)
            and (
                self._screen.continues(stray, t, reading, wheels)
                or (not wheels and None in reading.twist and _is_near(stray, last, sample))
            )
        )
        self._stray = sample
        if not related:
            self._screen.position.learn(*misses[:2])
            self._screen.yaw.learn(*misses[2:])
        alternating, rival = related and stray is not None and stray.t <= last.t, self._rival
        if guide and alternating and stray is not None and stray.run == last.run - 1:
            alternating = False  # The jump that was followed was the stray; this is the way back.
            rival, self._rival = self._rival, t
        if alternating or (related and t - rival < patience and t - last.t < patience):
            self._rival = t
            raise BadInput(
                'second source',
                f'alternates between two tracks {misses[0]:.2f} m apart, as from two sources: '
                'keeping to one; give each publisher a topic of its own',
            )
        if guide:
            # A localiser may not speak again for long, so its first word is taken, as TF does.
            self._stray, twist = last, guide(last.t, t) or last.twist
            self._faults.note('relocalisation followed')
            return sample._replace(twist=twist, travel=twist)
        if not related:
            advice = 'poses land far from where the twist leads: check the source and its stamps'
            raise BadInput('pose jumped', advice, routine=True)
        self._stray = None
        self._faults.note('pose reset followed')
        return sample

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
            by_poses = by_poses or self._differencer.twist(self.history, last, t, pose)
            values.append(max(-MAX_TWIST[axis], min(by_poses[axis], MAX_TWIST[axis])))
        return Twist(*values)

    def _is_spike(self, axis: int, value: float, last: Sample, t: float, travel: Twist) -> bool:
        if abs(value) > MAX_TWIST[axis]:
            return True
        if not any(travel) and value == last.reading.twist[axis]:
            return False  # A pose that is never filled in contradicts nothing.
        tolerance = self._screen.yaw if axis == 2 else self._screen.position
        miss = min(abs(value - last.twist[axis]), abs(value - travel[axis]))
        return tolerance.is_spike(miss, t - last.t)

    def _append(self, sample: Sample, last: Sample | None) -> None:
        times = self.history.times
        start = last.t if last else times[-1] if times else sample.t - SPAN
        value = *sample.travel, *(sample.guided or sample.twist), *sample.reading.acceleration, 0.0
        self.history.append(sample.t, sample, value, start)
        self.newest = sample

    def _note_resolution(self, step: float) -> None:
        self._faults.note(
            f'{self._stream} mended: coarse position',
            f'the {self._stream} position has a resolution of only {step:.3g} m, as large '
            'coordinates do in float32: keep them in float64, or move the origin nearer',
        )


def _source(message: PlatformMotionMessage) -> tuple[int, str, str]:
    return message.header.src_guid, message.frame_id, message.child_frame_id


def _resumed(sample: Sample, last: Sample) -> Sample:
    """Give the first sample after a silence the travel since, unless its source has restarted."""
    travel = twist_between(last.pose, sample.pose, sample.t - last.t)
    restarted = math.hypot(*sample.pose[:2]) < 0.5 * math.dist(sample.pose[:2], last.pose[:2])
    fastest = max(math.hypot(*sample.twist[:2]), math.hypot(*last.twist[:2]), 1.0)
    if restarted or math.hypot(travel.vx, travel.vy) > 2.0 * fastest:
        return sample
    return sample._replace(travel=travel)


def _is_near(stray: Sample, last: Sample, sample: Sample) -> bool:
    """With no twist to go by: tell whether a pose lies much nearer the stray than the track."""
    return math.dist(sample.pose[:2], stray.pose[:2]) < 0.5 * math.dist(
        sample.pose[:2], last.pose[:2]
    )
