"""Pairs each new sample with the earlier ones whose predictions it settles."""

from collections.abc import Iterator

import numpy as np

from ..commands import CommandHistory
from ..signal import Array
from . import features
from .delay import DelayFinder
from .regression import LAGS, Regression

BATCH_TIME = 0.23  # s of samples that are learned from together
_RING = int(LAGS.max())


class Trainer:
    """Keeps a row for each of the last steps, with the ramp from it running on."""

    def __init__(self) -> None:
        """Start with nothing learned."""
        self.uncommanded = Regression(commanded=False)
        self.commanded = Regression(commanded=True)
        self.delay = DelayFinder()
        self._rows = np.zeros((_RING, features.WIDTH))
        self._driven = np.zeros(_RING, dtype=bool)  # whether a command has been in force since
        self._work: Iterator[None] = iter(())
        self._count = 0
        self._times: list[float] = []
        self._twists: list[Array] = []
        self._batch: list[tuple[Array, Array, Array, Array]] = []

    def restart(self) -> None:
        """Let go of the open rows, so that nothing is learned across a gap or a reset."""
        self._count, self._times, self._twists, self._batch = 0, [], [], []

    def add(
        self, t: float, past: Array, travel: Array, commands: CommandHistory, delay: float
    ) -> None:
        """Take the next step's sample: its `features.past`, and its mean velocity by the poses."""
        twist = past[features.TWIST]
        if self._count:
            self._settle(t, np.array((travel, twist)), commands, delay)
        row = self._rows[self._count % _RING]
        row[features.PAST], row[features.RAMP][3:] = past, twist
        self._driven[self._count % _RING] = False
        self._count += 1
        self._times.append(t)
        self._twists.append(twist)

        # One stage of the work at a time, so that no single message waits for a whole refit.
        next(self._work, None)
        if t - self._times[0] >= BATCH_TIME:
            for _ in self._work:
                pass
            self._work = self._learn(np.array(self._times), commands)
            next(self._work)
            self._times, self._twists, self._batch = [t], [twist], []

    def _settle(self, t: float, outcome: Array, commands: CommandHistory, delay: float) -> None:
        start, ramp = self._times[-1], self._rows[:, features.RAMP]
        if commands.any_between(start - delay, t - delay):
            self._driven[:] = True
        target = commands.signal.means(np.array((start - delay, t - delay)))[0, :3]
        ramp[:, :3] = ramp[:, 3:]
        ramp[:, 3:] = features.ramp_step(ramp[:, :3], target, t - start, commands.limits)
        settled = (self._count - LAGS) % _RING
        self._batch.append(
            (self._rows[settled], outcome, self._driven[settled], self._count >= LAGS)
        )

    def _learn(self, times: Array, commands: CommandHistory) -> Iterator[None]:
        rows, outcomes, driven, valid = (np.array(part) for part in zip(*self._batch, strict=True))
        rows, twists, driven, valid = (
            rows.swapaxes(0, 1),
            np.array(self._twists),
            driven.T,
            valid.T,
        )
        delayed = commands.signal.means(times[:, None] - features.DELAYS)
        features.fill_commands(rows, delayed, commands.limits)
        targets = (outcomes - rows[:, :, None, features.TWIST]).transpose(3, 0, 1, 2)
        if driven.any():
            self.delay.learn(times, twists, commands.signal, commands.limits)
        yield
        step = (times[-1] - times[0]) / len(outcomes)
        for regression, used in (
            (self.commanded, valid & driven),
            (self.uncommanded, valid & ~driven),
        ):
            if used.any():
                yield from regression.learn(rows, targets, used, step)
