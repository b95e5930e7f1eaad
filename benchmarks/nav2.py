"""Drives a simulated robot with the Nav2 that is installed, with this package and without.

Everything runs on the wall clock, so keep the machine otherwise idle.
"""

import argparse
import itertools
import math
import multiprocessing
import random
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ament_index_python import get_packages_with_prefixes
from matplotlib.figure import Figure
from nav2_stack import Trial
from tables import head, row

from platform_motion_py.sim import steering

PLAIN, BASE, BESIDE = 'Plain Nav2', "Ours, as the base's transform", 'Ours, beside the base'
ADVISED_LOOKAHEAD_S = 0.15  # what the diagnostics advise for this base
PICTURE_ROWS, PICTURE_COLUMN = (PLAIN, f'{PLAIN}, `open_loop`', BASE), '0.5 s'  # of mppi
DOMAINS = range(1, 20)  # The tests use those from 20 on.

Options = Mapping[str, Any]  # fields of a Trial
Cell = Callable[[list[Any]], str]  # formats the outcomes of one trial over the seeds
Results = dict[tuple[str, str], list[Any]]  # outcomes by row and column


class Table(NamedTuple):
    """A trial for each row and column. A row's options win over a column's."""

    title: str
    rows: Mapping[str, Options]
    columns: Mapping[str, Options]
    cell: Cell


def spread(outcomes: list[Any], metric: str, digits: int) -> str:
    """Return a metric's median, and its range if there is one."""
    values = [outcome.metrics[metric] for outcome in outcomes]
    if any(map(math.isnan, values)):
        return 'never moved'
    low, median, high = (f'{value:.{digits}f}' for value in np.percentile(values, (0, 50, 100)))
    return median if low == high else f'{median} ({low} to {high})'


def summary(*metrics: str, digits: int = 1) -> Cell:
    """Return a cell that gives the spread of each metric, and how many runs failed."""

    def cell(outcomes: list[Any]) -> str:
        text = ', then '.join(spread(outcomes, metric, digits) for metric in metrics)
        failed = sum(not outcome.succeeded for outcome in outcomes)
        return f'{text}, {failed} failed' if failed else text

    return cell


def managed_cell(outcomes: list[Any]) -> str:
    """Return the failed runs, and those in which the lifecycle manager declared our node dead."""
    failed = sum(not outcome.succeeded for outcome in outcomes)
    reported = sum('SERVER platform_motion IS DOWN' in outcome.log for outcome in outcomes)
    return f'{failed} failed, {reported} reported dead'


def latencies(*values: float) -> dict[str, Options]:
    """Return a column for each latency."""
    return {f'{latency:g} s': {'latency': latency} for latency in values}


def lookaheads(*values: float) -> dict[str, Options]:
    """Return a column for each lookahead."""
    return {f'`lookahead` {lookahead:g}': {'lookahead': lookahead} for lookahead in values}


def ours(suffix: str = '', **options: Any) -> dict[str, Options]:
    """Return a row for each recipe."""
    recipes = {BASE: 'base', BESIDE: 'beside'}
    return {name + suffix: {'recipe': recipe, **options} for name, recipe in recipes.items()}


def plain_and_ours(**options: Any) -> dict[str, Options]:
    """Return a row for plain Nav2 and for each recipe."""
    return {PLAIN: options} | ours(**options)


def tables() -> dict[str, Table]:
    """Return every table, by its name on the command line."""
    by_latency, tracking = latencies(0.0, 0.3, 0.5), summary('tracking_cm')
    overrun, advised = summary('overrun_m', digits=2), f'{BASE}, `lookahead` {ADVISED_LOOKAHEAD_S}'

    mppi = plain_and_ours(controller='mppi')
    for name in PLAIN, BASE:
        mppi[f'{name}, `open_loop`'] = {**mppi[name], 'tuning': (('open_loop', True),)}

    fast = {'Stock Nav2': {'recipe': 'stock', 'speed': 1.2}} | plain_and_ours(speed=1.2)
    fast[f'{PLAIN}, `lookahead_dist` 1.2'] = {**fast[PLAIN], 'tuning': (('lookahead_dist', 1.2),)}
    fast[advised] = {**fast[BASE], 'lookahead': ADVISED_LOOKAHEAD_S}

    amcl = ours(localiser='amcl', speed=1.2, tuning=(('lookahead_dist', 0.9),), latency=0.5)
    amcl[advised] = {**amcl[BASE], 'lookahead': ADVISED_LOOKAHEAD_S}
    amcl[f'{PLAIN}, on fresh odometry'] = {**amcl[BASE], 'recipe': 'plain', 'latency': 0.0}

    watchdogs = ours() | ours(', `twist_mux`', watchdog='mux')
    watchdogs[f'{BASE}, no watchdog'] = {'recipe': 'base', 'watchdog': 'none'}
    faults = {
        'Node killed': {'scenario': 'node_killed'},
        'Node frozen': {'scenario': 'node_frozen'},
        'Odometry lost': {'scenario': 'odometry_lost'},
    }
    killed = ours(scenario='node_killed')
    killed[f'{BASE}, `twist_mux`'] = {**killed[BASE], 'watchdog': 'mux'}

    return {
        'mppi': Table('MPPI at 0.5 m/s (cm)', mppi, by_latency, tracking),
        'pursuit': Table('Pursuit at 0.5 m/s (cm)', plain_and_ours(), by_latency, tracking),
        'fast': Table('Pursuit at 1.2 m/s (cm)', fast, by_latency, tracking),
        'navigate': Table(
            'NavigateToPose (s)',
            plain_and_ours(scenario='navigate'),
            latencies(0.0, 0.5),
            summary('duration_s'),
        ),
        'faults': Table('Distance after the fault (m)', watchdogs, faults, overrun),
        'lookahead': Table('Distance after a kill (m)', killed, lookaheads(0.15, 0.5), overrun),
        'wall': Table(
            'Clearance (m)', ours(scenario='wall'), by_latency, summary('clearance_m', digits=2)
        ),
        'safety_stop': Table(
            'Yaw error before, then after (deg)',
            ours(scenario='safety_stop'),
            latencies(0.3),
            summary('before_deg', 'after_deg', digits=2),
        ),
        'slam': Table(
            "With slam_toolbox's stamps (cm)",
            ours(localiser='slam'),
            lookaheads(0.0, 0.3),
            tracking,
        ),
        'amcl': Table("AMCL's error", amcl, {'RMS (cm)': {}}, summary('localiser_cm')),
        'managed': Table(
            'Under the lifecycle manager',
            {BASE: {'recipe': 'base', 'managed': True}},
            {'Node alive': {}, 'Node killed': faults['Node killed']},
            managed_cell,
        ),
    }


