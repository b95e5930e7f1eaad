"""The commands already sent, and when each was in force."""

import bisect
import math

from .geometry import Twist
from .limits import Limits
from .signal import CAPACITY, Signal

MAX_COMMAND = 1e4  # m/s or rad/s; anything larger is corrupt, not merely over the limits
RESOLUTION = 0.004  # s; of commands closer together than this, the last stands for all
STOP = Twist()
CRAWL = 0.05  # m/s; a slower command has no curvature to speak of
_NO_COMMAND = (0.0,) * 5
RECLAMPED = 3.0  # s of the signal that new limits apply to; no prediction reads further back

Span = tuple[float, Twist | None]  # a duration, and the command in force, if any


def clamped(command: Twist, limits: Limits) -> Twist:
    """Return what the base makes of a command."""
    target = limits.clamp(*command)
    # Valid limits can be absurd, and a huge minimum would overflow what is computed from it.
    return target if abs(target.vx) + abs(target.vy) <= 2.0 * MAX_COMMAND else command


class CommandHistory:
    """Commands by their time in seconds. An entry of None marks where one timed out."""

    def __init__(self, timeout: float, limits: Limits) -> None:
        """Start with no command. A `timeout` of 0 is none; the limits are resolved."""
        self.limits = limits
        self.signal = Signal(_NO_COMMAND)  # see _channels
        self.revision = 0  # rises with each change
        self._timeout = timeout or math.inf
        self._times = [-math.inf]
        self._commands: list[Twist | None] = [None]

    def set_timeout(self, timeout: float) -> None:
        """Judge the newest command, and all later ones, by this timeout."""
        self._timeout = timeout or math.inf
        if self._commands[-1] is None and len(self._times) > 1:
            self._drop_last()

    def set_limits(self, limits: Limits) -> None:
        """Clamp by these limits from now on, the recent commands included."""
        if limits is not self.limits:
            self.limits, self.revision = limits, self.revision + 1
            start = max(1, bisect.bisect_left(self._times, self._times[-1] - RECLAMPED))
            for t, command in zip(self._times[start:], self._commands[start:], strict=True):
                self._signal(t, command)

    def add(self, t: float, command: Twist) -> None:
        """Record a command, in its place if it comes out of order."""
        if t < self._times[max(0, len(self._times) - 32)]:
            return  # Dozens of commands have overtaken it.
        later = []
        while self._times[-1] > t:
            later.append(self._drop_last())
        self._append(t, command)
        for time, other in reversed(later):
            if other is not None:
                self._append(time, other)

    def expire(self, now: float) -> None:
        """End the newest command if it has timed out. One that is live now holds for ever."""
        deadline = self._times[-1] + self._timeout
        if now > deadline + 1e-9 and self._commands[-1] is not None:
            self._push(deadline, None)

    def any_between(self, start: float, end: float) -> bool:
        """Tell whether a command is in force at some time from `start` to `end`."""
        index = bisect.bisect_right(self._times, start + 1e-9)
        if self._commands[index - 1] is not None:
            return True
        return index < len(self._times) and self._times[index] < end

    def spans(self, start: float, end: float) -> list[Span]:
        """Cut the time from `start` to `end` at each change of command."""
        index = bisect.bisect_right(self._times, start + 1e-9)
        spans, command = [], self._commands[index - 1]
        for i in range(index, bisect.bisect_left(self._times, end)):
            if self._commands[i] != command:
                spans.append((self._times[i] - start, command))
                start, command = self._times[i], self._commands[i]
        spans.append((end - start, command))
        return spans

    def _append(self, t: float, command: Twist) -> None:
        self.expire(t)
        if t - self._times[-1] < RESOLUTION:
            t, _ = self._drop_last()
        self._push(t, command)

    def _push(self, t: float, command: Twist | None) -> None:
        if len(self._times) == CAPACITY:
            del self._times[1 : CAPACITY // 2], self._commands[1 : CAPACITY // 2]
        self._times.append(t)
        self._commands.append(command)
        self._signal(t, command)

    def _drop_last(self) -> tuple[float, Twist | None]:
        t, command = self._times.pop(), self._commands.pop()
        self._signal(t, self._commands[-1])
        return t, command

    def _signal(self, t: float, command: Twist | None) -> None:
        self.revision += 1
        self.signal.append(t, _channels(command, self.limits) if command else _NO_COMMAND)


def _channels(command: Twist, limits: Limits) -> tuple[float, ...]:
    """Return the clamped command, then its turn as a curvature and as a spin on the spot.

    A steered base keeps the commanded curvature at whatever speed it reaches. An axis that
    commands do not move reads zero.
    """
    vx, vy, omega = clamped(command, limits)
    vx, vy = vx if limits.acc_lim_x else 0.0, vy if limits.acc_lim_y else 0.0
    if not limits.acc_lim_theta:
        return vx, vy, 0.0, 0.0, 0.0
    if abs(command.vx) < CRAWL:
        return vx, vy, omega, 0.0, omega
    return vx, vy, omega, command.omega / command.vx, 0.0
