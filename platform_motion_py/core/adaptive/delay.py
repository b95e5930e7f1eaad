"""Finds the delay at which the commands best explain the changes of the twist."""

import math

import numpy as np

from ..limits import Limits
from ..signal import Array, Signal
from .features import ramp_step

CANDIDATES = np.arange(41) * 0.025  # s
MEMORY = 60.0  # s of motion
EVIDENCE = 0.05  # the squared correlation, summed over the axes, that makes a finding
CLEARLY = 1.1  # how much better than the configured delay a finding must be to replace it


class DelayFinder:
    """Correlates each step's change of twist with the ramp's, for each candidate delay."""

    def __init__(self) -> None:
        """Start with no finding."""
        self.found: float | None = None
        self._sums = np.zeros((3, len(CANDIDATES), 3))
        self._beaten = [False] * len(CANDIDATES)

    def learn(self, times: Array, twists: Array, commands: Signal, limits: Limits) -> None:
        """Take successive samples: their times (n) and twists (n, axis)."""
        targets = commands.means(times[:, None] - CANDIDATES)[..., :3]
        start, dt = twists[:-1, None], (times[1:] - times[:-1])[:, None, None]
        expected, happened = (
            ramp_step(start, targets, dt, limits) - start,
            twists[1:, None] - start,
        )
        if not targets.any():
            return
        self._sums *= math.exp((times[0] - times[-1]) / MEMORY)
        self._sums[0] += (expected * happened).sum(axis=0)
        self._sums[1] += (expected * expected).sum(axis=0)
        self._sums[2] += (happened * happened).sum(axis=0)
        shared, expected, happened = self._sums
        scores = (np.maximum(shared, 0.0) ** 2 / (expected * happened + 1e-9)).sum(axis=1)
        self._beaten = (scores.max() > CLEARLY * scores).tolist()
        self.found = float(CANDIDATES[scores.argmax()]) if scores.max() > EVIDENCE else None

    def best(self, configured: float) -> float:
        """Return the delay to ramp by."""
        nearest = round(configured / 0.025)
        if self.found is None or nearest >= len(CANDIDATES):
            return configured
        return self.found if self._beaten[nearest] else configured
