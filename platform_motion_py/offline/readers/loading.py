"""Opens a recording of any kind."""

import dataclasses
import functools
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ...core import Settings
from ...core.config.errors import UserError
from ..recording import Recording, Topics
from ..timing import synchronised
from . import folders, polysync, text_streams

BAG_SUFFIXES = '.bag', '.db3', '.mcap', '.zstd'
_OTHER_CLOCKS = {
    'own': "the stamps are from another clock than the recorder's, and are converted",
    'simulated': 'the stamps are in simulated time, so the odometry times what has no stamp',
}
_NAMES = {'odom': 'odometry', 'cmd': 'command', 'pose': 'pose', 'imu': 'imu sample'}


def load(
    path: Path,
    topics: Topics | None = None,
    settings: Settings | None = None,
    *,
    explore: bool = False,
) -> Recording:
    """Read a recording, or raise UserError. The pose's topic may be a trajectory file too.

    To `explore` is to read the sensors that were not named as well, as candidates.
    """
    topics, settings = topics or Topics(), settings or Settings()
    pose_file = Path(topics.pose or '')
    read = functools.partial(_read, path, settings, explore=explore)
    try:
        if pose_file.suffix.lower() in folders.SUFFIXES and pose_file.is_file():
            rest = read(topics._replace(pose=''))
            streams = {**rest.streams, 'pose': text_streams.read_trajectory(pose_file)}
            recording = dataclasses.replace(rest, streams=streams, files=(*rest.files, pose_file))
        else:
            recording = read(topics)
        return _checked(recording, path, settings)
    except OSError as error:
        raise UserError(f'{path}: {error.strerror}') from None


def check_outputs(
    outputs: Iterable[Path | None], recording: Path | None, inputs: Iterable[Path | str | None]
) -> None:
    """Raise UserError if an output is an input, a part of the recording, or another output."""
    taken = [Path(path).expanduser() for path in (recording, *inputs) if path]
    folder = recording and (recording if recording.is_dir() else recording.parent)
    for out in filter(None, outputs):
        target = out.resolve()
        stem, suffix = target.stem.lower(), target.suffix.lower()
        text = suffix in folders.SUFFIXES and any(stem in s for s in folders.STEMS.values())
        bag = suffix in BAG_SUFFIXES or target.name == 'metadata.yaml'
        part = bag or (text and (recording == folder or target.exists()))
        if part and folder and target.parent == folder.resolve():
            raise UserError(f'{out} is part of the recording: choose another output')
        for path in taken:
            linked = out.is_file() and path.is_file() and out.samefile(path)
            if linked or target == path.resolve():
                raise UserError(f'{out} is an input, or another output: choose another output')
        taken.append(out)


def _read(path: Path, settings: Settings, topics: Topics, *, explore: bool) -> Recording:
    def bag(where: Path) -> Recording:
        from . import bags  # Here, so that text recordings need no rosbags.

        return bags.read(where, topics, settings, explore=explore)

    if path.is_dir():
        has_bag = any(
            f.suffix in BAG_SUFFIXES or f.name == 'metadata.yaml' for f in path.iterdir()
        )
        if has_bag and 'odom' not in folders.topics_in(path):
            return bag(path)
        return folders.read(path, topics, explore=explore)
    if not path.stat().st_size:
        raise UserError(f'{path}: it is empty')
    if path.name.lower() == 'odom.csv':
        return folders.read(path.parent, topics, explore=explore)
    if path.name == 'metadata.yaml' or path.suffix.lower() in BAG_SUFFIXES:
        return bag(path.parent if path.name == 'metadata.yaml' else path)
    if path.suffix.lower() not in folders.SUFFIXES:
        kinds = ', '.join(folders.SUFFIXES + BAG_SUFFIXES)
        raise UserError(f'{path}: a recording is a folder, or one of {kinds}')
    if text_streams.has_topics(path):
        return text_streams.read_topics(path, topics)
    if topics.imu or (topics.pose and topics.pose != path.stem):
        raise UserError(f'{path}: it holds one trajectory; for more, give a folder or a bag')
    if polysync.is_export(path):
        return polysync.read(path)
    alone = topics.odom == '' or topics.pose or path.suffix.lower() in ('.tum', '.txt')
    return Recording({'pose' if alone else 'odom': text_streams.read_trajectory(path)}, (path,))


def _checked(recording: Recording, path: Path, settings: Settings) -> Recording:
    """Refuse a recording with nothing to predict from, and note streams that do not overlap."""
    streams = {
        name: stream
        for name, stream in recording.streams.items()
        if name != 'cmd' or len(stream.stamps)
    }
    if not streams.keys() & {'odom', 'pose'}:
        hint = ''
        if path.is_dir() and (files := list(folders.topics_in(path).values())):
            names = ', '.join(file.name for file in files[:6])
            hint = f'; give one of its files, alone or as --odom-topic: {names}'
        raise UserError(
            f"{path}: it has no nav_msgs/Odometry, odom.csv or bag's metadata.yaml to read{hint}"
        )
    notes = list(recording.notes)
    if recording.streams.keys() - streams.keys():
        notes.append('the file of commands has no rows, so none were used')
    for name, stream in sorted(streams.items(), key=lambda item: item[0] != recording.late):
        count, distinct = len(stream.stamps), 1 + np.count_nonzero(np.diff(np.sort(stream.stamps)))
        if not count:
            raise UserError(f'{path}: it is empty: there is no {_NAMES[name]} in it')
        if name != 'cmd' and count > 3 and distinct <= count / 4 and not stream.topic:
            raise UserError(
                f'{path}: {count} samples have only {distinct} different times; '
                'has a spreadsheet rounded them?'
            )
    recording = synchronised(dataclasses.replace(recording, streams=streams), settings)
    late = recording.streams[recording.late].stamps
    if recording.clock in _OTHER_CLOCKS and recording.clock != settings.stamp_clock:
        notes.append(_OTHER_CLOCKS[recording.clock])
    for name, stream in recording.streams.items():
        if stream.stamps.max() < late.min() - 10**9 or stream.stamps.min() > late.max():
            notes.append(
                f'no {_NAMES[name]} falls within the time of the {_NAMES[recording.late]}; '
                'are they on one clock?'
            )
    return dataclasses.replace(recording, notes=tuple(notes))
