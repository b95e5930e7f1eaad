"""Cuts a track into stretches of about a second, and fits the physical model to their motion."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..math.history import Array
from ..streams.sample import VELOCITY, Sample
from . import physics
from .adaptive import AdaptiveModel
from .inputs import PredictionInputs

MIN_STRETCH_S, MAX_STRETCH_S = 1.0, 4.5
LEAD_IN_S = 0.3  # that the drive runs before a stretch, to forget the noise of its first twist
MAX_STRETCHES, MAX_AGE_S = 4, 12.0  # that are fitted afresh at each step
PARTS = 8, 4  # residuals in a stretch; the second is for a localiser, whose poses are noisier
REFIT_SHARE, MAX_REFIT_S = 0.15, 4.0  # the fit is renewed after this share of all motion so far


class _Stretch(NamedTuple):
    """Successive samples, and the one from which the model is run."""

    start: Sample
    samples: list[Sample]


class Fitter:
    """Keeps the stretches that have yet to join the identifier's prior."""

    def __init__(self, model: AdaptiveModel[Any]) -> None:
        """Start with no motion."""
        self._physical, self._localised = model.physical, model.localised
        self._closed: list[_Stretch] = []
        self._open: list[Sample] = []
        self._before: list[Sample] = []  # the stretch before the open one, if it runs into that
        self._unfitted_s = 0.0

    def add(self, sample: Sample) -> None:
        """Add the next sample of an unbroken run."""
        if self._open:
            self._unfitted_s += sample.t - self._open[-1].t
        self._open.append(sample)
        if sample.t - self._open[0].t >= MIN_STRETCH_S - 1e-6:
            self._closed.append(self._stretch())
            self._before, self._open = self._open, [sample]

    def interrupt(self, since: float = math.inf) -> None:
        """End the run, and discard any stretch that reaches to `since` or later."""
        if len(self._open) > 2:
            self._closed.append(self._stretch())
        self._closed = [each for each in self._closed if each.samples[-1].t < since]
        self._before, self._open = [], []

    @property
    def is_due(self) -> bool:
        """Whether there is enough new motion for another step of the fit."""
        return bool(self._unfitted_s >= min(REFIT_SHARE * self._physical.fit.seconds, MAX_REFIT_S))

    def fit(self, inputs: PredictionInputs) -> None:
        """Take one step of the fit."""
        assert inputs.motion is not None
        physical, now, parts = self._physical, inputs.motion.times[-1], PARTS[self._localised]
        self._closed = [
            each
            for each in self._closed
            if 0.0 <= now - each.start.t < MAX_AGE_S + MAX_STRETCH_S
            and each.samples[-1].t - each.start.t < MAX_STRETCH_S
        ]
        stretches = [*self._closed, self._stretch()] if len(self._open) > 1 else self._closed
        physical.fit.seconds += self._unfitted_s * bool(stretches)
        self._unfitted_s = 0.0
        if not stretches:
            return
        table = np.array([(start.t, *start.twist) for start, _ in stretches])
        starts, *twists = table.T[..., None]
        edges = np.array([_part_edges(samples, parts) for _, samples in stretches])
        durations, horizons = np.diff(edges), np.maximum(edges - starts, 1e-9)
        measured = inputs.motion.integrals(edges.T)[VELOCITY].swapaxes(1, 2)
        mean_weights, _ = physics.outcome_weights(horizons, physical.step)
        weights = np.diff(mean_weights * horizons[..., None], axis=1)  # for each displacement
        steps = physics.step_count(horizons.max(), physical.step)

        def residuals(candidates: Array) -> Array:
            paths = physical.paths(inputs, starts, twists, steps, candidates)
            errors: Array = weights @ paths.swapaxes(1, 2) - measured[..., None]
            return (errors / (durations[..., None] + 1e-9)).swapaxes(0, 3)

        retired = sum(
            i < len(self._closed) - MAX_STRETCHES or now - each.start.t > MAX_AGE_S
            for i, each in enumerate(stretches)
        )
        physical.fit.step(residuals, durations > 0.0, retired, float(durations[:retired].sum()))
        self._closed = self._closed[retired:]

    def _stretch(self) -> _Stretch:
        first, earlier = self._open[0], [] if self._localised else self._before
        start = next((each for each in earlier if first.t - each.t <= LEAD_IN_S), first)
        return _Stretch(start, self._open)


def _part_edges(samples: list[Sample], parts: int) -> list[float]:
    """Return the times of the samples that cut a stretch into about equal parts."""
    return [samples[round(i * (len(samples) - 1) / parts)].t for i in range(parts + 1)]
