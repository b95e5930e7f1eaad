"""Where a track's yaw and the gyro disagree, the commands say which of them is wrong."""

import math

import numpy as np

from .agreement import CHUNK, KEEP
from .commands import Commands
from .gyro import LEAST_TURN, Gyro
from .screening import Sample
from .track import TRAVEL, Track

ENOUGH = 2.0  # chunks
ALIKE, APART = 2.0, 3.0  # ratios of two sensors' turning, within and past which they are so


class TurnVote:
    """Compares how much each of three says that the base turns, while it is told to."""

    def __init__(self) -> None:
        """Start with no evidence."""
        self._start: Sample | None = None
        self._weight = self._commanded = self._sensed = self._shown = 0.0

    def observe(self, track: Track, sample: Sample, gyro: Gyro, commands: Commands) -> None:
        """Take a sample of the track."""
        start = self._start
        if start and start.run == sample.run and 0.0 <= sample.t - start.t < CHUNK:
            return
        self._start = sample
        if not start or start.run != sample.run or not start.t < sample.t <= gyro.covers(start.t):
            return
        commanded = abs(commands.history.value(start.t)[2])
        if commanded * CHUNK < LEAST_TURN:
            return
        edges = np.array((start.t, sample.t))
        self._weight = KEEP * self._weight + 1.0
        self._commanded = KEEP * self._commanded + commanded
        self._sensed = KEEP * self._sensed + math.hypot(*gyro.history.means(edges)[0, :3])
        self._shown = KEEP * self._shown + abs(track.history.means(edges)[0, TRAVEL][2])

    def advice(self, stream: str) -> str | None:
        """Name the track, while the gyro and the commands agree against it."""
        sensed, shown = self._sensed, self._shown
        if self._weight < ENOUGH or not sensed / ALIKE < self._commanded < sensed * ALIKE:
            return None
        if sensed / APART < shown < sensed * APART:
            return None
        seen = 'is stuck' if shown < 0.1 * sensed else f'turns {shown / sensed:.2g} times as far'
        return (
            f"gyro and {stream} disagree: the {stream}'s yaw {seen}, while the gyro and the "
            f'commands agree: check what computes the {stream}'
        )
