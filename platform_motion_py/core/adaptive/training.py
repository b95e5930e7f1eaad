"""Pairs each new sample with the earlier ones whose predictions it settles."""

from collections.abc import Iterator

import numpy as np

from ..commands import CommandHistory
from ..geometry import Twist
from ..signal import Array
from . import features
from .delay import DelayFinder
from .features import MEASURED, RAMP, SENT, TWIST
from .regression import LAGS, Regression

BATCH_TIME = 0.47  # s of samples that are learned from together
FIRST_BATCHES = 0.22, 40  # the first so many are shorter, since then each tells much more
_OPEN = int(LAGS.max() + 0.5)  # steps for which a row awaits outcomes


class Trainer:
    """Collects steps into batches, and learns from each a little at a time."""

    def __init__(self) -> None:
        """Start with nothing learned."""
        self.uncommanded = Regression(commanded=False)
        self.commanded = Regression(commanded=True)
        self.delay = DelayFinder()
        self._work: Iterator[None] = iter(())
        self._batches = 0
        self._batch: list[list[float]] = []  # for each step: its end, mean velocity, MEASURED
        # The last steps' rows, oldest first, with the ramp from each running on.
        self._rows = np.zeros((_OPEN, features.WIDTH))
        self._driven = np.zeros(_OPEN, dtype=bool)  # whether a command has been in force since
        self._valid = np.zeros(_OPEN, dtype=bool)

    def restart(self) -> None:
        """Let go of the open rows, so that nothing is learned across a gap or a reset."""
        self._finish()
        self._batch, self._valid[:] = [], False

    def add(
        self, t: float, measured: Array, travel: Twist, commands: CommandHistory, delay: float
    ) -> None:
        """Take the sample that ends a step, and the step's mean velocity by the poses."""
        self._batch.append([t, *travel, *measured.tolist()])
        early, count = FIRST_BATCHES
        if t - self._batch[0][0] >= (early if self._batches < count else BATCH_TIME):
            self._finish()
            self._work = self._learn(np.array(self._batch), commands, delay)
            self._batch, self._batches = self._batch[-1:], self._batches + 1

    def work(self) -> None:
        """Do one stage of the learning, so that no single message waits for a whole refit."""
        next(self._work, None)

    def _finish(self) -> None:
        for _ in self._work:
            pass

    def _learn(self, batch: Array, commands: CommandHistory, delay: float) -> Iterator[None]:
        times, count, limits = batch[:, 0], len(batch) - 1, commands.limits
        rows = np.concatenate((self._rows, np.zeros((count, features.WIDTH))))
        driven = np.append(self._driven, np.zeros(count, dtype=bool))
        valid = np.append(self._valid, np.ones(count, dtype=bool))
        rows[_OPEN:, MEASURED] = batch[:-1, 4:]
        sent = commands.signal.means(features.SENT_WINDOWS.edges[:, None] + times[:-1])
        rows[_OPEN:, SENT] = sent.swapaxes(0, 1).reshape(count, -1)
        rows[_OPEN:, RAMP][:, 3:] = rows[_OPEN:, TWIST]
        delayed = commands.signal.means(times[:, None] - np.append(features.DELAYS, delay))

        # (lag, step): the row that began so many steps before each step's end.
        lags = (LAGS[:, None] + 0.5 * (np.arange(count) // 2 % 2)).astype(int)
        starts = _OPEN + 1 + np.arange(count) - lags
        settled, commanded = rows[starts], np.zeros(starts.shape, dtype=bool)
        velocity, edges = rows[:, RAMP][:, 3:], (times - delay).tolist()
        for i in range(count):
            running = slice(0, _OPEN + 1 + i)
            driven[running] |= commands.any_between(edges[i], edges[i + 1])
            commanded[:, i], settled[:, i, RAMP][:, :3] = (
                driven[starts[:, i]],
                velocity[starts[:, i]],
            )
            dt, target = edges[i + 1] - edges[i], delayed[i, -1, :3]
            velocity[running] = features.ramp_step(velocity[running], target, dt, limits)
            settled[:, i, RAMP][:, 3:] = velocity[starts[:, i]]
        self._rows, self._driven, self._valid = rows[count:], driven[count:], valid[count:].copy()
        yield

        features.fill_commands(settled, delayed[:, :-1], limits)
        outcomes = batch[1:, 1:7].reshape(count, 2, 3)
        targets = (outcomes - settled[:, :, None, TWIST]).transpose(3, 0, 1, 2)
        if commanded.any():
            self.delay.learn(times, batch[:, 4:7], commands.signal, limits)
        step = (times[-1] - times[0]) / count
        for regression, used in (self.commanded, commanded), (self.uncommanded, ~commanded):
            if (used & valid[starts]).any():
                yield
                yield from regression.learn(settled, targets, used & valid[starts], step)
