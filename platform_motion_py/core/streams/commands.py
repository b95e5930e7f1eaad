"""The commands already sent, as a signal in time."""

import copy
import math
from collections.abc import Iterable
from typing import NamedTuple

from ..config.limits import Limits
from ..diagnostics.faults import BadInput, Faults
from ..math.geometry import Twist, clip
from ..math.history import History
from .timeline import Timeline
from .timing import StreamTiming

MAX_COMMAND = 1e4  # the sum over its axes; anything larger is corrupt, not merely over the limits
MAX_STEERING_RAD = 1.5
MAX_AGE_S = 60.0
MAX_OVERTAKEN = 32  # newer commands, after which a late one no longer matters
RESOLUTION_S = 0.004  # of commands that are closer together, the last stands for all
MIN_ROLLING_M_S = 0.05  # a slower command has no meaningful curvature
RECLAMPED_S = 3.0  # of the signal that new limits apply to, if the old ones clamped it
REACTION_S = 0.4  # after a command, in which braking may still be its doing
LOOKBACK_S = 12.0  # before its start, that a prediction may read

# The signal's channels: the twist, and the same turn as a curvature or as a spin on the spot.
TWIST, CURVATURE, SPIN = slice(0, 3), 3, 4
_NO_COMMAND = (0.0,) * 5


class Steering(NamedTuple):
    """A car's command: m/s, and the angle of its front wheels in radians to the left."""

    speed: float
    angle: float


class Target(NamedTuple):
    """A twist to reach. A steered base keeps `curvature` (rad/m) at whatever speed it has."""

    twist: Twist
    curvature: float | None = None


Command = Twist | Steering


def checked(command: Command) -> Command:
    """Return a command as plain floats, or raise BadInput."""
    if not sum(map(abs, command)) <= MAX_COMMAND:
        raise BadInput('not finite or absurdly large', value=tuple(command))
    if not isinstance(command, Steering):
        return Twist(*map(float, command))
    if abs(command.angle) > MAX_STEERING_RAD:
        raise BadInput('impossible steering angle', angle=command.angle)
    return Steering(*map(float, command))


def target(command: Command, limits: Limits | None, wheelbase: float) -> Target:
    """Return what a command asks for, within any limits. With no wheelbase, a car cannot turn."""
    twist = Twist(command.speed) if isinstance(command, Steering) else command
    # Valid limits can be absurd, and a huge minimum speed would overflow.
    if limits and sum(map(abs, clamped := limits.clamp(*twist))) <= 2.0 * MAX_COMMAND:
        twist = clamped
    if not isinstance(command, Steering) or not wheelbase:
        return Target(twist)
    tightest = limits.max_vel_theta / abs(twist.vx) if limits and twist.vx else math.inf
    curvature = clip(math.tan(command.angle) / max(wheelbase, 1e-3), -tightest, tightest)
    return Target(Twist(twist.vx, 0.0, twist.vx * curvature), curvature)


def channels(command: Command, limits: Limits, wheelbase: float) -> tuple[float, ...]:
    """Return the signal's value under a command. An axis that commands do not move reads 0."""
    (vx, vy, omega), curvature = target(command, limits, wheelbase)
    vx, vy = vx if limits.acc_lim_x else 0.0, vy if limits.acc_lim_y else 0.0
    if not limits.acc_lim_theta:
        return vx, vy, 0.0, 0.0, 0.0
    if isinstance(command, Steering):
        return vx, vy, omega, curvature or 0.0, 0.0
    if abs(command.vx) < MIN_ROLLING_M_S:
        return vx, vy, omega, 0.0, omega
    return vx, vy, omega, command.omega / command.vx, 0.0


