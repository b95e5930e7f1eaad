"""What the benchmarks on recordings share: which stream is late, and what a method has to beat."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from platform_motion_py.core import Settings
from platform_motion_py.core.config.errors import UserError
from platform_motion_py.core.math.history import Array
from platform_motion_py.offline.analysis.injected import Outcome, outcomes
from platform_motion_py.offline.analysis.replay import Setup
from platform_motion_py.offline.readers.loading import load
from platform_motion_py.offline.recording import Topics

KINDS = 'with commands', 'without commands', 'localised', 'pose alone', 'bridged'


class Scenario(NamedTuple):
    """One way to replay a recording."""

    name: str
    setup: Setup

    def outcome(self, latency: float, models: Sequence[str], spacing: float = 0.0) -> Outcome:
        """Return what the baselines and these models predicted, from samples so far apart."""
        return outcomes(self.setup, [latency], ['constant_twist', *models], spacing)[latency]


def parse(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, dict[str, list[Scenario]]]:
    """Add the common arguments, and return the options with the scenarios by kind."""
    parser.add_argument('recordings', nargs='+', type=Path, metavar='RECORDING')
    parser.add_argument('--latency', type=float, default=0.2, metavar='S', help='default: 0.2')
    parser.add_argument('--wheelbase', type=float, default=0.0, metavar='M', help='default: learn')
    options, found = parser.parse_args(), {kind: [] for kind in KINDS}
    try:
        for path in options.recordings:
            for kind, topics in _ways(path).items():
                setup = Setup(load(path, topics), Settings(wheelbase=options.wheelbase))
                found[kind].append(Scenario(path.name, setup))
    except UserError as error:
        parser.exit(1, f'{error}\n')
    return options, {kind: members for kind, members in found.items() if members}


def _ways(path: Path) -> dict[str, Topics]:
    stems = 'drive', 'pose', 'imu'
    topics = Topics(None, *(stem if (path / f'{stem}.csv').exists() else None for stem in stems))
    if topics.pose:
        return {'localised': topics, 'pose alone': topics._replace(odom='')}
    if topics.imu:
        return {'bridged': topics}
    commanded = 'cmd' in load(path, topics).streams
    return {'with commands' if commanded else 'without commands': topics}


def rms(outcome: Outcome, method: str = 'baseline') -> Array:
    """Return the RMS error in position and yaw. The baseline is composition, or else the arc."""
    if method == 'baseline':
        method = 'composition' if 'composition' in outcome.errors else 'constant_twist'
    return np.sqrt(np.mean(outcome.errors[method][:, 1:] ** 2, axis=0))


def geometric_mean(values: Iterable[Array]) -> Array:
    """Return the mean over the first axis."""
    return np.exp(np.log(list(values)).mean(axis=0))
