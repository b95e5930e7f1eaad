"""The outcome at any horizon: the physical model's, corrected as far as there is evidence."""

import functools
import math
from collections.abc import Mapping

import numpy as np

from ...math.history import Array
from ...math.slabs import product
from ..protocol import Scene
from . import features, physics
from .features import Regime
from .regression import Regression
from .stages import Stage
from .tuning import TAPS

FADING = 0.15  # s over which a correction of the twist fades, past the last that is known
FAR = 1e9  # m/s or rad/s; no bound, yet within single precision
KNOTS = 0.3, 0.6, 0.9, 1.3  # s; the horizons at which many plans are corrected


class Forecast:
    """From a scene's anchor, in its one future or in each of its branches.

    An outcome is (2, ..., axis): the mean twist up to a horizon, and the twist at it.
    """

    def __init__(
        self,
        scene: Scene,
        stage: Stage,
        regressions: Mapping[Regime, Regression],
        step: float,
        until: float,
    ) -> None:
        """Run the physical model `until` a horizon, and read what depends on no horizon."""
        self._scene, self._stage, self._regressions, self._step = scene, stage, regressions, step
        t, _, twist, *_ = scene.anchor
        self._dead_time = 0.0 if stage.localised else stage.fit.values[0]
        self._path = None
        if stage.localised or self._is_commanded(until):
            self._path = stage.path(scene, t, twist, math.ceil(until / step - 1e-6) or 1)
        self._past = features.read_past(scene, t, twist)
        gyro = scene.gyro
        self._heard = gyro.fresh - t if gyro and gyro.since + TAPS[-1] < t else 0.0
        self._corrections: dict[Regime, Array] = {}  # at the end of each regression's reach

    def at(self, horizon: float) -> Array:
        """Return the outcome. Past the gyro's last sample, what it showed fades."""
        if self._heard <= 0.0:
            return self._corrected(horizon, gyro=False)
        if horizon <= self._heard:
            return self._sensed(horizon)
        gap = _faded(self._gyro_gap, self._heard, horizon, self._fading(horizon))
        return np.asarray(self._corrected(horizon, gyro=False) + gap)

    def along(self, horizons: Array) -> Array:
        """Return the outcomes in each branch at many close horizons: (6, horizon, branch).

        What `at` adds to the physical model is worked out at a few, and is linear between.
        """
        assert self._path is not None
        last = float(horizons[-1])
        knots = np.array([*(knot for knot in KNOTS if knot < last - 0.5 * KNOTS[0]), last])
        added = np.stack([self.at(knot).T for knot in knots.tolist()], axis=2)
        physical = physics.outcome(self._path, np.append(knots, horizons), self._step, each=True)
        physical = physical.transpose(3, 0, 1, 2)  # (axis, mean or last, horizon, branch)
        added = added.transpose(0, 3, 2, 1) - physical[:, :, : len(knots)]
        shares = np.transpose(
            [np.interp(horizons, [0.0, *knots], row) for row in np.eye(len(knots) + 1)[1:]]
        )
        result = np.empty((2, 3, len(horizons), added.shape[-1]), added.dtype)
        # It is the travel that is near linear, not its mean.
        for i, weights in enumerate((shares * knots / horizons[:, None], shares)):
            np.add(
                product(weights.astype(added.dtype), added[:, i]),
                physical[:, i, len(knots) :],
                out=result[i],
            )
        return result.reshape(6, len(horizons), -1)

    @functools.cached_property
    def _gyro_gap(self) -> Array:
        """What the gyro adds at its last sample, on which no plan can have had any bearing."""
        scene, forecast = self._scene, self
        if scene.unplanned:
            scene = scene._replace(commands=scene.unplanned, unplanned=None, branches=None)
        elif scene.branches:
            scene = scene._replace(branches=scene.branches.averaged())
        if scene is not self._scene:
            forecast = Forecast(scene, self._stage, self._regressions, self._step, self._heard)
        gap = forecast._sensed(self._heard) - forecast._corrected(self._heard, gyro=False)
        return np.asarray(gap.reshape(2, 1, 3).astype(np.float32) if self._scene.branches else gap)

    def _sensed(self, horizon: float) -> Array:
        """Return the outcome with the gyro.

        What was learned of the gyro under commands holds for the yaw, whatever drives the base.
        """
        scene, outcome = self._scene, self._corrected(horizon, gyro=True)
        if not scene.obeyed:
            scene = scene._replace(obeyed=True)
            obeying = Forecast(scene, self._stage, self._regressions, self._step, horizon)
            outcome[..., 2] = obeying._sensed(horizon)[..., 2]
        return outcome

    def _is_commanded(self, horizon: float) -> bool:
        scene, start = self._scene, self._scene.anchor.t - self._dead_time
        if scene.wheels:
            return False  # Commands reach a localiser's track through the wheels.
        return bool(scene.branches) or (
            scene.obeyed and scene.commands.any_between(start, start + horizon)
        )

    def _fading(self, horizon: float) -> float:
        """With nothing to drive the base, there is no reason for a change of twist to go back."""
        return FADING if self._scene.wheels or self._is_commanded(horizon) else math.inf

    def _corrected(self, horizon: float, *, gyro: bool) -> Array:
        scene = self._scene
        regime = Regime(self._is_commanded(horizon), gyro, scene.wheels is not None)
        regression, blocks = self._regressions[regime], self._blocks(horizon, regime)
        outcome: Array = blocks['physical']
        if not regression.experience:
            return outcome
        if horizon <= (reach := regression.reach):
            outcome = outcome + regression.correction(features.rows(blocks, regime), horizon)
        else:
            if regime not in self._corrections:
                rows = features.rows(self._blocks(reach, regime), regime)
                self._corrections[regime] = regression.correction(rows, reach)
            fading = self._fading(horizon)
            outcome = outcome + _faded(self._corrections[regime], reach, horizon, fading)
        return self._bounded(outcome) if regime == (True, False, False) else outcome

    def _blocks(self, horizon: float, regime: Regime) -> features.Blocks:
        scene, path = self._scene, self._path
        if path is not None and (regime.commanded or regime.wheels):
            physical = physics.outcome(path, horizon, self._step)
        else:
            physical = np.array((scene.anchor.twist,) * 2)
        if horizon > self._regressions[regime].reach and not regime.gyro:
            return {'physical': physical}
        return features.read(
            scene, self._past, scene.anchor.t, horizon, physical, regime, self._dead_time
        )

    def _bounded(self, outcome: Array) -> Array:
        """Keep an outcome within the limits, or the speeds that were just measured."""
        anchor, axes = self._scene.anchor, self._scene.commands.limits.axes
        bounds = [
            (max(min(low, a, b), -FAR), min(max(high, a, b), FAR)) if rate else (-FAR, FAR)
            for (low, high, rate, _), a, b in zip(axes, anchor.twist, anchor.travel, strict=True)
        ]
        low, high = np.array(bounds, outcome.dtype).T
        return np.asarray(np.minimum(np.maximum(outcome, low), high))


def _faded(correction: Array, start: float, horizon: float, fading: float) -> Array:
    """Carry a correction from its own horizon to a later one, as that of the twist fades."""
    left = math.exp((start - horizon) / fading)
    lasted = fading * (1.0 - left) if fading < math.inf else horizon - start
    mean, last = correction
    return np.array(((mean * start + last * lasted) / horizon, last * left))
