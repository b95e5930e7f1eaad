"""Counts what was dropped or corrected in the input."""

import collections
from typing import Any

from .catalogue import CATALOGUE, Finding, Level

WARNING_SHARE = 0.2  # of a stream's recent messages, from which a routine drop is a warning
RECENT_MESSAGES = 50


class BadInput(Exception):
    """Input that is dropped. The catalogue lists it as `dropped: <reason>`."""

    def __init__(self, reason: str, part: str = '', **values: Any) -> None:
        """Take the values for its text, and `part` if that is counted in place of the stream."""
        super().__init__(reason)
        self.reason, self.part, self.values = reason, part, values

    def finding(self, stream: str) -> Finding:
        """Return it as a finding about a stream."""
        return Finding(f'dropped: {self.reason}', self.part or stream, self.values)


class Faults:
    """The count of each finding by its key, and the latest text of those that are warnings."""

    def __init__(self) -> None:
        """Start with none."""
        self.counts: collections.Counter[str] = collections.Counter()
        self.advice: dict[str, str] = {}
        self._received: collections.Counter[str] = collections.Counter()  # messages, by stream
        self._shares: dict[str, tuple[float, int]] = {}  # by key: a share, and at which message

    def note(self, code: str, stream: str = '', **values: Any) -> None:
        """Count one finding."""
        finding = Finding(code, stream, values)
        self.counts[finding.key] += 1
        if CATALOGUE[code].level is not Level.COUNTED:
            self.advice[finding.key] = finding.text

    def withdraw(self, key: str) -> None:
        """Take back a warning that later evidence has refuted."""
        self.advice.pop(key, None)

    def accept(self, stream: str) -> None:
        """Count a message that was used."""
        self._received[stream] += 1

    def drop(self, stream: str, fault: BadInput) -> Finding:
        """Count a message that was dropped, and return why."""
        finding = fault.finding(stream)
        key, received = finding.key, self._received[stream] + 1
        share, then = self._shares.get(key, (0.0, 0))
        share = share * (1.0 - 1.0 / RECENT_MESSAGES) ** (received - then) + 1.0 / RECENT_MESSAGES
        self._received[stream], self._shares[key] = received, (share, received)
        self.counts[key] += 1
        if CATALOGUE[finding.code].level is not Level.ROUTINE:
            self.advice[key] = finding.text
        elif share > WARNING_SHARE:
            self.advice[key] = f'{share:.0%} of the messages are dropped: {finding.text}'
        else:
            self.withdraw(key)
        return finding
