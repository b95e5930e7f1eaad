"""The figures of the report and of the demo."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..core.signal import Array
from .evaluation import Evaluation, Track
from .recording import Recording
from .summary import label

MAX_POINTS = 4000  # in a line; more would not show
COLOURS = {
    'no_prediction': '#888888',
    'straight_step': '#cc79a7',
    'constant_twist': '#e69f00',
    'kinematic': '#009e73',
    'adaptive': '#0072b2',
}


def track(evaluation: Evaluation) -> Figure:
    """Draw where the robot went."""
    figure = Figure((9, 5), constrained_layout=True)
    _draw_track(figure.subplots(), evaluation.track, 'odometry')
    return figure


def error_against_latency(evaluation: Evaluation) -> Figure:
    """Draw each method's RMS error."""
    figure = Figure((9, 3.8), constrained_layout=True)
    quantities = (
        ('position_rms_m', 'position error, RMS (mm)'),
        ('yaw_rms_rad', 'yaw error, RMS (mrad)'),
    )
    for axes, (key, title) in zip(figure.subplots(1, 2), quantities, strict=True):
        for method, colour in COLOURS.items():
            rows = [row for row in evaluation.summary['errors'] if row['method'] == method]
            if rows:
                errors = [max(row[key] * 1e3, 1e-3) for row in rows]
                latencies = [row['latency_s'] for row in rows]
                axes.plot(latencies, errors, 'o-', color=colour, label=label(method))
        axes.set(xlabel='latency (s)', ylabel=title, yscale='log')
        axes.grid(alpha=0.3, which='both')
    axes.legend(loc='center left', bbox_to_anchor=(1.0, 0.5), frameon=False)
    return figure


def error_over_time(evaluation: Evaluation, latency: float) -> Figure:
    """Draw the errors at one latency, as the RMS of each second or so."""
    figure = Figure((9, 5), constrained_layout=True)
    both = figure.subplots(2, sharex=True)
    for method, errors in evaluation.errors[latency].items():
        if method != 'straight_step':
            bins = (errors[:, 0] / max(1.0, errors[-1, 0] / 300)).astype(int)
            _, bins, counts = np.unique(bins, return_inverse=True, return_counts=True)
            t = np.bincount(bins, errors[:, 0]) / counts
            for axes, column in zip(both, errors.T[1:], strict=True):
                rms = np.maximum(np.sqrt(np.bincount(bins, column**2) / counts) * 1e3, 0.01)
                axes.semilogy(t, rms, color=COLOURS[method], linewidth=1, label=label(method))
    both[0].set(ylabel='position error (mm)')
    both[1].set(ylabel='yaw error (mrad)', xlabel='time (s)')
    both[0].legend(loc='lower center', bbox_to_anchor=(0.5, 1.0), ncol=5, frameon=False)
    return figure


def velocities(evaluation: Evaluation, recording: Recording) -> Figure:
    """Draw the commanded and the measured velocity of each axis."""
    figure = Figure((9, 6), constrained_layout=True)
    t, twists = _thinned(evaluation.track.t), _thinned(evaluation.track.twists)
    sent = _thinned((recording.command_stamps - recording.stamps[0]) * 1e-9)
    every = figure.subplots(3, sharex=True)
    for axis, name in enumerate(('vx (m/s)', 'vy (m/s)', 'yaw rate (rad/s)')):
        axes, measured = every[axis], twists[:, axis]
        axes.plot(t, measured, color=COLOURS['adaptive'], linewidth=0.8, label='measured')
        if len(sent):
            commands = _thinned(recording.commands)[:, axis]
            axes.step(
                sent, commands, where='post', color='#d55e00', linewidth=0.8, label='commanded'
            )
        # Scaled to what was measured, so that one wild command does not flatten the rest.
        margin = 0.4 * np.ptp(measured) + 0.01
        axes.set(ylabel=name, ylim=(measured.min() - margin, measured.max() + margin))
    every[2].set(xlabel='time (s)', xlim=(0.0, t[-1]))
    every[0].legend(loc='lower center', bbox_to_anchor=(0.5, 1.0), ncol=2, frameon=False)
    return figure


def demo(truth: Track, errors: dict[str, Array]) -> Figure:
    """Draw the track beside each method's errors over time."""
    figure = Figure((11, 4.5), constrained_layout=True)
    grid = figure.add_gridspec(2, 2, width_ratios=(2, 3))
    _draw_track(figure.add_subplot(grid[:, 0]), truth, 'track')
    position, yaw = figure.add_subplot(grid[0, 1]), figure.add_subplot(grid[1, 1])
    colours = COLOURS['no_prediction'], COLOURS['adaptive'], COLOURS['constant_twist']
    for (name, rows), colour in zip(errors.items(), colours, strict=False):
        t, *columns = _thinned(rows).T
        for axes, column in zip((position, yaw), columns, strict=True):
            axes.plot(t, column * 1e3, color=colour, linewidth=1, label=name)
    position.set(ylabel='position error (mm)')
    yaw.set(ylabel='yaw error (mrad)', xlabel='time (s)')
    position.legend(loc='lower center', bbox_to_anchor=(0.5, 1.0), ncol=3, frameon=False)
    return figure


def _draw_track(axes: Axes, path: Track, name: str) -> None:
    x, y, _ = _thinned(path.poses).T
    axes.plot(x, y, color=COLOURS['adaptive'], linewidth=1, label=name)
    axes.plot(x[0], y[0], 'o', color='black', label='start')
    axes.set(xlabel='x (m)', ylabel='y (m)')
    axes.set_aspect('equal', adjustable='datalim')
    axes.legend()


def _thinned(values: Array) -> Array:
    return values[:: 1 + len(values) // MAX_POINTS]
