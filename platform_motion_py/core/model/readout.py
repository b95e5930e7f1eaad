"""One prediction from one regression, which is what most ticks need.

`Design.rows` and `CorrectionTable.outcomes` give the same result for many starts or plans. Here
all that depends only on the horizons is computed once, which leaves half of the NumPy calls.
"""

import functools
from itertools import pairwise

import numpy as np

from ..math.geometry import clip
from ..math.history import Array, Intervals
from ..streams.commands import CURVATURE, TWIST
from ..streams.sample import VELOCITY
from .correction_table import CorrectionTable, interpolated
from .envelope import MIN_MOTION
from .features import STEERED, command_shift
from .horizons import ENDINGS_S, PAST_PERIODS, TAPS_S
from .inputs import PredictionInputs
from .physics import Outcome, outcome_weights


class Readout:
    """Reads the signals for some horizons. Each block of input is (channel, window * horizon)."""

    def __init__(self, values: tuple[float, ...], period: float, step: float) -> None:
        """Take the period that the past is counted in, and the physical model's time step."""
        count, self._values = len(values), values
        self._weights = outcome_weights(np.array(values), step).reshape(2 * count, -1).T.copy()
        past = [(-a * period, -b * period) for a, b in pairwise(PAST_PERIODS) for _ in values]
        ahead = [(-delay, end - delay) for delay in TAPS_S for end in values]
        ahead += [(end - b, end - a) for a, b in pairwise(ENDINGS_S) for end in values]
        self._past, self._ahead = Intervals(past), Intervals(ahead)
        self._all, self._latest = Intervals(past + ahead), Intervals(past[-count:] + ahead)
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
        physical = path[:, : len(self._weights)].dot(self._weights)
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
