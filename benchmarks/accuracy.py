"""Prints each method's error on recordings, and how often the 95 % ellipse holds the truth.

Errors are ratios to the baseline's (position / yaw). A folder's pose.csv, imu.csv and drive.csv
are used if they are there.
"""

import argparse

import numpy as np
from scenarios import Scenario, geometric_mean, parse, rms
from tables import head, row

from platform_motion_py.core.math.history import Array
from platform_motion_py.offline.analysis.scoring import WARM_UP_S, Track
from platform_motion_py.offline.recording import Recording

METHODS = 'no_prediction', 'straight_step', 'kinematic', 'adaptive'
PHASES = 'Overall', 'Rest', 'Cruise', 'After a change'
CHI2_95 = 5.991  # with two degrees of freedom
CHANGE, WITHIN = 0.2, 0.25  # a change is this share of an axis's largest commands, in so many s
REST = 0.01, 0.02  # m and rad; less than these in a second


def coverage(scenario: Scenario, track: Track, latency: float) -> Array:
    """Return for each of PHASES how many errors were inside the ellipse, and out of how many."""
    rows = [
        ((p.stamp - track.start) * 1e-9, *p.pose[:2], *p.covariance[:3])
        for p in scenario.setup.replay(latency)
    ]
    t, x, y, xx, xy, yy = np.array(rows).T
    before, after = (np.interp(when, track.t, track.breaks) for when in (t - latency + 1e-6, t))
    scored = (t > WARM_UP_S) & (t <= track.t[-1]) & (before == after)
    truth = track.at(t)
    dx, dy, determinant = x - truth[:, 0], y - truth[:, 1], xx * yy - xy**2
    inside = (yy * dx**2 - 2 * xy * dx * dy + xx * dy**2 <= CHI2_95 * determinant) & (
        determinant > 0.0
    )
    moved, changes = truth - track.at(t - 1.0), _changes(scenario.setup.recording, track.start)
    still = (np.hypot(*moved.T[:2]) < REST[0]) & (np.abs(moved[:, 2]) < REST[1])
    changed = changes.searchsorted(t) > changes.searchsorted(t - 1.0)
    phases = scored & np.array([scored, still & ~changed, ~still & ~changed, changed])
    return np.column_stack(((phases & inside).sum(axis=1), phases.sum(axis=1)))


def _changes(recording: Recording, start: int) -> Array:
    """Return the times of the changes of command, in seconds from `start`."""
    if not (stream := recording.streams.get('cmd')):
        return np.zeros(0)
    order = np.argsort(stream.stamps, kind='stable')
    t = (stream.stamps[order] + recording.shift - start) * 1e-9
    commands = np.array([stream.convert(values) for values in stream.rows[order].tolist()])
    earlier = commands[np.maximum(t.searchsorted(t - WITHIN, side='right') - 1, 0)]
    largest = np.maximum(np.percentile(np.abs(commands), 99, axis=0), 0.05)
    return t[(np.abs(commands - earlier) > CHANGE * largest).any(axis=1)]


def _ratios(ratios: Array) -> list[str]:
    return [f'{position:.2f} / {yaw:.2f}' for position, yaw in ratios]


def _shares(counts: Array) -> list[str]:
    return [f'{100 * inside / total:.1f} ({total})' if total else '' for inside, total in counts]


def main() -> None:
    """Print two Markdown tables. Mean ratios are geometric, and coverage is pooled."""
    options, kinds = parse(argparse.ArgumentParser(description=__doc__))
    latency, covered = options.latency, []
    head('Recording', 'Baseline (mm / mrad)', *METHODS)
    for kind, members in kinds.items():
        ratios, counts = [], []
        for scenario in members:
            outcome = scenario.outcome(latency, METHODS[2:])
            ratios.append([rms(outcome, method) / rms(outcome) for method in METHODS])
            counts.append(coverage(scenario, outcome.track, latency))
            covered.append((scenario.name, counts[-1]))
            row(scenario.name, '{:.1f} / {:.1f}'.format(*rms(outcome) * 1e3), *_ratios(ratios[-1]))
        row(f'**{kind}**', '', *_ratios(geometric_mean(ratios)))
        covered.append((f'**{kind}**', sum(counts)))
    head('Inside the ellipse, % (of)', *PHASES)
    for name, counts in covered:
        row(name, *_shares(counts))


if __name__ == '__main__':
    main()
