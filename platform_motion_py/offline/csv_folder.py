"""Reads a folder with odom.csv and, optionally, cmd.csv."""

from pathlib import Path

import numpy as np

from ..core import NOT_AVAILABLE
from ..core.errors import UserError
from ..core.planar import from_plane
from ..core.signal import Array
from .recording import NO_COMMANDS, Recording, Stamps, to_stamps
from .tables import read_table

ODOM_COLUMNS = 't', 'x', 'y', 'theta', 'vx', 'vy', 'omega'
CMD_COLUMNS = 't', 'vx', 'vy', 'omega'


def find(folder: Path, name: str) -> Path | None:
    """Return the file of this name in any letter case, if the folder has it."""
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() == name), None)


def read(odom_path: Path) -> Recording:
    """Read an odom.csv, and the cmd.csv beside it."""
    _, odom = read_table(odom_path, ODOM_COLUMNS)
    stamps, command_stamps, commands = _stamps(odom_path, odom), np.zeros(0, np.int64), NO_COMMANDS
    if cmd_path := find(odom_path.parent, 'cmd.csv'):
        _, cmd = read_table(cmd_path, CMD_COLUMNS)
        if len(empty := np.argwhere(cmd == NOT_AVAILABLE)):
            row, column = empty[0]
            raise UserError(
                f'{cmd_path}: {CMD_COLUMNS[column]} is empty at t = {cmd[row, 0]}; '
                'write 0 for an axis that is not commanded'
            )
        command_stamps, commands = _stamps(cmd_path, cmd), cmd[:, 1:]
    return Recording(
        stamps=stamps,
        rows=odom,
        to_message=lambda row: from_plane(row[1:4], row[4:7]),
        command_stamps=command_stamps,
        commands=commands,
    )


def _stamps(path: Path, table: Array) -> Stamps:
    if len(table) and np.abs(table[:, 0]).max() > 4e9:
        raise UserError(f'{path}: t reaches {np.abs(table[:, 0]).max():g}; it must be in seconds')
    return to_stamps(table[:, 0])
