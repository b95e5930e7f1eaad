"""The figures of the report."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from ...core import Twist
from ...core.math.history import Array
from ..analysis.consumer import Trace
from ..analysis.scoring import Track
from ..recording import Recording
from .summary import TRACE_LABELS, label

MAX_POINTS = 4000  # in a line; more would not show
CLOSE_UP_S = 0.6  # on each side of the moment that is shown
MIN_HALF_WIDTH_M = 0.002  # of the close-up
MIN_SPEED = 0.02  # m/s or rad/s; an axis that stays under this gets no panel
MIN_LATENCY_S = 0.01
AXES = 'vx (m/s)', 'vy (m/s)', 'yaw rate (rad/s)'
ACCENT = '#d55e00'
COLOURS = {
    'no_prediction': '#888888',
    'straight_step': '#cc79a7',
    'constant_twist': '#e69f00',
    'composition': '#e69f00',
    'kinematic': '#009e73',
    'adaptive': '#0072b2',
}
TRACE_COLOURS = {'today': '#888888', 'arc': '#e69f00', 'with_node': '#0072b2'}


def track(trace: Trace) -> Figure:
    """Draw the track as it is today, with the node and truly, and a close-up of it."""
    t, true, poses, moment = trace.t, trace.truth, trace.poses, _typical_moment(trace)
    near = np.abs(t - t[moment]) <= CLOSE_UP_S
    figure = Figure((9, 4.8), constrained_layout=True)
    whole, close = figure.subplots(1, 2)
    for name, rows, colour, width in (
        ('today', poses['today'], '#bbbbbb', 5.0),
        ('true', true, 'black', 2.5),
        ('with the node', poses['with_node'], '#56b4e9', 1.2),
    ):
        whole.plot(*_thinned(rows)[:, :2].T, color=colour, linewidth=0.7 * width, label=name)
        close.plot(*rows[near, :2].T, color=colour, linewidth=width)
        x, y, theta = rows[moment]
        arrow = 3, 0, np.degrees(theta) - 90.0
        close.plot(x, y, marker=arrow, ms=9 + 2 * width, color=colour, mec='white', zorder=3)
    whole.plot(*true[moment, :2], 'o', ms=14, fillstyle='none', color=ACCENT, label='close-up')
    close.set_title(f'A typical moment, at {t[moment]:.1f} s', fontsize='medium')
    for axes in whole, close:
        _as_map(axes)
    marks = np.array([rows[moment, :2] for rows in (poses['today'], true, poses['with_node'])])
    half_width = max(float(np.ptp(marks, axis=0).max()), MIN_HALF_WIDTH_M)
    x, y = 0.5 * (marks.min(axis=0) + marks.max(axis=0))
    close.set_aspect('equal', adjustable='box')
    close.set(xlim=(x - half_width, x + half_width), ylim=(y - half_width, y + half_width))
    close.ticklabel_format(useOffset=False)
    close.locator_params(nbins=4)
    _legend_above(whole)
    return figure


def error_against_latency(table: list[dict[str, Any]]) -> Figure:
    """Draw each method's RMS error. A latency of next to nothing would only stretch the axis."""
    table = [row for row in table if row['latency_s'] >= MIN_LATENCY_S] or table
    figure = Figure((9, 3.8), constrained_layout=True)
    quantities = (
        ('position_rms_m', 'position error, RMS (mm)'),
        ('yaw_rms_rad', 'yaw error, RMS (mrad)'),
    )
    for axes, (key, title) in zip(figure.subplots(1, 2), quantities, strict=True):
        for method in dict.fromkeys(row['method'] for row in table):
            rows = [row for row in table if row['method'] == method]
            errors = [max(row[key] * 1e3, 1e-3) for row in rows]
            latencies, colour = [row['latency_s'] for row in rows], COLOURS.get(method)
            # Methods often coincide, so those that lie underneath are drawn larger.
            size = {'straight_step': 11, 'constant_twist': 8, 'composition': 8}.get(method, 5)
            axes.plot(latencies, errors, 'o-', color=colour, ms=size, label=label(method))
        axes.set(xlabel='latency (s)', ylabel=title, yscale='log')
        axes.grid(alpha=0.3, which='both')
        _plain_log(axes)
    axes.legend(loc='center left', bbox_to_anchor=(1.0, 0.5), frameon=False)
    return figure


def error_over_time(trace: Trace) -> Figure:
    """Draw a consumer's errors, as the RMS of each second or so."""
    figure = Figure((9, 5), constrained_layout=True)
    both = figure.subplots(2, sharex=True)
    bins = (trace.t / max(1.0, np.ptp(trace.t) / 300)).astype(int)
    _, bins, counts = np.unique(bins, return_inverse=True, return_counts=True)
    t = np.bincount(bins, trace.t) / counts
    for name, colour in TRACE_COLOURS.items():
        for axes, column in zip(both, trace.errors(name).T[1:], strict=True):
            rms = np.maximum(np.sqrt(np.bincount(bins, column**2) / counts) * 1e3, 0.01)
            axes.semilogy(t, rms, color=colour, linewidth=1, label=TRACE_LABELS[name])
    for axes in both:
        _plain_log(axes)
    both[0].set(ylabel='position error (mm)')
    both[1].set(ylabel='yaw error (mrad)', xlabel='time (s)')
    _legend_above(both[0])
    return figure