def selected(table: Table, rows: re.Pattern[str], columns: re.Pattern[str]) -> Table:
    """Return a table with only the rows and columns whose names match."""
    return table._replace(
        rows={name: each for name, each in table.rows.items() if rows.search(name)},
        columns={name: each for name, each in table.columns.items() if columns.search(name)},
    )


def trials(table: Table, seeds: int) -> dict[tuple[str, str], list[Trial]]:
    """Return the trials of each cell."""
    return {
        (name, column): [Trial(**{**across, **down}, seed=seed) for seed in range(seeds)]
        for name, down in table.rows.items()
        for column, across in table.columns.items()
    }


def measure(chosen: list[Table], seeds: int, jobs: int) -> list[Results]:
    """Print the tables as their trials finish, and return the outcomes."""
    import nav2_trial  # It needs Nav2's messages, and --help should work without them.

    domains = itertools.cycle(random.sample(DOMAINS, len(DOMAINS)))
    results: list[Results] = [{} for _ in chosen]
    # A fresh process for each trial, since rclpy cannot change its domain.
    with multiprocessing.get_context('spawn').Pool(jobs, maxtasksperchild=1) as pool:
        pending = [
            {
                key: [pool.apply_async(nav2_trial.run, (trial, next(domains))) for trial in seeded]
                for key, seeded in trials(table, seeds).items()
            }
            for table in chosen
        ]
        for table, started, finished in zip(chosen, pending, results, strict=True):
            head(table.title, *table.columns)
            for name in table.rows:
                for column in table.columns:
                    finished[name, column] = [each.get() for each in started[name, column]]
                row(name, *(table.cell(finished[name, column]) for column in table.columns))
    return results


def draw(results: Results) -> Figure:
    """Draw every MPPI run on odometry that is 0.5 s late, with a panel for each set-up."""
    figure, x = Figure((9, 4.6), constrained_layout=True), np.linspace(0.0, 7.5, 300)
    panels = figure.subplots(len(PICTURE_ROWS), sharex=True, sharey=True)
    for axes, name in zip(panels, PICTURE_ROWS, strict=True):
        outcomes = results[name, PICTURE_COLUMN]
        for outcome in outcomes:
            axes.plot(*outcome.trail.T, color='#0072b2' if name == BASE else '#e69f00')
        axes.plot(x, steering.path(x)[0], '--', color='black', linewidth=0.8)
        error = np.median([outcome.metrics['tracking_cm'] for outcome in outcomes])
        title = f'{name.replace("`", "")}: {error:.1f} cm from the path'
        axes.set_title(title, loc='left', fontsize='medium')
        axes.set(ylabel='y (m)')
    axes.set(xlabel='x (m)')
    figure.suptitle("Nav2's MPPI drives a simulated robot, whose odometry is 0.5 s late")
    return figure


def main() -> None:
    """Measure the tables that are asked for."""
    every = tables()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('tables', nargs='+', choices=[*every, 'all'])
    parser.add_argument('--rows', default='', help='a regular expression that selects rows')
    parser.add_argument('--columns', default='', help='the same for columns')
    parser.add_argument('--seeds', type=int, default=3, help='runs for each cell')
    parser.add_argument('--jobs', type=int, default=1, help='trials at once, a core for each')
    parser.add_argument('--picture', type=Path, help='where to save the picture of the mppi table')
    arguments = parser.parse_args()
    if arguments.seeds < 1 or arguments.jobs < 1:
        parser.error('--seeds and --jobs must be at least 1')
    try:
        patterns = re.compile(arguments.rows), re.compile(arguments.columns)
    except re.error as error:
        parser.error(f'{error.pattern!r} is not a regular expression: {error}')
    names = every if 'all' in arguments.tables else arguments.tables
    chosen = {name: selected(every[name], *patterns) for name in names}
    chosen = {name: table for name, table in chosen.items() if table.rows and table.columns}
    if not chosen:
        parser.error('--rows and --columns select nothing')
    drawable = trials(chosen['mppi'], 0) if 'mppi' in chosen else {}
    if arguments.picture and any((name, PICTURE_COLUMN) not in drawable for name in PICTURE_ROWS):
        parser.error(f'--picture needs the mppi rows {PICTURE_ROWS} at {PICTURE_COLUMN}')
    cells = [cell for table in chosen.values() for cell in trials(table, 1).values()]
    needed = {package for (trial,) in cells for package in trial.packages}
    if missing := sorted(needed - set(get_packages_with_prefixes())):
        sys.exit(f'Not installed: {", ".join(missing)}. Source a workspace that has them.')
    results = measure(list(chosen.values()), arguments.seeds, arguments.jobs)
    if arguments.picture:
        draw(results[list(chosen).index('mppi')]).savefig(arguments.picture)


if __name__ == '__main__':
    main()
