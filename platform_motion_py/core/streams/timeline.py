"""The predictor's time: nanosecond stamps outside, and small floats of seconds inside."""

MAX_SKEW = 0.1  # s; a stamp this far ahead is ordinary disagreement between computers
LEAP = 3600 * 10**9  # ns; after the clock leaps this far ahead, no history is of any use


class Timeline:
    """Follows the times at which inputs arrive, and counts seconds from the first of them."""

    def __init__(self) -> None:
        """Start before any input."""
        self.now = 0  # when the newest input arrived, ns
        self.arrival = 0.0  # the same in seconds
        self._epoch = 0
        self.started = False

    def seconds(self, stamp: int) -> float:
        """Return the time of a stamp."""
        return (stamp - self._epoch) * 1e-9

    def stamp(self, t: float) -> int:
        """Return the stamp of a time."""
        return self._epoch + round(t * 1e9)

    def continues(self, now: int) -> bool:
        """Return whether an arrival follows the last with no jump of the clock."""
        return self.started and -MAX_SKEW * 1e9 <= now - self.now <= LEAP

    def advance(self, now: int) -> float:
        """Move on to an arrival, and return its time."""
        self.now, self.arrival = now, (now - self._epoch) * 1e-9
        return self.arrival

    def restart(self, now: int) -> None:
        """Count from this arrival on, which voids all earlier times."""
        self._epoch, self.started = now, True
        self.advance(now)
