"""Cuts a track into windows, and has the physical model fitted to the travel in them."""

import math

import numpy as np

from ...math.history import Array
from ...streams.screening import Sample
from ...streams.track import TRAVEL
from ..protocol import Scene
from . import physics
from .stages import Stage

WINDOW, LONGEST = 1.0, 4.5  # s; a window is at least the one and at most the other
LEAD_IN = 0.3  # s that the model runs before a window, to forget the noise of its first twist
KEPT, OLDEST = 4, 12.0  # windows that are fitted afresh, and their greatest age in s
PARTS = 8, 4  # of a window, each of which is a residual; the second is for a localiser's noise
NEWS, SELDOM = 0.15, 4.0  # the fit is renewed after this share of all motion, or so many s


class Fitter:
    """Keeps the windows that have yet to join the prior, each as its lead-in and its samples."""

    def __init__(self, stage: Stage, step: float) -> None:
        """Start with no motion."""
        self._stage, self._step = stage, step
        self._closed: list[tuple[Sample, list[Sample]]] = []
        self._open: list[Sample] = []
        self._before: list[Sample] = []  # the window before the open one, if it runs into that
        self._unfitted = 0.0  # s

    def add(self, sample: Sample) -> None:
        """Take the next sample of an unbroken run."""
        if self._open:
            self._unfitted += sample.t - self._open[-1].t
        self._open.append(sample)
        if sample.t - self._open[0].t >= WINDOW - 1e-6:
            self._closed.append(self._window())
            self._before, self._open = self._open, [sample]

    def interrupt(self, since: float = math.inf) -> None:
        """End the run, and give up any window that reaches to `since` or later."""
        if len(self._open) > 2:
            self._closed.append(self._window())
        self._closed = [window for window in self._closed if window[1][-1].t < since]
        self._before, self._open = [], []

    @property
    def is_due(self) -> bool:
        """Whether enough has come for another step of the fit."""
        return self._unfitted >= min(NEWS * self._stage.fit.seconds, SELDOM)

    def fit(self, scene: Scene) -> None:
        """Take one step of the fit."""
        now = scene.motion.times[-1]
        self._closed = [w for w in self._closed if 0.0 <= now - w[0].t < OLDEST + LONGEST]
        windows = self._closed + [self._window() for _ in self._open[1:2]]
        windows = [window for window in windows if window[1][-1].t - window[0].t < LONGEST]
        self._stage.fit.seconds += self._unfitted * bool(windows)
        self._unfitted = 0.0
        if not windows:
            return
        stage, parts = self._stage, PARTS[self._stage.localised]
        starts, *twist = np.array([(lead.t, *lead.twist) for lead, _ in windows]).T
        edges = np.transpose(
            [[w[round(i * (len(w) - 1) / parts)].t for i in range(parts + 1)] for _, w in windows]
        )
        spans, horizons = np.diff(edges, axis=0), np.maximum(edges - starts, 1e-9)
        measured = np.diff(scene.motion.integral(edges)[..., TRAVEL], axis=0)
        steps = math.ceil(horizons.max() / self._step)

        def residuals(tried: Array) -> Array:
            path = stage.path(scene, starts, twist, steps, tried)
            travel = (
                physics.outcome(path, horizons[:, None], self._step)[0]
                * horizons[:, None, :, None]
            )
            misses = (np.diff(travel, axis=0) - measured[:, None]) / (
                spans[:, None, :, None] + 1e-9
            )
            return np.asarray(misses.swapaxes(0, 1))

        retired = sum(
            i < len(self._closed) - KEPT or now - window[0].t > OLDEST
            for i, window in enumerate(windows)
        )
        stage.fit.step(residuals, spans > 0.0, retired, float(spans[:, :retired].sum()))
        gone = windows[:retired]
        self._closed = [w for w in self._closed if not any(w is each for each in gone)]

    def _window(self) -> tuple[Sample, list[Sample]]:
        first = self._open[0]
        lead = (
            [s for s in self._before if first.t - s.t <= LEAD_IN]
            if not self._stage.localised
            else []
        )
        return (lead or [first])[0], self._open
