"""Draws the README's plot: error against latency, on five minutes of the simulated base."""

import tempfile
from pathlib import Path

from platform_motion_py.offline.evaluation import evaluate
from platform_motion_py.offline.loading import load
from replay_speed import write

from platform_motion_py.core import Limits, Settings
from platform_motion_py.core.config.settings import MODELS
from platform_motion_py.offline import plots

LATENCIES = [0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0]
PLOT = Path(__file__).parents[1] / 'docs' / 'error_against_latency.png'

if __name__ == '__main__':
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch), 300.0, rate=30.0)
        evaluation = evaluate(load(Path(scratch)), Settings(), Limits(), LATENCIES, MODELS)
    figure = plots.error_against_latency(evaluation)
    figure.suptitle('A simulated base, on default settings')
    figure.savefig(PLOT, dpi=100)