def velocities(path: Track, recording: Recording) -> Figure:
    """Draw the commanded and the measured velocity of each axis that moves."""
    commands = recording.streams.get('cmd')
    t, twists, sent, commanded = (
        _thinned(path.t),
        _thinned(path.twists),
        np.zeros(0),
        np.zeros((0, 3)),
    )
    if commands:
        sent = _thinned((commands.stamps + recording.shift - path.start) * 1e-9)
        given = map(commands.convert, _thinned(commands.rows).tolist())
        # A steering angle is no yaw rate, so of a car's command only the speed is drawn.
        tuples = (c for c in given if isinstance(c, tuple))
        commanded = np.array(
            [c if isinstance(c, Twist) else (c[0], np.nan, np.nan) for c in tuples]
        )
    # By the mean of each second or so, since noise is no motion.
    parts = np.array_split(path.twists, min(len(path.t), max(1, round(path.t[-1]))))
    moves = np.abs([part.mean(axis=0) for part in parts]).max(axis=0) > MIN_SPEED
    moves |= (np.abs(commanded) > MIN_SPEED).any(axis=0)
    names = [(axis, name) for axis, name in enumerate(AXES) if moves[axis]] or [(0, AXES[0])]
    figure = Figure((9, 0.6 + 1.8 * len(names)), constrained_layout=True)
    every = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for axes, (axis, name) in zip(every, names, strict=True):
        measured = twists[:, axis]
        axes.plot(t, measured, color=COLOURS['adaptive'], linewidth=0.8, label='measured')
        if len(sent):
            axes.step(
                sent, commanded[:, axis], where='post', color=ACCENT, lw=0.8, label='commanded'
            )
        # Scaled to what was measured, so that one wild command does not flatten the rest.
        margin = 0.4 * np.ptp(measured) + 0.01
        axes.set(ylabel=name, ylim=(measured.min() - margin, measured.max() + margin))
    every[-1].set(xlabel='time (s)', xlim=(0.0, t[-1]))
    _legend_above(every[0])
    return figure


def live(truth: Track, errors: dict[str, Array]) -> Figure:
    """Draw the track beside each method's errors over time."""
    figure = Figure((11, 4.5), constrained_layout=True)
    grid = figure.add_gridspec(2, 2, width_ratios=(2, 3))
    whole = figure.add_subplot(grid[:, 0])
    whole.plot(*_thinned(truth.poses)[:, :2].T, color='black', linewidth=1)
    _as_map(whole)
    position, yaw = figure.add_subplot(grid[0, 1]), figure.add_subplot(grid[1, 1])
    colours = COLOURS['no_prediction'], COLOURS['adaptive'], COLOURS['constant_twist']
    for (name, rows), colour in zip(errors.items(), colours, strict=False):
        t, *columns = _thinned(rows).T
        for axes, column in zip((position, yaw), columns, strict=True):
            axes.plot(t, column * 1e3, color=colour, linewidth=1, label=name)
    position.set(ylabel='position error (mm)')
    yaw.set(ylabel='yaw error (mrad)', xlabel='time (s)')
    _legend_above(position)
    return figure


def _typical_moment(trace: Trace) -> int:
    """Return the tick at which the position errors, today and with the node, are nearest RMS."""
    names = 'today', 'with_node'
    ratios = np.array([trace.errors(name)[:, 1] / (trace.rms(name)[0] + 1e-9) for name in names])
    return int(np.abs(ratios - 1.0).sum(axis=0).argmin())


def _legend_above(axes: Axes) -> None:
    axes.legend(
        loc='lower center', bbox_to_anchor=(0.5, 1.0), ncol=5, frameon=False, columnspacing=1.0
    )


def _plain_log(axes: Axes) -> None:
    """Label a logarithmic axis in plain numbers, between the decades too if it spans few."""
    low, high = axes.get_ylim()
    steps = (1,) if high > 300 * low else (1, 2, 5)
    axes.yaxis.set_major_locator(LogLocator(subs=steps))
    axes.yaxis.set_major_formatter('{x:g}')
    axes.yaxis.set_minor_formatter('')


def _as_map(axes: Axes) -> None:
    axes.set(xlabel='x (m)', ylabel='y (m)')
    axes.set_aspect('equal', adjustable='datalim')
    axes.locator_params(nbins=6)


def _thinned(values: Array) -> Array:
    return values[:: 1 + len(values) // MAX_POINTS]
