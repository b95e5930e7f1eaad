"""Why input is dropped or mended, and the tally of it."""

import collections

MUCH = 0.2  # share of a stream's recent messages from which a routine drop is worth a warning
RECENT = 50  # messages


class BadInput(Exception):
    """Input that cannot be used: a fixed `reason` to count it under, and advice for the user.

    The advice reads on from the name of the stream. A `routine` fault happens to sound streams
    too, so its advice is given only while it takes much of one.
    """

    def __init__(self, reason: str, advice: str, *, routine: bool = False, part: str = '') -> None:
        """Give `part` if the fault is counted under a part of the message, not its stream."""
        super().__init__(advice)
        self.reason = reason
        self.advice = advice
        self.routine = routine
        self.part = part


class Faults:
    """Counts of faults by reason, and the latest advice for each."""

    def __init__(self) -> None:
        """Start with none."""
        self.counts: collections.Counter[str] = collections.Counter()
        self.advice: dict[str, str] = {}
        self._lost: dict[str, float] = {}

    def withdraw(self, *reasons: str) -> None:
        """Take back findings that another fault has turned out to explain."""
        for reason in reasons:
            self.counts.pop(reason, None)
            self.advice.pop(reason, None)

    def note(self, reason: str, advice: str = '') -> None:
        """Count one fault."""
        self.counts[reason] += 1
        if advice:
            self.advice[reason] = advice

    def use(self, stream: str) -> None:
        """Count a message that was used."""
        self._lost[stream] = self._lost.get(stream, 0.0) * (1.0 - 1.0 / RECENT)

    def drop(self, stream: str, fault: BadInput) -> str:
        """Count a message that was dropped, and return why, as a sentence."""
        self.use(stream)
        lost = self._lost[stream] = self._lost[stream] + 1.0 / RECENT
        subject = fault.part or stream
        reason, advice = f'{subject} dropped: {fault.reason}', f'{subject} {fault.advice}'
        if not fault.routine:
            self.note(reason, advice)
        elif lost > MUCH:
            self.note(reason, f'{lost:.0%} of the messages are dropped: {advice}')
        else:
            self.note(reason)
            self.advice.pop(reason, None)
        return advice
