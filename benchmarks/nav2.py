"""Drives a simulated robot with the Nav2 that is installed, with this package and without.

Everything runs on the wall clock, so keep the machine otherwise idle.
"""

import argparse
import dataclasses
import math
import multiprocessing
import random
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from ament_index_python import PackageNotFoundError, get_package_prefix
from matplotlib.figure import Figure
from tables import head, row

from platform_motion_py.sim import steering

NEEDED = (
    'nav2_amcl nav2_bringup nav2_collision_monitor nav2_controller nav2_lifecycle_manager '
    'nav2_mppi_controller nav2_regulated_pure_pursuit_controller nav2_velocity_smoother'
)
LATENCIES = 0.0, 0.3, 0.5  # s
PLAIN, BASE, BESIDE = 'Plain Nav2', "Ours, as the base's transform", 'Ours, beside the base'
SETUPS = {PLAIN: 'plain', BASE: 'base', BESIDE: 'beside'}
LOOKAHEAD = 0.15  # s; what the diagnostics advise for this base

Options = Mapping[str, Any]  # of a Trial


class Runner:
    """Runs each trial in a fresh process, since rclpy cannot change its domain."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        """Take the command line."""
        self._arguments, self._domain = arguments, random.randrange(100)

    def table(
        self,
        title: str,
        rows: Mapping[str, Options],
        columns: Mapping[str, Options],
        cell: Callable[[list[Any]], str],
    ) -> dict[tuple[str, str], list[Any]]:
        """Print what `cell` makes of each trial's outcomes over the seeds, and return those."""
        import nav2_trial  # Here, because it needs Nav2.

        head(title, *columns)
        context, found = multiprocessing.get_context('spawn'), {}
        with context.Pool(self._arguments.jobs, maxtasksperchild=1) as pool:
            started = {
                (name, column): [
                    pool.apply_async(nav2_trial.run, (trial, self._next_domain()))
                    for trial in self._seeded(nav2_trial.Trial(**{**across, **down}))
                ]
                for name, down in rows.items()
                for column, across in columns.items()
            }
            for name in rows:
                for column in columns:
                    found[name, column] = [each.get() for each in started[name, column]]
                row(name, *(cell(found[name, column]) for column in columns))
        return found

    def _seeded(self, trial: Any) -> Iterable[Any]:
        return (dataclasses.replace(trial, seed=seed) for seed in range(self._arguments.seeds))

    def _next_domain(self) -> int:
        self._domain += 1
        return 1 + self._domain % 19  # The tests have those from 20 on.


def spread(values: list[float], digits: int) -> str:
    """Return the median, and the range if there is one."""
    if any(map(math.isnan, values)):
        return 'never moved'
    low, median, high = (f'{value:.{digits}f}' for value in np.percentile(values, (0, 50, 100)))
    return median if low == high else f'{median} ({low} to {high})'


def tracked(outcomes: list[Any]) -> str:
    """Return the distance from the path in cm, and how many runs did not arrive."""
    failed = sum(not outcome.arrived for outcome in outcomes)
    said = spread([100.0 * outcome.tracking for outcome in outcomes], 1)
    return f'{said}, {failed} failed' if failed else said


def by_latency(latencies: Iterable[float] = LATENCIES) -> dict[str, Options]:
    """Return a column for each latency."""
    return {f'{latency:g} s': {'latency': latency} for latency in latencies}


def by_setup(**options: Any) -> dict[str, Options]:
    """Return a row for plain Nav2 and for each recipe."""
    return {name: {'recipe': recipe, **options} for name, recipe in SETUPS.items()}


def mppi(runner: Runner, picture: str | None) -> None:
    """Track the path with MPPI at 0.5 m/s."""
    rows = by_setup(controller='mppi')
    for name in PLAIN, BASE:
        rows[f'{name}, `open_loop`'] = {**rows[name], 'tuning': (('open_loop', True),)}
    found = runner.table('MPPI (cm)', rows, by_latency(), tracked)
    if picture:
        shown = PLAIN, f'{PLAIN}, `open_loop`', BASE
        draw({name: found[name, '0.5 s'] for name in shown}).savefig(picture)


def pursuit(runner: Runner, _: object) -> None:
    """Track the path with Regulated Pure Pursuit at 0.5 m/s."""
    runner.table('Pursuit (cm)', by_setup(), by_latency(), tracked)


def fast(runner: Runner, _: object) -> None:
    """Track the path with Regulated Pure Pursuit at 1.2 m/s, where its tuning matters."""
    rows = {'Stock Nav2': {'recipe': 'stock', 'speed': 1.2}} | by_setup(speed=1.2)
    for distance in 0.9, 1.2:
        tuning = (('lookahead_dist', distance),)
        rows[f'Plain Nav2, `lookahead_dist` {distance}'] = {**rows[PLAIN], 'tuning': tuning}
    rows[f'{BASE}, `lookahead` {LOOKAHEAD}'] = {**rows[BASE], 'lookahead': LOOKAHEAD}
    runner.table('Pursuit at 1.2 m/s (cm)', rows, by_latency(), tracked)


