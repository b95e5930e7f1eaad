"""Pairs each new sample with the earlier ones whose predictions it settles."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...math.history import Array
from ...streams.screening import Sample
from ...streams.track import TRAVEL
from ..protocol import Scene
from . import features, physics
from .features import Regime
from .stages import Stage
from .tuning import HORIZONS, SPACING, TAPS

LONGEST = 4.4  # s; of a pair that is learned from
SPARSE = 0.25  # s between poses, past which they show no twist but the mean


class Batch(NamedTuple):
    """A regime's training data: pairs of samples, as (horizon, n)."""

    rows: Array  # what was known at the first of each: (horizon * n, place)
    outcomes: Array  # the mean velocity by the poses and the last twist: (horizon, n, 2, axis)
    horizons: Array
    used: Array  # whether a pair is of this regime
    step: float  # s between the n


def batches(
    scene: Scene,
    stage: Stage,
    step: float,
    samples: Sequence[Sample],
    obeyed: Sequence[bool],
    count: int,
) -> dict[Regime, Batch]:
    """Pair the last `count` samples of an unbroken run with those before them."""
    table = np.array([(sample.t, *sample.twist) for sample in samples])
    times, twists, ends = table[:, 0], table[:, 1:], np.arange(len(samples) - count, len(samples))
    # For each horizon and each new sample, the earlier one that is nearest to that far back.
    nearest = (0.5 * (times[1:] + times[:-1])).searchsorted(times[ends] - HORIZONS[:, None])
    chosen = np.minimum(nearest, ends - 1)
    begun, flat = times[chosen], chosen.ravel()
    horizons = times[ends] - begun
    travel = scene.motion.integral(times)[:, TRAVEL]
    outcomes = np.empty((*chosen.shape, 2, 3))
    outcomes[:, :, 0] = (travel[ends] - travel[chosen]) / horizons[..., None]
    outcomes[:, :, 1] = _last_twists(scene, samples[-1], times[ends], twists[ends])

    dead_time, commanded = 0.0, horizons < 0.0
    if not stage.localised:
        dead_time = stage.fit.values[0]
        delayed = (times - dead_time).tolist()
        live = np.array(
            [0, *itertools.accumulate(map(scene.commands.any_between, delayed, delayed[1:]))]
        )
        commanded = (live[ends] > live[chosen]) & np.array(obeyed)[chosen]
    gyro = scene.gyro
    sensed = (
        (begun > gyro.since + TAPS[-1]) & (times[ends] <= gyro.until) if gyro else horizons < 0.0
    )
    held = physical = twists[flat] + np.zeros((2, 1, 1))
    if stage.localised or commanded.any():
        path = stage.path(scene, times[:-1], [*twists[:-1].T], math.ceil(horizons.max() / step))
        physical = physics.outcome(path.take(flat, 1), horizons.ravel(), step)
    if stage.localised and scene.interval > SPARSE:
        mean, last = physical.reshape(2, *chosen.shape, 3)
        outcomes[:, :, 1] = outcomes[:, :, 0] + last - mean
    past = {
        name: block.take(flat, 0)
        for name, block in features.read_past(scene, times, twists).items()
    }

    found, spacing = {}, (times[-1] - times[ends[0] - 1]) / count
    for driven, sensing in itertools.product((False, True), repeat=2):
        if (used := (commanded == driven) & (sensed | (not sensing))).any():
            regime = Regime(driven, sensing, stage.localised)
            start = physical if driven or stage.localised else held
            blocks = features.read(
                scene, past, begun.ravel(), horizons.ravel(), start, regime, dead_time
            )
            found[regime] = Batch(features.rows(blocks, regime), outcomes, horizons, used, spacing)
    return found


def _last_twists(scene: Scene, newest: Sample, times: Array, twists: Array) -> Array:
    """Return the twists to learn: as reported, or else by the poses on both sides of each."""
    reported = [value is not None for value in newest.reading.twist]
    if all(reported):
        return twists
    half = min(scene.anchor.t - newest.t, SPACING)
    centred = scene.motion.means(times + np.array([[-half], [half]]))[0, :, TRAVEL]
    return np.where(reported, twists, centred)
