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
from .training import Trainer

MIN_STEP = 0.035  # s; of faster odometry, only every so many samples is learned from
EXACT = 1e-4  # m/s or rad/s, and as much again per m/s; about what rounded stamps account for
EXACT_RUN = 20  # changes of twist that the kinematic model must get right in a row


class AdaptiveModel:
    """Predicts the velocity of each coming step, a step being about one odometry period."""

    def __init__(self) -> None:
        """Start as the kinematic model."""
        self._trainer = Trainer()
        self._motion = Signal(0.0, [0.0] * 8)
        self._stepped: Sample | None = None
        self._step, self._steps = 0.05, 0
        self._past = np.zeros(features.PAST.stop)
        self._past_of: Sample | None = None
        self._exact_run = EXACT_RUN

    @property
    def found_delay(self) -> float | None:
        """The command delay that best explains the motion, in seconds, if any does."""
        return self._trainer.delay.found

    def observe(
        self, before: Sample | None, sample: Sample, commands: CommandHistory, delay: float
    ) -> None:
        """Learn from a sample. `before` is the one before it, or None after a gap or reset."""
        acceleration, stepped = sample.reading.acceleration, self._stepped
        if before is None or stepped is None:
            self._motion = Signal(sample.t, (*sample.twist, *sample.twist, *acceleration))
            self._trainer.restart()
            dt = self._step
        else:
            self._motion.append(
                before.t, (*_mean_velocity(before, sample), *sample.twist, *acceleration)
            )
            dt = sample.t - stepped.t
            if dt < MIN_STEP:
                return
            self._steps = min(self._steps + 1, 50)
            self._step += (dt - self._step) / self._steps
            self._check_kinematic(stepped, sample, commands, delay)
        self._stepped = sample
        travel = self._motion.means(np.array((sample.t - dt, sample.t)))[0, :3]
        delay = self._trainer.delay.best(delay)
        self._trainer.add(sample.t, self._past_row(sample, commands), travel, commands, delay)

    def trace(
        self, sample: Sample, horizons: Sequence[float], commands: CommandHistory, delay: float
    ) -> tuple[list[Pose], Twist]:
        """Return the pose at each of the rising horizons (s), and the twist at the last."""
        if self._exact_run >= EXACT_RUN:
            return kinematic.trace(sample, horizons, commands, delay)
        step, limits, delay = self._step, commands.limits, self._trainer.delay.best(delay)
        count = int(horizons[-1] / step) + 2
        rows = np.zeros((count, features.WIDTH))
        rows[:, features.PAST] = past = self._past_row(sample, commands)
        driven = commands.any_between(sample.t - delay, sample.t - delay + horizons[-1])
        if driven:
            edges = np.arange(count + 1)[:, None] * step + (
                sample.t - np.append(features.DELAYS, delay)
            )
            delayed = commands.signal.means(edges)
            rows[:, features.RAMP] = rollout.ramp(
                sample.twist, delayed[:, -1].tolist(), step, limits
            )
            features.fill_commands(rows, delayed[:, :-1], limits)

        table = (self._trainer.commanded if driven else self._trainer.uncommanded).table
        table = table[:count] if count <= len(table) else table.take(range(count), 0, mode='clip')
        steps = (table @ rows[:, :, None])[:, :, 0].tolist()
        if driven:
            by_poses = past[features.MOTION].reshape(8, 8)[4:, :3].tolist()
            rollout.bound(steps, [*by_poses, list(sample.twist)], step, limits)
        twist = rollout.twist(sample.twist, steps, step, horizons[-1])
        return rollout.poses(sample.pose, steps, step, horizons), twist

    def _past_row(self, sample: Sample, commands: CommandHistory) -> Array:
        if self._past_of is not sample:
            self._past = features.past(
                sample.t, sample.twist, self._step, self._motion, commands.signal
            )
            self._past_of = sample
        return self._past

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


def _mean_velocity(before: Sample, after: Sample) -> tuple[float, float, float]:
    """Return the mean body velocity by the poses, less the Magnus term that `rollout` adds."""
    a, b, arc = before.twist, after.twist, after.travel or after.twist
    share = (after.t - before.t) / 12.0
    return (
        arc.vx + share * (a.omega * b.vy - b.omega * a.vy),
        arc.vy - share * (a.omega * b.vx - b.omega * a.vx),
        arc.omega,
    )
