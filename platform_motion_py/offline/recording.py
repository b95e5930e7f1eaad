"""A recording in memory, whatever file it came from, and the order in which it is delivered."""

import dataclasses
from collections.abc import Callable, Iterator

import numpy as np
import numpy.typing as npt

from ..core import PlatformMotionMessage, Twist
from ..core.delivery import Event
from ..core.signal import Array

Stamps = npt.NDArray[np.int64]  # ns

SET_BACK = 10**9  # ns; stamps that go back by more, and stay there, mean that the clock was reset
NO_COMMANDS = np.zeros((0, 3))


@dataclasses.dataclass(frozen=True, slots=True, kw_only=True)
class Recording:
    """Odometry and commands, each in the order recorded."""

    stamps: Stamps
    rows: Array  # one for each stamp, in whatever form `to_message` takes
    to_message: Callable[[list[float]], PlatformMotionMessage]  # need not set the timestamp
    command_stamps: Stamps
    commands: Array  # (n, 3)
    latencies: Array | None = None  # s from each stamp to its recording, where that is known
    notes: tuple[str, ...] = ()  # what the user should know about the file

    @property
    def shift(self) -> int:
        """What `events` adds to every time (ns), since a stamp of 0 would mean "none"."""
        return max(0, 10**9 - int(self.stamps.min()))

    def events(self, latency: float) -> Iterator[Event]:
        """Deliver each message `latency` seconds after its stamp, and each command on time."""
        shift, delay = self.shift, round(latency * 1e6) * 1000
        takes, command_takes = _takes(self.stamps), _takes(self.command_stamps)
        for number, take in enumerate(takes):
            commands = self._commands_for(take, command_takes, number, len(takes))
            due = np.searchsorted(
                self.command_stamps[commands], self.stamps[take] + delay, 'right'
            )
            sent = 0
            for index, count in zip(take.tolist(), due.tolist(), strict=True):
                for command in commands[sent:count].tolist():
                    twist = Twist(*self.commands[command].tolist())
                    yield Event(int(self.command_stamps[command]) + shift, twist)
                sent = count
                message = self.to_message(self.rows[index].tolist())
                stamp = (int(self.stamps[index]) + shift) // 1000
                message.timestamp = stamp
                yield Event(stamp * 1000 + delay, message)

    def _commands_for(self, take: Stamps, takes: list[Stamps], number: int, count: int) -> Stamps:
        """Return the run of commands that goes with a run of odometry."""
        if len(takes) == count:
            return takes[number]
        start, end = self.stamps[take[0]], self.stamps[take[-1]]
        runs = [self.command_stamps[run] for run in takes]
        return takes[int(np.argmax([np.sum((run >= start) & (run <= end)) for run in runs]))]


def to_stamps(seconds: Array) -> Stamps:
    """Return times in seconds as nanoseconds, rounded to the microsecond that a float holds."""
    return np.round(seconds * 1e6).astype(np.int64) * 1000


def _takes(stamps: Stamps) -> list[Stamps]:
    """Split the indices where the clock was set back, and sort each run by stamp."""
    steps = np.flatnonzero(np.diff(stamps) < -SET_BACK) + 1
    # A lone stray stamp, early or late, is no reset: its neighbours go on as before.
    resets = [
        i
        for i in steps.tolist()
        if 2 <= i < len(stamps) - 1 and stamps[i] <= stamps[i + 1] < stamps[i - 2] - SET_BACK // 2
    ]
    runs = np.split(np.arange(len(stamps)), resets)
    return [run[np.argsort(stamps[run], kind='stable')] for run in runs]
