"""A recording in memory, whatever file it came from, and the order in which it is delivered."""

import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from ..core import PlatformMotionMessage, Twist
from ..core.delivery import Event
from ..core.math.history import Array
from ..core.streams.commands import Steering
from ..usage import MAX_LATENCY

Stamps = npt.NDArray[np.int64]  # ns
Content = PlatformMotionMessage | Twist | Steering
Convert = Callable[[list[float]], Content]  # need not set the timestamp

CLOCK_RESET_NS = (
    10**9
)  # stamps that go back by more, and stay there, mean that the clock was reset
ORDER = 'cmd', 'imu', 'odom', 'pose'  # in which messages of one instant are delivered
LABELS = {'odom': 'odometry', 'cmd': 'commands', 'pose': 'pose', 'imu': 'imu'}
ASSUMED_LATENCY_S = 0.2  # where a recording does not say how late it is


class Topics(NamedTuple):
    """What to read. None is the usual topic for `odom` and `cmd`; '' is none for all."""

    odom: str | None = None
    cmd: str | None = None
    pose: str | None = None
    imu: str | None = None


@dataclasses.dataclass(frozen=True, slots=True)
class Stream:
    """One topic's messages, in the order recorded."""

    stamps: Stamps
    rows: Array  # one for each stamp, in whatever form `convert` segments
    convert: Convert
    topic: str = ''  # in ROS, if it came from there
    arrivals: Stamps | None = None  # on the recorder's clock, where they are known
    stamped: bool = True  # False if its stamps are only its arrivals
    corrections: bool = False  # whether these are a localiser's transforms, and not its poses
    given: Stamps | None = None  # the stamps as read, once `stamps` are on the recording's clock
    latencies: Array | None = None  # s from each stamp to its arrival, where that is known

    def as_read(self) -> 'Stream':
        """Return the stream with its own stamps again."""
        stamps = self.stamps if self.given is None else self.given
        return dataclasses.replace(self, stamps=stamps, given=None, latencies=None)


