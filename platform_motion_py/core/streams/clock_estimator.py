"""Estimates the clock that stamps one stream, from the ages of its messages.

A message's age, its arrival less its stamp, is the clock's offset plus the link's delay. A link
only adds delay, so the least ages show the clock. All times are in seconds.
"""

import collections
import dataclasses
import itertools
import math

from ..math.gate import Gate
from .timing import gap_limit, updated_period

BUCKET_S, BUCKETS = 1.0, 60  # the least age in each second is kept, for a minute
MIN_DRIFT_BUCKETS = 5
DRIFT_SIGNIFICANCE = 6.0  # times the scatter of the minima
# In s/s. Ages that rise faster are a link that slows down, since real clocks drift slowly.
MIN_DRIFT, MAX_DRIFT = -0.05, 0.006
MIN_STEP_S = 0.05
MIN_SPACING_S = 0.03  # between the messages that are observed, while their ages are alike
STEP_MESSAGES = 3  # in a row, to tell a step from one wrong or reordered stamp
MAX_REORDERING_S = 2.0
# A gap in the stream may hide a step. Ages must rise this far, and for this long, to be one.
MIN_HIDDEN_STEP_S, HIDDEN_STEP_WAIT_S = 1.0, 5.0
SLEW_TIME_S, MAX_SLEW_S = 0.5, 0.1

_Point = tuple[float, float]  # arrival and age


@dataclasses.dataclass(slots=True)
class _Step:
    """A change of the ages that has yet to be confirmed."""

    size: float
    due: float  # the earliest arrival that can confirm it
    evident: bool  # whether it applies meanwhile, since no delay or reordering looks like it
    ambiguous: bool  # whether a link that lost messages as its delay changed looks the same
    count: int = 1


