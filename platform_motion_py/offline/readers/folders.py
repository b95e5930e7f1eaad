"""Reads a folder of text files, whose stems are its topics."""

from pathlib import Path

from ...core.config.errors import UserError
from ..recording import Recording, Topics
from . import text_streams

SUFFIXES = '.csv', '.tsv', '.tum', '.txt'
# The stems that each stream usually has. Odometry and commands are read from the first unasked.
STEMS = {'odom': ('odom',), 'cmd': ('cmd', 'drive'), 'pose': ('pose',), 'imu': ('imu',)}
_READERS = {
    'odom': text_streams.read_trajectory,
    'cmd': text_streams.read_commands,
    'pose': text_streams.read_trajectory,
    'imu': text_streams.read_imu,
}


def topics_in(folder: Path) -> dict[str, Path]:
    """Return the text files by their stems in lower case; a .csv wins over another."""
    paths = sorted(folder.iterdir())
    return {
        p.stem.lower(): p for suffix in SUFFIXES[::-1] for p in paths if p.suffix.lower() == suffix
    }


def read(folder: Path, topics: Topics) -> Recording:
    """Read the files that are named, and the usual ones of odometry and commands."""
    files, chosen, unused = topics_in(folder), {}, []
    for name, given in topics._asdict().items():
        usual = [stem for stem in STEMS[name] if stem in files]
        if given is None and name in ('odom', 'cmd') and name in files:
            chosen[name] = files[name]
        elif given is None:
            unused += [(f'--{name}-topic', stem) for stem in usual]
        elif given:
            stem = Path(given).stem.lower()
            if stem not in files and stem not in ('cmd_vel', 'odometry', 'filtered') * bool(usual):
                raise UserError(
                    f'{folder}: --{name}-topic {given} is none of its files: {", ".join(files)}'
                )
            chosen[name] = files.get(stem) or files[usual[0]]
    streams = {name: _READERS[name](path) for name, path in chosen.items()}
    return Recording(streams, tuple(chosen.values()), unused=tuple(unused))
