"""What the robot has lately been measured to do, where that is more than its limits say."""

import collections
import dataclasses
import math
from collections.abc import Collection

from .geometry import Twist
from .limits import Limits

PERIOD = 0.035  # s; samples closer together than this say little about acceleration
MEMORY = 60.0  # s; a measurement counts for between one and two of these
MARGIN = 1.05  # how far past a limit a measurement must be, noise aside
NOISE_MARGIN = 3.0  # in standard deviations
FLOOR = 1e-3  # m/s or rad/s; the least noise that any source is assumed to have

_AXES = (
    ('min_vel_x', 'max_vel_x', 'acc_lim_x', 'decel_lim_x'),
    ('min_vel_y', 'max_vel_y', 'acc_lim_y', 'decel_lim_y'),
    ('max_vel_theta', 'max_vel_theta', 'acc_lim_theta', 'decel_lim_theta'),
)
_LOWER = ('min_vel_x', 'min_vel_y')


class _Axis:
    """One axis's recent velocity, with single stray samples taken out, and its noise."""

    def __init__(self) -> None:
        self.history: collections.deque[tuple[float, float]] = collections.deque(maxlen=9)
        self.noise = 0.0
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
            self.history.append((middle, sorted((a, b, c))[1]))
            # The median second difference of white noise is 1.65 standard deviations.
            self._kinks.append(abs(a - 2.0 * b + c))
            kink = sorted(self._kinks)[len(self._kinks) // 2]
            self._usual_kink += 0.02 * (kink - self._usual_kink)
            self.noise = max(kink, self._usual_kink) / 1.65


class Envelope:
    """Widens the limits to the measured speeds and accelerations.

    `limits` is the result, resolved. `exceeded` holds the measured value for each limit that
    it replaces.
    """

    def __init__(self, limits: Limits) -> None:
        """Start with nothing measured."""
        self._configured = limits
        self._axes = (_Axis(), _Axis(), _Axis())
        self._t = self._turnover = -math.inf
        # Peaks are stored as sizes, lower limits negated, so that larger is always wider.
        self._peaks: dict[str, float] = {}
        self._older_peaks: dict[str, float] = {}
        self._first_peaks: dict[str, float] = {}
        self._changed = False
        self.set_limits(limits)

    def set_limits(self, limits: Limits, names: Collection[str] = ()) -> None:
        """Take new limits, and forget the envelope of those that changed or are in `names`."""
        before, after = self._configured.resolved().as_dict(), limits.resolved().as_dict()
        for name in after:
            if name in names or before[name] != after[name]:
                for peaks in self._peaks, self._older_peaks, self._first_peaks:
                    peaks.pop(name, None)
        self._configured = limits
        self._sizes = {
            name: -value if name in _LOWER else abs(value) if 'decel' in name else value
            for name, value in after.items()
        }
        if after['max_speed_xy'] <= 0.0:
            self._sizes['max_speed_xy'] = math.inf
        self._rebuild()

    def observe(self, t: float, twist: Twist, *, continuous: bool) -> None:
        """Take one screened twist. It is `continuous` unless a gap or reset came before it."""
        if continuous and t - self._t < PERIOD:
            return
        first, self._t = self._t == -math.inf, t
        self._changed = False
        if not 0.0 <= t - self._turnover < MEMORY:
            recent = 0.0 <= t - self._turnover < 2.0 * MEMORY
            self._changed = bool(self._peaks or self._older_peaks)
            self._older_peaks, self._peaks, self._turnover = self._peaks if recent else {}, {}, t
        for axis, velocity in zip(self._axes, twist, strict=True):
            if not continuous:
                axis.restart()
            axis.add(t, velocity)
        if first:
            # Nothing contradicts a first sample yet. It stands in until there are three.
            self._measure_speeds(self._first_peaks, list(twist), [0.05] * 3)
        elif self._axes[0].history:
            self._changed |= bool(self._first_peaks)
            self._first_peaks.clear()
            noises = [NOISE_MARGIN * axis.noise + FLOOR for axis in self._axes]
            self._measure_speeds(self._peaks, [axis.history[-1][1] for axis in self._axes], noises)
            for axis, names, noise in zip(self._axes, _AXES, noises, strict=True):
                self._measure_rates(axis, names[2], names[3], noise)
        if self._changed:
            self._rebuild()

    def _measure_speeds(
        self, peaks: dict[str, float], twist: list[float], noises: list[float]
    ) -> None:
        for (low, high, _, _), velocity, noise in zip(_AXES, twist, noises, strict=True):
            self._offer(peaks, high, velocity, noise)
            self._offer(peaks, low, -velocity, noise)
        self._offer(peaks, 'max_speed_xy', math.hypot(twist[0], twist[1]), max(noises[:2]))

    def _measure_rates(self, axis: _Axis, acc: str, decel: str, noise: float) -> None:
        """Measure over several spans: a short one sees the peak, a long one sees through noise."""
        if len(axis.history) < 5:
            return
        t, velocity = axis.history[-1]
        for back in 2, 5, 9:
            if back <= len(axis.history):
                then, before = axis.history[-back]
                rate, blur = abs(velocity - before) / (t - then), 1.5 * noise / (t - then)
                # Through zero, the rate belongs to whichever side took most of the span.
                name = acc if abs(velocity) > abs(before) else decel
                self._offer(self._peaks, name, rate - 0.5 * blur, 0.5 * blur)

    def _offer(self, peaks: dict[str, float], name: str, size: float, noise: float) -> None:
        limit = self._sizes[name]
        if size - noise > max(limit, limit * MARGIN) and size > peaks.get(name, -math.inf):
            peaks[name] = size
            self._changed = True

    def _rebuild(self) -> None:
        sizes: dict[str, float] = {}
        for peaks in self._peaks, self._older_peaks, self._first_peaks:
            for name, size in peaks.items():
                sizes[name] = max(size, sizes.get(name, size))
        self.exceeded = {
            name: -size if name in _LOWER or 'decel' in name else size
            for name, size in sorted(sizes.items())
        }
        widened = dataclasses.replace(self._configured.resolved(), **self.exceeded)
        self.limits = widened.resolved()
