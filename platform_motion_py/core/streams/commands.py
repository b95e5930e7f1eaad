"""The commands already sent, and when each was in force."""

import copy
import math
from collections.abc import Iterable
from typing import NamedTuple

from ..config.limits import Limits
from ..diagnostics.faults import BadInput, Faults
from ..math.geometry import Twist
from ..math.history import History
from .stamps import Stamps
from .timeline import Timeline

MAX_COMMAND = 1e4  # m/s or rad/s; anything larger is corrupt, not merely over the limits
MAX_STEERING = 1.5  # rad
MAX_AGE = 60.0  # s
RESOLUTION = 0.004  # s; of commands closer together than this, the last stands for all
MAX_OVERTAKEN = 32  # commands; one that comes later than that changes nothing that matters
CRAWL = 0.05  # m/s; a slower command has no curvature to speak of
RECLAMPED = 3.0  # s of the signal that new limits apply to, if the old ones held it back
REACH = 12.0  # s before its start that a prediction may read

# The channels of the signal: the twist; the same turn as a curvature, or as a spin on the spot.
TWIST, CURVATURE, SPIN = slice(0, 3), 3, 4
_NO_COMMAND = (0.0,) * 5


class Steering(NamedTuple):
    """A car's command: m/s, and the angle of its front wheels in radians to the left."""

    speed: float
    angle: float


class Command(NamedTuple):
    """A twist to reach. A steered base keeps `curvature` (rad/m) at whatever speed it has."""

    twist: Twist
    curvature: float | None = None

    @classmethod
    def of(cls, given: Twist | Steering, wheelbase: float) -> 'Command':
        """Check a twist or a steering command; raise BadInput."""
        if not sum(map(abs, given)) <= MAX_COMMAND:
            advice = f'holds {tuple(given)}: check its publisher'
            raise BadInput('not finite or absurdly large', advice)
        if not isinstance(given, Steering):
            return cls(Twist(*map(float, given)))
        if not wheelbase:
            raise BadInput('no wheelbase', 'steers, which needs the wheelbase: set wheelbase')
        if abs(given.angle) > MAX_STEERING:
            advice = f'steers by {given.angle:g} rad: check that it is not in degrees'
            raise BadInput('impossible steering angle', advice)
        curvature = math.tan(given.angle) / max(wheelbase, 1e-3)
        return cls(Twist(given.speed, 0.0, given.speed * curvature), curvature)

    def clamped(self, limits: Limits) -> 'Command':
        """Return what the base makes of this command."""
        twist = limits.clamp(*self.twist)
        if twist == self.twist and self.curvature is None:
            return self
        if abs(twist.vx) + abs(twist.vy) > 2.0 * MAX_COMMAND:
            return self  # Valid limits can be absurd, and a huge minimum would overflow.
        if self.curvature is None:
            return Command(twist)
        tightest = limits.max_vel_theta / abs(twist.vx) if twist.vx else math.inf
        curvature = max(-tightest, min(self.curvature, tightest))
        return Command(Twist(twist.vx, 0.0, twist.vx * curvature), curvature)


Span = tuple[float, Command | None]  # a duration, and the command in force, if any


