"""The adaptive model: what it keeps of the odometry, and how it predicts from that."""

import math
from collections.abc import Sequence

import numpy as np

from .. import kinematic
from ..commands import CommandHistory
from ..geometry import Pose, Twist, twist_between
from ..screening import Sample
from ..signal import Array, Signal
from . import features, rollout
from .features import DELAYED, MEASURED, MOTION, RAMP, SENT, SENT_WINDOWS, STEERED, TWIST
from .training import Trainer

STEP = 0.048  # s; of faster odometry, the samples nearest to this spacing are learned from
EXACT = 1e-4  # m/s or rad/s, and as much again per m/s; about what rounded stamps account for
EXACT_RUN = 20  # changes of twist that the kinematic model must get right in a row
PATIENCE = 8  # samples for which learning waits for spare time, once some has been offered
RETRY = 8  # steps between looks at whether it has become exact

# Where, among the five channels at each delay, lies what `rollout.ramp` reads and what DELAYED is.
_DELAYS = len(features.DELAYS)
_RAMPED = np.array(
    [5 * _DELAYS + axis for axis in range(3)]
    + [5 * delay + channel for delay in features.STEERING for channel in (3, 4)]
)
_DELAYED = np.array([5 * delay + axis for delay in range(_DELAYS) for axis in range(3)])
_RECENT = np.array([[axis, *range(MOTION.stop - 32 + axis, MOTION.stop, 8)] for axis in range(3)])


class AdaptiveModel:
    """Predicts the velocity of each coming step, a step being about one odometry period."""

    def __init__(self) -> None:
        """Start as the kinematic model."""
        self._trainer = Trainer()
        self._motion = Signal([0.0] * 8)
        self._stepped: Sample | None = None
        self._steps, self._mean_step, self._step = 0, STEP, STEP
        self._measured = np.zeros(MEASURED.stop)
        self._measured_at: Sample | None = None
        self._exact_run = EXACT_RUN
        self._waited = PATIENCE
        self._planned: rollout.Steps = []
        self._planned_for: tuple[object, ...] = ()

    @property
    def found_delay(self) -> float | None:
        """The command delay that best explains the motion, in seconds, if any does."""
        return self._trainer.delay.found

    def observe(
        self, before: Sample | None, sample: Sample, commands: CommandHistory, delay: float
    ) -> None:
        """Learn from a sample. `before` is the one before it, or None after a gap or reset."""
        self._record(before, sample, commands, delay)
        self._waited += 1
        if self._waited > PATIENCE:
            self._trainer.work()

    def learn(self) -> None:
        """Do a stage of the learning now, which spares `observe` from it for a while."""
        self._waited, self._planned_for = 0, ()
        self._trainer.work()

    def prepare(
        self, sample: Sample, horizon: float, commands: CommandHistory, delay: float
    ) -> None:
        """Do most of the work of a `trace` to about this horizon, ahead of time."""
        if self._exact_run < EXACT_RUN:
            self._plan(sample, horizon, commands, delay)

    def trace(
        self, sample: Sample, horizons: Sequence[float], commands: CommandHistory, delay: float
    ) -> tuple[list[Pose], Twist]:
        """Return the pose at each of the rising horizons (s), and the twist at the last."""
        if self._exact_run >= EXACT_RUN:
            return kinematic.trace(sample, horizons, commands, delay)
        steps = self._plan(sample, horizons[-1], commands, delay)
        twist = rollout.twist(sample.twist, steps, self._step, horizons[-1])
        return rollout.poses(sample.pose, steps, self._step, horizons), twist

    def _plan(
        self, sample: Sample, horizon: float, commands: CommandHistory, delay: float
    ) -> rollout.Steps:
        """Return the velocities of the steps up to a horizon. The last result is kept."""
        delay, count = self._trainer.delay.best(delay), int(horizon / self._step) + 2
        commanded = commands.any_between(sample.t - delay, sample.t - delay + horizon)
        question = sample, count, delay, commanded, commands.revision
        if question != self._planned_for:
            measured = self._measured_row(sample)
            if commanded:
                rows = self._rows(sample, count, commands, delay)
                steps = (self._trainer.commanded.table(count) @ rows[..., None])[..., 0].tolist()
                rollout.bound(steps, measured.take(_RECENT).tolist(), self._step, commands.limits)
            else:
                steps = (self._trainer.uncommanded.table(count) @ measured).tolist()
            self._planned, self._planned_for = steps, question
        return self._planned

    def _record(
        self, before: Sample | None, sample: Sample, commands: CommandHistory, delay: float
    ) -> None:
        reported, stepped = sample.twist + sample.reading.acceleration, self._stepped
        if before is None or stepped is None or sample.travel is None:
            self._motion = Signal(sample.twist + reported)
            self._trainer.restart()
            travel = sample.twist
        else:
            self._motion.append(before.t, sample.travel + reported)
            dt = sample.t - stepped.t
            if dt + 0.5 * (sample.t - before.t) < STEP:
                return
            self._steps += 1
            self._mean_step += (dt - self._mean_step) / min(self._steps, 50)
            self._step = round(self._mean_step * 2000) / 2000  # Its windows can then be cached.
            if self._exact_run or not self._steps % RETRY:
                self._check_kinematic(stepped, sample, commands, delay)
            travel = sample.travel if stepped is before else _mean_twist(stepped, sample)
        self._stepped = sample
        delay = self._trainer.delay.best(delay)
        self._trainer.add(sample.t, self._measured_row(sample), travel, commands, delay)

    def _measured_row(self, sample: Sample) -> Array:
        """Return the part of the row that comes from the odometry."""
        if self._measured_at is not sample:
            edges, to_means = features.motion_windows(self._step)
            self._measured[TWIST] = sample.twist
            self._measured[MOTION] = to_means.dot(self._motion.integral(edges + sample.t)).ravel()
            self._measured_at = sample
        return self._measured

    def _rows(self, sample: Sample, count: int, commands: CommandHistory, delay: float) -> Array:
        """Return a row for each of the coming steps."""
        step, first = self._step, len(SENT_WINDOWS.edges)
        integral = commands.signal.integral(features.command_edges(step, count, delay) + sample.t)
        ahead = integral[first:].reshape(count + 1, -1)
        means = (ahead[1:] - ahead[:-1]) / step
        rows = np.empty((count, features.WIDTH))
        rows[:, MEASURED] = self._measured
        rows[:, SENT] = SENT_WINDOWS.to_means.dot(integral[:first]).ravel()
        rows[:, RAMP.start : STEERED.stop] = rollout.ramp(
            sample.twist, means.take(_RAMPED, 1).tolist(), step, commands.limits
        )
        rows[:, DELAYED] = means.take(_DELAYED, 1)
        return rows

    def _check_kinematic(
        self, start: Sample, end: Sample, commands: CommandHistory, delay: float
    ) -> None:
        """Keep to the kinematic model for as long as it is exact, which no fit could match."""
        dt = end.t - start.t
        (pose,), twist = kinematic.trace(start, [dt], commands, delay)
        miss = math.hypot(*twist_between(pose, end.pose, dt)) + math.dist(twist, end.twist)
        if miss > EXACT * (1.0 + math.hypot(*end.twist)):
            self._exact_run = 0
        elif math.dist(start.twist, end.twist) > 10.0 * EXACT:
            self._exact_run += 1


def _mean_twist(start: Sample, end: Sample) -> Twist:
    return twist_between(start.pose, end.pose, end.t - start.t)
