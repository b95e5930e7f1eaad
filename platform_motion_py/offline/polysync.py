"""Reads PolySync's CSV export of platform motion messages."""

import functools
from itertools import chain
from pathlib import Path

import numpy as np

from ..core import NOT_AVAILABLE, PlatformMotionMessage, Transform
from ..core.errors import UserError
from ..core.signal import Array
from .recording import NO_COMMANDS, Recording
from .tables import read_table

MAX_LINKS = 8  # of the transform stack


def _vector(name: str, size: int) -> list[str]:
    return [f'{name}{index}' for index in range(size)]


_VECTORS = {
    'position': _vector('Position', 3),
    'orientation': _vector('Orientation', 4),
    'rotation_rate': _vector('RotationRate', 3),
    'velocity': _vector('Velocity', 3),
    'acceleration': _vector('Acceleration', 3),
}
_SCALARS = ['Heading', 'Latitude', 'Longitude', 'Altitude']
_REQUIRED = [
    'HeaderTimestamp',
    'Timestamp',
    'HeaderSrcGuid',
    *_SCALARS,
    *chain(*_VECTORS.values()),
]
_LINKS = [
    _vector(f'SensorDescriptorTransformStack{link}Origin', 3)
    + _vector(f'SensorDescriptorTransformStack{link}Orientation', 4)
    for link in range(MAX_LINKS)
]


def read(path: Path) -> Recording:
    """Read the columns that bear on motion."""
    # A GUID has more digits than a float, so the table holds its place in this list.
    guids: dict[int, int] = {}
    parsers = {'HeaderSrcGuid': lambda text: guids.setdefault(_integer(text), len(guids))}
    names, rows = read_table(path, _REQUIRED, list(chain(*_LINKS)), parsers)
    microseconds = np.where(rows[:, 1] > 0.0, rows[:, 1], rows[:, 0])
    if len(rows) and not np.abs(microseconds).max() < 4e15:
        raise UserError(f'{path}: a timestamp is {microseconds.max():g}; it must be in µs')
    links = [[names.index(name) for name in link] for link in _LINKS if set(link) <= set(names)]
    return Recording(
        stamps=microseconds.astype(np.int64) * 1000,
        rows=rows,
        to_message=functools.partial(_to_message, guids=list(guids), links=links),
        command_stamps=np.zeros(0, np.int64),
        commands=NO_COMMANDS,
        notes=_precision_notes(rows[:, _REQUIRED.index('Latitude')]),
    )


def _integer(text: str) -> int:
    try:
        return int(text, 16 if text.lower().startswith('0x') else 10)
    except ValueError:
        return int(float(text) % 2**64)  # A spreadsheet has rewritten it, as 1.6889E+15.


def _to_message(
    row: list[float], guids: list[int], links: list[list[int]]
) -> PlatformMotionMessage:
    message = PlatformMotionMessage()
    message.header.src_guid = guids[int(row[2])] if row[2] != NOT_AVAILABLE else 0
    message.heading, message.latitude, message.longitude, message.altitude = row[3:7]
    start = 7
    for field, columns in _VECTORS.items():
        setattr(message, field, row[start : start + len(columns)])
        start += len(columns)
    for link in links:
        values = [row[index] for index in link]
        if any(value != NOT_AVAILABLE for value in values):
            transform = Transform(origin=values[:3], orientation=values[3:])
            message.sensor_descriptor.transform.stack.append(transform)
    return message


def _precision_notes(latitudes: Array) -> tuple[str, ...]:
    known = latitudes[(np.abs(latitudes) < 2.0) & (latitudes != 0.0)] * 1e6
    if len(known) < 3 or np.abs(known - np.round(known)).max() > 1e-5:
        return ()
    return (
        'latitude has only six decimals, which in radians is a precision of about 6 m: '
        'export with twelve, or positions will be no better than that',
    )
