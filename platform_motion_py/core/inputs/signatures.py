"""Faults of a rate that agree with the poses for a while by chance, and show in its own values."""

from collections.abc import Sequence

UNSIGNED = "the twist's {} is never negative and has lost its sign, so the poses give it"
STUCK = "the twist's {} is stuck at one value, so the poses give it"
MIRRORED = 0.3  # share of a travel within which the rate's is the same but for its sign
POSITIVE = 5  # chunks with no negative value, after which a sign may be missing


class Signature:
    """One axis. A finding stands until the values themselves refute it."""

    def __init__(self) -> None:
        """Start with no finding."""
        self.finding: str | None = None
        self._value: float | None = None  # if the last chunk had only one
        self._first = 0.0  # the rate by the poses when that value first came
        self._positive = 0

    def observe(
        self, values: Sequence[float], reported: float, moved: float, least: float
    ) -> None:
        """Take a chunk's values, and the mean rate by them and by the poses. `least` is noise."""
        low, high = min(values), max(values)
        repeated = low == high == self._value and bool(low)
        self._value, self._first = low if low == high else None, self._first if repeated else moved
        self._positive = 0 if low < 0.0 else self._positive + 1
        if not (repeated if self.finding == STUCK else self._positive):
            self.finding = None
        if repeated and min(abs(moved - self._first), abs(moved - reported)) > 2.0 * least:
            self.finding = STUCK
        elif self._positive > POSITIVE and abs(reported + moved) < MIRRORED * (-moved - least):
            self.finding = self.finding or UNSIGNED
