"""The demo: the live node's error against the truth, beside the error without prediction."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..core import Limits, Settings
from ..core.errors import UserError
from ..core.signal import Array
from ..core.simulation import BaseModel, SimulatedBase, course
from ..offline import plots
from ..offline.evaluation import WARM_UP, Track, predict, statistics
from ..offline.files import written_whole
from ..offline.replay import Replay
from ..parameter_files import read_parameters
from . import live
from .base import START, Script, parser

DURATION = 25.0  # s
TRUTH_STEP = 0.004  # s
RECORDING_RATE = 250.0  # Hz; so that a tick closely follows each arrival, as a row of replay does


def main(stopped: Callable[[], bool]) -> None:
    """Run the demo."""
    options = _parse()
    script = Script.from_options(options)
    settings, limits = read_parameters(options.params)
    parameters = ['--params-file', str(options.params)] if options.params else []
    parameters += '-p', f'input:={"ins" if script.ins else "odometry"}'
    if options.recording:
        parameters += '-p', f'rate:={RECORDING_RATE}'
    subject = f'the recording {options.recording}' if options.recording else 'a simulated base'
    print(
        f'Running the node against {subject} for up to {options.duration:g} s, with odometry '
        f'{options.latency:g} to {options.latency + options.jitter:g} s late.',
        file=sys.stderr,
    )
    with written_whole(options.plot) as file:
        rows = live.run(script, parameters, stopped)
        errors, truth = _score(script, rows, settings, limits)
        plots.demo(truth, errors).savefig(file.buffer, format='png', dpi=130)
    print(f'\n{"":20}{"position RMS (mm)":>18}{"95 %":>9}{"yaw RMS (mrad)":>17}{"95 %":>9}')
    for name, values in errors.items():
        figures = (value * 1e3 for value in statistics(values).values())
        print('{:20}{:18.2f}{:9.2f}{:17.2f}{:9.2f}'.format(name, *figures))
    print(f'\nThe plot is in {options.plot.resolve()}')


def _parse() -> argparse.Namespace:
    description = 'Run the node against a simulated or recorded base, and measure its error.'
    result = parser('platform_motion_demo', description, DURATION)
    result.add_argument('--params', type=Path, metavar='FILE', help='a ROS parameter file')
    result.add_argument(
        '--plot', type=Path, default=Path('demo.png'), metavar='FILE', help='the PNG to write'
    )
    return result.parse_args()


def _score(
    script: Script, rows: Array, settings: Settings, limits: Limits
) -> tuple[dict[str, Array], Track]:
    """Return the errors of each method, as Track.errors gives them, and the truth."""
    options = script.options
    replay = Replay(script.events(), options.latency + options.jitter, settings, limits)
    odometry, arrivals, replayed = predict(replay)
    t, predicted = rows[:, 0] - odometry.start * 1e-9, rows[:, 1:]
    if not len(t) or t[-1] < 2.0 * WARM_UP:
        raise UserError('the run was too short to score')
    newest = (np.searchsorted(arrivals, t, 'right') - 1).clip(0)
    if not options.recording:
        truth = _simulated_truth(odometry)
        methods = {'without prediction': odometry.poses[newest], 'with prediction': predicted}
        return {name: truth.errors(t, poses) for name, poses in methods.items()}, truth
    # Delivery takes a moment, so the first tick to know a sample may be the second after it.
    first = np.unique(np.searchsorted(t, arrivals + 0.5 / RECORDING_RATE).clip(max=len(t) - 1))
    heard = arrivals <= t[-1]
    return {
        'without prediction': odometry.errors(t[first], odometry.poses[newest[first]]),
        'with prediction': odometry.errors(t[first], predicted[first]),
        'offline replay': odometry.errors(arrivals[heard], replayed[heard]),
    }, odometry


def _simulated_truth(odometry: Track) -> Track:
    """Run the simulation again, looking at the base itself and not at its odometry."""
    base, commands = SimulatedBase(BaseModel()), course()
    lead = (odometry.start - START) * 1e-9
    t, states = np.arange(0.0, odometry.t[-1], TRUTH_STEP), []
    sent, command = next(commands)
    for instant in (t + lead).tolist():
        while sent <= instant:
            base.command(sent, command)
            sent, command = next(commands)
        base.run_until(instant)
        states.append((*base.pose, *base.twist))
    poses, twists = np.hsplit(np.array(states), 2)
    poses[:, 2] = np.unwrap(poses[:, 2])
    return Track(odometry.start, t, poses, twists, np.zeros_like(t))
