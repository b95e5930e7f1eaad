"""Measures the CPU time and the memory of the offline commands, start-up included (Linux)."""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from tables import head, row

from platform_motion_py.core import Twist
from platform_motion_py.core.math import quaternion
from platform_motion_py.sim.base import BaseModel, SimulatedBase, course, drive

ROOT = Path(__file__).resolve().parents[1]
# `python -c` imports from its working directory first, which is how a tree is chosen.
PROGRAM = 'from platform_motion_py.entry_points import offline; raise SystemExit(offline())'
COMMANDS = {'replay': ('--latency', '0.2', '--out', os.devnull), 'evaluate': ()}


def write(folder: Path, duration: float, rate: float = 100.0) -> None:
    """Write a recording with odometry at `rate` and commands at 20 Hz."""
    events = drive(SimulatedBase(BaseModel()), course(), rate, 0)
    with (folder / 'odom.csv').open('w') as odom, (folder / 'cmd.csv').open('w') as commands:
        odom.write('t,x,y,theta,vx,vy,omega\n')
        commands.write('t,vx,vy,omega\n')
        for now, what, _ in itertools.takewhile(lambda event: event.now < duration * 1e9, events):
            if isinstance(what, Twist):
                file, row = commands, what
            else:
                pose = *what.position[:2], quaternion.yaw_of(what.orientation)
                file, row = odom, (*pose, *what.velocity[:2], what.rotation_rate[2])
            file.write(','.join(f'{value:.6f}' for value in (now * 1e-9, *row)) + '\n')


def run(tree: Path, command: str, recording: Path) -> tuple[float, float]:
    """Return the CPU seconds and the peak megabytes of a command of the package in `tree`."""
    line = sys.executable, '-c', PROGRAM, command, recording.resolve(), *COMMANDS[command]
    with subprocess.Popen(line, cwd=tree, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f'{command} failed')
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def scaling(options: argparse.Namespace, scratch: Path) -> None:
    """Run each command on simulated 100 Hz odometry, and on ten times as much."""
    head('Command', 'Length (s)', 'CPU (s)', 'Times real time', 'Peak memory (MB)')
    for duration in options.seconds, 10.0 * options.seconds:
        write(scratch, duration)
        for command in COMMANDS:
            cpu, memory = run(ROOT, command, scratch)
            cells = f'{duration:g}', f'{cpu:.1f}', f'{duration / cpu:.0f}', f'{memory:.0f}'
            row(f'`{command}`', *cells)


def against(options: argparse.Namespace, scratch: Path) -> None:
    """Run another commit's commands and this tree's in turn, and print the median CPU times."""
    archive = scratch / 'tree.tar'
    if subprocess.call(('git', 'archive', '-o', archive, options.commit), cwd=ROOT):
        sys.exit(f'{options.commit} cannot be read')
    subprocess.check_call(('tar', 'xf', archive), cwd=scratch)
    for tree in scratch, ROOT:  # Or one might be timed with its bytecode, and one without.
        subprocess.check_call(
            (sys.executable, '-m', 'compileall', '-q', tree / 'platform_motion_py')
        )
    head('Command', f'CPU at {options.commit} (s)', 'CPU now (s)', 'Ratio')
    for command in COMMANDS:
        rounds = [
            [run(tree, command, options.recording)[0] for tree in (scratch, ROOT)]
            for _ in range(options.rounds)
        ]
        then, now = np.median(rounds, axis=0)
        row(f'`{command}`', f'{then:.2f}', f'{now:.2f}', f'{now / then:.2f}')


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    benchmarks = parser.add_subparsers(required=True, metavar='BENCHMARK')
    sized, compared = (
        benchmarks.add_parser(f.__name__, help=f.__doc__) for f in (scaling, against)
    )
    sized.add_argument('--seconds', type=float, default=360.0, help='the shorter (default: 360)')
    sized.set_defaults(run=scaling)
    compared.add_argument('commit', metavar='COMMIT')
    compared.add_argument('recording', type=Path, metavar='RECORDING')
    compared.add_argument('--rounds', type=int, default=5, help='default: 5')
    compared.set_defaults(run=against)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        arguments.run(arguments, Path(folder))
