"""Steers simulated bases on late odometry, and prints their distance from the path."""

import argparse
import dataclasses
from pathlib import Path

from tables import head, row

from platform_motion_py.core import Limits, Predictor, Settings, Twist
from platform_motion_py.demo import picture
from platform_motion_py.sim import steering
from platform_motion_py.sim.steering import NIMBLE, PurePursuit, Regulator

LATENCY, DURATION = 0.4, 25.0  # s
PICTURE = Path(__file__).parents[1] / 'docs' / 'closed_loop.png'
BASES = {
    'prompt': dataclasses.replace(NIMBLE, dead_time=0.02, lag=0.05),
    'nimble': NIMBLE,
    'delayed': dataclasses.replace(NIMBLE, dead_time=0.25, lag=0.05),
    'sluggish': dataclasses.replace(NIMBLE, dead_time=0.15, lag=0.3),
    'weak': dataclasses.replace(
        NIMBLE,
        limits=Limits(acc_lim_x=0.8, max_vel_theta=1.5, acc_lim_theta=1.5),
        gain=Twist(0.9, 1.0, 0.8),
    ),
}
CONTROLLERS = {
    'Tight pursuit': PurePursuit(0.35),
    'Loose pursuit': PurePursuit(0.9),
    'Regulator': Regulator(),
}


def tracking() -> None:
    """Draw the README's picture, and print the error on each kind of pose."""
    trails = picture.baseline_trails(LATENCY, DURATION)
    trails[picture.OURS] = steering.steer(Predictor(), LATENCY, duration=DURATION)
    picture.draw(trails, LATENCY).savefig(PICTURE, dpi=100)
    head('Steered on', 'RMS distance from the path (mm)')
    for name, trail in trails.items():
        row(name, f'{steering.tracking_error(trail) * 1e3:.1f}')


def lookahead() -> None:
    """Drive with no lookahead, and again from cold with the one that the first drive advised."""
    head('Base (dead time, lag in s)', 'Advised (s)', *(f'{name} (mm)' for name in CONTROLLERS))
    for name, model in BASES.items():
        advice, cells = [], []
        for controller in CONTROLLERS.values():
            first, drive = Predictor(), {'controller': controller, 'model': model}
            plain = steering.tracking_error(steering.steer(first, LATENCY, **drive))
            advised = first.status(first.odometry.stamp).advised_lookahead or 0.0
            second = Predictor(Settings(lookahead=advised))
            ahead = steering.tracking_error(steering.steer(second, LATENCY, **drive))
            advice.append(advised)
            cells.append(f'{plain * 1e3:.1f} → {ahead * 1e3:.1f}')
        label = f'{name} ({model.dead_time:g}, {model.lag:g})'
        row(label, f'{min(advice):.2f} to {max(advice):.2f}', *cells)


if __name__ == '__main__':
    benchmarks = {'tracking': tracking, 'lookahead': lookahead}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('benchmark', nargs='?', choices=benchmarks, help='default: both')
    chosen = parser.parse_args().benchmark
    for benchmark in [benchmarks[chosen]] if chosen else benchmarks.values():
        benchmark()
