"""The adaptive model: which regression answers, and how its velocities become poses."""

import math
from collections.abc import Sequence

from ...inputs.screening import Sample
from ...spatial.geometry import twist_between
from ..kinematic import Kinematic
from ..protocol import MotionModel, Response, Scene, State
from . import features
from .features import Regime
from .regression import Regression
from .response import Responses
from .tracing import Trace
from .training import LONGEST, Pairs
from .tuning import TAPS, Tuning

EXACT = 1e-4  # m/s or rad/s, and as much again per m/s; about what rounded stamps account for


class Adaptive(MotionModel):
    """Learns how this base moves over each horizon, from whatever inputs there are."""

    LEARNED = '_by_name', '_responses', '_exact'

    def __init__(self, *, localised: bool = False, tuning: Tuning | None = None) -> None:
        """Start as the kinematic model or, on a localiser's track, by trusting the wheels."""
        self._tuning = tuning = tuning or Tuning()
        # Commands reach a localiser's track through the wheels, as those are predicted.
        commanded = (False,) if localised else (False, True)
        regimes = (Regime(a, b, localised) for a in commanded for b in (False, True))
        self._regressions = {regime: Regression(regime, tuning) for regime in regimes}
        self._by_name = {regime.name: found for regime, found in self._regressions.items()}
        self._batch = tuning.shortest  # s that the next is to be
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
        trace = Trace(scene, self._regressions, self._responses, bounded=self._tuning.bounded)
        return trace.states(horizons, heard)

    def _study(self, scene: Scene) -> None:
        lesson = self._pairs.lesson(scene, self._responses)
        shortest, self._batch = self._tuning.shortest, self._tuning.longest
        for regime, regression in self._regressions.items():
            used = lesson.commanded == regime.commanded
            used = used & lesson.sensed if regime.gyro else used
            if used.any():
                rows = features.rows(lesson.blocks, regime)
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
