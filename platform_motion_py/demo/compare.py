"""The demo: the live node steers a simulated robot, or follows a recorded one."""

import argparse
import dataclasses
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..core import Pose
from ..core.config.errors import UserError
from ..core.config.settings import MAX_TIMEOUT
from ..core.math.history import Array
from ..core.replay import ReplayPredictor
from ..files import written_whole
from ..offline.analysis.replay import Replay
from ..offline.analysis.scoring import WARM_UP_S, Track, predict_from_samples, statistics
from ..offline.readers.loading import check_outputs
from ..offline.report import plots, summary
from ..parameter_files import read_parameters
from ..sim import steering
from ..sim.base import Sensors
from ..sim.steering import START
from . import live, picture
from .base import TRACTION, Script, parser, simulated

DURATION_S, LATENCY_S = 25.0, 0.4
SENSORS = Sensors(pose_rate=5.0)
NODE_RATE_HZ = 100.0  # so that a tick closely follows each arrival

_Result = tuple[dict[str, Array], Figure, list[str]]  # Track.errors by method, and more lines


def main(stopped: Callable[[], bool]) -> None:
    """Run the demo."""
    options = _parse()
    check_outputs([options.plot], options.recording, [options.params])
    read_parameters(options.params)
    parameters = ['--params-file', str(options.params)] if options.params else []
    subject = f'the recording {options.recording}' if options.recording else 'a simulated base'
    print(
        f'Running the node against {subject} for up to {options.duration:g} s, with odometry '
        f'{options.latency:g} to {options.latency + options.jitter:g} s late.',
        file=sys.stderr,
    )
    with written_whole(options.plot) as file:
        errors, figure, lines = (_follow if options.recording else _steer)(
            options, parameters, stopped
        )
        figure.savefig(file.buffer, format='png', dpi=130)
    print(*lines, sep='\n')
    table = [['Error of the pose', 'position RMS (mm)', '95 %', 'yaw RMS (mrad)', '95 %']]
    for name, values in errors.items():
        table.append([name, *(f'{value * 1e3:.2f}' for value in statistics(values).values())])
    print(*summary.aligned(table), sep='\n')
    print(f'\nThe plot is in {options.plot.resolve()}')


def _parse() -> argparse.Namespace:
    description = 'Let the node steer a simulated base, or follow a recorded one, and measure it.'
    result = parser('platform_motion_demo', description, DURATION_S, LATENCY_S)
    result.add_argument('--params', type=Path, metavar='FILE', help='a ROS parameter file')
    result.add_argument(
        '--plot', type=Path, default=Path('demo.png'), metavar='FILE', help='the PNG to write'
    )
    return result.parse_args()


def _steer(
    options: argparse.Namespace, parameters: list[str], stopped: Callable[[], bool]
) -> _Result:
    """Close the loop through the node, over DDS."""
    base = steering.placed(dataclasses.replace(steering.NIMBLE, traction=TRACTION))
    predictions: live.Rows = []
    in_map: live.Rows = []
    commands = steering.following(
        steering.PurePursuit(), lambda _: Pose(*predictions[-1][1:]) if predictions else None
    )
    timeout = min(options.latency + options.jitter + 1.0, MAX_TIMEOUT)
    parameters += _arguments(use_pose=True, rate=NODE_RATE_HZ, odom_timeout=timeout)
    live.run(
        Script(options, lambda: simulated(base, commands, SENSORS), ('odom', 'cmd_vel', 'pose')),
        parameters,
        stopped,
        predictions,
        in_map,
    )
    trail, errors = np.array(base.trail), {}
    for rows, columns, latency, prefix in (
        (predictions, np.s_[1:4], options.latency, ''),
        (in_map, np.s_[4:], options.pose_latency, 'map, '),
    ):
        (t, predicted), poses = _split(rows, START), trail[:, columns].copy()
        poses[:, 2] = np.unwrap(poses[:, 2])
        truth = Track(START, trail[:, 0], poses, np.zeros_like(poses), np.zeros(len(poses)))
        errors[f'{prefix}without prediction'] = truth.errors(t, truth.at(t - latency))
        errors[f'{prefix}with prediction'] = truth.errors(t, predicted)
    trails = picture.baseline_trails(options.latency, base.t) | {picture.OURS: trail}
    lines = [
        f'Steered on {name + ":":18}{steering.tracking_error(rows) * 1e3:7.1f} mm from the path'
        for name, rows in trails.items()
    ]
    return errors, picture.draw(trails, options.latency), ['', *lines, '']


def _follow(
    options: argparse.Namespace, parameters: list[str], stopped: Callable[[], bool]
) -> _Result:
    """Play a recording to the node, and compare that with its replay offline."""
    script, (settings, limits) = Script.from_options(options), read_parameters(options.params)
    timeout = min(settings.odom_timeout + options.latency + options.jitter, MAX_TIMEOUT)
    source = 'ins' if 'fix' in script.topics else 'odometry'
    parameters += _arguments(input=source, rate=NODE_RATE_HZ, odom_timeout=timeout)
    rows: live.Rows = []
    live.run(script, parameters, stopped, rows, [])
    predictor = ReplayPredictor(
        settings.updated({'odom_timeout': timeout, 'input': 'odometry'}), limits, [settings.model]
    )
    latency = options.latency + 0.5 * options.jitter
    odometry, replayed = predict_from_samples(
        Replay(predictor, ((event, 0) for event in script.events())), [latency]
    )
    t, predicted = _split(rows, odometry.start)
    # The ticks that are as far from a sample as the replay's rows are.
    due = odometry.t + latency
    ticks = np.searchsorted(t, due + 0.5 / NODE_RATE_HZ).clip(max=len(t) - 1)
    covered = (due > t[0] + WARM_UP_S) & (due <= t[-1])
    errors = {
        'without prediction': odometry.errors(due[covered], odometry.poses[covered]),
        'with prediction': odometry.errors(t[ticks[covered]], predicted[ticks[covered]]),
        'offline replay': odometry.errors(due[covered], replayed[covered, 0, 0]),
    }
    return errors, plots.live(odometry, errors), ['']


def _arguments(**parameters: object) -> list[str]:
    return [word for name, value in parameters.items() for word in ('-p', f'{name}:={value}')]


def _split(rows: live.Rows, start: int) -> tuple[Array, Array]:
    """Return the times of predictions, in seconds from `start`, and their poses."""
    if not rows or rows[-1][0] - start * 1e-9 < 2.0 * WARM_UP_S:
        raise UserError('the run was too short to score')
    table = np.array(rows)
    return table[:, 0] - start * 1e-9, table[:, 1:]
