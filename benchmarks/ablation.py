"""Switches off each part of the adaptive model in turn, and prints how the error changes.

Each cell is the change in percent (position / yaw) of the geometric mean over the recordings.
A part pays where that is positive. A cell is empty where the part changes nothing.
"""

import argparse
import itertools
import math

import numpy as np
from scenarios import Scenario, geometric_mean, parse
from tables import head, row

from platform_motion_py.core.math.history import Array
from platform_motion_py.core.model.features import Regime, design
from platform_motion_py.core.model.tuning import Tuning
from platform_motion_py.offline.analysis.scoring import Track

SPACING_NS = 240_000_000  # between the predictions that are scored
PRIOR_GROUP = 'best input'  # The regressions' prior is on it, so it cannot be left out.
MECHANISMS = {
    'short first batches': Tuning(min_batch_s=Tuning().max_batch_s),
    'forgetting': Tuning(forgetting_time_s=math.inf),
    'variable forgetting': Tuning(change_ratio=math.inf),
    'ridge': Tuning(ridge=(1e-3, 1e-3)),
    'outlier weights': Tuning(outlier_sigmas=math.inf),
    'trust': Tuning(trust_time_s=1e-9, prior_trust=(1.0, 1.0)),
    'the limit on corrections': Tuning(max_correction=1e9),
    'the physical fit': Tuning(identify=False),
    'the regressions': Tuning(max_correction=0.0),
}


def groups(members: list[Scenario]) -> list[str]:
    """Return the groups of features that the scenarios' streams can bring into use."""
    streams = {name for each in members for name in each.setup.recording.streams}
    present = 'cmd' in streams, 'imu' in streams, streams >= {'odom', 'pose'}
    regimes = itertools.starmap(Regime, itertools.product(*({False, flag} for flag in present)))
    features = (name for regime in regimes for name in design(regime, frozenset()).names)
    found = dict.fromkeys(name.partition(':')[0] for name in features)
    return [group for group in found if group != PRIOR_GROUP]


def rms(scenario: Scenario, truth: Track, latency: float, tuning: Tuning) -> Array:
    """Return the RMS error in position and yaw of a model with this tuning."""
    replay, rows, due = scenario.setup.replay(latency, tuning), [], 0
    for event, accepted in replay.deliveries():
        if accepted and event.is_of(replay.late) and event.now >= due:
            due = event.now + SPACING_NS
            found = replay.predictor.predict(event.now)
            if prediction := found and (found.in_map if replay.localised else found):
                rows.append(((prediction.stamp - truth.start) * 1e-9, *prediction.pose))
    t, poses = np.array(rows)[:, 0], np.array(rows)[:, 1:]
    unbroken = truth.breaks_at(t - latency + 1e-6) == truth.breaks_at(t)
    return np.sqrt(np.mean(truth.errors(t[unbroken], poses[unbroken])[:, 1:] ** 2, axis=0))


def main() -> None:
    """Print a Markdown table, with a column for each kind of recording."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--only', action='append', metavar='PART', help='may be repeated')
    options, kinds = parse(parser)
    used = {kind: groups(members) for kind, members in kinds.items()}
    parts = {name: Tuning(without=frozenset({name})) for names in used.values() for name in names}
    parts |= MECHANISMS
    if unknown := set(options.only or ()) - parts.keys():
        parser.error(f'{", ".join(unknown)}: the parts are {", ".join(parts)}')
    truths = {
        kind: [each.outcome(options.latency, []).track for each in members]
        for kind, members in kinds.items()
    }

    def error(kind: str, tuning: Tuning) -> Array:
        pairs = zip(kinds[kind], truths[kind], strict=True)
        return geometric_mean(rms(*pair, options.latency, tuning) for pair in pairs)

    whole = {kind: error(kind, Tuning()) for kind in kinds}
    head('Without', *map(str.capitalize, kinds))
    for part in options.only or parts:
        cells = []
        for kind in kinds:
            change = np.zeros(2)
            if part in MECHANISMS or part in used[kind]:
                change = error(kind, parts[part]) / whole[kind] - 1.0
            cells.append('{:+.1f} / {:+.1f}'.format(*100.0 * change) if change.any() else '')
        row(part, *cells)


if __name__ == '__main__':
    main()
