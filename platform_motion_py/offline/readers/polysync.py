"""Reads PolySync's CSV export of platform motion messages."""

import functools
import re
from itertools import chain
from pathlib import Path

import numpy as np

from ...core import NOT_AVAILABLE, PlatformMotionMessage, Transform
from ...core.config.errors import UserError
from ...core.math.history import Array
from ..recording import Recording, Stream
from .columns import ACCELERATION, ANGLE, LENGTH, SPEED, TIME, TURN, Column
from .tables import read_table, stacked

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


_UNITS = {
    'Timestamp': {name: 1e6 * factor for name, factor in TIME.items()},
    **dict.fromkeys(('Position', 'Origin', 'Altitude'), LENGTH),
    **dict.fromkeys(('Heading', 'Latitude', 'Longitude'), ANGLE),
    **{'RotationRate': TURN, 'Velocity': SPEED, 'Acceleration': ACCELERATION},
}


def is_export(path: Path) -> bool:
    """Tell whether a file names a column that only PolySync has."""
    with path.open('rb') as file:
        return bool(re.search(rb'(?i)header.?(timestamp|src.?guid)', file.read(100_000)))


def read(path: Path) -> Recording:
    """Read the columns that bear on motion."""
    # A GUID has more digits than a float, so the table holds its place in this list.
    guids: dict[int, int] = {}
    columns = [
        Column(
            name,
            next((u for part, u in _UNITS.items() if part in name), {}),
            required=name in _REQUIRED,
        )
        for name in chain(_REQUIRED, *_LINKS)
    ]
    columns[2] = columns[2]._replace(
        parse=lambda text: guids.setdefault(_integer(text), len(guids))
    )
    table = read_table(path, columns)
    names, rows = list(table), stacked(table, table)
    microseconds = np.where(rows[:, 1] > 0.0, rows[:, 1], rows[:, 0])
    if len(rows) and not np.abs(microseconds).max() < 4e15:
        raise UserError(f'{path}: a timestamp is {microseconds.max():g}; it must be in µs')
    links = [[names.index(name) for name in link] for link in _LINKS if set(link) <= set(names)]
    convert = functools.partial(_to_message, guids=list(guids), links=links)
    stream = Stream(np.round(microseconds).astype(np.int64) * 1000, rows, convert)
    return Recording({'odom': stream}, (path,), _precision_notes(table['Latitude']))


def _integer(text: str) -> int:
    try:
        return int(text.removesuffix('.0'), 16 if text.lower().startswith('0x') else 10)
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
