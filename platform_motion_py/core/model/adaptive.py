"""The adaptive model: a fitted physical model, and regressions that correct what it misses."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import Any, Generic, TypeVar

import numpy as np

from ..math.geometry import twist_between
from ..math.history import Array
from . import features, physics
from .features import TAPS_S, Regime
from .inputs import PredictionInputs
from .physical_models import AXES, DriveModel, GroundModel
from .regression import Regression
from .tuning import Tuning

FADING_TIME_S = 0.15  # of a correction of the twist, past the last horizon at which it is known
# A base that has driven so far in so long is taken to stop, and not to reverse.
MIN_BRAKING_M, REVERSAL_MEMORY_S = 0.005, 1.0

Physical = TypeVar('Physical', DriveModel, GroundModel)
Outcomes = Callable[[Array], Array]  # from horizons to (..., horizon, mean or last twist, axis)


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
        """Forget the corrections that were learned for a drive with other values of these settings."""
        for i, axis in enumerate(AXES):
            if f'acc_lim_{axis}' in names or (axis == 'theta' and 'wheelbase' in names):
                for regime, regression in self.regressions.items():
                    if regime.commanded:
                        regression.forget(i)

    def outcomes(self, inputs: PredictionInputs, horizons: Array) -> Array:
        """Return the outcome at each of the rising horizons: (horizon, mean or last twist, axis)."""
        if not (self.localised or self._is_commanded(inputs)):
            return self.corrected(
                inputs, horizons, lambda h: np.full((len(h), 2, 3), inputs.anchor.twist)
            )
        step = self.physical.step
        path = self.physical.path(inputs, math.ceil(horizons[-1] / step - 1e-6) or 1)
        return self.corrected(
            inputs, horizons, lambda h: physics.outcome_weights(h, len(path), step) @ path
        )

    def corrected(self, inputs: PredictionInputs, horizons: Array, physical: Outcomes) -> Array:
        """Return the `physical` outcomes, corrected by the regressions and by the gyro.

        The gyro gives the turn up to its last sample. After that, what it added fades.
        """
        regime = Regime(self._is_commanded(inputs), False, self.localised)
        since, until = inputs.gyro.imu.span if inputs.gyro else (math.inf, math.inf)
        sensed = until - inputs.anchor.t
        if since + TAPS_S[-1] > inputs.anchor.t or sensed < 1e-3:
            return self._regressed(inputs, horizons, physical, regime)
        count, with_gyro = int(horizons.searchsorted(sensed, 'right')), regime._replace(gyro=True)
        if count == len(horizons):
            return self._regressed(inputs, horizons, physical, with_gyro)
        before = self._regressed(inputs, np.append(horizons[:count], sensed), physical, with_gyro)
        after = self._regressed(inputs, np.append(sensed, horizons[count:]), physical, regime)
        gap = _faded(
            before[..., -1:, :, :] - after[..., :1, :, :], sensed, horizons[count:], regime
        )
        return np.concatenate((before[..., :-1, :, :], after[..., 1:, :, :] + gap), axis=-3)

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
        if self.localised:
            return False  # Commands reach a localiser's track through the wheels.
        start = inputs.anchor.t - self.physical.dead_time
        return bool(inputs.plans) or (
            inputs.obeyed and inputs.commands.any_between(start, math.inf)
        )

    def _regressed(
        self, inputs: PredictionInputs, horizons: Array, physical: Outcomes, regime: Regime
    ) -> Array:
        """Return the outcomes in one regime. Past the regression's reach, its correction fades."""
        regression = self.regressions.get(regime) if inputs.motion else None
        if not regression and not regime.gyro:
            return physical(horizons)
        count = int(horizons.searchsorted(regression.reach)) if regression else len(horizons)
        asked = (
            np.append(horizons, regression.reach)
            if regression and count < len(horizons)
            else horizons
        )
        start, twist = np.array([inputs.anchor.t]), np.array([inputs.anchor.twist])
        terms = features.design(regime, self.tuning.without).terms(
            features.read_past(inputs, start, twist, regime),
            features.read_ahead(
                inputs, start, twist, asked, physical(asked), regime, self.physical.dead_time
            ),
        )
        outcomes: Array = terms[..., : len(horizons), :, -3:-1].swapaxes(-1, -2)
        if not regression:
            return outcomes
        if count == len(horizons):
            return _bounded(
                outcomes + regression.correction(terms, asked.tolist()), inputs, regime
            )
        known = [*range(count), -1]
        corrections = regression.correction(terms[..., known, :, :], asked[known].tolist())
        faded = _faded(corrections[..., -1:, :, :], regression.reach, horizons[count:], regime)
        corrections = np.concatenate((corrections[..., :-1, :, :], faded), axis=-3)
        return _bounded(outcomes + corrections, inputs, regime)


def _faded(correction: Array, start: float, horizons: Array, regime: Regime) -> Array:
    """Extend a correction (..., 1, 2, axis) from its own horizon to later ones.

    Its twist fades, unless nothing drives the base: then there is no reason for it to go back.
    """
    beyond = horizons - start
    left, lasted = np.ones(len(horizons)), beyond
    if regime.commanded or regime.wheels:
        left = np.exp(-beyond / FADING_TIME_S)
        lasted = FADING_TIME_S * (1.0 - left)
    weights = np.array(((start / horizons, lasted / horizons), (0.0 * left, left)))
    result: Array = weights.transpose(2, 0, 1) @ correction
    return result


def _bounded(outcomes: Array, inputs: PredictionInputs, regime: Regime) -> Array:
    """Keep commanded motion within the limits, and uncommanded braking from becoming reversing."""
    anchor = inputs.anchor
    if regime.wheels or inputs.motion is None:
        return outcomes
    if not regime.commanded:
        earlier = inputs.motion.items[max(inputs.motion.index(anchor.t - REVERSAL_MEMORY_S), 0)]
        driven, forward = twist_between(earlier.pose, anchor.pose, 1.0).vx, outcomes[..., 0]
        if driven > MIN_BRAKING_M:
            np.maximum(forward, min(anchor.twist.vx, 0.0), out=forward)
        elif driven < -MIN_BRAKING_M:
            np.minimum(forward, max(anchor.twist.vx, 0.0), out=forward)
        return outcomes
    if regime.gyro:
        return outcomes
    axes = zip(inputs.commands.limits.axes, anchor.twist, anchor.velocity, strict=True)
    lows, highs = zip(
        *[
            (min(low, twist, velocity), max(high, twist, velocity))
            if rate
            else (-math.inf, math.inf)
            for (low, high, rate, _), twist, velocity in axes
        ],
        strict=True,
    )
    return np.asarray(np.minimum(np.maximum(outcomes, lows), highs))
