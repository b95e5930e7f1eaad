"""Widens the limits to what the robot has lately been measured to do."""

import collections
import dataclasses
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ..config.limits import Limits
from ..math.geometry import clip
from ..math.packing import unpacked
from ..streams.sample import Sample

MIN_MOTION = 0.02  # m/s or rad/s
SPANS = 2, 5, 9  # samples; a short span sees the peak of a rate, a long one sees through noise
MEMORY_S = 60.0  # of motion; a peak counts for between one and two of these
MARGIN = 1.05  # times a limit that a measurement must exceed, noise aside
NOISE_SIGMAS, NOISE_FLOOR = 3.0, 1e-3
MIN_STOPS = 3  # commanded stops that must agree before a braking limit is widened
HEADROOM = 2.0  # times a measured speed that is presumed within reach
SATURATION_S = 0.6  # of being asked for more, after which a base that could would have begun to
MIN_SAMPLES, MIN_EXCESSES = 25, 6  # before the noise is known; and beyond a limit, for a warning

_AXES = (
    ('min_vel_x', 'max_vel_x', 'acc_lim_x', 'decel_lim_x'),
    ('min_vel_y', 'max_vel_y', 'acc_lim_y', 'decel_lim_y'),
    ('max_vel_theta', 'max_vel_theta', 'acc_lim_theta', 'decel_lim_theta'),
)
_SPEED_AXES = {name: i for i, axis in enumerate(_AXES) for name in axis[:2]} | {'max_speed_xy': 0}