class Commands:
    """Commands by their time in seconds. An item of None marks where one timed out."""

    def __init__(self, timeout: float, limits: Limits) -> None:
        """Start with no command. A `timeout` of 0 is none; the limits are resolved."""
        self.limits = limits
        self.history: History[Command | None] = History(MAX_AGE + REACH, _NO_COMMAND)
        self.steered = False  # whether the newest command was a car's
        self.last: tuple[float, Command | None] = -math.inf, None  # the newest that was added
        self._timeout = timeout or math.inf
        self._clamped = -math.inf  # the time of the last command that the limits changed

    def set_timeout(self, timeout: float) -> None:
        """Judge the newest command, and all later ones, by this timeout."""
        self._timeout = timeout or math.inf
        if self.history.items and self.history.items[-1] is None:
            self.history.pop()

    def set_limits(self, limits: Limits) -> None:
        """Clamp by these limits from now on, the recent commands included."""
        before, self.limits = self.limits, limits
        if self.history.times and limits is not before and _speeds(limits) != _speeds(before):
            newest = self.history.times[-1]
            span = RECLAMPED if self._clamped > newest - RECLAMPED else 1e-9
            for t, command in self.history.pop_after(newest - span):
                self._push(t, command)

    def add(self, t: float, command: Command) -> None:
        """Record a command, in its place if it comes out of order; raise BadInput."""
        times = self.history.times
        if len(times) > MAX_OVERTAKEN and t < times[-MAX_OVERTAKEN]:
            raise BadInput('out of order', 'comes after dozens of newer ones', routine=True)
        if t >= self.last[0]:
            self.last = t, command
        later = self.history.pop_after(t) if times and t < times[-1] else []
        for time, other in (t, command), *later:
            if other is not None:
                self.expire(time)
                if self.history.times and time - self.history.times[-1] < RESOLUTION:
                    time, _ = self.history.pop()
                self._push(time, other)

    def expire(self, now: float) -> None:
        """End the newest command if it has timed out. One that is live now holds for ever."""
        if self._has_expired(now):
            self._push(self.history.times[-1] + self._timeout, None)

    def as_of(
        self,
        now: float,
        since: float,
        then: Iterable[tuple[float, Command]] = (),
        *,
        steered: bool = False,
    ) -> 'Commands':
        """Return the commands from `since` on as they stand at `now`, `then` being sent next.

        A base that has been `steered`, or is about to be, stays a car under twists.
        """
        if not then and steered <= self.steered and not self._has_expired(now):
            return self
        result = copy.copy(self)
        history = result.history = self.history.fork(since - REACH)
        result.expire(now)
        for t, command in then:
            if history.items and history.items[-1] is None and history.times[-1] > t:
                history.pop()
            result._push(max(t, history.times[-1]) if history.times else t, command)
        result.steered |= self.steered or steered
        return result

    def at(self, t: float) -> Command | None:
        """Return the command in force at a time, as it was given."""
        return self.history.items[index] if (index := self.history.index(t)) >= 0 else None

    def any_between(self, start: float, end: float) -> bool:
        """Tell whether a command is in force at some time from `start` to `end`."""
        history, index = self.history, self.history.index(start + 1e-9)
        if index >= 0 and history.items[index] is not None:
            return True
        return index + 1 < len(history.times) and history.times[index + 1] < end

    def spans(self, start: float, end: float) -> list[Span]:
        """Cut the time from `start` to `end` at each change of command."""
        times, items = self.history.times, self.history.items
        index = self.history.index(start + 1e-9)
        spans, command = [], items[index] if index >= 0 else None
        for i in range(index + 1, self.history.index(end) + 1):
            if items[i] != command:
                spans.append((times[i] - start, command))
                start, command = times[i], items[i]
        spans.append((end - start, command))
        return spans

    def _has_expired(self, now: float) -> bool:
        times, items = self.history.times, self.history.items
        return bool(times) and now > times[-1] + self._timeout + 1e-9 and items[-1] is not None

    def _push(self, t: float, command: Command | None) -> None:
        value: tuple[float, ...] = _NO_COMMAND
        if command:
            self.steered, value = command.curvature is not None, _channels(command, self.limits)
            if value[TWIST] != command.twist:
                self._clamped = t
        self.history.append(t, command, value)


class CommandInput:
    """Checks commands as they arrive, and keeps them in `sent`."""

    def __init__(self, sent: Commands, faults: Faults, timeline: Timeline) -> None:
        """Start with nothing heard."""
        self.sent, self.stamps = sent, Stamps('command', faults, timeline)
        self._faults, self._timeline = faults, timeline
        self._stamp, self._age = 0, 0.0  # the newest stamp, and its age when it first came

    def add(self, given: Twist | Steering, stamp: int, wheelbase: float) -> bool:
        """Take a command, and tell whether it was used. With no stamp, its arrival counts."""
        try:
            command = Command.of(given, wheelbase)
            t = self._time_of(stamp)
            self.sent.add(t, command)
        except BadInput as fault:
            self._faults.drop('command', fault)
            return False
        self.stamps.use(t)
        return True

    def _time_of(self, stamp: int) -> float:
        """Return when a command was sent. Nav2's smoother sends many under its input's stamp."""
        arrival = self._timeline.arrival
        if stamp and stamp != self._stamp:
            self._stamp, self._age = stamp, arrival - self.stamps.time_of(stamp, MAX_AGE, '')
        return arrival - self._age if stamp else arrival


def _speeds(limits: Limits) -> tuple[object, ...]:
    """Return all of the limits that `_channels` depends on."""
    axes = [(low, high, bool(acceleration)) for low, high, acceleration, _ in limits.axes]
    return axes, limits.max_speed_xy, limits.min_speed_xy, limits.min_speed_theta


def _channels(command: Command, limits: Limits) -> tuple[float, ...]:
    """Return the signal's value. An axis that commands do not move reads zero."""
    (vx, vy, omega), curvature = command.clamped(limits)
    vx, vy = vx if limits.acc_lim_x else 0.0, vy if limits.acc_lim_y else 0.0
    if not limits.acc_lim_theta:
        return vx, vy, 0.0, 0.0, 0.0
    if curvature is not None:
        return vx, vy, omega, curvature, 0.0
    if abs(command.twist.vx) < CRAWL:
        return vx, vy, omega, 0.0, omega
    return vx, vy, omega, command.twist.omega / command.twist.vx, 0.0
