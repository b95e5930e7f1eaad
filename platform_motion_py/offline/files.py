"""Output files that are written whole or not at all, and progress for long work."""

import contextlib
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO, TypeVar

import tqdm

from ..core.errors import UserError

_T = TypeVar('_T')


@contextlib.contextmanager
def written_whole(path: Path) -> Iterator[TextIO]:
    """Open a text file that takes the place of `path` only if the block ends well."""
    # A device or a pipe, such as /dev/stdout, has to be written to and cannot be replaced.
    direct = path.exists() and not path.is_file()
    target = path if direct else path.resolve()
    draft = target if direct else target.with_name(f'.{target.name}.{os.getpid()}.part')
    try:
        with draft.open('w', encoding='utf-8', errors='replace') as file:
            yield file
        if not direct:
            draft.replace(target)
    except OSError as error:
        raise UserError(f'cannot write {path}: {error.strerror}') from None
    finally:
        if not direct:
            with contextlib.suppress(OSError):
                draft.unlink()


def progress(items: Iterable[_T], label: str, total: int | None = None) -> Iterable[_T]:
    """Pass the items on, showing progress on standard error once they have taken a while."""
    interval = 0.2 if sys.stderr.isatty() else 5.0
    shown: Iterable[_T] = tqdm.tqdm(
        items, desc=label, total=total, delay=3.0, mininterval=interval, leave=False
    )
    return shown