class ClockEstimator:
    """Fits a line under the ages, and shifts it when the clock steps.

    A link that slows down or catches up leaves the stamps evenly spaced, whereas a step of the
    clock changes their spacing by as much as it changes their age.
    """

    def __init__(self, arrival: float, age: float) -> None:
        """Start from the first message."""
        self.first = arrival
        self.count = 1
        self.minima = collections.deque([(arrival, age)], maxlen=BUCKETS)
        self.drift = 0.0  # s/s by which the ages rise
        self.jitter = Gate()  # of the ages, from one message to the next
        self._spacing = Gate()  # of the intervals between stamps, about their period
        self._level = arrival, age  # a point on the line
        self._previous = arrival, age
        self._opened = arrival  # the start of the open bucket
        self._bucket = arrival, age  # its quickest message
        self._greatest = age, age  # in the last bucket and the open one
        self._interval = 0.0  # between the last two stamps
        self._period = 0.0
        self._step: _Step | None = None
        self._steps = 0.0  # the sum of those that are confirmed and not ambiguous
        self._offset: float | None = None

    def least_age(self, t: float) -> float:
        """Return the age that the quickest message would have at a time."""
        then, age = self._level
        return age + self.drift * min(t - then, BUCKETS * BUCKET_S)

    @property
    def greatest_age(self) -> float:
        """The greatest age in the last second or two."""
        return max(self._greatest)

    @property
    def pending_step(self) -> float:
        """The size of an evident step that has yet to be confirmed, or 0."""
        return self._step.size if self._step and self._step.evident else 0.0

    @property
    def steps(self) -> float:
        """The sum of the steps in age that only the clock can have caused."""
        if self._step and not self._step.ambiguous:
            return self._steps + self.pending_step
        return self._steps

    def repeats(self, arrival: float, age: float) -> bool:
        """Return whether a message is so like the last that observing it would only cost time."""
        arrived, before = self._previous
        soon = arrival - arrived < MIN_SPACING_S and not self._step
        return soon and abs(age - before) < MIN_SPACING_S

    def observe(self, arrival: float, age: float, moved_s: float = math.inf) -> None:
        """Update the estimate with a message, whose motion shows `moved_s` since the last."""
        arrived, before = self._previous
        self._previous = arrival, age
        interval = self._interval = arrival - arrived - (age - before)
        excess = age - self.least_age(arrival)
        limit = self.jitter.limit(MIN_STEP_S)
        self.count += 1
        step = self._step
        if step and excess / step.size > 0.5 and interval > 0.0:
            step.count += 1
            if step.count >= STEP_MESSAGES and arrival >= step.due:
                self._shift(step)
            return
        self._step = None
        if abs(excess) > limit:
            self._step = self._suspected(age - before, excess, moved_s)
        if self._step:
            return
        self.jitter.learn(abs(age - before), limit)
        if self._period:
            self._spacing.passes(abs(interval - self._period), MIN_STEP_S)
        if interval > 0.0:
            self._period = updated_period(self._period, interval)
        self._add(arrival, age, limit)

    def offset(self, wanted: float) -> float:
        """Return what to add to the last stamp. It slews to `wanted`, so that no output jumps."""
        if self._offset is None or abs(wanted - self._offset) > MAX_SLEW_S:
            self._offset = wanted
        elif self._interval > 0.0 and not self._step:
            interval = min(self._interval, SLEW_TIME_S)
            self._offset += self.drift * interval
            self._offset += (wanted - self._offset) * interval / SLEW_TIME_S
        return self._offset + self.pending_step

    def _suspected(self, change: float, excess: float, moved_s: float) -> _Step | None:
        """Return the step that would explain a `change` of age, and its `excess` over the line."""
        arrival, age = self._previous
        shortfall = self._period - self._interval
        irregular = abs(shortfall) > self._spacing.limit(MIN_STEP_S)
        if irregular and min(change / shortfall, excess / shortfall) > 0.5:
            size = shortfall if abs(shortfall - change) < self.jitter.limit(MIN_STEP_S) else change
            evident = size < 0.0 or self._interval < -MAX_REORDERING_S
            ambiguous = size < 0.0 <= age and moved_s > self._period - 0.5 * shortfall
            return _Step(size, arrival + self._period, evident, ambiguous)
        if min(change, excess) > MIN_HIDDEN_STEP_S and self._interval > gap_limit(self._period):
            return _Step(excess, arrival + HIDDEN_STEP_WAIT_S, evident=False, ambiguous=True)
        return None

    def _shift(self, step: _Step) -> None:
        """Move all that is known of the ages by a step that has been confirmed."""
        self._step = None
        size = step.size
        self._level = self._level[0], self._level[1] + size
        self._bucket = self._bucket[0], self._bucket[1] + size
        self.minima = collections.deque(((t, age + size) for t, age in self.minima), BUCKETS)
        self._greatest = self._greatest[0] + size, self._greatest[1] + size
        if not step.ambiguous:
            self._steps += size
        if self._offset is not None:
            self._offset += size

    def _add(self, arrival: float, age: float, limit: float) -> None:
        then, least = self._bucket
        if arrival - self._opened >= BUCKET_S:
            # A bucket far above the line shows a slower link, however long that lasts.
            if then > self.minima[-1][0] and least - self.least_age(then) <= limit:
                self.minima.append(self._bucket)
                if len(self.minima) >= MIN_DRIFT_BUCKETS:
                    self.drift = _drift(list(self.minima))
                self._level = then, min(a + self.drift * (then - t) for t, a in self.minima)
            self._opened = arrival
            self._bucket = arrival, age
            self._greatest = self._greatest[1], age
        elif age < least + self.drift * (arrival - then):
            self._bucket = arrival, age
        self._greatest = self._greatest[0], max(self._greatest[1], age)
        if age < self.least_age(arrival):
            self._level = arrival, age


def _drift(points: list[_Point]) -> float:
    """Return the slope of the points' lower convex hull at their mean time; 0 if insignificant.

    This is the linear-programming estimator of clock skew.
    """
    hull: list[_Point] = []
    for point in points:
        while len(hull) > 1 and _slope(hull[-2], hull[-1]) >= _slope(hull[-1], point):
            hull.pop()
        hull.append(point)
    middle, mean = (math.fsum(column) / len(points) for column in zip(*points, strict=True))
    first, last = next(edge for edge in itertools.pairwise(hull) if edge[1][0] >= middle)
    slope = _slope(first, last)
    scatter = mean - first[1] - slope * (middle - first[0])
    significant = abs(slope) * (points[-1][0] - points[0][0]) > DRIFT_SIGNIFICANCE * scatter
    return slope if significant and MIN_DRIFT <= slope <= MAX_DRIFT else 0.0


def _slope(a: _Point, b: _Point) -> float:
    return (b[1] - a[1]) / max(b[0] - a[0], 1e-9)
