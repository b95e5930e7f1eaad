"""The adaptive model: a physical model that is fitted as it runs, and regressions for the rest."""

import collections
import functools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from ...config.limits import Limits
from ...math.geometry import Twist, advance, twist_between
from ...math.history import Array
from ...streams.obedience import WINDOW, Expected
from ...streams.screening import Sample
from ..base_model import Drive, Wheels
from ..envelope import MOVING
from ..integration import displacement
from ..kinematic import Kinematic
from ..protocol import MotionModel, Scene, State
from .features import Regime
from .fitting import Fitter
from .forecast import Forecast
from .identification import COLD
from .regression import Regression
from .stages import AXES, DriveStage, GroundStage, RampStage, Stage
from .training import LONGEST, batches
from .tuning import HORIZONS, SPACING, STRIDE, Tuning

EXACT = 1e-4  # m/s or rad/s, and as much again per m/s; about what rounded stamps account for
KNOWN = 0.04  # s; until the dead time is known so well, an override cannot be told from a poor fit


class Adaptive(MotionModel):
    """Learns how this base moves, from whatever inputs there are."""

    doubt = 0.05

    def __init__(
        self, stage: type[DriveStage | GroundStage], tuning: Tuning | None = None
    ) -> None:
        """Start as the kinematic model or, on a localiser's track, by trusting the wheels."""
        self._tuning = tuning = tuning or Tuning()
        self._stage: Stage = stage(tuning.step)
        self._stage.fit.drift *= tuning.drift
        self._fitter = Fitter(self._stage, tuning.step)
        commanded = (False,) if stage.localised else (False, True)
        regimes = (Regime(a, b, stage.localised) for a in commanded for b in (False, True))
        self._regressions = {regime: Regression(regime, tuning) for regime in regimes}
        self._exact = not stage.localised  # whether the kinematic model has never been wrong
        self._run: list[Sample] = []  # the recent samples of one unbroken run
        self._obeyed: list[bool] = []  # for each of those
        self._new = 0  # how many of them have yet to be learned from
        self._moved = -math.inf  # when the base last moved, or was told to
        self._jobs: collections.deque[Callable[[], None]] = collections.deque()

    @property
    def learning(self) -> bool:
        """Whether it has yet to see enough motion."""
        return self._experience < self._tuning.novice

    @property
    def identified(self) -> Drive | Wheels | None:
        """The physical numbers that it has fitted."""
        return self._stage.identified

    def expected(self, scene: Scene) -> Expected:
        """Return how it takes the base to answer commands."""
        assert isinstance(self._stage, DriveStage)
        dead_time, gains, lags, rising, falling, *_ = self._stage.parameters(scene)
        rates = list(map(min, (rate or 0.0 for rate in rising), falling))
        return Expected(
            dead_time, gains, lags, rates, self._stage.fit.errors, self._stage.fit.spreads[0]
        )

    def configure(self, limits: Limits, delay: float, names: Collection[str]) -> None:
        """Start afresh from the limits and the delay that were just set."""
        self._stage.configure(limits, delay, names)
        for i, axis in enumerate(AXES):
            for regime, regression in self._regressions.items():
                if regime.commanded and regression.experience and f'acc_lim_{axis}' in names:
                    regression.forget(i)  # It has learned to correct another ramp.

    def trace(self, scene: Scene, horizons: Sequence[float]) -> list[State]:
        """Return the state at each of the rising horizons, each from the last whole stride."""
        if self._exact and not scene.gyro:
            return Kinematic().trace(scene, horizons)
        forecast = self._forecast(scene, horizons[-1])
        start, pose, before, states = 0.0, scene.anchor.pose, [0.0] * 6, []
        for horizon in horizons:
            while (end := start + STRIDE) < horizon - 1e-6:
                after = forecast.at(end).ravel().tolist()
                pose = advance(pose, displacement(start, before, end, after), 1.0)
                start, before = end, after
            after = forecast.at(horizon).ravel().tolist()
            end_pose = advance(pose, displacement(start, before, horizon, after), 1.0)
            states.append((end_pose, Twist(*after[3:])))
        return states

    def outcomes(self, scene: Scene, horizons: Array) -> Array:
        """Return the outcome at each horizon in each of the scene's branches."""
        until, step = float(horizons[-1]), self._tuning.step
        if self._exact and not scene.gyro:
            blank = {regime: Regression(regime, self._tuning) for regime in self._regressions}
            return Forecast(scene, RampStage(step), blank, step, until).along(horizons)
        return self._forecast(scene, until).along(horizons)

    def learn(self, scene: Scene) -> None:
        """Learn from the sample before the anchor, which no later one can replace."""
        if (index := scene.motion.index(scene.anchor.t)) < 1:
            return
        sample, run = scene.motion.items[index - 1], self._run
        if self._exact and sample.run == scene.anchor.run:
            self._exact = _is_exact(scene._replace(anchor=sample), scene.anchor)
        since = sample.t - run[-1].t if run else SPACING
        if run and (sample.run != run[-1].run or not 0.0 <= since < LONGEST):
            if self._new and scene.motion.times[0] < run[0].t < sample.t:
                self._plan(scene)  # Or a link that often breaks would teach nothing.
            self._interrupt()
            if since < 0.0:  # The clock has jumped, and the windows' times mean nothing now.
                self._fitter.interrupt(-math.inf)
        elif since + 0.5 * min(scene.interval, since) < 0.96 * SPACING:
            return
        fresh = not -math.inf < self._moved <= sample.t
        if fresh or (self._run and _is_active(scene, self._run[0], sample)):
            self._moved = sample.t
        self._add(scene, sample)

    def work(self) -> bool:
        """Do one short piece of the learning that was put off."""
        if not self._jobs:
            return False
        self._jobs.popleft()()
        return True

    def export_learned(self) -> dict[str, Any]:
        """Return the physical model's posterior, and the regressions that have met any data."""
        regressions = self._regressions.items()
        return {
            'exact': self._exact,
            'physics': self._stage.fit.export_learned(),
            'regressions': {
                r.name: each.export_learned() for r, each in regressions if each.experience
            },
        }

    def import_learned(self, data: Mapping[str, Any]) -> None:
        """Take what `export_learned` gave."""
        self._exact = bool(data['exact']) and not self._stage.localised
        if dict(data['physics'])['seconds']:  # A prior would only stand in for the settings.
            self._stage.fit.import_learned(data['physics'])
        by_name = {regime.name: regression for regime, regression in self._regressions.items()}
        for name, stored in dict(data['regressions']).items():
            by_name[name].import_learned(stored)

    @property
    def _experience(self) -> float:
        return max(regression.experience for regression in self._regressions.values())

    def _forecast(self, scene: Scene, until: float) -> Forecast:
        return Forecast(scene, self._stage, self._regressions, self._tuning.step, until)

    def _add(self, scene: Scene, sample: Sample) -> None:
        run, tuning, stage = self._run, self._tuning, self._stage
        self._new += bool(run)
        run.append(sample)
        self._obeyed.append(scene.obeyed)
        resting = sample.t - self._moved > tuning.rest
        overridden = sample.t - scene.overridden < WINDOW and stage.fit.spreads[0] < KNOWN
        if overridden:
            self._fitter.interrupt(scene.overridden - 3.0 * WINDOW)
        elif sample.t - self._moved > 1.0 or not (
            stage.localised or _is_driven(scene, sample, stage)
        ):
            self._fitter.interrupt()
        else:
            self._fitter.add(sample)
        due = min(max(tuning.news * self._experience, tuning.shortest), tuning.longest)
        if sample.t - run[-1 - self._new].t >= due:
            if not resting:
                self._plan(scene)
            kept = sum(sample.t - each.t < HORIZONS[-1] + SPACING for each in run) + 1
            self._run, self._obeyed, self._new = run[-kept:], self._obeyed[-kept:], 0

    def _interrupt(self) -> None:
        self._run, self._obeyed, self._new = [], [], 0
        self._fitter.interrupt()

    def _plan(self, scene: Scene) -> None:
        """Queue the learning from the new samples, in pieces that hold up no tick for long."""
        while self.work():
            pass
        if self._tuning.identify and self._fitter.is_due:
            # From cold, one step of Gauss-Newton is far from the answer.
            for _ in range(2 if self._stage.fit.seconds < COLD else 1):
                self._jobs.append(functools.partial(self._fitter.fit, scene))
        self._jobs.append(
            functools.partial(self._pair, scene, [*self._run], [*self._obeyed], self._new)
        )

    def _pair(self, scene: Scene, samples: list[Sample], obeyed: list[bool], count: int) -> None:
        for regime, batch in batches(
            scene, self._stage, self._tuning.step, samples, obeyed, count
        ).items():
            regression = self._regressions[regime]
            self._jobs += functools.partial(regression.learn, *batch), regression.solve


