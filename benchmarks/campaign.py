"""Runs seeded drives with upsets, and counts those in which an invariant did not hold."""

import argparse
import dataclasses
import multiprocessing

from tables import head, row
from upsets.invariants import INVARIANTS, breaches
from upsets.scenario import TRAITS, UPSETS, Scenario


def main() -> None:
    """Print the first breach of each kind in each drive, and then the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--drives', type=int, default=1000)
    parser.add_argument('--first', type=int, default=2000, help='the first seed')
    parser.add_argument('--jobs', type=int, default=1)
    parser.add_argument('--valid', action='store_true', help='leave out the upsets')
    arguments = parser.parse_args()
    scenarios = [Scenario.draw(arguments.first + i) for i in range(arguments.drives)]
    if arguments.valid:
        scenarios = [dataclasses.replace(each, upsets=()) for each in scenarios]
    results = []
    with multiprocessing.Pool(arguments.jobs) as pool:
        for scenario, found in zip(scenarios, pool.imap(breaches, scenarios), strict=True):
            first = {breach.invariant: breach for breach in reversed(found)}
            kinds = {upset.kind for upset in scenario.upsets} or {'no upset'}
            results.append(({*kinds, *scenario.traits, 'all'}, first))
            for invariant, t, detail in first.values():
                print(f'seed {scenario.seed}, at {t:.1f} s: {invariant}: {detail}', flush=True)
    head('With', 'Drives', *(name.capitalize() for name in INVARIANTS), 'All three hold')
    for kind in *(TRAITS if arguments.valid else ('no upset', *UPSETS)), 'all':
        drives = [first for kinds, first in results if kind in kinds]
        counts = (sum(name in first for first in drives) for name in INVARIANTS)
        row(kind.capitalize(), len(drives), *counts, drives.count({}))


if __name__ == '__main__':
    main()
