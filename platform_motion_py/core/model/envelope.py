"""What the robot has lately been measured to do, where that is more than its limits say."""

import collections
import dataclasses
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ..config.limits import Limits
from ..math.geometry import Twist
from ..math.packing import unpacked

MEMORY = 60.0  # s of motion; a measurement counts for between one and two of these
MARGIN = 1.05  # how far past a limit a measurement must be, noise aside
NOISE_MARGIN = 3.0  # in standard deviations
FLOOR = 1e-3  # m/s or rad/s; the least noise that any source is assumed to have
STOPS = 3  # commanded stops that must agree before a braking limit gives way
HEADROOM = 2.0  # times a measured speed that is presumed within reach
INSISTED = 0.6  # s of asking for more, after which a base that could would have begun to
SETTLED, REPEATED = 25, 6  # samples before the noise is known; and past a limit, to rule noise out
MOVING = 0.02  # m/s or rad/s

_AXES = (
    ('min_vel_x', 'max_vel_x', 'acc_lim_x', 'decel_lim_x'),
    ('min_vel_y', 'max_vel_y', 'acc_lim_y', 'decel_lim_y'),
    ('max_vel_theta', 'max_vel_theta', 'acc_lim_theta', 'decel_lim_theta'),
)
_SPEEDS = (*_AXES[0][:2], 'max_speed_xy'), _AXES[1][:2], _AXES[2][:2]
_LOWER = ('min_vel_x', 'min_vel_y')


def _size(name: str, value: float) -> float:
    """Return a limit so that larger is always wider."""
    return -value if name in _LOWER else abs(value) if 'decel' in name else value


