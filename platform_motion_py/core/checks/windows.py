"""Cuts a track into the windows on which the checks work."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ..math.geometry import Twist, twist_between
from ..math.history import Array, History
from ..streams.commands import Command, Commands
from ..streams.imu import Imu
from ..streams.sample import Sample

WINDOW_S = 0.4  # long enough for the noise of the poses to matter little
MIN_DISPLACEMENT = Twist(0.02, 0.02, 0.04)  # m and rad in a window; less is no evidence


class Window(NamedTuple):
    """Successive samples of a track, and what the other inputs said meanwhile."""

    samples: list[Sample]
    moved: Twist  # m and rad by the poses, less their corrections
    rates: Array | None  # the gyro's mean rates in its own axes
    commands: list[Command]  # those that acted at its start, middle and end, if all are known
    commanded: Twist | None  # m and rad that the commands asked for

    @property
    def start(self) -> Sample:
        """The first sample."""
        return self.samples[0]

    @property
    def end(self) -> Sample:
        """The last sample."""
        return self.samples[-1]

    @property
    def duration(self) -> float:
        """In seconds."""
        return self.end.t - self.start.t

    @property
    def continuous(self) -> bool:
        """Whether it has no gap or reset."""
        return self.start.segment == self.end.segment

    @property
    def displacement(self) -> Twist:
        """The m and rad along the arc from the first pose to the last, corrections included."""
        return twist_between(self.start.pose, self.end.pose, 1.0)


class Windows:
    """Closes a window as soon as a track has grown by WINDOW_S."""

    def __init__(self) -> None:
        """Start with the track's next sample."""
        self._start = math.inf

    def next(
        self, history: History[Sample], imu: Imu, commands: Commands, delay: float
    ) -> Window | None:
        """Return the window that is complete, if any. Commands act `delay` s after their time."""
        if len(history.times) < 2:
            return None
        end = history.times[-2]  # The newest sample may yet be replaced by one of its bunch.
        if end - self._start < WINDOW_S - 1e-6:
            self._start = min(self._start, end)
            return None
        first = max(history.index(self._start), 0)
        samples = history.items[first:-1]
        self._start = end
        if len(samples) < 2:
            return None
        start = samples[0].t
        edges = np.array((start, end))
        rates = imu.history.means(edges)[:3, 0] if imu.covers(start, end) else None
        times = start - delay, 0.5 * (start + end) - delay, end - delay
        known = [command for t in times if (command := commands.at(t)) is not None]
        if len(known) < len(times):
            return Window(samples, _moved(samples), rates, [], None)
        commanded = commands.history.integrals(edges - delay)[:3, 0]
        return Window(samples, _moved(samples), rates, known, Twist(*commanded.tolist()))


def _moved(samples: list[Sample]) -> Twist:
    """Return the integral of the samples' velocities."""
    x = y = turn = 0.0
    for before, after in itertools.pairwise(samples):
        dt = after.t - before.t
        x += after.velocity.vx * dt
        y += after.velocity.vy * dt
        turn += after.velocity.omega * dt
    return Twist(x, y, turn)