def _is_active(scene: Scene, earlier: Sample, sample: Sample) -> bool:
    """Tell whether the base has moved between two samples, clear of noise, or is told to."""
    if scene.wheels:  # A localiser's poses wander at rest.
        return any(abs(value) > 0.1 * MOVING for value in sample.guided or ())
    travel = twist_between(earlier.pose, sample.pose, sample.t - earlier.t)
    moved = any(
        abs(v) > 0.1 * MOVING + noise / 3.0
        for v, noise in zip(travel, scene.envelope.noises, strict=True)
    )
    return moved or any(scene.commands.history.value(sample.t))


def _is_driven(scene: Scene, sample: Sample, stage: Stage) -> bool:
    """Tell whether a command was lately in force. If not, something else moves the base."""
    t = sample.t - stage.fit.values[0]
    if max(map(abs, sample.twist)) > 5.0 * MOVING:  # Unknown commands are not zero commands.
        return scene.commands.any_between(t - 1.0, t - 0.5)
    return scene.commands.any_between(t - 1.0, t + 0.5)


def _is_exact(scene: Scene, end: Sample) -> bool:
    """Tell whether the kinematic model leads exactly to a sample, which no fit could match."""
    dt = end.t - scene.anchor.t
    ((pose, twist),) = Kinematic().trace(scene, [dt])
    miss = math.hypot(*twist_between(pose, end.pose, dt)) + math.dist(twist, end.twist)
    return miss <= EXACT * (1.0 + math.hypot(*end.twist))
