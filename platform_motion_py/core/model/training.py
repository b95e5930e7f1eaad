"""Teaches the adaptive model from a track, in short jobs that hold up no tick for long."""

import collections
import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..checks.commands import RESPONSE_S
from ..math.geometry import clip, twist_between
from ..math.history import Array
from ..streams.sample import VELOCITY, Sample
from .adaptive import GYRO_HISTORY_S, AdaptiveModel
from .envelope import MIN_MOTION
from .features import Regime
from .fitting import Fitter
from .horizons import Horizons, past_period
from .identification import YOUNG_S
from .inputs import PredictionInputs
from .physics import outcome_weights
from .tuning import HORIZONS_S, SPACING_S

MAX_INTERVAL_S = 4.4  # between two samples that are learned from
SPARSE_S = 0.25  # poses that are further apart show no twist but the mean
MAX_DEAD_TIME_ERROR_S = 0.04  # with a larger one, an override cannot be told from a poor fit
NOTICE_S = 2.5 * RESPONSE_S  # that it takes to notice an override of the commands
RARE_S = 5.0  # since the last override


class Trainer:
    """Collects a track's samples, and makes jobs of each batch, for the fit and regressions."""

    def __init__(self, model: AdaptiveModel[Any]) -> None:
        """Start with no samples."""
        self._model, self._fitter = model, Fitter(model)
        self._samples: list[Sample] = []  # the recent ones of one segment
        self._new = 0  # how many of them have yet to be learned from
        self._moved: float | None = None  # when the base last moved, or was commanded to
        self._obeyed: list[bool] = []  # for each of the samples
        self._ignored = -math.inf  # when the commands were last set aside
        self._jobs: collections.deque[Callable[[], None]] = collections.deque()

    def observe(self, inputs: PredictionInputs, overridden: float = -math.inf) -> None:
        """Add the sample before the anchor, which no later one can replace.

        `overridden` is when something other than the commands was last seen to drive the base.
        """
        motion, samples, t = inputs.motion, self._samples, inputs.anchor.t
        if not inputs.obeyed:
            self._ignore(t)
        if motion is None or (index := motion.index(t)) < 1:
            return
        sample = motion.items[index - 1]
        interval = sample.t - samples[-1].t if samples else SPACING_S
        if samples and (sample.segment > samples[-1].segment or interval > MAX_INTERVAL_S):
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

    def _ignore(self, t: float) -> None:
        """Note that the commands are not obeyed.

        A rare override began before it was noticed, so that time is unlearned. If the commands are
        often set aside, that is how the base is, and it has to be learned.
        """
        if t - self._ignored > RARE_S:
            while self.work():
                pass
            for regression in self._model.regressions.values():
                if regression.design.regime.commanded:
                    regression.undo(t - NOTICE_S, t)
            self._obeyed = [False] * len(self._obeyed)
        self._ignored = t

    def _feed_fitter(
        self, inputs: PredictionInputs, sample: Sample, rest: float, overridden: float
    ) -> None:
        physical = self._model.physical
        t = sample.t - physical.dead_time
        # Without a recent command, something else moves the base. At rest, one may soon act.
        driven = self._model.localised or inputs.commands.any_between(t - 1.0, t)
        if not driven and max(map(abs, sample.twist)) < 5.0 * MIN_MOTION:
            driven = inputs.commands.any_between(t, t + 0.5)
        overriding = sample.t - overridden < RESPONSE_S
        if overriding and physical.fit.estimate('dead_time').error < MAX_DEAD_TIME_ERROR_S:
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
        length = sample.t - samples[-1 - self._new].t
        due = tuning.batch_share[self._model.localised] * self._model.experience
        if length >= clip(due, tuning.min_batch_s, tuning.max_batch_s):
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
        """Pair the last `count` samples with the earlier ones whose predictions they settle.

        For each horizon and each of those, the start is the sample nearest to that far back.
        """
        model, physical, motion = self._model, self._model.physical, inputs.motion
        assert motion is not None
        table = np.array([(sample.t, *sample.twist) for sample in samples]).T
        times, twists = table[0], table[1:]
        ends = np.arange(len(samples) - count, len(samples))
        nearest = (0.5 * (times[1:] + times[:-1])).searchsorted(times[ends] - HORIZONS_S[:, None])
        starts = np.minimum(nearest, ends - 1)
        row_starts, row_ends = starts.ravel(), ends[None].repeat(len(starts), 0).ravel()
        horizons = Horizons(times, row_starts, row_ends, past_period(inputs.period))
        spans = horizons.values.reshape(starts.shape)

        moved = motion.integral(times)[VELOCITY]
        outcomes = np.empty((3, *starts.shape, 2))
        outcomes[..., 0] = (moved[:, None, -count:] - moved.take(starts, 1)) / spans
        final = _last_twists(inputs, samples[-1], times[-count:], twists[:, -count:])
        outcomes[..., 1] = final[:, None]

        commanded = sensed = np.zeros(starts.shape, bool)
        if not model.localised:
            delayed = (times - physical.dead_time).tolist()
            live = np.array([0, *map(inputs.commands.any_between, delayed, delayed[1:])]).cumsum()
            commanded = (live[ends] > live[starts]) & obeyed[starts]
        if inputs.gyro:
            since, until = inputs.gyro.imu.span
            sensed = (times[starts] > since + GYRO_HISTORY_S) & (times[ends] <= until + SPACING_S)
        initial = twists.take(row_starts, 1)
        held = predicted = initial[:, None].repeat(2, axis=1)
        if model.localised or commanded.any():
            weights = outcome_weights(horizons.values, physical.step)
            paths = physical.paths(inputs, times[:-1], twists[:, :-1], weights.shape[-1] - 1)
            predicted = np.einsum('orp,apr->aor', weights, paths.take(row_starts, 2))
        if model.localised and inputs.period > SPARSE_S:
            change = predicted[:, 1] - predicted[:, 0]
            outcomes[..., 1] = outcomes[..., 0] + change.reshape(3, *starts.shape)

        spacing = (times[-1] - times[ends[0] - 1]) / count
        origin = 0.0  # The samples' times are absolute.
        for driven, with_gyro in itertools.product((False, True), repeat=2):
            if (used := (commanded == driven) & (sensed | (not with_gyro))).any():
                regression = model.regression(Regime(driven, with_gyro, model.localised))
                baseline = (predicted if driven or model.localised else held)[..., None]
                read = regression.design.rows(
                    inputs, origin, initial[..., None], horizons, baseline, physical.dead_time
                )
                terms = regression.design.terms(read, len(HORIZONS_S))
                batch = terms, outcomes, spans, used, spacing, times[-1]
                self._jobs += functools.partial(regression.learn, *batch), regression.solve


def _is_active(inputs: PredictionInputs, earlier: Sample, sample: Sample) -> bool:
    """Return whether the base is commanded to move, or has moved between two samples."""
    if inputs.wheels:  # A localiser's poses wander at rest.
        return any(abs(value) > 0.1 * MIN_MOTION for value in sample.reference or ())
    if any(inputs.commands.history.value(sample.t)):
        return True
    velocity = twist_between(earlier.pose, sample.pose, sample.t - earlier.t)
    axes = zip(velocity, inputs.envelope.noises, strict=True)
    return any(abs(value) > 0.1 * MIN_MOTION + noise / 3.0 for value, noise in axes)


def _last_twists(inputs: PredictionInputs, newest: Sample, times: Array, twists: Array) -> Array:
    """Return the twists to learn: as reported, or else by the poses on both sides of each."""
    reported = [value is not None for value in newest.reading.twist]
    if all(reported) or inputs.motion is None:
        return twists
    half = min(inputs.anchor.t - newest.t, SPACING_S)
    centred = inputs.motion.means(np.array((times - half, times + half)))[VELOCITY, 0]
    return np.where(np.array(reported)[:, None], twists, centred)
