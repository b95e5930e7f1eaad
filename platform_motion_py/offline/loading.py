"""Opens a recording of any kind."""

import dataclasses
from pathlib import Path

import numpy as np

from ..core.errors import UserError
from . import csv_folder, polysync
from .recording import NO_COMMANDS, Recording

_BAG_SUFFIXES = '.bag', '.db3', '.mcap', '.zstd'


def load(path: Path, odom_topic: str | None = None, cmd_topic: str | None = None) -> Recording:
    """Read a recording, or raise UserError. An empty `cmd_topic` leaves the commands out."""
    try:
        recording = _read(path, odom_topic, cmd_topic)
    except OSError as error:
        raise UserError(f'{path}: {error.strerror}') from None
    stamps, commands = recording.stamps, recording.command_stamps
    if not len(stamps):
        raise UserError(f'{path}: it is empty: there is no odometry in it')
    distinct = len(np.unique(stamps))
    if len(stamps) > 3 and distinct <= len(stamps) / 4:
        raise UserError(
            f'{path}: {len(stamps)} samples have only {distinct} different times; '
            'has a spreadsheet rounded them?'
        )
    if cmd_topic == '':
        return dataclasses.replace(recording, command_stamps=commands[:0], commands=NO_COMMANDS)
    if len(commands) and (commands.max() < stamps.min() - 10**9 or commands.min() > stamps.max()):
        note = 'no command falls within the time of the odometry; are they on one clock?'
        return dataclasses.replace(recording, notes=(*recording.notes, note))
    return recording


def _read(path: Path, odom_topic: str | None, cmd_topic: str | None) -> Recording:
    if path.is_dir():
        if odom := csv_folder.find(path, 'odom.csv'):
            return csv_folder.read(odom)
        if not (path / 'metadata.yaml').exists():
            # A recorder that was killed leaves its one file with no metadata beside it.
            files = [file for file in path.iterdir() if file.suffix in _BAG_SUFFIXES]
            if len(files) != 1:
                raise UserError(f"{path}: it has no odom.csv, and no bag's metadata.yaml")
            path = files[0]
    elif not path.stat().st_size:
        raise UserError(f'{path}: it is empty')
    elif path.name.lower() == 'odom.csv':
        return csv_folder.read(path)
    elif path.name == 'metadata.yaml':
        path = path.parent
    elif path.suffix.lower() in ('.csv', '.tsv', '.txt'):
        return _read_polysync(path)
    elif path.suffix.lower() not in _BAG_SUFFIXES:
        raise UserError(
            f'{path}: a recording is a folder, a .csv, or one of {", ".join(_BAG_SUFFIXES)}'
        )
    from . import bags  # Here, so that CSV recordings need no rosbags.

    return bags.read(path, odom_topic, cmd_topic)


def _read_polysync(path: Path) -> Recording:
    try:
        return polysync.read(path)
    except UserError as error:
        if 'columns HeaderTimestamp, Timestamp' not in str(error):
            raise
    raise UserError(
        f'{path}: it is not a PolySync export; for plain odometry, name it odom.csv, with the '
        f'columns {",".join(csv_folder.ODOM_COLUMNS)}'
    )
