"""Prints each method's error on recordings, as a ratio to the arc's (position / yaw)."""

import argparse
from pathlib import Path

import numpy as np
from platform_motion_py.offline.evaluation import evaluate
from platform_motion_py.offline.loading import load

from platform_motion_py.core import Limits, Settings
from platform_motion_py.core.config.errors import UserError
from platform_motion_py.core.config.settings import MODELS

METHODS = 'no_prediction', 'straight_step', 'kinematic', 'adaptive'


def main(paths: list[Path], latency: float) -> None:
    """Print a Markdown table, with geometric means for recordings with and without commands."""
    print('| Recording | arc (mm / mrad) |', ' | '.join(METHODS), '|\n' + '|---' * 6 + '|')
    groups = {'with commands': [], 'without commands': []}
    for path in paths:
        recording = load(path)
        rows = evaluate(recording, Settings(), Limits(), [latency], MODELS).summary['errors']
        rms = {
            row['method']: np.array((row['position_rms_m'], row['yaw_rms_rad'])) for row in rows
        }
        ratios = np.array([rms[method] / rms['constant_twist'] for method in METHODS])
        groups['with commands' if len(recording.commands) else 'without commands'].append(ratios)
        _print(path.name, '{:.1f} / {:.1f}'.format(*rms['constant_twist'] * 1e3), ratios)
    for name, members in groups.items():
        if members:
            _print(f'**{name}**', '', np.exp(np.log(members).mean(axis=0)))


def _print(name: str, arc: str, ratios: np.ndarray) -> None:
    print(
        '|', ' | '.join([name, arc, *(f'{a:.2f} / {b:.2f}' for a, b in ratios)]), '|', flush=True
    )


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('recordings', nargs='+', type=Path, metavar='RECORDING')
    parser.add_argument('--latency', type=float, default=0.2, metavar='S')
    options = parser.parse_args()
    try:
        main(options.recordings, options.latency)
    except UserError as error:
        parser.exit(1, f'{error}\n')
