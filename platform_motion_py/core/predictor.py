"""The predictor that the node and the offline commands share. Time is integer nanoseconds."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
import numpy.typing as npt

from .adapters.message import NOT_AVAILABLE, PlatformMotionMessage, stamp_of
from .config.errors import ParameterError
from .config.limits import Limits
from .config.settings import Settings
from .diagnostics.faults import BadInput
from .estimation import bookkeeping, learned, planning, report
from .estimation.answers import predictions
from .estimation.context import Context
from .estimation.localiser import Localiser
from .estimation.odometer import Odometer
from .estimation.results import Measurement, Prediction, Status
from .math.geometry import Pose, Twist
from .math.history import Array
from .model.base_model import BaseModel
from .model.registry import MAKERS, Makers
from .monitor.scorecard import PERIOD
from .streams import plans
from .streams.clocks import LOCALISER
from .streams.commands import Command, Steering
from .streams.holding import Holding
from .streams.ins import InsJoin
from .streams.pose_check import PoseCheck
from .streams.pose_input import PoseInput

PATH_SEGMENTS = 20
PIECE = 0.0125  # s between samples for each piece of learning that is done with one
MAX_ROLLOUT = 60.0  # s
POSES_FIRST = 0.05  # s left for a pose to start a check, or its freshest answers never get one


class Predictor:
    """Predicts pose and twist from odometry, a localiser, a gyro, commands and limits.

    Only `add_*`, `set_*`, `reset` and `import_learned` change it: a question, for whatever time,
    changes no later answer. It has no clock, so each input comes with the time of its arrival,
    `now`. Bad input never raises: it is dropped, and `status` counts it. It is not thread-safe.
    """

    _makers: ClassVar[dict[str, Makers]] = MAKERS

    def __init__(self, settings: Settings | None = None, limits: Limits | None = None) -> None:
        """Raise ParameterError if the limits are invalid."""
        self._ins: InsJoin | None
        self._start(settings or Settings(), (limits or Limits()).updated({}))

    def reset(self) -> None:
        """Forget all that was heard and learned."""
        self._start(self._context.settings, self._context.envelope.configured)

    def set_settings(self, settings: Settings) -> None:
        """Use these settings from now on."""
        before, self._context.settings = self._context.settings, settings
        if settings.command_timeout != before.command_timeout:
            self._context.commands.sent.set_timeout(settings.command_timeout)
            self._odometer.holding = Holding()
        if settings.command_delay != before.command_delay:
            self._odometer.estimator.configure(['command_delay'])
        if settings.lookahead != before.lookahead or settings.model != before.model:
            self._odometer.estimator.void()
            self._localiser.estimator.void()

    def set_limits(self, limits: Limits, *, forget: Collection[str] = ()) -> None:
        """Use these limits from now on, or raise ParameterError.

        What was measured is forgotten for each limit that changed, or is named in `forget`.
        """
        envelope = self._context.envelope
        self._odometer.estimator.configure(envelope.set_limits(limits.updated({}), forget))
        self._context.commands.sent.set_limits(envelope.presumed)

    def add_motion(self, message: PlatformMotionMessage, now: int) -> bool:
        """Take a message that holds the whole motion, and tell whether it was used."""
        stamp = self._receive('odometry', message, now)
        self._ins_leads = False
        return self._add_motion(message.copy(), stamp)

    def add_pose(self, message: PlatformMotionMessage, now: int) -> bool:
        """Take a localiser's pose, and tell whether it was used."""
        context, poses, odometry = self._context, self._poses, self._odometer.track
        settings, alone = context.settings, context.settings.input == 'pose'
        stamp = self._receive('pose' if alone else LOCALISER, message, now)
        side = self._odometer if alone else self._localiser
        if poses.realign(settings):
            side.track.interrupt()
            side.estimator.forget()  # It has learned to reproduce the lag.
        base = settings.base_frame or ('' if alone else odometry.message.child_frame_id)
        pose, stamp = poses.of_base(message, settings, base), poses.aligned(stamp, now)
        verdicts = self._localiser.track.verdicts
        used = self._add_motion(pose, stamp) if alone else self._localiser.add_pose(pose, stamp)
        if verdicts != self._localiser.track.verdicts:
            poses.check = PoseCheck()
        if used and side.track.newest:
            poses.observe(side.track.newest, None if alone else odometry.history, context.gyro)
        self._book(in_map=True)
        return used

    def add_correction(self, message: PlatformMotionMessage, now: int) -> bool:
        """Take a localiser's transform from its frame to the odometry's, as TF carries it.

        Tell whether it was news, which only a change of the transform is.
        """
        self._keep_time(now)
        changed = self._localiser.add_correction(message)
        if changed:
            self._book(in_map=True)
        return changed

    def add_imu(self, message: PlatformMotionMessage, now: int) -> bool:
        """Take an IMU sample, of which the rotation rate is enough; tell whether it was used."""
        stamp = self._receive('imu', message, now)
        return self._context.gyro.add(message, stamp, self._context.settings.odom_timeout)

    def add_ins_part(self, part: PlatformMotionMessage, now: int) -> None:
        """Take a message that holds only a fix, an orientation with rates, or a velocity."""
        stamp, context = self._receive('INS input', part, now), self._context
        ins = self._ins = self._ins or InsJoin(context.faults, context.timeline)
        self._ins_leads = self._ins_leads or self._odometer.track.newest is None
        kind = ins.add(part.copy(), stamp, context.settings)
        if kind == 'imu' and part.rotation_rate.count(NOT_AVAILABLE) < 3:
            context.gyro.add(part, stamp, context.settings.odom_timeout)
        for message in ins.drain(context.settings):
            self._ins_leads |= self._add_motion(message, stamp_of(message))

    def add_command(self, command: Twist, now: int, stamp: int = 0) -> bool:
        """Take a command, and tell whether it was used. Its time is `stamp`, or else `now`."""
        return self._add_command(command, now, stamp)

    def add_steering(self, speed: float, angle: float, now: int, stamp: int = 0) -> bool:
        """Take a car's command, in m/s and radians to the left, as `add_command` does."""
        return self._add_command(Steering(speed, angle), now, stamp)

    def import_learned(self, data: dict[str, Any]) -> None:
        """Replace what was learned with what `export_learned` gave, or raise ParameterError."""
        learned.restore(Predictor()._learners, data)
        learned.restore(self._learners, data)
        self._context.commands.sent.set_limits(self._context.envelope.presumed)

    def export_learned(self) -> dict[str, Any]:
        """Return all that was learned, as data that JSON can hold."""
        return learned.export(self._learners)

    def set_shedding(self, shedding: bool) -> None:
        """Skip learning and scoring while this is set, to save CPU time under overload."""
        self._context.shedding = shedding

    def stop(self, now: int) -> Prediction | None:
        """Predict where and when the base would come to rest, were it commanded to stop now."""
        path = self.rollout([(now, Twist())], range(now, now + 10**10, 10**8))
        resting = (each for each in path if max(map(abs, each.twist)) < 0.01)
        return next(resting, path[-1]) if path else None

    @property
    def learned_limits(self) -> Limits:
        """The limits as measured, and as configured where no motion has shown one."""
        return self._context.envelope.limits

    def predict(self, now: int) -> Prediction | None:
        """Predict for `now` plus the look-ahead; None if there is nothing sound to go on."""
        if self._problem(now):
            return None
        return self._predictions(now, [now + round(self._context.settings.lookahead * 1e9)])[0]

    def state_at(self, stamp: int) -> Prediction | None:
        """Return the state at an instant, or None.

        It is interpolated within the recent past, and predicted as far as `predict` could reach.
        """
        context, track = self._context, self._odometer.track
        if track.newest is None or self._timeline.seconds(stamp) < track.history.times[0] - 1e-9:
            return None
        now = stamp - round(context.settings.lookahead * 1e9)
        if self._timeline.seconds(stamp) > track.newest.t and self._problem(
            max(now, self._timeline.stamp(track.newest.t))
        ):
            return None
        return self._predictions(now, [stamp])[0]

    def rollout(
        self, commands: Iterable[tuple[int, Twist]], stamps: Iterable[int]
    ) -> list[Prediction]:
        """Predict for each stamp, were these (stamp, twist) commands sent after the real ones.

        Each holds until the next. Returns nothing if there is nothing sound to predict from.
        Raises ParameterError for a bad command, a stamp before the history, or one a minute on.
        """
        context, newest, stamps = self._context, self._odometer.track.newest, list(stamps)
        try:
            plan = [
                (
                    self._timeline.seconds(t),
                    Command.of(twist, context.settings.wheelbase),
                )
                for t, twist in commands
            ]
        except BadInput as fault:
            raise ParameterError(f'a command {fault.advice}') from None
        if not stamps or newest is None or self._problem(self._timeline.now):
            return []
        rising = sorted(set(stamps))
        if self._timeline.seconds(rising[0]) < self._odometer.track.history.times[0] - 1e-9:
            raise ParameterError('a rollout cannot start before the oldest sample that is kept')
        if self._timeline.seconds(rising[-1]) - newest.t > MAX_ROLLOUT:
            raise ParameterError(f'a rollout reaches at most {MAX_ROLLOUT:g} s past the odometry')
        plan.sort(key=lambda planned: planned[0])
        by_stamp = dict(
            zip(rising, self._predictions(self._timeline.now, rising, plan), strict=True)
        )
        return [by_stamp[stamp] for stamp in stamps]

    def rollouts(
        self, now: int, commands: npt.ArrayLike, step: float, *, in_map: bool = False
    ) -> Array | None:
        """Predict many plans at once; None if there is nothing sound to go on, or no map.

        `commands` is (N, T, 3) twists or (N, T, 2) speeds and steering angles, and command k is
        sent `k * step` seconds after `now`. The result is (N, T, 6): x, y, theta, vx, vy and omega
        at the end of each step. Raises ParameterError for bad commands, or plans of over a minute.
        """
        given = plans.checked(commands, self._context.settings.wheelbase)
        if not 1e-3 <= step <= MAX_ROLLOUT / max(given.shape[1], 1):
            raise ParameterError(
                f'step must be from 0.001 s, and a plan at most {MAX_ROLLOUT:g} s'
            )
        if self._problem(now) or (in_map and not self._localiser.track.newest):
            return None
        if not given.size:
            return np.zeros((*given.shape[:2], 6))
        localiser, t = self._localiser if in_map else None, self._timeline.seconds(now)
        return planning.rollouts(self._context, self._odometer, localiser, t, given, step)

    def path(self, now: int) -> list[tuple[int, Pose]]:
        """Return (stamp, pose) from `now` to the path horizon; nothing if `predict` would not."""
        if self._problem(now):
            return []
        spacing = self._context.settings.path_horizon * 1e9 / PATH_SEGMENTS
        stamps = sorted({now + round(i * spacing) for i in range(PATH_SEGMENTS + 1)})
        _, states = self._odometer.trace(
            self._timeline.seconds(now), [self._timeline.seconds(stamp) for stamp in stamps]
        )
        return [(stamp, pose) for stamp, (pose, _) in zip(stamps, states, strict=True)]

    def status(self, now: int) -> Status:
        """Report on the input, the faults in it, and how well prediction is going."""
        context, ins = self._context, self._ins if self._ins_leads else None
        return report.status(
            context, self._odometer, self._localiser, self._poses, ins, self._timeline.seconds(now)
        )

    @property
    def odometry(self) -> Measurement | None:
        """The newest good odometry."""
        track = self._odometer.track
        sample = track.newest
        return sample and Measurement(
            self._timeline.stamp(sample.t), sample.pose, sample.twist, track.continuous
        )

    @property
    def base_model(self) -> BaseModel | None:
        """The base's physical numbers with standard errors; None unless the model fits them."""
        return report.base_model(self._odometer, self._localiser)

    def _start(self, settings: Settings, limits: Limits) -> None:
        context = self._context = Context(settings, limits)
        self._timeline = context.timeline
        self._odometer = Odometer(context, {k: v.odometry for k, v in self._makers.items()})
        self._localiser = Localiser(
            context, {k: v.localiser for k, v in self._makers.items()}, self._odometer
        )
        self._poses = PoseInput()
        self._ins = None
        self._tick = 0  # the next instant that the scorecards judge
        self._ins_leads = False  # whether the INS is what feeds the odometry's track

    @property
    def _learners(self) -> dict[str, learned.Learner]:
        return {
            'envelope': self._context.envelope,
            'odometry': self._odometer.estimator,
            'localiser': self._localiser.estimator,
            'alignment': self._poses,
        }

    def _receive(self, stream: str, message: PlatformMotionMessage, now: int) -> int:
        """Take the arrival of a measurement, and return its stamp on our clock."""
        self._keep_time(now)
        return self._context.clocks.restamp(stream, stamp_of(message), self._context.settings)

    def _keep_time(self, now: int) -> None:
        context, timeline, newest = self._context, self._timeline, self._odometer.track.newest
        if timeline.continues(now):
            if now > self._tick and not context.shedding:
                self._judge(now)
            context.commands.sent.expire(timeline.advance(now))
            return
        last = None
        if newest:
            context.faults.note('clock jump followed')
            (last,) = self._predictions(timeline.now, [timeline.stamp(newest.t)])
        timeline.restart(now)
        self._tick = now
        context.clear()
        self._odometer.clear()
        self._localiser.clear(last)
        self._poses.check.restart()
        self._ins = None

    def _add_command(self, given: Twist | Steering, now: int, stamp: int) -> bool:
        self._keep_time(now)
        context, settings = self._context, self._context.settings
        stamp = context.clocks.restamp_command(stamp, settings)
        return context.commands.add(given, stamp, settings.wheelbase)

    def _add_motion(self, message: PlatformMotionMessage, stamp: int) -> bool:
        if not self._odometer.add(message, stamp):
            return False
        self._work()
        self._book(in_map=False)
        self._localiser.follow_odometry()
        if self._localiser.track.newest:
            self._book(in_map=True, wait=POSES_FIRST)
        return True

    def _work(self) -> None:
        """Do some of the learning that is due: the more often odometry comes, the less at once."""
        odometry, localiser = self._odometer.estimator, self._localiser.estimator
        for _ in range(1 + int(self._odometer.track.stamps.interval / PIECE)):
            if not (odometry.work() or localiser.work()):
                return

    def _book(self, *, in_map: bool, wait: float = 0.0) -> None:
        """Now and then, make the prediction of this moment, to check it later."""
        if self._context.shedding:
            return
        side, now = self._localiser if in_map else self._odometer, self._timeline.now
        t = self._timeline.seconds(now + round(self._context.settings.lookahead * 1e9))
        if side.track.newest and side.estimator.ledger.is_due(t - wait) and not self._problem(now):
            bookkeeping.book(self._context, self._odometer, self._localiser if in_map else None)

    def _judge(self, now: int) -> None:
        """Book what a consumer had at the last tick before `now`, since when nothing has come."""
        period, seconds = round(PERIOD * 1e9), self._timeline.seconds
        tick = now - 1 - (now - 1 - self._tick) % period
        self._tick = tick + period
        if not self._problem(tick):
            bookkeeping.score(self._context, self._odometer, self._localiser, seconds(tick))

    def _problem(self, now: int) -> str | None:
        ins, timeout = self._ins if self._ins_leads else None, self._context.settings.odom_timeout
        return report.problem(self._odometer.track, ins, timeout, self._timeline.seconds(now))

    def _predictions(
        self, now: int, stamps: list[int], plan: Sequence[tuple[float, Command]] = ()
    ) -> list[Prediction]:
        return predictions(self._context, self._odometer, self._localiser, now, stamps, plan)


class Replayed(Predictor):
    """For a recording, whose errors are worked out afterwards."""

    @property
    def disagreement(self) -> str | None:
        """That field of the status, at a fraction of the cost of the whole."""
        return report.disagreement(self._context, self._odometer, self._localiser, self._poses)

    def _judge(self, now: int) -> None:
        """Keep no score."""
