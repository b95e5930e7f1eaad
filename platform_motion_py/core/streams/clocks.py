"""Decides which streams are on another clock, and converts their stamps to the node's."""

import math
from typing import NamedTuple

from ..config.settings import MAX_TIMEOUT, Settings
from ..diagnostics.faults import Faults
from .clock_estimator import BUCKET_S, MIN_STEP_S, ClockEstimator
from .timeline import MAX_SKEW, Timeline

LOCALISER = 'localiser'  # the one stream whose messages may be late at their source
MAX_POSE_AGE_S = 10.0
SAME_CLOCK_S = 1.0  # streams whose least ages differ by less are taken to share a clock
MIN_PARTING_S = 0.03  # and those that move further apart, noise aside, no longer do
SETTLING_S, SETTLING_MESSAGES = 1.0, 5  # after which a stream's least age is known
MAX_LEAD_S = 0.015  # stamps that always lead their arrival by more are from another clock


class _Reference(NamedTuple):
    """How a stream was when it was last on the node's clock."""

    early_age: float  # the least age of its stamps up to a minute earlier, s
    least_age: float  # the least age then, s
    steps: float  # the sum of the clock's steps until then, s

    def has_stepped(self, clock: ClockEstimator) -> bool:
        """Return whether the clock has been seen to step since."""
        return abs(clock.steps - self.steps) > MIN_STEP_S

    def latency(self, clock: ClockEstimator) -> float:
        """Return the link's latency, from an age that was measured before the clock changed.

        A step is detected at once. A gradual change has biased the ages long before it is.
        """
        return self.least_age if self.has_stepped(clock) else self.early_age