def failures(runner: Runner, _: object) -> None:
    """Measure how far the robot drives on at 0.5 m/s, with the odometry 0.3 s late."""
    rows = by_setup()
    del rows[PLAIN]
    columns = {'Node killed': 'killed', 'Node frozen': 'frozen', 'Odometry dies': 'odometry'}
    runner.table(
        'Drives on (m)',
        rows,
        {title: {'failure': failure} for title, failure in columns.items()},
        lambda outcomes: spread([outcome.overrun for outcome in outcomes], 2),
    )


def wall(runner: Runner, _: object) -> None:
    """Measure how far the robot stops from a wall that is not on the map."""
    rows = by_setup(failure='wall')
    del rows[PLAIN]
    runner.table(
        'Stops short of a wall (m)',
        rows,
        by_latency(),
        lambda outcomes: spread([outcome.clearance for outcome in outcomes], 2),
    )


def localisers(runner: Runner, _: object) -> None:
    """Track the path on slam_toolbox's dating, and see what our error does to AMCL."""
    rows = {name: options for name, options in by_setup(localiser='slam').items() if name != PLAIN}
    ahead = {'lookahead': 2.0 * LOOKAHEAD}
    columns = {
        f'`lookahead` {2.0 * LOOKAHEAD}': ahead,
        'With `publish_map_tf`': {**ahead, 'map_tf': True},
    }
    runner.table("On slam_toolbox's dating (cm)", rows, columns, tracked)
    rows = by_setup(localiser='amcl', speed=1.2, tuning=(('lookahead_dist', 0.9),), latency=0.5)
    rows = {f'{PLAIN}, on fresh odometry': {**rows.pop(PLAIN), 'latency': 0.0}} | rows
    rows[f'{BASE}, `lookahead` {LOOKAHEAD}'] = {**rows[BASE], 'lookahead': LOOKAHEAD}
    runner.table(
        "AMCL's error at 1.2 m/s",
        rows,
        {'RMS (cm)': {}},
        lambda outcomes: spread([100.0 * outcome.map_error for outcome in outcomes], 1),
    )


def managed(runner: Runner, _: object) -> None:
    """Have Nav2's lifecycle manager run our node, and see whether it notices its death."""

    def noticed(outcomes: list[Any]) -> str:
        if any('SERVER platform_motion IS DOWN' in outcome.log for outcome in outcomes):
            return f'{sum("IS DOWN" in outcome.log for outcome in outcomes)} noticed'
        return tracked(outcomes)

    columns = {'Alive (cm)': {}, 'Killed': {'failure': 'killed'}}
    runner.table('Managed', {BASE: {'recipe': 'base', 'managed': True}}, columns, noticed)


def draw(outcomes: Mapping[str, list[Any]]) -> Figure:
    """Draw every run over the path, a panel for each set-up."""
    figure, x = Figure((9, 4.6), constrained_layout=True), np.linspace(0.0, 7.5, 300)
    panels = figure.subplots(len(outcomes), sharex=True, sharey=True)
    for axes, name in zip(panels, outcomes, strict=True):
        for outcome in outcomes[name]:
            axes.plot(*outcome.trail.T, color='#0072b2' if name == BASE else '#e69f00')
        axes.plot(x, steering.path(x)[0], '--', color='black', linewidth=0.8)
        error = np.median([100.0 * outcome.tracking for outcome in outcomes[name]])
        title = f'{name.replace("`", "")}: {error:.1f} cm from the path'
        axes.set_title(title, loc='left', fontsize='medium')
        axes.set(ylabel='y (m)')
    axes.set(xlabel='x (m)')
    figure.suptitle("Nav2's MPPI drives a simulated robot, whose odometry is 0.5 s late")
    return figure


def main() -> None:
    """Run the tables that are asked for."""
    parts = {f.__name__: f for f in (mppi, pursuit, fast, failures, wall, localisers, managed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('parts', nargs='+', choices=[*parts, 'all'])
    parser.add_argument('--seeds', type=int, default=3)
    parser.add_argument('--jobs', type=int, default=1, help='trials at once, a core for each')
    parser.add_argument('--picture', help='where mppi saves its picture')
    arguments = parser.parse_args()
    try:
        for package in NEEDED.split():
            get_package_prefix(package)
    except PackageNotFoundError:
        sys.exit(f'Nav2 is not installed: {package} is missing. Source a workspace that has it.')
    for name in parts if 'all' in arguments.parts else arguments.parts:
        parts[name](Runner(arguments), arguments.picture)


if __name__ == '__main__':
    main()