class Commands:
    """Commands by their time in seconds. An item of None marks where one timed out."""

    def __init__(self, faults: Faults, timeline: Timeline, limits: Limits) -> None:
        """Start with no command, no timeout and no wheelbase. The limits are resolved."""
        self.timing = StreamTiming('command', faults, timeline)
        self.history: History[Command | None] = History(MAX_AGE_S + LOOKBACK_S, _NO_COMMAND)
        self.limits, self.wheelbase = limits, 0.0
        self.newest: Command | None = None
        self.steered = False  # whether the newest command was a car's
        self._timeline, self._timeout = timeline, math.inf
        self._stamp, self._age = 0, 0.0  # the newest stamp, and its age when it first came
        self._clamped = -math.inf  # the time of the last command that the limits changed
        # Most commands repeat, so the last is kept with its value, and whether it was clamped.
        self._converted: tuple[Command | None, tuple[float, ...], bool] = None, _NO_COMMAND, False

    def set_timeout(self, timeout: float) -> None:
        """Apply this timeout to the newest command and all later ones; 0 is none."""
        self._timeout = timeout or math.inf
        if self.history.items and self.history.items[-1] is None:
            self.history.pop()

    def set_limits(self, limits: Limits) -> None:
        """Clamp to these limits from now on, the recent commands included."""
        before, self.limits = self.limits, limits
        if self.history.times and limits is not before and _speeds(limits) != _speeds(before):
            newest = self.history.times[-1]
            self._rewrite(newest - (RECLAMPED_S if self._clamped > newest - RECLAMPED_S else 1e-9))

    def set_wheelbase(self, wheelbase: float) -> None:
        """Convert steering angles with this wheelbase, the earlier ones included."""
        self.wheelbase = wheelbase
        self._rewrite(-math.inf)

    def assume_initial(self, twist: Twist) -> None:
        """Take the unknown command before the first one to have been this twist, not zero."""
        if max(map(abs, twist)) > MIN_ROLLING_M_S:
            self.history.set_initial(channels(twist, self.limits, self.wheelbase))

    def add(self, command: Command, stamp: int) -> bool:
        """Insert a command in time order, or raise BadInput. Return whether it is a change."""
        command, t, history = checked(command), self._time_of(stamp), self.history
        if len(history.times) > MAX_OVERTAKEN and t < history.times[-MAX_OVERTAKEN]:
            raise BadInput('out of order')
        later = history.pop_after(t) if history.times and t < history.times[-1] else []
        changed = bool(later) or history.items[-1:] != [command]
        for time, each in (t, command), *later:
            if each is not None:
                self.expire(time)
                if history.times and time - history.times[-1] < RESOLUTION_S:
                    time, _ = history.pop()
                self._append(time, each)
                self.newest = each
        self.timing.accept(t)
        return changed

    def has_expired(self, now: float) -> bool:
        """Return whether the newest command has timed out, and `expire` has yet to mark that."""
        times, items = self.history.times, self.history.items
        return bool(times) and now > times[-1] + self._timeout + 1e-9 and items[-1] is not None

    def expire(self, now: float) -> bool:
        """End the newest command if it has timed out. One that is still live holds for ever."""
        if expired := self.has_expired(now):
            self._append(self.history.times[-1] + self._timeout, None)
        return expired

    def planned(
        self, now: float, since: float, plan: Iterable[tuple[float, Command]] = ()
    ) -> 'Commands':
        """Return a copy of the commands from `since` on, as at `now`, with a plan appended."""
        result = copy.copy(self)
        history = result.history = self.history.fork(since - LOOKBACK_S)
        result.expire(now)
        for t, command in plan:
            if history.items and history.items[-1] is None and history.times[-1] > t:
                history.pop()
            result._append(max(t, history.times[-1]) if history.times else t, command)
        result.steered |= self.steered  # A car stays a car under twists.
        return result

    def at(self, t: float) -> Command | None:
        """Return the command in force at a time, as it was given."""
        return self.history.items[index] if (index := self.history.index(t)) >= 0 else None

    def lately(self, t: float) -> list[float] | None:
        """Return the signal just before a time, if a command may still be what brakes the base."""
        commanded = self.any_between(t - REACTION_S, t)
        return self.history.value(t - 0.25 * REACTION_S) if commanded else None

    def any_between(self, start: float, end: float) -> bool:
        """Return whether a command is in force at some time from `start` to `end`."""
        history, index = self.history, self.history.index(start + 1e-9)
        if index >= 0 and history.items[index] is not None:
            return True
        return index + 1 < len(history.times) and history.times[index + 1] < end

    def spans(self, start: float, end: float) -> list[tuple[float, Command | None]]:
        """Return the duration of each command from `start` to `end`."""
        times, items = self.history.times, self.history.items
        index = self.history.index(start + 1e-9)
        spans, command = [], items[index] if index >= 0 else None
        for i in range(index + 1, self.history.index(end) + 1):
            if items[i] != command:
                spans.append((times[i] - start, command))
                start, command = times[i], items[i]
        spans.append((end - start, command))
        return spans

    def _time_of(self, stamp: int) -> float:
        """Return when a command was sent. Nav2's smoother sends many under its input's stamp."""
        arrival = self._timeline.arrival
        if stamp and stamp != self._stamp:
            t = self.timing.checked(self._timeline.seconds(stamp), MAX_AGE_S)
            self._stamp, self._age = stamp, arrival - t
        return arrival - self._age if stamp else arrival

    def _rewrite(self, since: float) -> None:
        self._converted = None, _NO_COMMAND, False
        for t, command in self.history.pop_after(since):
            self._append(t, command)

    def _append(self, t: float, command: Command | None) -> None:
        if command is None:
            self.history.append(t, None, _NO_COMMAND)
            return
        if command != self._converted[0]:
            value = channels(command, self.limits, self.wheelbase)
            asked = target(command, None, self.wheelbase).twist
            self._converted = command, value, value[TWIST] != asked
        _, value, clamped = self._converted
        self.steered = isinstance(command, Steering)
        if clamped:
            self._clamped = t
        self.history.append(t, command, value)


def _speeds(limits: Limits) -> tuple[object, ...]:
    """Return those of the limits that `channels` depends on."""
    axes = [(low, high, bool(acceleration)) for low, high, acceleration, _ in limits.axes]
    return axes, limits.max_speed_xy, limits.min_speed_xy, limits.min_speed_theta
