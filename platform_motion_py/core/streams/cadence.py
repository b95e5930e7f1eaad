"""Tells from a stream's own rhythm when its next message is overdue."""

import collections
import math

LEAST = 0.3  # s; a shorter silence is never overdue
PERIODS = 3.0  # nor is one of fewer periods
KNOWN = 10  # messages that it takes to know a rhythm
ROUTINE, MEMORY = 3, 60.0  # so many silences within so many s are how this link works
BURST = 0.5  # s; a longer silence is a stall, however often it happens
MARGIN = 1.5  # times a routine silence, after which one is overdue


class Cadence:
    """Follows arrivals, not stamps: a link that is slow but alive is never overdue."""

    def __init__(self) -> None:
        """Start with nothing heard."""
        self._arrived, self._count = -math.inf, 0
        self._silences: collections.deque[tuple[float, float]] = collections.deque(maxlen=ROUTINE)

    def add(self, arrival: float) -> None:
        """Take the arrival of a message, in s."""
        if self._count and (silence := arrival - self._arrived) > LEAST / MARGIN:
            self._silences.append((arrival, silence))
        self._arrived, self._count = arrival, self._count + 1

    def overdue(self, now: float, interval: float) -> float:
        """Return the s since the last message, or 0 if not overdue. `interval` is the period."""
        silence, silences = now - self._arrived, self._silences
        if silence <= max(LEAST, PERIODS * interval) or self._count < KNOWN:
            return 0.0
        routine = len(silences) == ROUTINE and now - silences[0][0] < MEMORY
        usual = min(length for _, length in silences) if routine else 0.0
        return silence if silence > MARGIN * min(usual, BURST) else 0.0