class Clocks:
    """A clock estimator for each stream of measurements."""

    def __init__(self, faults: Faults, timeline: Timeline, *, after_jump: bool = False) -> None:
        """Start with no streams. `after_jump`, stamps from before the jump are still in flight."""
        self.offsets: dict[str, float] = {}  # s by which each followed clock is ahead
        self.suspect: set[str] = set()  # streams whose clock is not followed, yet seems to move
        self._faults, self._timeline = faults, timeline
        self._max_first_lead = math.inf if after_jump else MAX_SKEW + 1e-9
        self._clocks: dict[str, ClockEstimator] = {}
        self._references: dict[str, _Reference] = {}
        self._extra_delays: dict[str, float] = {}  # over the link's, of the quickest messages

    def restamp(
        self, stream: str, stamp: int, settings: Settings, moved_s: float = math.inf
    ) -> int:
        """Return on the node's clock the stamp (ns) of a measurement that has just arrived.

        `moved_s` is the time since the last measurement that its motion shows, if it does.
        """
        if not stamp:
            return 0
        now, arrival = self._timeline.now, self._timeline.arrival
        age = (now - stamp) * 1e-9
        clock = self._clocks.get(stream)
        mode = settings.stamp_clock
        if clock and mode != 'own' and stream not in self.offsets and clock.repeats(arrival, age):
            return stamp
        # A clock that was far off may have been set right, which starts its estimate afresh.
        synchronised = mode == 'auto' and -MAX_LEAD_S <= age <= SAME_CLOCK_S
        if clock is None or (synchronised and abs(self.offsets.get(stream, 0.0)) > MAX_POSE_AGE_S):
            clock = self._clocks[stream] = ClockEstimator(arrival, age)
            self._references.pop(stream, None)
        else:
            clock.observe(arrival, age, moved_s)
        foreign = mode == 'own' or self._is_foreign(stream, clock)
        if mode == 'shared' or not foreign:
            self.offsets.pop(stream, None)
            self._check(stream, clock, foreign=foreign)
            return stamp
        if reference := self._references.get(stream):
            latency = max(reference.latency(clock), settings.link_delay)
        else:
            latency = settings.link_delay + self._extra_delay(stream, clock, settings.link_delay)
        offset = clock.offset(clock.least_age(arrival) - latency)
        self.offsets[stream] = -offset
        return min(stamp + round(offset * 1e6) * 1000, now)

    def restamp_command(self, stamp: int, settings: Settings) -> int:
        """Return a command's stamp on the node's clock, or 0 if no known clock fits it.

        A command may come from this computer or from the robot's. The clock that makes it
        freshest is taken.
        """
        if not stamp or settings.stamp_clock == 'shared':
            return stamp
        now = self._timeline.now
        times = [stamp - round(ahead * 1e9) for ahead in (0.0, *self.offsets.values())]
        return max((t for t in times if -MAX_LEAD_S <= (now - t) * 1e-9 <= MAX_TIMEOUT), default=0)

    def _is_foreign(self, stream: str, clock: ClockEstimator) -> bool:
        """Return whether the stamps lead their arrival, are over a minute old, or have stepped."""
        arrival, reference = self._timeline.arrival, self._references.get(stream)
        if arrival - clock.first < BUCKET_S:
            max_lead = self._max_first_lead
        else:
            max_lead = 0.0 if stream in self.offsets else MAX_LEAD_S
        if clock.greatest_age < -max_lead:
            return True
        if reference:
            return reference.has_stepped(clock)
        # A localiser's first pose may have been latched long ago.
        latched = stream == LOCALISER and (clock.count == 1 or clock.pending_step < 0.0)
        return clock.least_age(arrival) > MAX_TIMEOUT and not latched

    def _check(self, stream: str, clock: ClockEstimator, *, foreign: bool) -> None:
        """Warn if stamps that are used as they are do not behave like the node's own."""
        arrival = self._timeline.arrival
        if not foreign and len(clock.minima) > 2:
            ages = clock.minima[1][1], clock.least_age(arrival)
            self._references[stream] = _Reference(*ages, clock.steps)
        drifted = abs(clock.drift) * len(clock.minima) * BUCKET_S > MIN_STEP_S
        if not drifted and (not foreign or clock.pending_step):
            self.suspect.discard(stream)
            return
        self.suspect.add(stream)
        least = clock.least_age(arrival)
        reference = self._references.get(stream)
        if -MAX_SKEW < least < MAX_TIMEOUT:  # Other stamps are dropped, with their own warning.
            change = least - (reference.latency(clock) if reference else clock.minima[0][1])
            name = 'pose' if stream == LOCALISER else stream
            self._faults.note('doubted: another clock', name, age=least, change=change)

    def _extra_delay(self, stream: str, clock: ClockEstimator, link_delay: float) -> float:
        """Return how much longer than `link_delay` a stream's quickest messages take.

        Streams that share a clock show that in the difference of their least ages.
        """
        arrival = self._timeline.arrival
        least = clock.least_age(arrival)
        peers = [self._clocks[name] for name in self.offsets if name not in (stream, LOCALISER)]
        differences = [least - peer.least_age(arrival) for peer in peers]
        if stream == LOCALISER:
            delay = _localiser_delay(least, differences, link_delay)
        else:
            delay = max([0.0, *(each for each in differences if abs(each) <= SAME_CLOCK_S)])
        joined = max(each.first for each in (clock, *peers))
        if arrival - joined <= SETTLING_S or clock.count <= SETTLING_MESSAGES:
            self._extra_delays[stream] = delay
        known = self._extra_delays.setdefault(stream, delay)
        return delay if abs(delay - known) <= clock.jitter.limit(MIN_PARTING_S) else known


def _localiser_delay(least_age: float, differences: list[float], link_delay: float) -> float:
    """Return a localiser's extra delay, given its least age less that of each robot's stream.

    It is on the robot's clock if that fits well, else on the node's, else on the robot's.
    """
    if close := [each for each in differences if -MIN_PARTING_S <= each <= SAME_CLOCK_S]:
        return max(close)
    if -MAX_SKEW <= least_age <= MAX_POSE_AGE_S:
        return least_age - link_delay
    possible = [each for each in differences if -SAME_CLOCK_S <= each <= MAX_POSE_AGE_S]
    return max(possible, default=0.0)