class _Axis:
    """One axis's recent velocities after a median filter, their noise, and its hardest stops."""

    def __init__(self) -> None:
        self.velocities: collections.deque[float] = collections.deque(maxlen=SPANS[-1])
        self.stops: collections.deque[float] = collections.deque([0.0], maxlen=2 * MIN_STOPS)
        self.stopping = False  # whether the last of those is still going on
        self.content = 0.0  # when it was last not asked for more than its top speed
        self.least_rate = 0.0  # the lesser of the configured acceleration and deceleration
        self._curvatures: collections.deque[float] = collections.deque(maxlen=7)
        self._usual_curvature = 0.0

    def add(self, a: float, b: float, c: float) -> float:
        """Add the middle of three velocities; return the most that noise is likely to add."""
        # A median of three keeps steps and ramps as they are, and removes a lone spike.
        self.velocities.append(clip(b, a, c) if a < c else clip(b, c, a))
        # The median second difference of white noise is 1.65 standard deviations.
        self._curvatures.append(abs(a - 2.0 * b + c))
        median = sorted(self._curvatures)[len(self._curvatures) // 2]
        self._usual_curvature += 0.02 * (median - self._usual_curvature)
        return NOISE_SIGMAS * max(median, self._usual_curvature) / 1.65 + NOISE_FLOOR


class Envelope:
    """The configured limits, widened by the measured peaks of speed and acceleration.

    A measured speed is only the least that the base can do, until it has been asked for more and
    has stayed there. So `presumed`, which commands are clamped to, leaves headroom above it.
    """

    def __init__(self, limits: Limits) -> None:
        """Start with nothing measured."""
        self.configured = limits
        self.exceeded: dict[str, float] = {}  # the measured value for each limit that it replaces
        self.noises = [NOISE_FLOOR] * 3  # the most that noise is likely to change each velocity by
        self.saturated = [False] * 3  # by axis: whether it was asked for more, and stayed
        self._axes = _Axis(), _Axis(), _Axis()
        self._recent: collections.deque[Sample] = collections.deque(maxlen=SPANS[-1] + 1)
        # Magnitudes by limit: from the first sample alone, of this period, and of the last.
        self._first, self._peaks, self._older = (dict[str, float]() for _ in range(3))
        self._excesses: collections.Counter[str] = collections.Counter()
        self._t, self._age_s, self._samples, self._changed = -math.inf, 0.0, 0, False
        self.set_limits(limits)

    def set_limits(self, limits: Limits, names: Collection[str] = ()) -> list[str]:
        """Take new limits. Forget the peaks of those that changed or are named; return those."""
        before, after = self.configured.resolved().as_dict(), limits.resolved().as_dict()
        changed = [name for name in after if name in names or before[name] != after[name]]
        for name in changed:
            for table in self._first, self._peaks, self._older, self._excesses:
                table.pop(name, None)
        for axis, (*_, acceleration, deceleration) in zip(self._axes, _AXES, strict=True):
            axis.least_rate = min(after[acceleration], abs(after[deceleration]))
            if deceleration in changed:
                axis.stops.extend([0.0] * 2 * MIN_STOPS)
        if before != after:
            self.saturated = [False] * 3
        self.configured, self._resolved = limits, limits.resolved()
        self.braking_follows = [not getattr(limits, axis[3]) for axis in _AXES]
        self._sizes = {name: _magnitude(name, value) for name, value in after.items()}
        if after['max_speed_xy'] <= 0.0:
            self._sizes['max_speed_xy'] = math.inf
        self._update()
        return changed

    @property
    def contradicted(self) -> frozenset[str]:
        """The limits that were given, and that were exceeded too often for that to be noise."""
        often = (name for name in self.exceeded if self._excesses[name] >= MIN_EXCESSES)
        return frozenset(filter(self.configured.is_given, often))

    def observe(self, sample: Sample, asked: Sequence[float] | None, *, continuous: bool) -> None:
        """Measure a sample, given the twist that was commanded for it, if any."""
        t, twist, self._changed = sample.t, sample.twist, False
        if continuous and max(map(abs, twist)) > MIN_MOTION + self.noises[2]:
            self._age_s += clip(t - self._t, 0.0, 1.0)
        self._t, self._samples = t, self._samples + 1
        if self._age_s > MEMORY_S:
            self._excesses &= collections.Counter(dict.fromkeys(self._peaks, MIN_EXCESSES))
            self._older, self._peaks, self._age_s = self._peaks, {}, 0.0
            self.saturated, self._changed = [False] * 3, True
        if not continuous:
            self._recent.clear()
            for axis in self._axes:
                axis.velocities.clear()
        self._recent.append(sample)
        if self._samples == 1:  # It stands in until there are three samples for a median.
            self._measure_speeds(self._first, twist, [0.05] * 3)
        elif len(self._recent) >= 3:
            self._changed, self._first = self._changed or bool(self._first), {}
            self._measure(asked)
        if self._changed:
            self._update()

    def export_learned(self) -> dict[str, Any]:
        """Return the measured limits, and for each axis whether its top speed was reached."""
        return {'measured': dict(self.exceeded), 'topped': list(self.saturated)}

    def import_learned(self, data: Mapping[str, Any]) -> None:
        """Restore what `export_learned` gave."""
        self.saturated = unpacked(data['topped'], (3,)).astype(bool).tolist()
        for name, value in dict(data['measured']).items():
            self._offer(self._peaks, name, _magnitude(name, float(unpacked(value, ()))), 0.0)
            self._excesses[name] = MIN_EXCESSES
        self._update()

    def _measure(self, asked: Sequence[float] | None) -> None:
        """Measure the sample before the newest, which a median can filter."""
        recent, axes = self._recent, self._axes
        self.noises = [*map(_Axis.add, axes, recent[-3].twist, recent[-2].twist, recent[-1].twist)]
        self._measure_speeds(self._peaks, [axis.velocities[-1] for axis in axes], self.noises)
        count, t = len(axes[0].velocities), recent[-2].t
        spans = [(span, t - recent[-1 - span].t) for span in SPANS if span <= count]
        for i in range(3):
            if count >= SPANS[1]:
                self._measure_rates(i, spans, asked[i] if asked else None)
            if not self.saturated[i] and self._saturates(i, asked[i] if asked else 0.0):
                self.saturated[i] = self._changed = True

    def _measure_speeds(
        self, peaks: dict[str, float], twist: Sequence[float], noises: list[float]
    ) -> None:
        for (low, high, _, _), velocity, noise in zip(_AXES, twist, noises, strict=True):
            self._offer(peaks, high if velocity > 0.0 else low, abs(velocity), noise)
        self._offer(peaks, 'max_speed_xy', math.hypot(twist[0], twist[1]), max(noises[:2]))

    def _measure_rates(self, i: int, spans: list[tuple[int, float]], asked: float | None) -> None:
        """Measure an axis's rate over each span, which is given in samples and in seconds."""
        axis, noise, (_, _, acceleration, deceleration) = self._axes[i], self.noises[i], _AXES[i]
        velocity, braking = axis.velocities[-1], 0.0
        for span, duration in spans:
            before = axis.velocities[-span]
            if abs(velocity - before) - 1.5 * noise > axis.least_rate * duration:
                blur = 0.75 * noise / duration
                rate = abs(velocity - before) / duration - blur
                # Through zero, the rate belongs to whichever side took most of the span.
                if abs(velocity) > abs(before):
                    self._offer(self._peaks, acceleration, rate, blur)
                elif asked is not None and (before - asked) * before > 0.0:
                    commanded = abs(before - asked) > 0.5 * abs(before - velocity)
                    if commanded and rate - blur > self._sizes[deceleration] * MARGIN:
                        braking = max(braking, rate)
        if braking:
            axis.stops.append(max(braking, axis.stops.pop()) if axis.stopping else braking)
            if len(axis.stops) >= MIN_STOPS:
                self._offer(self._peaks, deceleration, sorted(axis.stops)[-MIN_STOPS], 0.0)
        axis.stopping = bool(braking) or (axis.stopping and abs(velocity) < abs(before) - noise)

    def _saturates(self, i: int, asked: float) -> bool:
        axis, top = self._axes[i], self.limits.axes[i][asked > 0.0]
        if abs(asked) <= 1.15 * abs(top):
            axis.content = self._t
        if abs(self._t - axis.content) < SATURATION_S or len(axis.velocities) < SPANS[-1]:
            return False
        margin = 0.1 * abs(top) + self.noises[i]
        return all(abs(velocity - top) < margin for velocity in axis.velocities)

    def _offer(self, peaks: dict[str, float], name: str, size: float, noise: float) -> None:
        limit = self._sizes[name]
        if size - noise > limit and size - noise > limit * MARGIN:
            self._excesses[name] += self._samples > MIN_SAMPLES and size - 2.0 * noise > limit
            if size > peaks.get(name, -math.inf):
                peaks[name], self._changed = size, True

    def _update(self) -> None:
        tables = self._first, self._peaks, self._older
        self.exceeded = {
            name: _signed(name, max(table.get(name, -math.inf) for table in tables))
            for name in sorted({name for table in tables for name in table})
        }
        self.limits = dataclasses.replace(self._resolved, **self.exceeded).resolved()
        roomier = {
            name: HEADROOM * value
            for name, value in self.exceeded.items()
            if name in _SPEED_AXES and not self.saturated[_SPEED_AXES[name]]
        }
        # The top speed is met on the first straight, but the top turn may not be until it matters.
        # So its default is not relied on, once the base has exceeded its yaw acceleration.
        default = self.limits.max_vel_theta == Limits.max_vel_theta
        if default and 'acc_lim_theta' in self.exceeded and not self.saturated[2]:
            roomier['max_vel_theta'] = HEADROOM * Limits.max_vel_theta
        self.presumed = dataclasses.replace(self.limits, **roomier) if roomier else self.limits


def _magnitude(name: str, value: float) -> float:
    """Return a limit so that larger is always wider."""
    return -value if name.startswith('min_vel') else abs(value) if 'decel' in name else value


def _signed(name: str, magnitude: float) -> float:
    return -magnitude if name.startswith(('min_vel', 'decel')) else magnitude
