"""What the odometry's track and a localiser's share: one source, in order, in one history."""

import math

from ..adapters.message import PlatformMotionMessage
from ..adapters.planar import Projector, Reading
from ..diagnostics.faults import BadInput, Faults
from ..math.geometry import Pose, Twist, advance, twist_between
from ..math.history import History
from .differencing import Differencer
from .flips import Flips
from .repeats import out_of_order
from .screening import COARSE, MAX_TWIST, Miss, Sample, Screen, refined, resolution
from .stamps import SAME_INSTANT, Stamps
from .timeline import Timeline

SPAN = 20.0  # s that are kept: the latest that a pose may come, and as much again to learn from
GAP = 0.3  # s; a longer silence, of over three periods too, breaks the track

# The signal's channels: velocity by the poses, as reported or guided, and reported acceleration.
TRAVEL, REPORTED, ACCELERATION = slice(0, 3), slice(3, 6), slice(6, 9)


class Track:
    """The samples of one source. Each kind of track has its own `add`, made of these steps."""

    def __init__(self, stream: str, faults: Faults, timeline: Timeline) -> None:
        """Start with nothing heard. `stream` is its name for the user."""
        self.projector = Projector(stream, faults)
        self.verdicts = 0  # rises whenever its earlier samples turn out to have been misread
        self._stream, self._faults, self._timeline = stream, faults, timeline
        self.clear()

    def clear(self) -> None:
        """Forget what was heard, but not what it showed of the source."""
        self.stamps = Stamps(self._stream, self._faults, self._timeline)
        self.history: History[Sample] = History(SPAN, (0.0,) * 9)
        self.newest: Sample | None = None
        self.message = PlatformMotionMessage()  # the newest sample's
        self.refusal = ''  # why the last message was dropped, if it was
        self.refused_for = ''  # the same as the reason that it is counted under
        self.bunched = False  # whether the newest sample may yet be replaced by a newer
        self.resolution = 0.0, 0.0  # m, in x and y, where it is coarse
        self._screen, self._differencer = Screen(), Differencer()
        self._flips = Flips(self._stream, self._faults)
        self._interrupted = False
        self._stray: Sample | None = None  # the last pose that was not of this track
        self._rival = -math.inf  # when such poses were last seen to make a track of their own
        self._bunch = -math.inf, -math.inf  # when the newest bunch ends, and when the last came
        self.projector.forget_heading()

    def interrupt(self) -> None:
        """Have the next sample start a new run, even if it is older than the newest."""
        self._interrupted = True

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

    def _is_new_source(self, message: PlatformMotionMessage, timeout: float) -> bool:
        """Tell whether another source takes over; raise BadInput while the old one is alive."""
        new, old = _source(message), _source(self.message)
        if self.newest is None or new == old:
            return False
        mounted = {bool(m.sensor_descriptor.transform.stack) for m in (message, self.message)}
        if new[:2] == old[:2] and len(mounted) > 1:
            return True  # The same sensor, whose mounting has just become known.
        if self._timeline.arrival - self.newest.t <= timeout:
            raise BadInput(
                'second source',
                f'comes from two sources: keeping to {old} and ignoring {new}; give each a topic '
                'of its own',
            )
        self.projector.forget_heading()
        return True

    def _restart(self, sample: Sample) -> None:
        """Begin a run with a sample that nothing before it bears on."""
        self._screen, self._stray, self._interrupted = Screen(), None, False
        self.history.pop_after(sample.t - 1e-6)
        self._append(sample, None)

    def _predecessor(self, t: float, reading: Reading, newest: Sample) -> Sample | None:
        """Return the sample that a reading follows; raise BadInput if the reading is no news.

        That is not the newest, if the reading is the fresher of a bunch and is to replace it.
        """
        if t < newest.t or (t == newest.t and reading[:2] == newest.reading[:2]):
            raise out_of_order(same=t == newest.t)
        if t >= self._bunch[0] and t >= newest.t + 1e-6:
            return newest
        return self.history.items[-2] if len(self.history.items) > 1 else None

    def _extend(self, sample: Sample, last: Sample | None, newest: Sample) -> None:
        """Add the sample that follows `last`, in place of the newest if that is another."""
        t = sample.t
        if last is newest:
            self._bunch = t + max(SAME_INSTANT, min(0.03 * (t - newest.t), 0.01)), self._bunch[1]
        else:
            self.history.pop()
            self._bunch = self._bunch[0], t
            self._faults.note(f'{self._stream} mended: bunched')
        self.bunched = t - self._bunch[1] < 2.0
        self._append(sample, last)

    def _append(self, sample: Sample, last: Sample | None) -> None:
        times = self.history.times
        start = last.t if last else times[-1] if times else sample.t - SPAN
        value = *sample.travel, *(sample.guided or sample.twist), *sample.reading.acceleration, 0.0
        self.history.append(sample.t, sample, value, start)
        self.newest = sample

    def _first(self, t: float, reading: Reading, run: int) -> Sample:
        """Return a reading as the start of a run, which holds the twist of the run before."""
        held = self.newest.twist if self.newest and self.newest.run + 1 >= run else Twist()
        return Sample(t, reading.pose, held, held, run, reading)

    def _starts_run(self, sample: Sample) -> bool:
        index = self.history.index(sample.t)
        return index <= 0 or self.history.items[index - 1].run != sample.run

    def _resolved(self, last: Sample, t: float, reading: Reading) -> Pose:
        """Return a reading's pose, filled in by the twist where its coordinates are coarse."""
        steps = self.resolution = resolution(reading.pose)
        if (step := max(steps)) <= COARSE:
            return reading.pose
        self._faults.note(
            f'{self._stream} mended: coarse position',
            f'the {self._stream} position has a resolution of only {step:.3g} m, as large '
            'coordinates do in float32: keep them in float64, or move the origin nearer',
        )
        return refined(reading.pose, steps, last, t, self._first(t, reading, last.run).twist)

    def _is_jump(self, miss: Miss, travel: Twist, dt: float, *, blind: bool) -> bool:
        """Judge a pose, and learn from it if it passes. A `blind` one has no twist yet."""
        if math.hypot(travel.vx, travel.vy) > 2.0 * MAX_TWIST.vx + 10.0 / dt:
            return True
        if blind:
            return False
        if miss.distance > miss.farthest + max(self.resolution) or miss.turn > miss.most:
            return True
        self._screen.learn(miss)
        return False

    def _differenced(self, last: Sample, t: float, pose: Pose) -> Twist:
        """Return the twist that the poses show."""
        (x, y, turn), top = self._differencer.twist(self.history, last, t, pose), MAX_TWIST
        return Twist(
            max(-top.vx, min(x, top.vx)),
            max(-top.vy, min(y, top.vy)),
            max(-top.omega, min(turn, top.omega)),
        )

    @property
    def _patience(self) -> float:
        """The silence, in s, that is more than a lost message or two."""
        return max(GAP, 3.0 * self.stamps.interval)

    def _two_sources(self, t: float, miss: Miss) -> BadInput:
        self._rival = t
        return BadInput(
            'second source',
            f'alternates between two tracks {miss.distance:.2f} m and {miss.turn:.2f} rad apart, '
            'and one is kept to: either two sources share the topic, or one source wavers between '
            'two solutions, as with an ambiguous tag or a symmetric room',
        )


def _source(message: PlatformMotionMessage) -> tuple[int, str, str]:
    return message.header.src_guid, message.frame_id, message.child_frame_id
