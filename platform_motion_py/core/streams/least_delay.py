"""The least of a stream's ages, arrival less stamp: its clock's offset plus its quickest delay."""

import collections
import itertools
import math

BUCKET = 1.0  # s, of which only the quickest message is kept
KEPT = 60  # buckets; a link that is congested for less long is not taken for a clock
FEWEST = 5  # buckets that can show a drift
SIGNIFICANT = 6.0  # times their scatter that the buckets must drift by
FASTEST = 0.05  # s/s; no clock drifts faster
REACH = 10.0  # s past the last message that a drift is extrapolated

_Point = tuple[float, float]  # arrival and age, s


class LeastDelay:
    """The line under the recent ages that lies closest to them.

    A link only ever adds delay, so the quickest messages show the clock. This is the
    linear-programming estimator of clock skew, solved on the lower convex hull.
    """

    def __init__(self, arrival: float, age: float, drift: float = 0.0) -> None:
        """Start from one message, and a drift that holds until more show another."""
        self.drift = drift  # s/s by which the ages rise
        self.minima = collections.deque([(arrival, age)], maxlen=KEPT)
        self._time, self._level, self._opened = arrival, age, arrival

    def at(self, t: float) -> float:
        """Return the least age at a time."""
        return self._level + self.drift * min(t - self._time, REACH)

    def add(self, arrival: float, age: float) -> bool:
        """Take a message, and tell whether it began a bucket."""
        self._level, self._time = min(self.at(arrival), age), arrival
        if arrival - self._opened < BUCKET:
            then, least = self.minima[-1]
            if age < least + self.drift * (arrival - then):
                self.minima[-1] = arrival, age
            return False
        if len(self.minima) >= FEWEST:
            self.drift = _drift(list(self.minima))
        self.minima.append((arrival, age))
        self._opened = arrival
        self._level = min(least + self.drift * (arrival - then) for then, least in self.minima)
        return True


def _drift(points: list[_Point]) -> float:
    """Return the slope of the lower hull at the points' mean time; 0 if it may be chance."""
    hull: list[_Point] = []
    for point in points:
        while len(hull) > 1 and _slope(hull[-2], hull[-1]) >= _slope(hull[-1], point):
            hull.pop()
        hull.append(point)
    middle, mean = (math.fsum(column) / len(points) for column in zip(*points, strict=True))
    for first, last in itertools.pairwise(hull):
        if last[0] >= middle:
            slope = _slope(first, last)
            scatter = mean - first[1] - slope * (middle - first[0])
            clear = abs(slope) * (points[-1][0] - points[0][0]) > SIGNIFICANT * scatter
            return slope if clear and abs(slope) <= FASTEST else 0.0
    return 0.0


def _slope(a: _Point, b: _Point) -> float:
    return (b[1] - a[1]) / max(b[0] - a[0], 1e-9)
