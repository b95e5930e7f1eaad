"""Switches off each part of the adaptive model in turn, and prints how the error changes.

Each cell is the change in percent (position / yaw) of the geometric mean over the recordings.
A part pays where that is positive. A cell is empty where the part changes nothing.
"""

import argparse
import functools
import itertools
import math

import numpy as np
from scenarios import Scenario, geometric_mean, parse, rms
from tables import head, row

from platform_motion_py.core.math.history import Array
from platform_motion_py.core.model import registry
from platform_motion_py.core.model.adaptive import features
from platform_motion_py.core.model.adaptive.model import Adaptive
from platform_motion_py.core.model.adaptive.stages import DriveStage, GroundStage
from platform_motion_py.core.model.adaptive.tuning import Tuning

SPACING = 0.24  # s between the predictions that are scored
MECHANISMS = {
    'short first batches': {'shortest': Tuning().longest},
    'forgetting': {'memory': math.inf},
    'ridge': {'ridge': (1e-3, 1e-3)},
    'outlier weights': {'outlier': math.inf},
    'trust': {'trust': 1e-9, 'prior_trust': (1.0, 1.0)},
    'fading by leverage': {'leverage': 1e9},
    'surprise': {'surprise': 1e9},
    'the physical fit': {'identify': False},
    'the regressions': {'leverage': 1e-12},
}


def groups(streams: set[str]) -> list[str]:
    """Return the groups of features that these streams can bring into use, but the fallback."""
    present = 'cmd' in streams, 'imu' in streams, streams >= {'odom', 'pose'}
    names = {}
    for flags in itertools.product(*({False, flag} for flag in present)):
        regime = features.Regime(*flags)
        blocks = {name: np.zeros((1, *shape)) for name, shape in features.layout(regime).items()}
        names |= dict(features.groups(blocks, regime))
    return [name for name in names if name != 'fallback']


def error(members: list[Scenario], latency: float, tuning: Tuning) -> Array:
    """Return the mean error in position and yaw of a model with this tuning."""
    makers = (functools.partial(Adaptive, stage, tuning) for stage in (DriveStage, GroundStage))
    registry.register('adaptive', *makers)
    return geometric_mean(
        rms(each.outcome(latency, ['adaptive'], SPACING), 'adaptive') for each in members
    )


def main() -> None:
    """Print a Markdown table, with a column for each kind of recording."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--only', action='append', metavar='PART', help='may be repeated')
    options, kinds = parse(parser)
    used = {
        kind: groups({name for each in members for name in each.setup.recording.streams})
        for kind, members in kinds.items()
    }
    parts = {name: {'without': frozenset({name})} for names in used.values() for name in names}
    parts |= MECHANISMS
    if unknown := set(options.only or ()) - parts.keys():
        parser.error(f'{", ".join(unknown)}: the parts are {", ".join(parts)}')
    whole = {kind: error(members, options.latency, Tuning()) for kind, members in kinds.items()}
    head('Without', *map(str.capitalize, kinds))
    for part in options.only or parts:
        cells = []
        for kind, members in kinds.items():
            change = np.zeros(2)
            if part in MECHANISMS or part in used[kind]:
                change = error(members, options.latency, Tuning(**parts[part])) / whole[kind] - 1.0
            cells.append('{:+.1f} / {:+.1f}'.format(*100.0 * change) if change.any() else '')
        row(part, *cells)


if __name__ == '__main__':
    main()
