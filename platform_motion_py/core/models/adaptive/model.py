"""The adaptive model: which regression answers, and how its velocities become poses."""

import math
from collections.abc import Sequence

import numpy as np

from ...inputs.screening import Sample
from ...inputs.track import TRAVEL
from ...spatial.geometry import twist_between
from ..kinematic import Kinematic
from ..protocol import MotionModel, Response, Scene, State
from . import features, tracing
from .features import Regime
from .regression import Regression
from .response import Responses
from .training import LONGEST, Pairs
from .tuning import TAPS, Tuning

EXACT = 1e-4  # m/s or rad/s, and as much again per m/s; about what rounded stamps account for
_BY_COMMANDS_ALONE = Regime(commanded=True, gyro=False, wheels=False)


class Adaptive(MotionModel):
    """Learns how this base moves over each horizon, from whatever inputs there are."""

    LEARNED = '_by_name', '_responses', '_exact'

    def __init__(self, *, localised: bool = False, tuning: Tuning | None = None) -> None:
        """Start as the kinematic model or, on a localiser's track, by trusting the wheels."""
        self._tuning = tuning = tuning or Tuning()
        regimes = (Regime(a, b, localised) for a in (False, True) for b in (False, True))
        self._regressions = {regime: Regression(regime, tuning) for regime in regimes}
        self._by_name = {regime.name: found for regime, found in self._regressions.items()}
        self._batch = tuning.batches[0]  # s that the next is to be
        self._responses = Responses(tuning)
        self._pairs = Pairs()
        self._exact = not localised  # whether the kinematic model has never been wrong

    @property
    def learning(self) -> bool:
        """Whether it has yet to see enough motion."""
        return max(r.experience for r in self._regressions.values()) < self._tuning.novice

    @property
    def response(self) -> Response | None:
        """What it has found of the base's answer to commands."""
        return self._responses.found

    def learn(self, scene: Scene) -> None:
        """Learn from the sample before the anchor, which no later one can replace."""
        if len(scene.motion.items) < 2:
            return
        sample, waiting = scene.motion.items[-2], self._pairs.waiting
        if waiting and (
            sample.run != waiting[-1].run or not 0.0 <= sample.t - waiting[-1].t < LONGEST
        ):
            if len(waiting) > 1 and scene.motion.times[0] < waiting[0].t < sample.t:
                self._study(scene)  # Or a link that often breaks would teach nothing.
            self._pairs, waiting = Pairs(), []
            self._responses.restart()
        if self._exact and sample.run == scene.anchor.run:
            self._exact = _is_exact(scene._replace(anchor=sample), scene.anchor)
        if (
            self._pairs.add(sample, scene.interval)
            and waiting
            and sample.t - waiting[0].t >= self._batch
        ):
            self._study(scene)

    def trace(self, scene: Scene, horizons: Sequence[float]) -> list[State]:
        """Return the state at each of the rising horizons."""
        t, gyro = scene.anchor.t, scene.gyro
        heard = gyro.until - t if gyro and gyro.since + TAPS[-1] < t else 0.0
        if self._exact and heard <= 0.0:
            return Kinematic().trace(scene, horizons)
        spliced = 0.0 < heard < horizons[-1]
        knots = tracing.Knots.to([*horizons, heard] if spliced else horizons)
        delay, wheels = self._responses.delay(scene), scene.wheels is not None
        commanded = scene.commands.any_between(t - delay, t - delay + horizons[-1])
        blocks = features.read_ahead(
            scene, t, np.array(knots.horizons)[:, None], delay, commanded=commanded
        )
        blocks |= features.read_past(scene, t, np.array([scene.anchor.twist]))
        if gyro:
            features.hush(blocks)
        axes = self._responses.axes(scene)
        if commanded:
            ramp = tracing.ramped(
                scene, knots, blocks['commands'][:, features.RAMPED].tolist(), axes
            )
            features.add_ramp(
                blocks, np.array(ramp).T.reshape(-1, 2, 3), scene.commands.limits.max_vel_theta
            )

        def predict(regime: Regime) -> tracing.Outcomes:
            rows = features.rows(blocks, regime, len(knots.horizons))
            outcomes = self._regressions[regime].predict(rows, knots.horizons)
            if regime == _BY_COMMANDS_ALONE and self._tuning.bounded:
                tracing.bound(
                    scene, knots, outcomes, blocks['past'][0, -4:, TRAVEL].tolist(), axes
                )
            return outcomes

        outcomes = predict(Regime(commanded, heard > 0.0, wheels))
        if spliced:
            outcomes = tracing.splice(outcomes, predict(Regime(commanded, False, wheels)), knots)
        return tracing.states(scene.anchor.pose, knots, outcomes)

    def _study(self, scene: Scene) -> None:
        lesson = self._pairs.lesson(scene, self._responses)
        shortest, self._batch = self._tuning.batches
        for regime, regression in self._regressions.items():
            used = lesson.commanded == regime.commanded
            used = used & lesson.sensed if regime.gyro else used
            if used.any():
                rows = features.rows(lesson.blocks, regime, used.size)
                regression.learn(rows, lesson.outcomes, lesson.horizons, used, lesson.step)
                if regression.experience:
                    self._batch = min(
                        self._batch, max(shortest, self._tuning.news * regression.experience)
                    )
                elif self.learning:
                    self._batch = shortest


def _is_exact(scene: Scene, end: Sample) -> bool:
    """Tell whether the kinematic model leads exactly to a sample, which no fit could match."""
    dt = end.t - scene.anchor.t
    ((pose, twist),) = Kinematic().trace(scene, [dt])
    miss = math.hypot(*twist_between(pose, end.pose, dt)) + math.dist(twist, end.twist)
    return miss <= EXACT * (1.0 + math.hypot(*end.twist))
