"""The predictor that the node and the offline commands share. Time is integer nanoseconds."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import numpy.typing as npt

from . import self_scoring, status, stopping
from .adapters.message import PlatformMotionMessage
from .checks.commands import TimeoutCheck
from .config.errors import ParameterError
from .config.limits import Limits
from .config.settings import Settings
from .diagnostics.faults import BadInput, Faults
from .math.geometry import Pose, Twist
from .math.history import Array
from .model import rollouts
from .model.base_model import BaseModel
from .model.scoring import Scorer
from .model.tuning import Tuning
from .pipeline import Pipeline
from .queries import Queries
from .results import Measurement, Prediction, Status
from .state import LearnedState
from .streams.commands import Command, Steering, checked

PATH_SEGMENTS = 20
MAX_ROLLOUT_S = 60.0


class Predictor:
    """Predicts pose and twist from odometry, a localiser, a gyro, commands and limits.

    Only `add_*`, `set_*`, `reset` and `import_learned` change it: a question, for whatever time,
    changes no later answer. It has no clock, so each input comes with the time of its arrival,
    `now`. Bad input never raises: it is dropped, and `status` counts it. It is not thread-safe.
    """

    _tuning = Tuning()
    _scores_covariance = _scores_accuracy = _serves_ticks = True

    def __init__(self, settings: Settings | None = None, limits: Limits | None = None) -> None:
        """Raise ParameterError if the limits are invalid."""
        self._shedding = False
        self._start(settings or Settings(), (limits or Limits()).updated({}))

    def reset(self) -> None:
        """Forget all that was received and learned."""
        self._start(self._pipeline.settings, self._pipeline.learned.envelope.configured)

    def set_settings(self, settings: Settings) -> None:
        """Use these settings from now on."""
        pipeline = self._pipeline
        before, pipeline.settings = pipeline.settings, settings
        if settings.command_timeout != before.command_timeout:
            pipeline.commands.set_timeout(settings.command_timeout)
            pipeline.checker.timeout = TimeoutCheck()
        if settings.command_delay != before.command_delay:
            pipeline.learned.configure(['command_delay'], settings.command_delay)
        if settings.lookahead != before.lookahead or settings.model != before.model:
            pipeline.odometry.scorer, pipeline.localiser.scorer = Scorer(), Scorer()
        self._use(pipeline.learned)

    def set_limits(self, limits: Limits, *, forget: Collection[str] = ()) -> None:
        """Use these limits from now on, or raise ParameterError.

        What was measured is forgotten for each limit that changed, or is named in `forget`.
        """
        learned = self._pipeline.learned
        changed = learned.envelope.set_limits(limits.updated({}), forget)
        learned.configure(changed, self._pipeline.settings.command_delay)
        self._use(learned)

    def set_shedding(self, shedding: bool) -> None:
        """Skip learning and scoring while this is set, to save CPU time under overload."""
        self._shedding = shedding

    def add_motion(self, message: PlatformMotionMessage, now: int) -> bool:
        """Add a message that holds the whole motion; return False if it was dropped."""
        return self._measured(self._at(now).add_odometry(message))

    def add_pose(self, message: PlatformMotionMessage, now: int) -> bool:
        """Add a localiser's pose; return False if it was dropped."""
        alone = self._pipeline.settings.input == 'pose'
        return self._measured(self._at(now).add_pose(message), localiser=not alone)

    def add_correction(self, message: PlatformMotionMessage, now: int) -> bool:
        """Add a localiser's transform to the odometry's frame; return whether it is a change."""
        before = self._at(now).localiser.track.newest
        changed = self._pipeline.add_correction(message)
        self._measured(self._pipeline.localiser.track.newest is not before, localiser=True)
        return changed

    def add_imu(self, message: PlatformMotionMessage, now: int) -> bool:
        """Add an IMU sample, which needs only a rotation rate; return False if it was dropped."""
        if used := self._at(now).add_imu(message):
            self._renew_queries()
        return used

    def add_ins_part(self, part: PlatformMotionMessage, now: int) -> None:
        """Add a message that holds only a fix, an orientation with rates, or a velocity."""
        self._measured(self._at(now).add_ins_part(part))

    def add_command(self, command: Twist, now: int, stamp: int = 0) -> bool:
        """Add a command; return False if it was dropped. Its time is `stamp`, or else `now`."""
        return self._add_command(command, now, stamp)

    def add_steering(self, speed: float, angle: float, now: int, stamp: int = 0) -> bool:
        """Add a car's command, in m/s and radians to the left, as `add_command` does."""
        return self._add_command(Steering(speed, angle), now, stamp)

    def import_learned(self, data: dict[str, Any]) -> None:
        """Replace what was learned with what `export_learned` gave, or raise ParameterError."""
        limits, settings = self._pipeline.learned.envelope.configured, self._pipeline.settings
        learned = LearnedState(limits, settings.command_delay, self._tuning)
        learned.restore(data)
        self._use(learned)

    def export_learned(self) -> dict[str, Any]:
        """Return all that was learned, as data that JSON can hold."""
        return self._pipeline.learned.export()

    def predict(self, now: int) -> Prediction | None:
        """Predict for `now` plus the look-ahead; None if there is no valid input to start from."""
        t, lookahead = self._seconds(now), self._pipeline.settings.lookahead
        if self._queries.problem(t):
            return None
        forecasts = self._queries.forecasts(t, t + lookahead)
        return self._queries.prediction(forecasts, now, now + round(lookahead * 1e9))

    def state_at(self, stamp: int) -> Prediction | None:
        """Return the state at an instant, or None.

        It is interpolated within the recent past, and predicted as far as `predict` could reach.
        """
        track, t = self._pipeline.odometry.track, self._seconds(stamp)
        if track.newest is None or t < track.history.times[0] - 1e-9:
            return None
        now = stamp - round(self._pipeline.settings.lookahead * 1e9)
        if t > track.newest.t and self._queries.problem(max(self._seconds(now), track.newest.t)):
            return None
        return self._queries.prediction(self._queries.forecasts(self._seconds(now), t), now, stamp)

    def rollout(
        self, commands: Iterable[tuple[int, Twist]], stamps: Iterable[int]
    ) -> list[Prediction]:
        """Predict for each stamp, were these (stamp, twist) commands sent after the real ones.

        Each holds until the next. The list is empty if there is no valid input to start from.
        Raises ParameterError for a bad command, a stamp before the history, or one a minute on.
        """
        track, timeline = self._pipeline.odometry.track, self._pipeline.timeline
        stamps = list(stamps)
        try:
            plan = [(self._seconds(stamp), checked(twist)) for stamp, twist in commands]
        except BadInput as fault:
            raise ParameterError(fault.finding('a command').text) from None
        if not stamps or self._queries.problem(timeline.arrival):
            return []
        first, last = self._seconds(min(stamps)), self._seconds(max(stamps))
        if first < track.history.times[0] - 1e-9:
            raise ParameterError('a rollout cannot start before the oldest sample that is kept')
        if last - track.timing.newest > MAX_ROLLOUT_S:
            raise ParameterError(f'a rollout reaches at most {MAX_ROLLOUT_S:g} s past odometry')
        plan.sort(key=lambda each: each[0])
        forecasts = self._queries.forecasts(timeline.arrival, last, plan)
        return [self._queries.prediction(forecasts, timeline.now, stamp) for stamp in stamps]

    def rollouts(
        self, now: int, commands: npt.ArrayLike, step: float, *, in_map: bool = False
    ) -> Array | None:
        """Predict many plans at once; None if there is no valid input to start from, or no map.

        `commands` is (N, T, 3) twists or (N, T, 2) speeds and steering angles, and command k is
        sent `k * step` seconds after `now`. The result is (N, T, 6): x, y, theta, vx, vy and omega
        at the end of each step. Raises ParameterError for bad commands, or plans of over a minute.
        """
        plans = rollouts.checked(commands, self._pipeline.commands.wheelbase)
        if not 1e-3 <= step <= MAX_ROLLOUT_S / max(plans.shape[1], 1):
            raise ParameterError(f'step must be from 1 ms, and a plan at most {MAX_ROLLOUT_S:g} s')
        t = self._seconds(now)
        if self._queries.problem(t) or (in_map and not self._pipeline.localiser.track.newest):
            return None
        if not plans.size:
            return np.zeros((*plans.shape[:2], 6))
        return self._queries.rollouts(t, plans, step, in_map=in_map)

    def stop(self, now: int) -> Prediction | None:
        """Predict where and when the base would come to rest, were it commanded to stop now."""
        if self._queries.problem(self._seconds(now)):
            return None
        return stopping.stop(self._pipeline, self._queries, now)

    def path(self, now: int) -> list[tuple[int, Pose]]:
        """Return (stamp, pose) from `now` to the path horizon; nothing if `predict` would not."""
        t, horizon = self._seconds(now), self._pipeline.settings.path_horizon
        if self._queries.problem(t):
            return []
        spacing = horizon * 1e9 / PATH_SEGMENTS
        stamps = sorted({now + round(i * spacing) for i in range(PATH_SEGMENTS + 1)})
        forecasts = self._queries.forecasts(t, t + horizon, in_map=False)
        states = (self._queries.states(forecasts, self._seconds(stamp))[0] for stamp in stamps)
        return [(stamp, pose) for stamp, (pose, _) in zip(stamps, states, strict=True)]

    def status(self, now: int) -> Status:
        """Report on the input, the faults in it, and how well prediction is going."""
        t = self._seconds(now)
        return status.status(self._pipeline, self._queries.problem(t), t)

    @property
    def odometry(self) -> Measurement | None:
        """The newest valid odometry."""
        track, stamp = self._pipeline.odometry.track, self._pipeline.timeline.stamp
        sample = track.newest
        return sample and Measurement(stamp(sample.t), sample.pose, sample.twist, track.continuous)

    @property
    def base_model(self) -> BaseModel | None:
        """The base's physical parameters with standard errors; None unless the model fits them."""
        return status.base_model(self._pipeline)

    @property
    def learned_limits(self) -> Limits:
        """The limits as measured, and as configured where no motion has shown one."""
        return status.learned_limits(self._pipeline)

    @property
    def _learns(self) -> bool:
        return self._pipeline.settings.model == 'adaptive'

    def _start(self, settings: Settings, limits: Limits) -> None:
        learned = LearnedState(limits, settings.command_delay, self._tuning)
        self._pipeline = Pipeline(settings, learned, Faults(), None)
        self._renew_queries()

    def _use(self, learned: LearnedState) -> None:
        self._pipeline.use(learned)
        self._renew_queries()

    def _renew_queries(self) -> None:
        """Discard the cached trajectory, after a change that it does not reflect."""
        self._queries = Queries(self._pipeline, serves_ticks=self._serves_ticks)

    def _seconds(self, stamp: int) -> float:
        return self._pipeline.timeline.seconds(stamp)

    def _at(self, now: int) -> Pipeline:
        """Move on to the arrival of an input, and return the pipeline that is to take it."""
        now, pipeline = int(now), self._pipeline
        if not pipeline.timeline.continues(now):
            pipeline = self._follow_clock_jump(now)
        elif self._scores_accuracy and not self._shedding:
            self_scoring.keep_for_accuracy(pipeline, self._queries, pipeline.timeline.seconds(now))
        if pipeline.commands.expire(pipeline.timeline.advance(now)):
            self._renew_queries()
        pipeline.learning = self._learns and not self._shedding
        return pipeline

    def _follow_clock_jump(self, now: int) -> Pipeline:
        """Replace all that holds a time. What was learned, and the place in the map, are kept."""
        old = self._pipeline
        if not old.timeline.started:
            old.timeline.restart(now)
            return old
        origin = old.odometry.track.projector.origin
        new = Pipeline(old.settings, old.learned, old.faults, now, origin)
        new.before_jump, new.anchor.ambiguous = old.before_jump, old.anchor.ambiguous
        if (timeout := old.checker.timeout.timeout) is not None:
            new.checker.timeout.timeout = timeout
            new.commands.set_timeout(timeout)
        if sample := old.odometry.track.newest:
            old.faults.note('clock jump followed')
            stamp = old.timeline.stamp(sample.t)  # Rounding may put this past the sample.
            new.before_jump = self.state_at(stamp - 1) or self.state_at(stamp)
        self._pipeline = new
        self._renew_queries()
        return new

    def _add_command(self, command: Command, now: int, stamp: int) -> bool:
        changed = self._at(now).add_command(command, int(stamp))
        if changed:
            self._renew_queries()
        return changed is not None

    def _measured(self, used: bool, *, localiser: bool = False) -> bool:
        """Start on a new trajectory after a measurement, and now and then keep it for scoring."""
        self._renew_queries()
        if used and self._scores_covariance and not self._shedding:
            self_scoring.keep_for_covariance(self._pipeline, self._queries, after_pose=localiser)
        return used
