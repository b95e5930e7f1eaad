"""One stream's timing: the validity of its stamps, its period, and what counts as a gap."""

import collections
import math

from ..diagnostics.faults import BadInput, Faults
from ..math.geometry import clip
from ..math.hysteresis import Hysteresis
from .timeline import MAX_SKEW, Timeline

MIN_GAP_S, GAP_PERIODS = 0.3, 3.0
SAME_INSTANT_S = 0.0009  # stamps closer than this say nothing about the time between them
TICK_TIMEOUT_S = 2.5  # coarse stamps advance at least this often
AGE_MEMORY_S = 30.0
MIN_MESSAGES = 10  # before a stream can be overdue
# On a link that delivers in bursts, three pauses in a minute raise the timeout to 1.5 times the
# shortest of them, up to 0.75 s.
BURSTS, BURST_MEMORY_S, BURST_MARGIN, MAX_BURST_TIMEOUT_S = 3, 60.0, 1.5, 0.75


def gap_limit(period: float) -> float:
    """Return the longest interval that is only a lost message or two, and not a gap."""
    return max(MIN_GAP_S, GAP_PERIODS * period)


def updated_period(period: float, interval: float) -> float:
    """Return the running mean of a stream's intervals, which one long gap hardly changes."""
    return period + 0.05 * (min(interval, 4.0 * period) - period) if period else interval


class StreamTiming:
    """Checks a stream's stamps against the clock, and tracks its age and rate. Times are in s."""

    def __init__(self, stream: str, faults: Faults, timeline: Timeline) -> None:
        """Start with no messages. `stream` is its name in the diagnostics."""
        self.stream = stream
        self.newest = -math.inf  # the time of the newest accepted message
        self.period = 0.0
        self.age, self.age_variance = 0.0, 0.0  # of the messages on arrival, lately
        self.resumed = -math.inf  # the arrival of the first message after the last gap
        self._faults, self._timeline = faults, timeline
        self._arrived, self._count = -math.inf, 0
        self._pauses: collections.deque[tuple[float, float]] = collections.deque(maxlen=BURSTS)
        self._previous = -math.inf, -math.inf  # the last message's stamp and arrival
        self._coarse = Hysteresis(3, 1)
        self._stalled = self._ticked = -math.inf
        self._least_age = math.inf

    def time_of(self, stamp: int, timeout: float) -> float:
        """Return the time of a measurement that has just arrived, or raise BadInput."""
        if not stamp:
            self._faults.note('mended: no stamp', self.stream)
            return self._timeline.arrival
        return self.checked(self._refined(self._timeline.seconds(stamp)), timeout)

    def checked(self, t: float, timeout: float) -> float:
        """Return a time if it is neither older than `timeout` nor ahead; else raise BadInput."""
        age = self._timeline.arrival - t
        if age < -MAX_SKEW - 1e-9:
            raise BadInput('stamped in the future', lead=-age)
        if age > timeout + 1e-9:
            raise BadInput('too old', age=age, timeout=timeout)
        return t

    def accept(self, t: float) -> None:
        """Count an accepted message of this time."""
        if t - self.newest > SAME_INSTANT_S and self._count:
            self.period = updated_period(self.period, t - self.newest)
        weight = clip(self.period / AGE_MEMORY_S, 1.0 / (self._count + 1), 1.0)
        deviation = self._timeline.arrival - t - self.age
        self.age += weight * deviation
        self.age_variance = (1.0 - weight) * (self.age_variance + weight * deviation**2)
        self.newest = max(t, self.newest)
        self.keep_alive()
        self._faults.accept(self.stream)

    def keep_alive(self) -> None:
        """Count a message as a sign that the link is alive."""
        arrival = self._timeline.arrival
        pause = arrival - self._arrived
        if pause > MIN_GAP_S / BURST_MARGIN:
            if self._count:
                self._pauses.append((arrival, pause))
            if pause > gap_limit(self.period):
                self.resumed = arrival
        self._arrived, self._count = arrival, self._count + 1

    def overdue(self, now: float) -> float:
        """Return the time since the last arrival if the next one is overdue, and else 0."""
        silence, pauses = now - self._arrived, self._pauses
        if silence <= gap_limit(self.period) or self._count < MIN_MESSAGES:
            return 0.0
        bursty = len(pauses) == BURSTS and now - pauses[0][0] < BURST_MEMORY_S
        usual = min(length for _, length in pauses) if bursty else 0.0
        return silence if silence > min(BURST_MARGIN * usual, MAX_BURST_TIMEOUT_S) else 0.0

    def _refined(self, t: float) -> float:
        """Return a better time for a stamp that stands still while messages go on arriving.

        Such stamps are right just after each tick, where their age is least. The messages in
        between are given that same age.
        """
        arrival = self._timeline.arrival
        (then, arrived), self._previous = self._previous, (t, arrival)
        waited = arrival - arrived
        if waited > 4.0 * SAME_INSTANT_S and 0.0 <= t - then < min(SAME_INSTANT_S, 0.05 * waited):
            self._stalled, self._least_age = arrival, min(self._least_age, arrived - then)
            if arrival - self._ticked > TICK_TIMEOUT_S:
                return t  # It never ticks, so these are repeats of one old message.
            self._coarse.update(True)
        else:
            self._ticked = arrival
            if arrival - self._stalled > TICK_TIMEOUT_S:
                self._coarse.update(False)
                self._least_age = math.inf
            elif not self._coarse.active:  # A busy computer makes a few very quick stamps look so.
                self._coarse.update(False, 0.25)
            # It rises a little with each tick, to follow a link that has slowed down.
            self._least_age = min(arrival - t, self._least_age + 0.002)
        if not self._coarse.active:
            return t
        self._faults.note('mended: coarse stamps', self.stream)
        return max(t, arrival - self._least_age)
