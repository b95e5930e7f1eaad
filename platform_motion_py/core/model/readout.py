"""One prediction from one regression, which is what most ticks need.

`Design.rows` and `CorrectionTable.outcomes` give the same result for many starts or plans. Here
all that depends only on the horizons is computed once, which leaves half of the NumPy calls.
"""

import functools

import numpy as np

from ..math.geometry import clip
from ..math.history import Array, Intervals
from ..streams.commands import CURVATURE, TWIST
from ..streams.sample import VELOCITY
from .correction_table import CorrectionTable, interpolated
from .envelope import MIN_MOTION
from .features import STEERED, command_shift
from .horizons import AHEAD, ALL, LATEST, PAST, TAPS_S, Horizons
from .inputs import PredictionInputs
from .physics import Outcome


class Readout:
    """Reads the signals for some horizons. Each block of input is (channel, window * horizon)."""

    def __init__(self, values: tuple[float, ...], period: float, step: float) -> None:
        """Take what `Horizons` takes."""
        horizons, count = Horizons(values, period, step), len(values)
        self.steps, self._values = horizons.steps, values
        self._weights = horizons.weights.reshape(2 * count, -1).T.copy()
        self._past, self._ahead, self._all, self._latest = (
            Intervals(*horizons.edges[:, windows].reshape(2, -1).tolist())
            for windows in (PAST, AHEAD, ALL, LATEST)
        )
        # For each steering input: the place of its window, and that of the speed that it takes.
        windows = (STEERED[..., None] * count + np.arange(count)).ravel().tolist()
        self._steered = [(window, i % (2 * count)) for i, window in enumerate(windows)]

    def outcomes(
        self, table: CorrectionTable, inputs: PredictionInputs, path: Array, dead_time: float
    ) -> list[Outcome]:
        """Return the corrected outcomes of a path: (horizon, mean or last twist, axis)."""
        assert inputs.motion is not None
        (commanded, with_gyro, _), count = table.design.regime, len(self._values)
        t, twist = inputs.anchor.t, inputs.anchor.twist
        physical = path[:, : self.steps + 1].dot(self._weights)
        blocks: list[Array | list[float]] = [self._past.means(inputs.motion, t)]
        if not inputs.wheels:
            blocks.append([twist.vx] * count + [twist.vy] * count + [twist.omega] * count)
        if with_gyro and inputs.gyro:
            blocks.append(gyro := self._all.means(inputs.gyro, t))
            if not inputs.wheels and max(map(abs, twist)) <= MIN_MOTION:
                gyro[1:] = 0.0
        blocks.append(physical)
        if inputs.wheels:
            blocks.append(self._latest.means(inputs.wheels, t)[VELOCITY])
        if commanded:
            commands = self._ahead.means(inputs.commands.history, t - command_shift(dead_time))
            (curvatures, spins), speeds = commands[CURVATURE:].tolist(), physical[0].tolist()
            top = inputs.commands.limits.max_vel_theta
            turns = [
                clip(curvatures[i] * speeds[j] + spins[i], -top, top) for i, j in self._steered
            ]
            blocks += commands[TWIST, : len(TAPS_S) * count], turns
        rows = np.concatenate(blocks, axis=None).reshape(-1, count, 1).swapaxes(0, 1)
        matrices, lows, highs = interpolated(table, self._values)
        found = matrices @ rows
        corrected = found[0] + np.minimum(np.maximum(found[1], lows), highs)
        outcomes: list[Outcome] = corrected.reshape(count, 2, 3).tolist()
        return outcomes


readout = functools.lru_cache(maxsize=256)(Readout)  # Most ticks ask for the same few horizons.
