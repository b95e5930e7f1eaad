"""Files that are written whole or not at all."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from .core import ParameterError, Predictor
from .core.config.errors import UserError

MAX_LEARNED = 32_000_000  # bytes; several times what every input together comes to


@contextlib.contextmanager
def written_whole(path: Path) -> Iterator[TextIO]:
    """Open a text file that takes the place and the mode of `path` if the block ends well."""
    # A device or a pipe, such as /dev/stdout, has to be written to and cannot be replaced.
    direct = path.exists() and not path.is_file()
    target = path if direct else path.resolve()
    draft = target if direct else target.with_name(f'.{target.name}.{os.getpid()}.part')
    try:
        with draft.open('w', encoding='utf-8', errors='replace') as file:
            if not direct and target.exists():
                shutil.copymode(target, draft)
            yield file
            if not direct:
                file.flush()
                os.fsync(file.fileno())  # Or a power cut could leave the new name with no data.
        if not direct:
            draft.replace(target)
    except OSError as error:
        raise UserError(f'cannot write {path}: {error.strerror}') from None
    finally:
        if not direct:
            with contextlib.suppress(OSError):
                draft.unlink()


def load_learned(path: Path, predictor: Predictor) -> None:
    """Give a predictor the learned state in a file; raise ParameterError."""
    try:
        with path.open('rb') as file:
            data = file.read(MAX_LEARNED + 1)
        if len(data) > MAX_LEARNED:
            raise ParameterError(f'it is larger than the {MAX_LEARNED:,} bytes allowed')
        predictor.import_learned(json.loads(data))
    except OSError as error:
        raise ParameterError(f'{path}: {error.strerror}') from None
    except ParameterError as error:
        raise ParameterError(f'{path}: {error}') from None
    except (ValueError, RecursionError) as error:
        raise ParameterError(f'{path}: it is damaged, or not a learned state: {error}') from None
