"""The learned state, as plain data that JSON can hold.

A class that learns lists the attributes to keep in `LEARNED`, and may have a `refit` method that
works out the rest from them. Those names and shapes are the format: changing one takes a new
VERSION, and a migration from the old.
"""

import base64
import json
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..config.errors import ParameterError

VERSION = 1


def export(parts: Mapping[str, Any]) -> dict[str, Any]:
    """Return what these parts have learned."""
    state = _export(dict(parts))
    return {'version': VERSION, 'checksum': _checksum(state), 'state': state}


def restore(parts: Mapping[str, Any], data: Any) -> None:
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
        _restored(dict(parts), data['state'])
    except KeyError as error:
        raise ParameterError(f'the learned state is damaged: it lacks {error}') from None
    except (TypeError, ValueError, RecursionError) as error:
        raise ParameterError(f'the learned state is damaged: {error}') from None


def _checksum(state: Any) -> int:
    return zlib.crc32(json.dumps(state, sort_keys=True).encode())


def _export(value: Any) -> Any:
    if isinstance(value, dict):
        # A part that has met no data would only repeat its defaults, at length.
        return {k: _export(part) for k, part in value.items() if not getattr(part, 'blank', False)}
    if hasattr(value, 'LEARNED'):
        return {name.lstrip('_'): _export(getattr(value, name)) for name in value.LEARNED}
    if isinstance(value, np.ndarray):
        return base64.b64encode(value.astype('<f8').tobytes()).decode()
    return np.array(value).tolist()


def _restored(fresh: Any, stored: Any) -> Any:
    """Return the stored value, in the shape and type of the fresh one."""
    if isinstance(fresh, dict):
        for key in fresh.keys() & dict(stored):
            _restored(fresh[key], stored[key])
        return fresh
    if hasattr(fresh, 'LEARNED'):
        for name in fresh.LEARNED:
            setattr(fresh, name, _restored(getattr(fresh, name), stored[name.lstrip('_')]))
        if hasattr(fresh, 'refit'):
            fresh.refit()
        return fresh
    packed, like = isinstance(fresh, np.ndarray), np.asarray(fresh)
    values = np.frombuffer(base64.b64decode(stored), '<f8') if packed else np.array(stored, float)
    if not np.isfinite(values).all():
        raise ValueError('it holds a number that is not finite')
    values = values.reshape(like.shape).astype(like.dtype)
    return values if packed else values.tolist()
