"""The adaptive model: a fitted physical model, and regressions that correct what it misses."""

import bisect
import math
from collections.abc import Collection, Mapping
from typing import Any, Generic, TypeVar

import numpy as np

from ..math.geometry import clip, twist_between
from ..math.history import Array
from .features import Design, Regime, Rows
from .horizons import KNOT_S, OUTCOME, RESOLUTION_S, TAPS_S, Horizons, horizons_at
from .inputs import PredictionInputs
from .physical_models import AXES, DriveModel, GroundModel
from .physics import step_count
from .regression import Regression
from .tuning import Tuning

FADING_TIME_S = 0.15  # of a correction of the twist, past the last horizon at which it is known
GYRO_HOLD_S = 0.03  # for which a gyro's last sample is as good as a new one
GYRO_HISTORY_S = float(TAPS_S[-1])  # that a prediction needs
# A base that has driven so far in so long is taken to stop, and not to reverse.
MIN_BRAKING_M, REVERSAL_MEMORY_S = 0.005, 1.0

Physical = TypeVar('Physical', DriveModel, GroundModel)


class AdaptiveModel(Generic[Physical]):
    """What has been learned of one track's motion. `training.Trainer` teaches it."""

    def __init__(self, physical: Physical, tuning: Tuning) -> None:
        """Start from the physical model's priors, with no corrections."""
        self.physical: Physical = physical
        self.tuning, self.localised = tuning, isinstance(physical, GroundModel)
        physical.fit.drift *= tuning.drift_scale
        self.regressions: dict[Regime, Regression] = {}  # for the regimes that have occurred

    @property
    def experience(self) -> float:
        """The motion that is remembered, s."""
        return max((each.experience for each in self.regressions.values()), default=0.0)

    @property
    def learning(self) -> bool:
        """Whether it has yet to see enough motion."""
        return self.experience < self.tuning.trained_s

    def regression(self, regime: Regime) -> Regression:
        """Return a regime's regression, which is made when it is first trained."""
        if regime not in self.regressions:
            self.regressions[regime] = Regression(regime, self.tuning)
        return self.regressions[regime]

    def forget_corrections(self, names: Collection[str]) -> None:
        """Forget the corrections that were learned under other values of these settings."""
        for i, axis in enumerate(AXES):
            if f'acc_lim_{axis}' in names or (axis == 'theta' and 'wheelbase' in names):
                for regime, regression in self.regressions.items():
                    if regime.commanded:
                        regression.forget(i)

    def outcomes(self, inputs: PredictionInputs, horizons: list[float]) -> Array:
        """Return the outcomes at rising horizons: (horizon, mean or last twist, axis)."""
        steps, commanded = step_count(horizons[-1], self.physical.step), self._is_commanded(inputs)
        if commanded or self.localised:
            path = self.physical.path(inputs, steps)
        else:
            path = np.full((steps + 1, 3), inputs.anchor.twist).T
        return self.corrected(inputs, horizons, path[..., None], commanded=commanded)[..., 0].T

    def corrected(
        self, inputs: PredictionInputs, horizons: list[float], path: Array, *, commanded: bool
    ) -> Array:
        """Return the outcomes of the physical model's path, corrected by regression and gyro.

        The path is (axis, point, plan), and the outcomes are (axis, 2, horizon, plan). The gyro
        gives the turn up to its last sample. After that, what it added fades.
        """
        regime = Regime(commanded, False, self.localised)
        since, until = inputs.gyro.imu.span if inputs.gyro else (math.inf, math.inf)
        sensed = until - inputs.anchor.t
        if since + GYRO_HISTORY_S > inputs.anchor.t or sensed < RESOLUTION_S:
            return self._regressed(inputs, horizons, path, regime)
        count: int = bisect.bisect(horizons, sensed + GYRO_HOLD_S)
        with_gyro = Regime(commanded, True, self.localised)
        # Ticks read only the start of a trajectory's last interval, which needs no second regime.
        if count and horizons[-1] < horizons[count - 1] + KNOT_S + 1e-6:
            return self._regressed(inputs, horizons, path, with_gyro)
        sensed = clip(round(sensed, 2), horizons[count - 1] if count else 0.0, horizons[count])
        before = self._regressed(inputs, [*horizons[:count], sensed], path, with_gyro)
        after = self._regressed(inputs, [sensed, *horizons[count:]], path, regime)
        added = before[:, :, -1:] - after[:, :, :1]
        after = after[:, :, 1:] + _faded(added, sensed, horizons[count:], regime)
        return np.concatenate((before[:, :, :-1], after), axis=2)

    def export_learned(self) -> dict[str, Any]:
        """Return the physical model's posterior, and the regressions."""
        regressions = {key.name: each.export_learned() for key, each in self.regressions.items()}
        return {'physics': self.physical.fit.export_learned(), 'regressions': regressions}

    def import_learned(self, data: Mapping[str, Any]) -> None:
        """Restore what `export_learned` gave."""
        if dict(data['physics'])['seconds']:  # A mere prior would override this run's settings.
            self.physical.fit.import_learned(data['physics'])
        for name, stored in dict(data['regressions']).items():
            regime = Regime(*(field in name.split('+') for field in Regime._fields))
            self.regression(regime).import_learned(stored)

    def _is_commanded(self, inputs: PredictionInputs) -> bool:
        if self.localised or not inputs.obeyed:  # Commands reach a localiser through the wheels.
            return False
        return inputs.commands.any_between(inputs.anchor.t - self.physical.dead_time, math.inf)

    def _regressed(
        self, inputs: PredictionInputs, horizons: list[float], path: Array, regime: Regime
    ) -> Array:
        """Return the outcomes in one regime. Past the regression's reach, its correction fades."""
        regression = self.regressions.get(regime) if inputs.motion else None
        if not regression:
            return self._baseline(inputs, horizons, path, regime)
        table, reach = regression.table, regression.table.reach
        count: int = bisect.bisect(horizons, reach)
        far = horizons[count:]
        near = [*horizons[:count], reach] if far else horizons
        baseline, corrections = table.outcomes(self._rows(table.design, inputs, near, path), near)
        outcomes = baseline + corrections
        if far:
            beyond = self._baseline(inputs, far, path, regime)
            beyond += _faded(corrections[:, :, -1:], reach, far, regime)
            outcomes = np.concatenate((outcomes[:, :, :-1], beyond), axis=2)
        return _bounded(outcomes, inputs, regime)

    def _baseline(
        self, inputs: PredictionInputs, horizons: list[float], path: Array, regime: Regime
    ) -> Array:
        """Return the physical model's outcomes, with the gyro's turn where there is one."""
        asked = self._horizons(inputs, horizons)
        outcomes = asked.outcomes(path)
        if regime.gyro and inputs.gyro:
            outcomes[2] = asked.means(inputs.gyro, inputs.anchor.t, OUTCOME)[0]
        return outcomes

    def _rows(
        self, design: Design, inputs: PredictionInputs, values: list[float], path: Array
    ) -> Rows:
        anchor, horizons = inputs.anchor, self._horizons(inputs, values)
        twists = np.array(anchor.twist).repeat(len(values)).reshape(3, -1, 1)
        physical = horizons.outcomes(path)
        return design.rows(inputs, anchor.t, twists, horizons, physical, self.physical.dead_time)

    def _horizons(self, inputs: PredictionInputs, values: list[float]) -> Horizons:
        return horizons_at(values, inputs.period, self.physical.step)


