"""The twist that a track's poses show, where none is reported or it cannot be believed."""

import collections
import math

from ..math.geometry import Pose, Twist, twist_between
from ..math.history import History
from .screening import Sample

WINDOWS = 0.04, 0.09, 0.19, 0.34  # s; a short one trails less, and a long one is less noisy
JUDGE = 2  # the window by which the others are judged, once it has passed
MEMORY = 20.0  # s


class Differencer:
    """Differences each axis over the window that has best foretold the motion that followed."""

    def __init__(self) -> None:
        """Start with the judge's window."""
        self._misses = [[float(i != JUDGE) * 1e-12 for i in range(len(WINDOWS))] for _ in range(3)]
        self._said: collections.deque[tuple[float, list[Twist]]] = collections.deque(maxlen=256)

    def twist(self, history: History[Sample], last: Sample, t: float, pose: Pose) -> Twist:
        """Return the twist at a pose that follows `last`, one of the history's last two."""
        starts, candidates = [], []
        for window in WINDOWS:
            index = max(0, history.index(t - window))
            while history.items[index].run != last.run:
                index += 1
            starts.append(start := last if history.times[index] > last.t else history.items[index])
            candidates.append(twist_between(start.pose, pose, t - start.t))
        while self._said and self._said[0][0] <= starts[JUDGE].t:
            then, said = self._said.popleft()
            if then == starts[JUDGE].t:
                keep = math.exp((last.t - t) / MEMORY)
                for axis, happened in enumerate(candidates[JUDGE]):
                    self._misses[axis] = [
                        keep * miss + abs(twist[axis] - happened)
                        for miss, twist in zip(self._misses[axis], said, strict=True)
                    ]
        self._said.append((t, candidates))
        return Twist(
            *[
                candidates[misses.index(min(misses))][axis]
                for axis, misses in enumerate(self._misses)
            ]
        )
