"""The adaptive model: a fitted physical model, and regressions that correct what it misses."""

import bisect
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from ..math.geometry import clip, twist_between
from ..math.history import Array
from . import physics
from .correction_table import CorrectionTable
from .features import Regime, sensor_outcome
from .horizons import KNOT_S, RESOLUTION_S, TAPS_S, Horizons, past_period
from .inputs import PredictionInputs
from .physical_models import AXES, DriveModel, GroundModel
from .physics import Outcome, step_count
from .readout import readout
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

    def outcomes(self, inputs: PredictionInputs, horizons: tuple[float, ...]) -> list[Outcome]:
        """Return the outcomes at rising horizons."""
        physical, commanded, sensed = self.physical, self._is_commanded(inputs), _sensed_s(inputs)
        steps = step_count(horizons[-1], physical.step)
        if commanded or self.localised:
            path = physical.path(inputs, steps)
        else:
            path = np.full((steps + 1, 3), inputs.anchor.twist).T
        regime = Regime(commanded, sensed > 0.0, self.localised)
        table = self._table(inputs, regime)
        if not table or horizons[-1] > table.reach or _ends_early(sensed, horizons):
            found = self.corrected(inputs, horizons, path[..., None], commanded=commanded).T[0]
            return list(found.tolist())
        reader = readout(horizons, past_period(inputs.period), physical.step)
        outcomes = reader.outcomes(table, inputs, path, physical.dead_time)
        bounds = _bounds(inputs, regime)
        return _clipped(outcomes, *bounds) if bounds else outcomes

    def corrected(
        self, inputs: PredictionInputs, horizons: Sequence[float], path: Array, *, commanded: bool
    ) -> Array:
        """Return the outcomes of the physical model's path, corrected by regression and gyro.

        The path is (axis, point, plan), and the outcomes are (axis, 2, horizon, plan). The gyro
        gives the turn up to its last sample. After that, what it added fades.
        """
        sensed = _sensed_s(inputs)
        regime = Regime(commanded, sensed > 0.0, self.localised)
        if not _ends_early(sensed, horizons):
            return self._regressed(inputs, horizons, path, regime)
        count: int = bisect.bisect(horizons, sensed + GYRO_HOLD_S)
        sensed = clip(round(sensed, 2), horizons[count - 1] if count else 0.0, horizons[count])
        before = self._regressed(inputs, [*horizons[:count], sensed], path, regime)
        regime = regime._replace(gyro=False)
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

    def _table(self, inputs: PredictionInputs, regime: Regime) -> CorrectionTable | None:
        regression = self.regressions.get(regime)
        return regression.table if regression and inputs.motion else None

    def _regressed(
        self, inputs: PredictionInputs, horizons: Sequence[float], path: Array, regime: Regime
    ) -> Array:
        """Return the outcomes in one regime. Past the regression's reach, its correction fades."""
        if not (table := self._table(inputs, regime)):
            return self._baseline(inputs, horizons, path, regime)
        reach = table.reach
        count: int = bisect.bisect(horizons, reach)
        far = horizons[count:]
        near = [*horizons[:count], reach] if far else horizons
        asked = Horizons.from_origin(near, past_period(inputs.period))
        twists = np.array([inputs.anchor.twist] * len(near)).T[..., None]
        physical = physics.outcomes(path, near, self.physical.step)
        rows = table.design.rows(
            inputs, inputs.anchor.t, twists, asked, physical, self.physical.dead_time
        )
        baseline, corrections = table.outcomes(rows, near)
        outcomes = baseline + corrections
        if far:
            beyond = self._baseline(inputs, far, path, regime)
            beyond += _faded(corrections[:, :, -1:], reach, far, regime)
            outcomes = np.concatenate((outcomes[:, :, :-1], beyond), axis=2)
        bounds = _bounds(inputs, regime)
        return outcomes.T.clip(*bounds).T if bounds else outcomes

    def _baseline(
        self, inputs: PredictionInputs, horizons: Sequence[float], path: Array, regime: Regime
    ) -> Array:
        """Return the physical model's outcomes, with the gyro's turn where there is one."""
        outcomes = physics.outcomes(path, horizons, self.physical.step)
        if regime.gyro and inputs.gyro:
            asked = Horizons.from_origin(horizons, past_period(inputs.period))
            outcomes[2] = sensor_outcome(asked.ahead(inputs.gyro, inputs.anchor.t))[0]
        return outcomes


def _sensed_s(inputs: PredictionInputs) -> float:
    """Return the time after the anchor for which a gyro gives the turn; 0 if it does not."""
    if not inputs.gyro:
        return 0.0
    (since, until), t = inputs.gyro.imu.span, inputs.anchor.t
    return until - t if since + GYRO_HISTORY_S <= t and until - t >= RESOLUTION_S else 0.0


def _ends_early(sensed: float, horizons: Sequence[float]) -> bool:
    """Return whether a gyro ends before the last interval, of which ticks read only the start."""
    count = bisect.bisect(horizons, sensed + GYRO_HOLD_S)
    return sensed > 0.0 and not (count and horizons[-1] < horizons[count - 1] + KNOT_S + 1e-6)


def _faded(correction: Array, start: float, later: Sequence[float], regime: Regime) -> Array:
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


def _bounds(inputs: PredictionInputs, regime: Regime) -> tuple[list[float], list[float]] | None:
    """Return the lowest and the highest twist that may be predicted, if there are any.

    Commanded motion stays within the limits, and uncommanded braking does not become reversing.
    """
    anchor, motion = inputs.anchor, inputs.motion
    if regime.wheels or motion is None or (regime.commanded and regime.gyro):
        return None
    if regime.commanded:
        lowest, highest = inputs.commands.limits.ranges
        reached = anchor.twist, anchor.velocity
        return [*map(min, lowest, *reached)], [*map(max, highest, *reached)]
    earlier = motion.items[max(motion.index(anchor.t - REVERSAL_MEMORY_S), 0)]
    driven = twist_between(earlier.pose, anchor.pose, 1.0).vx
    low = min(anchor.twist.vx, 0.0) if driven > MIN_BRAKING_M else -math.inf
    high = max(anchor.twist.vx, 0.0) if driven < -MIN_BRAKING_M else math.inf
    return [low, -math.inf, -math.inf], [high, math.inf, math.inf]


def _clipped(outcomes: list[Outcome], lows: list[float], highs: list[float]) -> list[Outcome]:
    return [[[*map(clip, twist, lows, highs)] for twist in outcome] for outcome in outcomes]
