"""Teaches the adaptive model from a track, in short jobs that hold up no tick for long."""

import collections
import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..checks.commands import RESPONSE_S
from ..math.geometry import twist_between
from ..math.history import Array, means
from ..streams.sample import VELOCITY, Sample
from . import features, physics
from .adaptive import AdaptiveModel
from .envelope import MIN_MOTION
from .features import TAPS_S, Regime
from .fitting import Fitter
from .identification import YOUNG_S
from .inputs import PredictionInputs
from .tuning import HORIZONS_S, SPACING_S

MAX_INTERVAL_S = 4.4  # between two samples that are learned from
SPARSE_S = 0.25  # poses that are further apart show no twist but the mean
MAX_DEAD_TIME_ERROR_S = 0.04  # with a larger one, an override cannot be told from a poor fit


class Trainer:
    """Collects a track's samples, and turns each batch into jobs for the fit and the regressions."""

    def __init__(self, model: AdaptiveModel[Any]) -> None:
        """Start with no samples."""
        self._model, self._fitter = model, Fitter(model)
        self._samples: list[Sample] = []  # the recent ones of one segment
        self._obeyed: list[bool] = []  # for each of those
        self._new = 0  # how many of them have yet to be learned from
        self._moved: float | None = None  # when the base last moved, or was commanded to
        self._jobs: collections.deque[Callable[[], None]] = collections.deque()

    def observe(self, inputs: PredictionInputs, overridden: float = -math.inf) -> None:
        """Add the sample before the anchor, which no later one can replace.

        `overridden` is when something other than the commands was last seen to drive the base.
        """
        motion, samples = inputs.motion, self._samples
        if motion is None or (index := motion.index(inputs.anchor.t)) < 1:
            return
        sample = motion.items[index - 1]
        interval = sample.t - samples[-1].t if samples else SPACING_S
        if samples and (
            sample.segment != samples[-1].segment or not 0.0 <= interval < MAX_INTERVAL_S
        ):
            if self._new and motion.times[0] < samples[0].t < sample.t:
                self._queue(inputs)  # Or a link that often breaks would teach nothing.
            self._samples, self._obeyed, self._new = [], [], 0
            self._fitter.interrupt()
        elif interval + 0.5 * min(inputs.period, interval) < 0.96 * SPACING_S:
            return
        if self._moved is None or (self._samples and _is_active(inputs, self._samples[0], sample)):
            self._moved = sample.t
        self._feed_fitter(inputs, sample, sample.t - self._moved, overridden)
        self._feed_batch(inputs, sample, sample.t - self._moved)

    def work(self) -> bool:
        """Do the next job, and return whether there was one."""
        if not self._jobs:
            return False
        self._jobs.popleft()()
        return True

    def _feed_fitter(
        self, inputs: PredictionInputs, sample: Sample, rest: float, overridden: float
    ) -> None:
        physical = self._model.physical
        t = sample.t - physical.dead_time
        # Without a recent command, something else moves the base. At rest, one may be about to act.
        ahead = 0.5 * (max(map(abs, sample.twist)) < 5.0 * MIN_MOTION)
        driven = self._model.localised or inputs.commands.any_between(t - 1.0, t + ahead)
        if sample.t - overridden < RESPONSE_S and physical.fit.errors[0] < MAX_DEAD_TIME_ERROR_S:
            self._fitter.interrupt(overridden - 3.0 * RESPONSE_S)
        elif rest > 1.0 or not driven:
            self._fitter.interrupt()
        else:
            self._fitter.add(sample)

    def _feed_batch(self, inputs: PredictionInputs, sample: Sample, rest: float) -> None:
        samples, tuning = self._samples, self._model.tuning
        self._new += bool(samples)
        samples.append(sample)
        self._obeyed.append(inputs.obeyed)
        due = min(
            max(tuning.batch_share * self._model.experience, tuning.min_batch_s),
            tuning.max_batch_s,
        )
        if sample.t - samples[-1 - self._new].t >= due:
            if rest <= tuning.max_rest_s:
                self._queue(inputs)
            kept = sum(sample.t - each.t < HORIZONS_S[-1] + SPACING_S for each in samples) + 1
            self._samples, self._obeyed, self._new = samples[-kept:], self._obeyed[-kept:], 0

    def _queue(self, inputs: PredictionInputs) -> None:
        while self.work():
            pass
        if self._model.tuning.identify and self._fitter.is_due:
            # From cold, one step of Gauss-Newton is far from the answer.
            steps = 2 if self._model.physical.fit.seconds < YOUNG_S else 1
            self._jobs += [functools.partial(self._fitter.fit, inputs)] * steps
        batch = [*self._samples], np.array(self._obeyed), self._new
        self._jobs.append(functools.partial(self._pair, inputs, *batch))

    def _pair(
        self, inputs: PredictionInputs, samples: list[Sample], obeyed: Array, count: int
    ) -> None:
        """Pair the last `count` samples with the earlier ones whose predictions they settle."""
        model, physical, motion = self._model, self._model.physical, inputs.motion
        assert motion is not None
        table = np.array([(sample.t, *sample.twist) for sample in samples])
        times, twists, ends = (
            table[:, 0],
            table[:, 1:],
            np.arange(len(samples) - count, len(samples)),
        )
        # For each horizon and each new sample, the earlier one that is nearest to that far back.
        nearest = (0.5 * (times[1:] + times[:-1])).searchsorted(times[ends] - HORIZONS_S[:, None])
        starts = np.minimum(nearest, ends - 1)
        horizons, flat = times[ends] - times[starts], starts.ravel()
        displacement = motion.integral(times)[:, VELOCITY]
        outcomes = np.empty((*starts.shape, 2, 3))
        outcomes[:, :, 0] = (displacement[ends] - displacement[starts]) / horizons[..., None]
        outcomes[:, :, 1] = _last_twists(inputs, samples[-1], times[ends], twists[ends])

        commanded = sensed = np.zeros(starts.shape, bool)
        if not model.localised:
            delayed = (times - physical.dead_time).tolist()
            live = np.cumsum([0, *map(inputs.commands.any_between, delayed, delayed[1:])])
            commanded = (live[ends] > live[starts]) & obeyed[starts]
        if inputs.gyro:
            since, until = inputs.gyro.imu.span
            sensed = (times[starts] > since + TAPS_S[-1]) & (times[ends] <= until + SPACING_S)
        held = predicted = twists[flat, None] + np.zeros((2, 1))
        if model.localised or commanded.any():
            paths = physical.paths(
                inputs, times[:-1], twists[:-1].T, math.ceil(horizons.max() / physical.step)
            )
            predicted = (
                physics.outcome_weights(horizons.ravel(), paths.shape[1], physical.step)
                @ paths[flat]
            )
        if model.localised and inputs.period > SPARSE_S:
            change = predicted[:, 1] - predicted[:, 0]
            outcomes[:, :, 1] = outcomes[:, :, 0] + change.reshape(*starts.shape, 3)

        spacing = (times[-1] - times[ends[0] - 1]) / count
        for driven, with_gyro in itertools.product((False, True), repeat=2):
            if (used := (commanded == driven) & (sensed | (not with_gyro))).any():
                regime = Regime(driven, with_gyro, model.localised)
                regression, baseline = (
                    model.regression(regime),
                    predicted if driven or model.localised else held,
                )
                terms = regression.design.terms(
                    features.read_past(inputs, times, twists, regime)[flat],
                    features.read_ahead(
                        inputs,
                        times[flat],
                        twists[flat],
                        horizons.ravel(),
                        baseline,
                        regime,
                        physical.dead_time,
                    ),
                ).reshape(*starts.shape, 3, -1)
                learn = functools.partial(
                    regression.learn, terms, outcomes, horizons, used, spacing
                )
                self._jobs += learn, regression.solve


def _is_active(inputs: PredictionInputs, earlier: Sample, sample: Sample) -> bool:
    """Return whether the base has moved between two samples, noise aside, or is commanded to."""
    if inputs.wheels:  # A localiser's poses wander at rest.
        return any(abs(value) > 0.1 * MIN_MOTION for value in sample.reference or ())
    velocity = twist_between(earlier.pose, sample.pose, sample.t - earlier.t)
    axes = zip(velocity, inputs.envelope.noises, strict=True)
    moved = any(abs(value) > 0.1 * MIN_MOTION + noise / 3.0 for value, noise in axes)
    return moved or any(inputs.commands.history.value(sample.t))


def _last_twists(inputs: PredictionInputs, newest: Sample, times: Array, twists: Array) -> Array:
    """Return the twists to learn: as reported, or else by the poses on both sides of each."""
    reported = [value is not None for value in newest.reading.twist]
    if all(reported) or inputs.motion is None:
        return twists
    half = min(inputs.anchor.t - newest.t, SPACING_S)
    centred = means(inputs.motion, times[:, None] + (-half, half))[:, 0, VELOCITY]
    return np.where(reported, twists, centred)
