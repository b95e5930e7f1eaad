"""Pairs each new sample with the earlier ones whose predictions it settles."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ...inputs.commands import CURVATURE, TWIST
from ...inputs.screening import Sample
from ...inputs.track import TRAVEL
from ...spatial import ramp
from ...spatial.history import Array
from ..protocol import Scene
from . import features
from .response import Responses
from .tuning import HORIZONS, STEP, TAPS

LONGEST = 2.0 * HORIZONS[-1]  # s; of a pair that is learned from


class Lesson(NamedTuple):
    """Pairs of samples, as (horizon, n): what was known at the first, and what came of it."""

    blocks: features.Blocks
    outcomes: Array  # the mean velocity by the poses and the last twist: (horizon, n, 2, axis)
    horizons: Array
    commanded: Array  # whether a command was in force in between
    sensed: Array  # whether the gyro was heard throughout
    step: float  # s between the n


class Pairs:
    """The recent samples of one unbroken run, each with the ramp that has run on from it."""

    def __init__(self) -> None:
        """Start with no sample."""
        self.waiting: list[Sample] = []  # the last sample that was paired, then the new ones
        self._known = np.zeros((0, 4))  # the time and the twist of each that was paired
        self._ramps = np.zeros((2, 0, 3))  # its integral and its velocity
        self._commanded = np.zeros(0, dtype=bool)

    def add(self, sample: Sample, interval: float) -> bool:
        """Take a sample unless it is too close to the last, and tell whether it was taken."""
        since = sample.t - self.waiting[-1].t if self.waiting else STEP
        if since + 0.5 * min(interval, since) < 0.96 * STEP:
            return False
        self.waiting.append(sample)
        return True

    def lesson(self, scene: Scene, responses: Responses) -> Lesson:
        """Pair the waiting samples with earlier ones."""
        samples, self.waiting = self.waiting, self.waiting[-1:]
        table = np.array([(sample.t, *sample.twist) for sample in samples])
        times, twists = table[:, 0], table[:, 1:]
        lasts = _last_twists(scene, samples[-1], times, twists)
        old, count = len(self._known), len(samples) - 1
        known = np.concatenate((self._known, table))
        starts, firsts = known[:-1, 0], known[:-1, 1:]
        ramps, commanded = self._run(scene, responses, times, twists, lasts)

        # For each horizon and each new sample, the earlier one that is nearest to that far back.
        ends = np.arange(count)
        nearest = (0.5 * (starts[1:] + starts[:-1])).searchsorted(times[1:] - HORIZONS[:, None])
        chosen = np.minimum(nearest, old + ends)
        horizons = times[1:] - starts[chosen]
        flat, begun = chosen.ravel(), starts[chosen]
        past = features.read_past(scene, starts, firsts)
        blocks = {name: block.take(flat, 0) for name, block in past.items()}
        lengths, driven = horizons.reshape(-1, 1), bool(commanded.any())
        regime = features.Regime(driven, scene.gyro is not None, scene.wheels is not None)
        blocks |= features.read_ahead(scene, begun.ravel(), horizons.ravel(), regime)
        if scene.gyro:
            features.hush(blocks)
        if driven:
            ramped = ramps[ends, :, chosen].reshape(-1, 2, 3)
            ramped[:, 0] /= lengths
            features.add_ramps(blocks, ramped, scene.commands.limits.max_vel_theta)
        travel = scene.motion.integral(known[:, 0])[:, TRAVEL]
        outcomes = np.empty((*chosen.shape, 2, 3))
        outcomes[:, :, 0] = (travel[old + 1 :] - travel[chosen]) / horizons[..., None]
        outcomes[:, :, 1] = lasts[1:]
        gyro = scene.gyro
        sensed = (
            (begun > gyro.since + TAPS[-1]) & (times[1:] <= gyro.until) if gyro else horizons < 0.0
        )

        kept = starts > times[-1] - HORIZONS[-1]
        self._known = known[:-1][kept]
        self._ramps, self._commanded = ramps[-1][:, kept], commanded[-1, kept]
        step = (times[-1] - times[0]) / count
        return Lesson(blocks, outcomes, horizons, commanded[ends, chosen], sensed, step)

    def _run(
        self, scene: Scene, responses: Responses, times: Array, twists: Array, lasts: Array
    ) -> tuple[Array, Array]:
        """Run every ramp on to each new sample, and say there whether it has been commanded."""
        old, count = len(self._known), len(times) - 1
        state = np.concatenate((self._ramps, [np.zeros((count, 3)), twists[:-1]]), axis=1)
        if scene.wheels:
            return np.broadcast_to(state, (count, *state.shape)), np.zeros(
                (count, old + count), bool
            )
        edges, measured = _steps(times.tolist())
        if scene.commands.any_between(times[0] - TAPS[-1], times[-1]):
            responses.learn(scene, edges, lasts, measured)
        else:
            responses.restart()
        delay = responses.delay(scene)
        delayed = (times - delay).tolist()
        live = list(map(scene.commands.any_between, delayed, delayed[1:]))
        total = np.array([0, *itertools.accumulate(live)])
        commanded = total[1:, None] > np.concatenate((-1 * self._commanded, total[:-1]))
        if not commanded.any():
            return np.broadcast_to(state, (count, *state.shape)), commanded
        acc, decel, lags, gains = np.array(responses.axes(scene)).T
        commands = scene.commands.history.means(edges - delay)[:, None]
        # A ramp stands still until its own sample.
        running = (edges[:-1, None] >= np.concatenate((self._known[:, 0], times[:-1])))[..., None]
        dt = (edges[1:] - edges[:-1])[:, None, None]
        dt, shares = dt * running, -np.expm1(-dt / (lags + 1e-9)) * running
        after = ramp.run(state[1], commands[..., TWIST] * gains, acc * dt, decel * dt, shares)
        if scene.commands.steered:
            turns, free = gains[2] * commands[..., CURVATURE] * after[..., 0], np.array(np.inf)
            after[..., 2] = ramp.run(state[1, :, 2], turns, free, free, shares[..., 2])
        travel = 0.5 * dt * (after + np.concatenate((state[1:], after[:-1])))
        ramps = np.array((state[0] + travel.cumsum(axis=0), after))
        return ramps.take(measured[1:] - 1, 1).swapaxes(0, 1), commanded


def _steps(times: list[float]) -> tuple[Array, Array]:
    """Return the edges of steps of about STEP, and which of those are the samples' times."""
    edges, measured = times[:1], [0]
    for start, end in itertools.pairwise(times):
        parts = math.ceil((end - start) / (1.5 * STEP))
        for i in range(parts - 1, -1, -1):
            edges.append(end - (end - start) * i / parts)
        measured.append(len(edges) - 1)
    return np.array(edges), np.array(measured)


def _last_twists(scene: Scene, newest: Sample, times: Array, twists: Array) -> Array:
    """Return the twists to learn: as reported, or else by the poses on both sides of each."""
    reported = [value is not None for value in newest.reading.twist]
    if all(reported):
        return twists
    half = min(scene.anchor.t - newest.t, STEP)
    centred = scene.motion.means(times + np.array([[-half], [half]]))[0, :, TRAVEL]
    return np.where(reported, twists, centred)
