"""The one account of time: what a stream's stamps are worth, and when each message really was."""

import math

from ..config.settings import MAX_TIMEOUT
from ..diagnostics.faults import BadInput, Faults
from .cadence import Cadence
from .timeline import MAX_SKEW, Timeline

SAME_INSTANT = 0.0009  # s; stamps closer than this tell nothing of the time between them
STALLS = 3  # times in a row that a stamp stands still while time passes, for it to be coarse
TICKING = 2.5  # s without such a stall, after which the stamps are taken at their word again


class Stamps:
    """Checks one stream's stamps against the clock, and keeps its age and rate.

    Stamps that are coarse, or whose fraction is in the wrong unit, stand still while messages go
    on arriving. They are right just after each tick, where their age is least. The messages in
    between are given that same age.
    """

    def __init__(self, stream: str, faults: Faults, timeline: Timeline) -> None:
        """Start with nothing heard. `stream` is its name for the user."""
        self.stream = stream
        self.newest = -math.inf  # the time of the newest message that was used, s
        self.interval = 0.0  # s between those, on average
        self._faults, self._timeline = faults, timeline
        self._last = -math.inf, -math.inf  # the previous message's stamp and arrival
        self._stalls, self._stalled = 0, -math.inf
        self._ticked = -math.inf
        self._least_age = math.inf
        self._cadence = Cadence()

    def time_of(self, stamp: int, timeout: float, limit: str = 'odom_timeout') -> float:
        """Return the time of a message that has just arrived, or raise BadInput.

        `limit` names the parameter that sets the timeout, if one does.
        """
        now, arrival = self._timeline.now, self._timeline.arrival
        if not stamp:
            self._faults.note(
                f'{self.stream} mended: no stamp',
                f'{self.stream} has a zero stamp, so its arrival time is used and its latency '
                'cannot be made up: stamp it at the source',
            )
            return arrival
        t = self._refined(self._timeline.seconds(stamp), arrival)
        if not -MAX_SKEW - 1e-9 <= arrival - t <= timeout + 1e-9:
            ratio = stamp / now if now else math.inf
            raise _off_the_clock(arrival - t, timeout, ratio, limit)
        return t

    def use(self, t: float) -> None:
        """Count a message of this time as used."""
        if t > self.newest:
            if self.newest > -math.inf:
                gap = t - self.newest
                # One long silence is no change of rate.
                self.interval += 0.05 * (min(gap, 4.0 * self.interval) - self.interval)
                self.interval = self.interval or gap
            self.newest = t
        self.hear()
        self._faults.use(self.stream)

    def hear(self) -> None:
        """Count a message as a sign that the link is alive."""
        self._cadence.add(self._timeline.arrival)

    def overdue(self, now: float) -> float:
        """Return the s since a message was last heard, if the next is clearly overdue; else 0."""
        return self._cadence.overdue(now, self.interval)

    def _refined(self, t: float, arrival: float) -> float:
        (then, arrived), self._last = self._last, (t, arrival)
        age, waited = arrival - t, arrival - arrived
        if waited > 4.0 * SAME_INSTANT and 0.0 <= t - then < min(SAME_INSTANT, 0.05 * waited):
            self._stalls, self._stalled = self._stalls + 1, arrival
            self._least_age = min(self._least_age, arrived - then)
            if self._stalls > 1 and arrival - self._ticked > TICKING:
                return t  # It never ticks: these are repeats of one old message.
        else:
            self._ticked = arrival
            if arrival - self._stalled > TICKING:
                self._stalls, self._least_age = 0, math.inf
                return t
            # Rising a little with each tick, so that it follows a link that has slowed down.
            self._least_age = min(age, self._least_age + 0.002)
        if self._stalls < STALLS:
            return t
        self._faults.note(
            f'{self.stream} mended: coarse stamps',
            f'{self.stream} stamps stand still while messages go on arriving, so arrival times '
            'fill in: check that the stamps are not rounded, and that nanosec holds nanoseconds',
        )
        return max(t, arrival - self._least_age)


def _off_the_clock(age: float, timeout: float, ratio: float, limit: str) -> BadInput:
    cure = (
        'check that use_sim_time is the same on every node; and synchronise the clocks, or set '
        'stamp_clock: own'
    )
    for factor in 1e3, 1e6, 1e9:
        if abs(age) > 3600.0 and min(abs(ratio / factor - 1.0), abs(ratio * factor - 1.0)) < 1e-3:
            cure = f'the stamps are off by a factor of {factor:,.0f}, so check their unit'
    if age < 0.0:
        return BadInput('stamped in the future', f'is stamped {-age:.3f} s ahead of now: {cure}')
    if limit and age < MAX_TIMEOUT:
        cure = f'if it really is that late, raise {limit}; or else {cure}'
    return BadInput(
        'too old', f'is stamped {age:.3f} s before now, over the {timeout:g} s limit: {cure}'
    )
