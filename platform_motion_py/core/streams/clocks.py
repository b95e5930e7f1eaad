"""Brings the stamps of other clocks onto ours; or, where they should be ours, checks them."""

import math

from ..config.settings import Settings
from ..diagnostics.faults import Faults
from .least_delay import KEPT
from .stream_clock import StreamClock
from .timeline import MAX_SKEW, Timeline

LOCALISER = 'localiser'  # the one stream whose messages may be late at their source
NEAR = 1.0  # s; streams whose least ages differ by less are taken to be of one clock
LATEST = 10.0  # s that a localiser may take
SETTLED = 1.0, 5  # s and messages, after which a stream's latency is known
PARTED = 0.03  # s by which two streams must move apart, noise aside, to be of two clocks
AHEAD = 0.015  # s; stamps that are always further ahead of their arrival are worth a warning
DRIFTED = 0.05  # s; and so is this much drift

_CURE = 'synchronise the clocks, or set stamp_clock: own'


class Clocks:
    """One `StreamClock` for each stream of measurements, and which of them are the same clock."""

    def __init__(self, faults: Faults, timeline: Timeline) -> None:
        """Start with nothing heard."""
        self.offsets: dict[str, float] = {}  # s that each stream's clock is ahead, with `own`
        self._faults, self._timeline = faults, timeline
        self._clocks: dict[str, StreamClock] = {}
        self._spacings: dict[str, float] = {}  # s from the link's delay to each stream's least
        self._oldest: dict[str, float] = {}  # each stream's greatest age in this second
        self._doubted = -math.inf

    @property
    def in_doubt(self) -> bool:
        """Whether a clock that should be ours has lately been seen not to be."""
        return self._timeline.arrival - self._doubted < KEPT

    def restamp(self, stream: str, stamp: int, settings: Settings) -> int:
        """Return on our clock the stamp (ns) of a measurement that has just arrived."""
        if not stamp:
            return 0
        now, arrival = self._timeline.now, self._timeline.arrival
        age, clock = (now - stamp) * 1e-9, self._clocks.get(stream)
        if clock is None:
            clock = self._clocks[stream] = StreamClock(arrival, age)
            renewed, self._oldest[stream] = False, age
        else:
            renewed = clock.observe(arrival, age)
        if settings.stamp_clock == 'shared':
            if age > self._oldest[stream]:
                self._oldest[stream] = age
            if renewed:
                self._check(stream, clock, self._oldest[stream])
                self._oldest[stream] = age
            return stamp
        latency = settings.link_delay + self._spacing(stream, clock, settings.link_delay)
        offset = clock.offset(clock.delay.at(arrival) - latency)
        self.offsets[stream] = -offset
        return min(stamp + round(offset * 1e6) * 1000, now)

    def restamp_command(self, stamp: int, settings: Settings) -> int:
        """Return a command's stamp on our clock, or 0 if no known clock fits it.

        A command may come from this computer or from the robot's. It is of the clock by which it
        is freshest.
        """
        if not stamp or settings.stamp_clock == 'shared':
            return stamp
        now = self._timeline.now
        times = [stamp - round(ahead * 1e9) for ahead in (0.0, *self.offsets.values())]
        return max((t for t in times if -AHEAD <= (now - t) * 1e-9 <= LATEST), default=0)

    def _spacing(self, stream: str, clock: StreamClock, link_delay: float) -> float:
        """Return how much longer than the link a stream's quickest messages take."""
        arrival = self._timeline.arrival
        least = clock.delay.at(arrival)
        peers = [each for name, each in self._clocks.items() if name not in (stream, LOCALISER)]
        others = [least - peer.delay.at(arrival) for peer in peers]
        shown = [0.0, *(gap for gap in others if abs(gap) <= NEAR)]
        if stream == LOCALISER:
            # Of the robot's clock if that fits well, else of ours, else of the robot's after all.
            shown = (
                [gap for gap in others if -PARTED <= gap <= NEAR]
                or [least - link_delay] * (-MAX_SKEW <= least <= LATEST)
                or [gap for gap in others if -NEAR <= gap <= LATEST]
                or [0.0]
            )
        joined = max(each.first for each in (clock, *peers))
        if arrival - joined <= SETTLED[0] or clock.count <= SETTLED[1]:
            self._spacings[stream] = max(shown)
        # While the streams keep their spacing they share a clock. One that parts goes on alone.
        known = self._spacings.setdefault(stream, max(shown))
        return max(shown) if abs(max(shown) - known) <= clock.jitter.limit(PARTED) else known

    def _check(self, stream: str, clock: StreamClock, oldest: float) -> None:
        name = 'pose' if stream == LOCALISER else stream
        (when, step), drift, minima = clock.stepped, clock.delay.drift, clock.delay.minima
        if self._timeline.arrival - when < KEPT:
            seen = f'stepped by {step:+.2f} s, as when their clock is set'
        elif abs(drift) * (minima[-1][0] - minima[0][0]) > DRIFTED and len(minima) > 7:
            way = 'gain' if drift < 0.0 else 'lose'
            seen = f'{way} {abs(drift) * 1e3:.1f} ms a second on their arrival, as a clock drifts'
        elif -MAX_SKEW <= oldest < -AHEAD:
            seen = f'are at least {-oldest * 1e3:.0f} ms ahead of their arrival, by another clock'
        else:
            return
        self._doubted = self._timeline.arrival
        self._faults.note(f'{name} doubted: another clock', f'{name} stamps {seen}: {_CURE}')