@dataclasses.dataclass(frozen=True, slots=True)
class Recording:
    """Streams by the names in ORDER. There is always odometry or a pose."""

    streams: dict[str, Stream]
    files: tuple[Path, ...] = ()  # that were read
    notes: tuple[str, ...] = ()  # what the user should know about them
    unused: tuple[tuple[str, str], ...] = ()  # (stream, topic) of inputs that were not named
    candidates: tuple[tuple[str, Stream], ...] = ()  # such inputs as read, each with its stream
    clock: str = 'shared'  # or 'own', as `stamp_clock` has it; or 'simulated'
    remappings: tuple[tuple[str, str], ...] = ()  # the topics of an INS's fix and velocity

    @property
    def lead(self) -> str:
        """The stream that every prediction starts from."""
        return 'odom' if 'odom' in self.streams else 'pose'

    @property
    def timed(self) -> bool:
        """Whether it says when the late stream arrived."""
        return all(self.streams[name].arrivals is not None for name in (self.lead, self.late))

    def kind(self, name: str) -> str:
        """Return what a stream's events are called."""
        return 'correction' if self.streams[name].corrections else name

    @property
    def late(self) -> str:
        """The stream that a latency applies to, and whose frame the results are in."""
        return 'pose' if 'pose' in self.streams else 'odom'

    @property
    def usual_latency(self) -> float:
        """The late stream's median latency in s, to the millisecond; or else an assumed one."""
        if (latencies := self.streams[self.late].latencies) is None:
            return ASSUMED_LATENCY_S
        return min(max(round(float(np.median(latencies)), 3), 0.0), MAX_LATENCY)

    @property
    def shift(self) -> int:
        """What `events` adds to every time (ns), since a stamp of 0 would mean "none"."""
        tracks = (self.streams[name] for name in self.streams.keys() - {'cmd'})
        return max(0, *(10**9 - int(stream.stamps.min()) for stream in tracks))

    def __len__(self) -> int:
        """Return the number of messages."""
        return sum(len(stream.stamps) for stream in self.streams.values())

    def first(self, name: str) -> Content | None:
        """Return a stream's first message, which shows what kind they are."""
        stream = self.streams.get(name)
        return stream.convert(stream.rows[0].tolist()) if stream else None

    def events(self, latency: float) -> Iterator[Event]:
        """Deliver the late stream `latency` seconds after its stamps, and the rest on time."""
        names = [name for name in ORDER if name in self.streams]
        streams = [self.streams[name] for name in names]
        delays = [round(latency * 1e6) * 1000 * (name == self.late) for name in names]
        kinds, times = list(map(self.kind, names)), [stream.stamps for stream in streams]
        for table in _schedules(times, [self.shift + delay for delay in delays]):
            for now, which, index in table.tolist():
                stream = streams[which]
                content = stream.convert(stream.rows[index].tolist())
                if isinstance(content, PlatformMotionMessage):
                    now -= now % 1000
                    content.timestamp = (now - delays[which]) // 1000
                yield Event(now, content, kinds[which])

    def as_recorded(self) -> Iterator[tuple[Event, int]]:
        """Deliver each message at its arrival, or else on time. Yield it with its own stamp."""
        names = [name for name in ORDER if name in self.streams]
        streams, kinds = [self.streams[name].as_read() for name in names], [*map(self.kind, names)]
        times = [each.stamps if each.arrivals is None else each.arrivals for each in streams]
        shift = max(0, *(10**9 - int(each.stamps.min()) for each in streams))
        for table in _schedules(times, [shift] * len(times), whole=True):
            for now, which, index in table.tolist():
                stream = streams[which]
                content = stream.convert(stream.rows[index].tolist())
                stamp = (int(stream.stamps[index]) + shift) * stream.stamped
                if isinstance(content, PlatformMotionMessage):
                    content.timestamp = stamp // 1000
                yield Event(now, content, kinds[which]), stamp


def _schedules(
    times: list[Stamps], offsets: list[int], *, whole: bool = False
) -> Iterator[Stamps]:
    """Yield rows of (time due, stream, index), a few at a time.

    The last stream sets the end, unless they are wanted `whole`.
    """
    segments = list(map(_segments, times))
    for number, lead in enumerate(segments[-1]):
        span, parts = times[-1][lead[[0, -1]]], []
        for which, (stamps, own) in enumerate(zip(times, segments, strict=True)):
            run = own[number] if len(own) == len(segments[-1]) else _overlapping(stamps, own, span)
            parts.append(
                np.column_stack((stamps[run] + offsets[which], np.full(len(run), which), run))
            )
        table = np.vstack(parts)
        table = table if whole else table[table[:, 0] <= table[-1, 0]]
        table = table[np.argsort(table[:, 0], kind='stable')]
        yield from np.array_split(table, 1 + len(table) // 4096)


def _overlapping(stamps: Stamps, segments: list[Stamps], span: Stamps) -> Stamps:
    """Return the run that has most of its stamps within a span."""
    return max(segments, key=lambda run: int(np.diff(stamps[run].searchsorted(span))[0]))


def _segments(stamps: Stamps) -> list[Stamps]:
    """Split the indices where the clock was set back, and sort each run by stamp."""
    steps = np.flatnonzero(np.diff(stamps) < -CLOCK_RESET_NS) + 1
    # A single outlier, early or late, is no reset: its neighbours go on as before.
    resets = [
        i
        for i in steps.tolist()
        if 2 <= i < len(stamps) - 1
        and stamps[i] <= stamps[i + 1] < stamps[i - 2] - CLOCK_RESET_NS // 2
    ]
    runs = np.split(np.arange(len(stamps)), resets)
    return [run[np.argsort(stamps[run], kind='stable')] for run in runs]
