"""Numbers as the learned state stores them, in data that JSON can hold."""

import base64
from typing import Any

import numpy as np

from .history import Array

LARGEST = 1e30


def packed(values: Array) -> str:
    """Return a large array as base64 of little-endian float32, row by row."""
    return base64.b64encode(values.clip(-LARGEST, LARGEST).astype('<f4').tobytes()).decode()


def unpacked(stored: Any, shape: tuple[int, ...], *, kind: str = '<f4') -> Array:
    """Return the array that was stored as text or as lists; raise ValueError or TypeError."""
    values = np.frombuffer(base64.b64decode(stored), kind) if isinstance(stored, str) else stored
    result = np.array(values, float).reshape(shape)
    if not (np.abs(result) <= 2.0 * LARGEST).all():
        raise ValueError('it holds a number that is not finite')
    return result
