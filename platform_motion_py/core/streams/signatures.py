"""Faults of a rate that show in its own values, sooner or more surely than in its agreement."""

from collections.abc import Sequence

from .agreement import FAINTEST

SILENT = "the twist's {} stays at zero, so the poses give it"
UNSIGNED = "the twist's {} is never negative and has lost its sign, so the poses give it"
STUCK = "the twist's {} is stuck at one value, so the poses give it"
MIRRORED = 0.3  # share of a travel within which the rate's is the same but for its sign
REVERSING = 2  # chunks of travel backwards that make a reversal


class Signature:
    """One axis. A finding stands until the values themselves refute it."""

    def __init__(self) -> None:
        """Start with no finding."""
        self.finding: str | None = None
        self._value: float | None = None  # if the last chunk had only one
        self._first = 0.0  # the rate by the poses when that value first came
        self._forward = self._backward = 0  # chunks that matched, since a negative value
        self._peak = 0.0  # the largest size of any value
        self._before = self._lasting = (
            0.0  # by the poses: the last clear rate, the most held twice
        )

    def observe(
        self,
        values: Sequence[float],
        reported: float,
        moved: float,
        least: float,
        excuse: float = 0.0,
    ) -> None:
        """Take a chunk's values, and the mean rate by them and by the poses.

        `least` is noise, and `excuse` what motion along other axes may add to the poses' rate.
        """
        low, high = min(values), max(values)
        self._peak = max(self._peak, -low, high)
        clear = moved if abs(moved) > least + excuse else 0.0
        if clear * self._before > 0.0:
            self._lasting = max(self._lasting, min(abs(clear), abs(self._before)))
        self._before = clear
        repeated = low == high == self._value and bool(low)
        self._value, self._first = low if low == high else None, self._first if repeated else moved
        if low < 0.0:
            self._forward = self._backward = 0
        elif abs(reported - abs(moved)) < MIRRORED * (abs(moved) - least):
            self._forward += moved > 0.0
            self._backward += moved < 0.0
        if moved > least and self._backward < REVERSING:
            self._backward = 0  # That was a correction of the pose.
        stuck = (
            self.finding == STUCK or min(abs(moved - self._first), abs(moved - reported)) > least
        )
        unsigned = self._forward and self._backward >= REVERSING
        self.finding = STUCK if repeated and stuck else UNSIGNED if unsigned else None
        if self._peak < FAINTEST * self._lasting:  # It was never filled in.
            self.finding = SILENT
