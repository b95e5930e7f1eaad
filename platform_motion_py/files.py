"""Files that are written whole or not at all."""

import contextlib
import glob
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from .core import ParameterError, Predictor
from .core.config.errors import UserError

MAX_LEARNED = 32_000_000  # bytes; several times what every input together comes to


class NotLearned(ParameterError):
    """The file is of another kind, which means a wrong path rather than a damaged state."""


@contextlib.contextmanager
def written_whole(path: Path) -> Iterator[TextIO]:
    """Open a text file that takes the place and the mode of `path` unless the block raises."""
    # A device or a pipe, such as /dev/stdout, has to be written to and cannot be replaced.
    direct = path.exists() and not path.is_file()
    target = path if direct else path.resolve()
    draft = target if direct else target.with_name(f'.{target.name}.{os.getpid()}.part')
    remove_drafts(target)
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


def remove_drafts(path: Path) -> None:
    """Delete the partial files that killed writers of `path` have left beside it."""
    target = path.resolve()
    for draft in target.parent.glob(f'.{glob.escape(target.name)}.*.part'):
        writer = draft.name.split('.')[-2]
        if writer.isdigit() and not Path('/proc', writer).exists():
            with contextlib.suppress(OSError):
                draft.unlink()


def load_learned(path: Path, predictor: Predictor) -> None:
    """Give a predictor the learned state in a file; raise ParameterError."""
    try:
        with path.open('rb') as file:
            data = file.read(MAX_LEARNED + 1)
        if len(data) > MAX_LEARNED:
            raise ParameterError(f'it is larger than the {MAX_LEARNED:,} bytes allowed')
        if b'ros__parameters' in data:
            raise NotLearned(f'{path} is a parameter file: give learned_file a path of its own')
        if path.suffix.lower() in ('.yaml', '.yml') and data.lstrip()[:1] not in b'{':
            raise NotLearned(f'{path} is a YAML file: give learned_file a path of its own')
        predictor.import_learned(json.loads(data))
    except NotLearned:
        raise
    except OSError as error:
        raise ParameterError(f'{path}: {error.strerror}') from None
    except ParameterError as error:
        raise ParameterError(f'{path}: {error}') from None
    except (ValueError, RecursionError) as error:
        raise ParameterError(f'{path}: it is damaged, or not a learned state: {error}') from None
