"""Why input is dropped or mended, and the tally of it."""

import collections


class BadInput(Exception):
    """Input that cannot be used: a fixed `reason` to count it under, and advice for the user."""

    def __init__(self, reason: str, advice: str = '') -> None:
        """Leave `advice` out where the fault is routine and nobody needs to act."""
        super().__init__(advice or reason)
        self.reason = reason
        self.advice = advice


class Faults:
    """Counts of faults by reason, and the latest advice for each."""

    def __init__(self) -> None:
        """Start with none."""
        self.counts: collections.Counter[str] = collections.Counter()
        self.advice: dict[str, str] = {}

    def note(self, reason: str, advice: str = '') -> None:
        """Count one fault."""
        self.counts[reason] += 1
        if advice:
            self.advice[reason] = advice


MAX_SKEW = 0.1  # s; a stamp this far ahead is ordinary disagreement between computers


def check_age(source: str, age: float, timeout: float) -> None:
    """Raise BadInput for input stamped in the future, or more than `timeout` seconds ago."""
    clocks = 'check that use_sim_time is the same on every node, and synchronise the clocks'
    if age < -MAX_SKEW - 1e-9:
        raise BadInput(
            f'{source} dropped: stamped in the future',
            f'{source} is stamped {-age:.3f} s ahead of now: {clocks}',
        )
    if age > timeout + 1e-9:
        raise BadInput(
            f'{source} dropped: too old',
            f'{source} is stamped {age:.3f} s before now, over the {timeout:g} s limit: {clocks}',
        )