def _faded(correction: Array, start: float, later: list[float], regime: Regime) -> Array:
    """Extend a correction (axis, 2, 1, plan) from its own horizon to later ones.

    Its twist fades, unless nothing drives the base: then there is no reason for it to go back.
    """
    horizons = np.array(later)[:, None]
    left, lasted = np.ones(horizons.shape), horizons - start
    if regime.commanded or regime.wheels:
        left = np.exp(-lasted / FADING_TIME_S)
        lasted = FADING_TIME_S * (1.0 - left)
    mean, last = correction[:, 0], correction[:, 1]
    return np.stack(((start * mean + lasted * last) / horizons, left * last), axis=1)


def _bounded(outcomes: Array, inputs: PredictionInputs, regime: Regime) -> Array:
    """Keep commanded motion within the limits, and uncommanded braking from becoming reversing."""
    anchor, motion = inputs.anchor, inputs.motion
    if regime.wheels or motion is None or (regime.commanded and regime.gyro):
        return outcomes
    lows, highs = [-math.inf] * 3, [math.inf] * 3
    if regime.commanded:
        for axis, (low, high, rate, _) in enumerate(inputs.commands.limits.axes):
            if rate:
                lows[axis] = min(low, anchor.twist[axis], anchor.velocity[axis])
                highs[axis] = max(high, anchor.twist[axis], anchor.velocity[axis])
    else:
        earlier = motion.items[max(motion.index(anchor.t - REVERSAL_MEMORY_S), 0)]
        driven = twist_between(earlier.pose, anchor.pose, 1.0).vx
        if driven > MIN_BRAKING_M:
            lows[0] = min(anchor.twist.vx, 0.0)
        elif driven < -MIN_BRAKING_M:
            highs[0] = max(anchor.twist.vx, 0.0)
    bounds = np.array(lows + highs).reshape(2, 3, 1, 1, 1)
    return np.asarray(np.minimum(np.maximum(outcomes, bounds[0]), bounds[1]))
