"""The clock that stamps one stream, as its arrivals show it: offset, drift and steps."""

import dataclasses
import math

from .gate import Gate
from .least_delay import LeastDelay

LEAST_STEP = 0.05  # s; a smaller step is followed as drift is
CONFIRMED = 3  # messages in a row that make a step of a stray or a reordered stamp
AFTER_SILENCE = 5.0  # s that higher ages must last, where a silence hides how they came about
REORDERED = 2.0  # s; no message is overtaken by more
SLEW = 0.5  # s; time constant with which the offset follows its estimate
FAR = 0.1  # s from its estimate, past which the offset jumps there


@dataclasses.dataclass(slots=True)
class _Step:
    """A change in the ages that has yet to last."""

    size: float  # s
    due: float  # the earliest that it is believed
    delay: LeastDelay  # of the messages since
    evident: bool  # whether it applies meanwhile, since no delay or reordering could look like it
    count: int = 1


class StreamClock:
    """Tells a step of the clock from a change in the link's delay.

    A link that slows down or catches up leaves the stamps evenly spaced. A step breaks their
    rhythm, by as much as it changes their ages. Times are seconds.
    """

    def __init__(self, arrival: float, age: float) -> None:
        """Start from the first message, whose `age` is its arrival less its stamp."""
        self.delay = LeastDelay(arrival, age)
        self.jitter = Gate()  # of the ages, over the least
        self.first, self.count = arrival, 1
        self.stepped = -math.inf, 0.0  # when a known clock last stepped, and how far forward
        self._stamp, self._gap, self._period = arrival - age, 0.0, 0.0
        self._step: _Step | None = None
        self._offset: float | None = None

    def observe(self, arrival: float, age: float) -> bool:
        """Take a message, and tell whether the estimate was renewed, as it is once a second."""
        stamp, excess = arrival - age, age - self.delay.at(arrival)
        self._gap, self._stamp = stamp - self._stamp, stamp
        self.count += 1
        limit, step = self.jitter.limit(LEAST_STEP), self._step
        if abs(excess) > limit:
            if step and excess * step.size > 0.0:
                return self._confirm(step, arrival, age)
            size = min(max(self._period - self._gap, excess - limit), excess)
            if (self._period - self._gap) / excess > 0.5:
                self._suspect(size, arrival, age, self._period)  # A burst is no step.
                return False
            if excess > 0.0 and self._gap > 3.0 * self._period + limit:
                self._suspect(excess, arrival, age, AFTER_SILENCE)
                return False
        self._step = None
        self.jitter.learn(abs(excess), limit)
        if self._gap > 0.0:
            self._period += 0.1 * (min(self._gap, 4.0 * self._period) - self._period)
            self._period = self._period or self._gap
        return self.delay.add(arrival, age)

    def offset(self, wanted: float) -> float:
        """Return what to add to the last stamp. It slews to the `wanted` offset, with no jump."""
        if self._offset is None or abs(wanted - self._offset) > FAR:
            self._offset = wanted
        elif self._gap > 0.0 and not self._step:
            gap = min(self._gap, SLEW)
            self._offset += self.delay.drift * gap
            self._offset += (wanted - self._offset) * gap / SLEW
        return self._offset + (self._step.size if self._step and self._step.evident else 0.0)

    def _suspect(self, size: float, arrival: float, age: float, wait: float) -> None:
        delay, evident = LeastDelay(arrival, age, self.delay.drift), self._gap < -REORDERED
        self._step = _Step(size, arrival + wait, delay, evident or size < 0.0)

    def _confirm(self, step: _Step, arrival: float, age: float) -> bool:
        step.delay.add(arrival, age)
        step.count += 1
        if step.count < CONFIRMED or arrival < step.due:
            return False
        if len(self.delay.minima) >= CONFIRMED:
            self.stepped = arrival, -step.size
        if self._offset is not None:
            self._offset += step.size
        self.delay, self._step = step.delay, None
        return True
