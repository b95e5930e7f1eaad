"""Reads a folder of text files, whose stems are its topics."""

import contextlib
from pathlib import Path

from ...core.config.errors import UserError
from ..recording import Recording, Topics
from .text_streams import READERS

SUFFIXES = '.csv', '.tsv', '.tum', '.txt'
# The stems that each stream usually has. The first that is present is the default.
STEMS = {'odom': ('odom',), 'cmd': ('cmd', 'drive'), 'pose': ('pose',), 'imu': ('imu',)}


def topics_in(folder: Path) -> dict[str, Path]:
    """Return the text files by their stems in lower case; a .csv wins over another."""
    paths = sorted(folder.iterdir())
    return {
        p.stem.lower(): p for suffix in SUFFIXES[::-1] for p in paths if p.suffix.lower() == suffix
    }


def read(folder: Path, topics: Topics, *, explore: bool) -> Recording:
    """Read the files that are named or usual. To `explore` is to try the others too."""
    files, chosen, unused = topics_in(folder), {}, []
    for name, given in topics._asdict().items():
        usual = [stem for stem in STEMS[name] if stem in files]
        # The odometry comes first, so by now it is known whether the pose must stand in for it.
        needed = name in ('odom', 'cmd') or (name == 'pose' and 'odom' not in chosen)
        if given is None and needed and usual:
            chosen[name] = files[usual[0]]
        elif given is None:
            unused += [(name, stem) for stem in usual]
        elif given:
            stem = Path(given).stem.lower()
            if stem not in files and stem not in ('cmd_vel', 'odometry', 'filtered') * bool(usual):
                raise UserError(
                    f'{folder}: --{name}-topic {given} is none of its files: {", ".join(files)}'
                )
            chosen[name] = files.get(stem) or files[usual[0]]
    streams = {name: READERS[name](path) for name, path in chosen.items()}
    candidates = []
    for name, stem in unused if explore else ():
        with contextlib.suppress(UserError):  # Naming it gives the reason.
            if len((stream := READERS[name](files[stem])).stamps):
                candidates.append((name, stream))
    paths = *chosen.values(), *(files[stem] for _, stem in unused)
    return Recording(streams, paths, unused=tuple(unused), candidates=tuple(candidates))
