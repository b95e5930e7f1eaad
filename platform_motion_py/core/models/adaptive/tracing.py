"""One prediction, a stride at a time, in plain floats wherever those beat NumPy at this size."""

import dataclasses
import math
import operator
from collections.abc import Iterable, Mapping, Sequence

from ...inputs.commands import CURVATURE
from ...inputs.track import TRAVEL
from ...spatial import ramp
from ...spatial.geometry import Pose, Twist, advance
from ...spatial.windows import Windows
from ..envelope import MOVING
from ..protocol import Scene, State
from . import features
from .features import Regime
from .regression import Regression
from .response import Responses
from .tuning import HORIZONS, STEP, STRIDE

FADING = 0.5  # s over which what only the gyro knew fades, once it is no longer heard

_PARTS = round(STRIDE / STEP)
_STEPS = Windows(((i / _PARTS, 0.0), ((i + 1) / _PARTS, 0.0)) for i in range(_PARTS))
_REACH = float(HORIZONS[-1]) - 0.5 * STRIDE

Outcome = list[float]  # the mean twist up to a horizon, then the twist at it


@dataclasses.dataclass(slots=True)  # Not frozen: that costs a call a field, in each stride.
class _Knot:
    horizon: float
    pose: Pose
    outcome: Outcome
    ramp: Outcome


class Trace:
    """The motion from a scene's anchor. Each answer is reached from the last whole stride."""

    def __init__(
        self,
        scene: Scene,
        regressions: Mapping[Regime, Regression],
        responses: Responses,
        *,
        bounded: bool,
    ) -> None:
        """Read what does not depend on the horizon."""
        self._scene, self._regressions, self._bounded = scene, regressions, bounded
        self._delay, self._axes = responses.delay(scene), responses.axes(scene)
        self._past = features.read_past(scene, scene.anchor.t, scene.anchor.twist)
        self._commanded = False

    def states(self, horizons: Sequence[float], heard: float) -> list[State]:
        """Return the state at each of the rising horizons. The gyro is known up to `heard`."""
        anchor = self._scene.anchor
        t, held = anchor.t - self._delay, [*anchor.twist] * 2
        driven = not self._scene.wheels
        stride, found, gap = _Knot(0.0, anchor.pose, held, held), [], None
        for horizon in horizons:
            while True:
                end = stride.horizon + STRIDE
                end = horizon if end > horizon - 1e-6 else end
                self._commanded = driven and self._scene.commands.any_between(t, t + end)
                if gap is None and 0.0 < heard < end:
                    gap = self._gap(stride, heard)
                ramped = self._ramp(stride, end)
                outcome = self._outcome(end, ramped, gyro=end <= heard)
                if gap:
                    _fade(outcome, end, gap, heard)
                pose = _pose(stride, end, outcome)
                if end == horizon:
                    break
                stride = _Knot(end, pose, outcome, ramped)
            found.append((pose, Twist(*outcome[3:])))
        return found

    def _gap(self, stride: _Knot, heard: float) -> Outcome:
        """Return what the gyro adds to the outcome at the last moment when it was heard."""
        ramped = self._ramp(stride, heard)
        sensed, blind = (self._outcome(heard, ramped, gyro=gyro) for gyro in (True, False))
        return [a - b for a, b in zip(sensed, blind, strict=True)]

    def _ramp(self, stride: _Knot, horizon: float) -> Outcome:
        """Run the base's ramp on from a stride."""
        start, result, commands = stride.horizon, [*stride.ramp], self._scene.commands
        if not self._commanded or horizon <= start:
            return result
        placed = _STEPS.at(self._scene.anchor.t - self._delay + start, horizon - start)
        targets, dt = commands.history.within(placed).T.tolist(), (horizon - start) / _PARTS
        speeds = [result[3]] * _PARTS
        for axis, (acc, decel, lag, gain) in enumerate(self._axes):
            asked: Iterable[float] = targets[axis]
            if axis == 2 and commands.steered:
                acc = decel = math.inf
                asked = map(operator.mul, targets[CURVATURE], speeds)
            if acc:
                first, share = result[axis + 3], -math.expm1(-dt / (lag + 1e-9))
                ends = ramp.follow(first, [gain * a for a in asked], acc * dt, decel * dt, share)
                travel = result[axis] * start + dt * (sum(ends) + 0.5 * (first - ends[-1]))
                result[axis], result[axis + 3] = travel / horizon, ends[-1]
                speeds = speeds if axis else ends
        return result

    def _outcome(self, horizon: float, ramped: Outcome, *, gyro: bool) -> Outcome:
        scene = self._scene
        regime = Regime(self._commanded, gyro, scene.wheels is not None)
        blocks = self._past | features.read_ahead(scene, scene.anchor.t, horizon, regime)
        if gyro and sum(map(abs, scene.anchor.twist)) < MOVING:
            features.hush(blocks)
        if regime.commanded:
            features.add_ramp(blocks, ramped, scene.commands.limits.max_vel_theta)
        outcome = self._regressions[regime].predict(features.row(blocks, regime), horizon)
        if self._bounded and regime == (True, False, False):
            self._bound(outcome, horizon)
        return outcome

    def _bound(self, outcome: Outcome, horizon: float) -> None:
        """Keep an outcome within what commands can reach from the recent twists."""
        commands, twist = self._scene.commands, self._scene.anchor.twist
        for axis, (acc, decel, _, _) in enumerate(self._axes):
            if not acc or (axis == 2 and commands.steered):
                continue  # No limit holds back what no command drives.
            lowest, highest, _, _ = commands.limits.axes[axis]
            for column, time in (axis, 0.5 * horizon), (axis + 3, horizon):
                value = outcome[column]
                if lowest <= value <= highest and abs(value - twist[axis]) <= acc * time:
                    continue  # As it mostly is, which spares a look at the past.
                recent = twist[axis], *self._past['past'][-4:, TRAVEL][:, axis].tolist()
                low, high = min(recent), max(recent)
                if value > high:
                    rate = acc if low >= 0.0 else max(acc, decel)
                    outcome[column] = min(value, high + rate * time, max(high, highest))
                elif value < low:
                    rate = acc if high <= 0.0 else max(acc, decel)
                    outcome[column] = max(value, low - rate * time, min(low, lowest))


def _fade(outcome: Outcome, horizon: float, gap: Outcome, heard: float) -> None:
    """Add to an outcome what the gyro added up to `heard`, and let that fade from there."""
    left = math.exp((heard - horizon) / FADING)
    for axis in range(3):
        outcome[axis] += (gap[axis] * heard + gap[axis + 3] * FADING * (1.0 - left)) / horizon
        outcome[axis + 3] += gap[axis + 3] * left


def _pose(stride: _Knot, horizon: float, outcome: Outcome) -> Pose:
    """Follow the arc from a stride, corrected for a twist that changes on the way."""
    start, dt, before = stride.horizon, horizon - stride.horizon, stride.outcome
    x, y, turn, vx, vy, omega = outcome
    if start < _REACH:
        x, y = x * horizon - before[0] * start, y * horizon - before[1] * start
        turn = turn * horizon - before[2] * start
    else:  # No mean was learned so far ahead, but the twist there is as good as further on.
        x, y, turn = (0.5 * dt * (before[i] + outcome[i]) for i in (3, 4, 5))
    # The second term of the Magnus series, for a twist that changes at a steady rate.
    shift = x + dt / 6.0 * (omega * y - turn * vy), y + dt / 6.0 * (turn * vx - omega * x), turn
    return advance(stride.pose, shift, 1.0)
