"""The one test for outliers: a gate on a robust estimate of a source's usual miss."""

import math
from collections.abc import Sequence

CLEAR = 6.0  # times its own usual miss, from which a source's miss is not noise
RATE = 0.05  # weight of each miss in the scale


class Gate:
    """Passes a miss of up to a physical margin, plus what this source's noise accounts for.

    `scale` is a running mean of the misses, each winsorised near the gate. One outlier moves it
    little, while a source that is always noisy soon opens the gate.
    """

    def __init__(self, scale: float = 0.0) -> None:
        """Start from this scale, in the unit of the misses."""
        self.scale = scale

    def limit(self, margin: float) -> float:
        """Return the largest miss that passes."""
        return margin + CLEAR * self.scale

    def learn(self, miss: float, ceiling: float) -> None:
        """Take a miss, which counts for at most `ceiling`."""
        self.scale += RATE * ((miss if miss < ceiling else ceiling) - self.scale)

    def passes(self, miss: float, margin: float) -> bool:
        """Judge a miss, and learn from it."""
        limit = margin + CLEAR * self.scale
        self.learn(miss, limit)
        return miss <= limit


class SpikeFilter:
    """Holds a vector's last value over a leap. The larger the leap, the longer it must last."""

    def __init__(self, margin: float) -> None:
        """Take the change from one sample to the next that is never a spike."""
        self.value: Sequence[float] = ()
        self._margin, self._gate, self._patience = margin, Gate(), 1.0

    def take(self, value: Sequence[float], *, first: bool) -> bool:
        """Tell whether a sample is believed, as the `first` after a silence always is."""
        limit = self._gate.limit(self._margin)
        change = math.dist(value, self.value or [0.0] * len(value))
        if not first and change > limit * self._patience:
            self._patience *= 2.0
            return False
        self.value, self._patience = value, 1.0
        self._gate.learn(change, 2.0 * limit)
        return True
