"""Progress for long work."""

import sys
from collections.abc import Iterable
from typing import TypeVar

import tqdm

_T = TypeVar('_T')


def progress(items: Iterable[_T], label: str, total: int | None = None) -> Iterable[_T]:
    """Pass the items on, showing progress on standard error once they have taken a while."""
    interval = 0.2 if sys.stderr.isatty() else 5.0
    shown: Iterable[_T] = tqdm.tqdm(
        items, desc=label, total=total, delay=3.0, mininterval=interval, leave=False
    )
    return shown
