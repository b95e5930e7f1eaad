"""Times `platform_motion replay` on six minutes and on an hour of simulated 100 Hz odometry."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from platform_motion_py.core import Twist
from platform_motion_py.core.spatial import quaternion
from platform_motion_py.sim.base import BaseModel, SimulatedBase, course, drive


def write(folder: Path, duration: float, rate: float = 100.0) -> None:
    """Write a recording with odometry at `rate` and commands at 20 Hz."""
    events = drive(SimulatedBase(BaseModel()), course(), rate, 0)
    with (folder / 'odom.csv').open('w') as odom, (folder / 'cmd.csv').open('w') as commands:
        odom.write('t,x,y,theta,vx,vy,omega\n')
        commands.write('t,vx,vy,omega\n')
        for now, what in itertools.takewhile(lambda event: event.now < duration * 1e9, events):
            if isinstance(what, Twist):
                file, row = commands, what
            else:
                pose = *what.position[:2], quaternion.yaw_of(what.orientation)
                file, row = odom, (*pose, *what.velocity[:2], what.rotation_rate[2])
            file.write(','.join(f'{value:.6f}' for value in (now * 1e-9, *row)) + '\n')


def replay(duration: float) -> float:
    """Print the speed and peak memory of one replay, and return the seconds that it took."""
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch), duration)
        command = 'platform_motion', 'replay', scratch, '--latency', '0.2', '--out', os.devnull
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
        elapsed = time.perf_counter() - start
    if status:
        sys.exit('replay failed')
    speed, memory = duration / elapsed, usage.ru_maxrss * 1024 / 1e6
    print(f'{duration:6.0f} s in {elapsed:.1f} s: {speed:.0f} times real time, {memory:.0f} MB')
    return elapsed


if __name__ == '__main__':
    short, long = replay(360.0), replay(3600.0)
    print(f'Ten times the length costs {long / short:.1f} times as much.')
