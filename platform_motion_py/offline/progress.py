"""Progress for long work."""

import itertools
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

PATIENCE = 3.0  # s of work before a bar appears
BATCH = 256  # items between looks at the clock

_T = TypeVar('_T')


def progress(items: Iterable[_T], label: str, total: int | None = None) -> Iterator[_T]:
    """Pass the items on, showing progress on standard error once they have taken a while."""
    rest, done, deadline = iter(items), 0, time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if not (batch := list(itertools.islice(rest, BATCH))):
            return
        yield from batch
        done += len(batch)
    import tqdm  # Here, because short work would spend much of its time on the import.

    interval = 0.2 if sys.stderr.isatty() else 5.0
    yield from tqdm.tqdm(rest, label, total, leave=False, initial=done, mininterval=interval)
