"""The learned state, as plain data that JSON can hold. docs/learned_state.md has its schema.

Changing a name, a shape or the features of a regression takes a new VERSION, and a migration.
"""

import json
import zlib
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from ..config.errors import ParameterError
from .version_1 import migrated

VERSION = 2


class Learner(Protocol):
    """A part of the predictor whose learning outlasts a restart."""

    def export_learned(self) -> dict[str, Any]:
        """Return what it has learned."""

    def import_learned(self, data: Mapping[str, Any]) -> None:
        """Take what `export_learned` gave; raise KeyError, TypeError or ValueError."""


def export(parts: Mapping[str, Learner]) -> dict[str, Any]:
    """Return what these parts have learned."""
    state = {name: part.export_learned() for name, part in parts.items()}
    return {'version': VERSION, 'checksum': _checksum(state), 'state': state}


def restore(parts: Mapping[str, Learner], data: Any) -> None:
    """Give fresh parts what `export` returned; raise ParameterError, and then discard them."""
    version = data.get('version') if isinstance(data, Mapping) else None
    if type(version) is not int or version < 1:
        raise ParameterError('this is not a learned state: it has no version')
    if version > VERSION:
        raise ParameterError(
            f'the learned state is of version {version}, and this release reads up to {VERSION}: '
            'upgrade the package, or learn afresh'
        )
    try:
        if data['checksum'] != _checksum(data['state']):
            raise ValueError('its checksum does not match')
        state = migrated(data['state']) if version == 1 else data['state']
        for name, part in parts.items():
            part.import_learned(state[name])
    except KeyError as error:
        raise ParameterError(f'the learned state is damaged: it lacks {error}') from None
    except (TypeError, ValueError, RecursionError, np.linalg.LinAlgError) as error:
        raise ParameterError(f'the learned state is damaged: {error}') from None


def _checksum(state: Any) -> int:
    return zlib.crc32(json.dumps(state, sort_keys=True).encode())