class _Axis:
    """One axis's recent velocity, with single stray samples taken out, and its noise."""

    def __init__(self) -> None:
        self.history: collections.deque[tuple[float, float]] = collections.deque(maxlen=9)
        self.noise = 0.0
        self.stops: collections.deque[float] = collections.deque([0.0], maxlen=2 * STOPS)
        self.stopping = False  # whether the last of `stops`, the hardest braking in each, is open
        self._raw: collections.deque[tuple[float, float]] = collections.deque(maxlen=3)
        self._kinks: collections.deque[float] = collections.deque(maxlen=7)
        self._usual_kink = 0.0

    def restart(self) -> None:
        self._raw.clear()
        self.history.clear()

    def add(self, t: float, velocity: float) -> None:
        self._raw.append((t, velocity))
        if len(self._raw) == 3:
            (_, a), (middle, b), (_, c) = self._raw
            # A median of three keeps steps and ramps as they are, and drops a lone spike.
            low, high = (a, c) if a < c else (c, a)
            self.history.append((middle, low if b < low else high if b > high else b))
            # The median second difference of white noise is 1.65 standard deviations.
            self._kinks.append(abs(a - 2.0 * b + c))
            kink = sorted(self._kinks)[len(self._kinks) // 2]
            usual = self._usual_kink = self._usual_kink + 0.02 * (kink - self._usual_kink)
            self.noise = (kink if kink > usual else usual) / 1.65


class Envelope:
    """Widens the limits to the measured speeds and accelerations.

    `limits` is the result, resolved. `exceeded` holds the measured value for each limit that
    it replaces. A measurement is only the least that the base can do, until the base has been
    asked for more and stayed there, so `presumed` leaves headroom above such speeds.
    """

    def __init__(self, limits: Limits) -> None:
        """Start with nothing measured."""
        self.configured = limits
        self._axes = (_Axis(), _Axis(), _Axis())
        self._t, self._age = -math.inf, 0.0
        self._peaks: dict[str, float] = {}  # as sizes
        self._older_peaks: dict[str, float] = {}
        self._first_peaks: dict[str, float] = {}
        self._topped = [False] * 3  # by axis: whether it was asked for more, and stayed
        self._content = [0.0] * 3  # and when it was last not asked for more
        self._samples = 0
        self._offers: collections.Counter[str] = collections.Counter()  # by limit, lately
        self._changed = False
        self.noises = [FLOOR] * 3  # the most that noise is likely to change each velocity by
        self.set_limits(limits)

    def set_limits(self, limits: Limits, names: Collection[str] = ()) -> list[str]:
        """Take new limits. Forget the envelope of those changed or named, and return those."""
        before, after = self.configured.resolved().as_dict(), limits.resolved().as_dict()
        changed = [
            name
            for name in after
            if name in names
            or before[name] != after[name]
            or self.configured.is_given(name) != limits.is_given(name)
        ]
        for name in changed:
            del self._offers[name]
            for peaks in self._peaks, self._older_peaks, self._first_peaks:
                peaks.pop(name, None)
            for axis, (*_, decel) in zip(self._axes, _AXES, strict=True):
                if name == decel:
                    axis.stops.extend([0.0] * 2 * STOPS)
        if before != after:
            self._topped = [False] * 3
        self.configured, self.given = limits, limits.resolved()
        self.braking_given = [bool(getattr(limits, axis[3])) for axis in _AXES]
        self._sizes = {name: _size(name, value) for name, value in after.items()}
        self._least_rates = [min(self._sizes[name] for name in axis[2:]) for axis in _AXES]
        if after['max_speed_xy'] <= 0.0:
            self._sizes['max_speed_xy'] = math.inf
        self._rebuild()
        return changed

    @property
    def contradicted(self) -> frozenset[str]:
        """The limits that were given, and that were exceeded too often for that to be noise."""
        often = (name for name in self.exceeded if self._offers[name] >= REPEATED)
        return frozenset(filter(self.configured.is_given, often))

    def is_guessed(self, name: str) -> bool:
        """Tell whether a limit of forward speed was neither given nor seen to hold."""
        return not self._topped[0] and not self.configured.is_given(name)

    def observe(
        self, t: float, twist: Twist, asked: Sequence[float] | None, *, continuous: bool
    ) -> None:
        """Take one screened twist, and the one that was `asked` for, if any.

        It is `continuous` unless a gap or a reset came before it.
        """
        if continuous and max(map(abs, twist)) > MOVING + NOISE_MARGIN * self._axes[2].noise:
            self._age += t - self._t
        first, self._t = self._t == -math.inf, t
        self._changed, self._samples = False, self._samples + 1
        if self._age > MEMORY:
            self._offers = collections.Counter(
                {name: REPEATED for name in self._peaks if self._offers[name] >= REPEATED}
            )
            self._changed = bool(self._older_peaks)
            self._older_peaks, self._peaks, self._age = self._peaks, {}, 0.0
            self._topped = [False] * 3
        for i, axis in enumerate(self._axes):
            if not continuous:
                axis.restart()
            axis.add(t, twist[i])
            self.noises[i] = NOISE_MARGIN * axis.noise + FLOOR
        if first:
            # Nothing contradicts a first sample yet. It stands in until there are three.
            self._measure_speeds(self._first_peaks, list(twist), [0.05] * 3)
        elif self._axes[0].history:
            self._changed |= bool(self._first_peaks)
            self._first_peaks.clear()
            noises = self.noises
            self._measure_speeds(self._peaks, [axis.history[-1][1] for axis in self._axes], noises)
            for i in range(3):
                self._measure_rates(i, asked[i] if asked else None)
                if not self._topped[i] and self._has_topped(
                    i, asked[i] if asked else 0.0, noises[i]
                ):
                    self._topped[i] = self._changed = True
        if self._changed:
            self._rebuild()

    def _measure_speeds(
        self, peaks: dict[str, float], twist: list[float], noises: list[float]
    ) -> None:
        sizes, speed = self._sizes, math.hypot(twist[0], twist[1])
        for i, (low, high, _, _) in enumerate(_AXES):
            if twist[i] > sizes[high] or -twist[i] > sizes[low]:
                self._offer(peaks, high, twist[i], noises[i])
                self._offer(peaks, low, -twist[i], noises[i])
        if speed > sizes['max_speed_xy']:
            self._offer(peaks, 'max_speed_xy', speed, max(noises[:2]))

    def _measure_rates(self, index: int, asked: float | None) -> None:
        """Measure over several spans: a short one sees the peak, a long one sees through noise."""
        axis, noise, (_, _, acc, decel) = self._axes[index], self.noises[index], _AXES[index]
        history, braking = axis.history, 0.0
        if len(history) < 5:
            return
        (t, velocity), least = history[-1], self._least_rates[index]
        for then, before in (history[-2], history[-5], history[0])[: 2 + (len(history) == 9)]:
            if abs(velocity - before) - 1.5 * noise > least * (t - then):
                blur = 0.75 * noise / (t - then)
                rate = abs(velocity - before) / (t - then) - blur
                # Through zero, the rate belongs to whichever side took most of the span.
                if abs(velocity) > abs(before):
                    self._offer(self._peaks, acc, rate, blur)
                elif asked is not None and (before - asked) * before > 0.0:
                    commanded = abs(before - asked) > 0.5 * abs(before - velocity)
                    if commanded and rate - blur > self._sizes[decel] * MARGIN:
                        braking = max(braking, rate)
        if braking:
            axis.stops.append(max(braking, axis.stops.pop()) if axis.stopping else braking)
            if len(axis.stops) >= STOPS:
                self._offer(self._peaks, decel, sorted(axis.stops)[-STOPS], 0.0)
        axis.stopping = bool(braking) or (axis.stopping and abs(velocity) < abs(before) - noise)

    def _has_topped(self, index: int, asked: float, noise: float) -> bool:
        history, top = self._axes[index].history, self.limits.axes[index][1 if asked > 0.0 else 0]
        if abs(asked) <= 1.15 * abs(top):
            self._content[index] = self._t
        if abs(self._t - self._content[index]) < INSISTED or len(history) < 9:
            return False
        return max(abs(velocity - top) for _, velocity in history) < 0.1 * abs(top) + noise

    def export_learned(self) -> dict[str, Any]:
        """Return the measured limits, and for each axis whether its top speed was reached."""
        return {'measured': dict(self.exceeded), 'topped': list(self._topped)}

    def import_learned(self, data: Mapping[str, Any]) -> None:
        """Take what `export_learned` gave."""
        self._peaks, self._older_peaks, self._age = {}, {}, 0.0
        self._topped = unpacked(data['topped'], (3,)).astype(bool).tolist()
        for name, value in dict(data['measured']).items():
            self._offer(self._peaks, name, _size(name, float(unpacked(value, ()))), 0.0)
            self._offers[name] = REPEATED
        self._rebuild()

    def _offer(self, peaks: dict[str, float], name: str, size: float, noise: float) -> None:
        limit = self._sizes[name]
        if size - noise > max(limit, limit * MARGIN):
            self._offers[name] += self._samples > SETTLED and size - 2.0 * noise > limit
            if size > peaks.get(name, -math.inf):
                peaks[name], self._changed = size, True

    def _rebuild(self) -> None:
        sizes: dict[str, float] = {}
        for peaks in self._peaks, self._older_peaks, self._first_peaks:
            for name, size in peaks.items():
                sizes[name] = max(size, sizes.get(name, size))
        self.exceeded = {
            name: -size if name in _LOWER or 'decel' in name else size
            for name, size in sorted(sizes.items())
        }
        widened = dataclasses.replace(self.given, **self.exceeded)
        self.limits = widened.resolved()
        # The top speed is met on the first straight, but the top turn may not be until a
        # controller depends on it. So a default is doubted as soon as its axis shows one wrong.
        guessed = 'acc_lim_theta' in sizes and not self.configured.is_given('max_vel_theta')
        roomy = {'max_vel_theta'} if guessed else set()
        roomy |= sizes.keys()
        roomy &= {
            name
            for names, topped in zip(_SPEEDS, self._topped, strict=True)
            if not topped
            for name in names
        }
        roomier = {name: HEADROOM * getattr(self.limits, name) for name in roomy}
        self.presumed = dataclasses.replace(self.limits, **roomier) if roomy else self.limits
