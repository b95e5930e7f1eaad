"""Progress for long work."""

import itertools
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

DELAY_S = 3.0  # of work before a bar appears
BATCH = 256  # items between readings of the clock

_T = TypeVar('_T')


def progress(items: Iterable[_T], label: str, total: int | None = None) -> Iterable[_T]:
    """Pass the items on. If they take a while and standard error is a terminal, show a bar."""
    return _with_bar(iter(items), label, total) if sys.stderr.isatty() else items


def _with_bar(items: Iterator[_T], label: str, total: int | None) -> Iterator[_T]:
    done, deadline = 0, time.monotonic() + DELAY_S
    while time.monotonic() < deadline:
        if not (batch := list(itertools.islice(items, BATCH))):
            return
        yield from batch
        done += len(batch)
    import tqdm  # Here, because short work would spend much of its time on the import.

    yield from tqdm.tqdm(items, label, total, leave=False, initial=done, mininterval=0.2)
