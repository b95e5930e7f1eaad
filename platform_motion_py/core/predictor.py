"""The predictor that the node and the offline commands share. Time is integer nanoseconds."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from .config.errors import ParameterError
from .config.limits import Limits
from .config.settings import Settings
from .estimation import learned, report
from .estimation.estimator import Estimator
from .estimation.localiser import Localiser
from .estimation.results import Measurement, Prediction, Status
from .estimation.surroundings import Surroundings
from .inputs.commands import Command, Steering
from .inputs.ins import InsJoin
from .messages.faults import BadInput
from .messages.message import NOT_AVAILABLE, PlatformMotionMessage
from .messages.planar import pose_only
from .models.protocol import Scene, State
from .models.registry import MAKERS
from .spatial.geometry import Pose, Twist

PATH_SEGMENTS = 20
MAX_ROLLOUT = 60.0  # s
POSES_FIRST = 0.05  # s left for a pose to start a check, or its freshest answers never get one


class Predictor:
    """Predicts pose and twist from odometry, a localiser, a gyro, commands and limits.

    Only `add_*`, `set_*`, `reset` and `import_learned` change it: a question, for whatever time,
    changes no later answer. It has no clock, so each input comes with the time of its arrival,
    `now`. Bad input never raises: it is dropped, and `status` counts it. It is not thread-safe.
    """

    def __init__(self, settings: Settings | None = None, limits: Limits | None = None) -> None:
        """Raise ParameterError if the limits are invalid."""
        self._ins: InsJoin | None
        # The last trace, with its `now` and its time. It only saves doing the same work twice.
        self._latest: tuple[int, float, Scene, list[State]] | None
        self._start(settings or Settings(), (limits or Limits()).updated({}))

    def reset(self) -> None:
        """Forget all that was heard and learned."""
        self._start(self._around.settings, self._around.envelope.configured)

    def set_settings(self, settings: Settings) -> None:
        """Use these settings from now on."""
        before, self._around.settings, self._latest = self._around.settings, settings, None
        if settings.command_timeout != before.command_timeout:
            self._around.commands.set_timeout(settings.command_timeout)
        if settings.lookahead != before.lookahead or settings.model != before.model:
            self._odometry.ledger.void()
            self._localiser.ledger.void()

    def set_limits(self, limits: Limits, *, forget: Collection[str] = ()) -> None:
        """Use these limits from now on, or raise ParameterError.

        The measured envelope is forgotten for each limit that changed, or is named in `forget`.
        """
        around, self._latest = self._around, None
        around.envelope.set_limits(limits.updated({}), forget)
        around.commands.set_limits(around.envelope.presumed)

    def add_motion(self, message: PlatformMotionMessage, now: int) -> bool:
        """Take a message that holds the whole motion, and tell whether it was used."""
        self._keep_time(now)
        self._ins_leads = False
        return self._add_motion(self._separate(message), now)

    def add_pose(self, message: PlatformMotionMessage, now: int) -> bool:
        """Take a localiser's pose, and tell whether it was used."""
        self._keep_time(now)
        if self._around.settings.input == 'pose':
            return self._add_motion(pose_only(message), now)
        used = self._localiser.add_pose(message, now)
        self._book(now, self._localiser)
        return used

    def add_imu(self, message: PlatformMotionMessage, now: int) -> bool:
        """Take an IMU sample, of which the rotation rate is enough; tell whether it was used."""
        self._keep_time(now)
        around = self._around
        return around.gyro.add(message, now, around.epoch, around.settings.odom_timeout)

    def add_ins_part(self, part: PlatformMotionMessage, now: int) -> None:
        """Take a message that holds only a fix, an orientation with rates, or a velocity."""
        self._keep_time(now)
        around = self._around
        ins = self._ins = self._ins or InsJoin(around.faults)
        self._ins_leads = self._ins_leads or self._odometry.track.newest is None
        if (
            ins.add(part.copy(), now, around.epoch, around.settings) == 'imu'
            and part.rotation_rate.count(NOT_AVAILABLE) < 3
        ):
            self.add_imu(part, now)
        for message in ins.drain(now, around.epoch, around.settings):
            self._ins_leads |= self._add_motion(message, now)

    def add_command(self, command: Twist, now: int, stamp: int = 0) -> bool:
        """Take a command, and tell whether it was used. Its time is `stamp`, or else `now`."""
        self._keep_time(now)
        return self._around.add_command(command, now, stamp)

    def add_steering(self, speed: float, angle: float, now: int, stamp: int = 0) -> bool:
        """Take a car's command, in m/s and radians to the left, as `add_command` does."""
        self._keep_time(now)
        return self._around.add_command(Steering(speed, angle), now, stamp)

    def import_learned(self, data: dict[str, Any]) -> None:
        """Replace what was learned with what `export_learned` gave, or raise ParameterError."""
        learned.restore(Predictor()._learners, data)
        self._odometry.forget()
        self._localiser.forget()
        learned.restore(self._learners, data)
        self._around.commands.set_limits(self._around.envelope.presumed)
        self._latest = None

    def export_learned(self) -> dict[str, Any]:
        """Return all that was learned, as data that JSON can hold."""
        return learned.export(self._learners)

    def prepare(self, due: int) -> None:
        """Use spare time to do the work of `predict(due)` ahead. Optional."""
        if self._problem(due) is None:
            t = self._around.seconds(due + round(self._around.settings.lookahead * 1e9))
            self._latest = due, t, *self._trace(due, [t])

    def predict(self, now: int) -> Prediction | None:
        """Predict for `now` plus the look-ahead; None if there is nothing sound to go on."""
        if self._problem(now):
            return None
        return self._predictions(now, [now + round(self._around.settings.lookahead * 1e9)])[0]

    def state_at(self, stamp: int) -> Prediction | None:
        """Return the state at an instant, or None.

        It is interpolated within the recent past, and predicted as far as `predict` could reach.
        """
        around, track = self._around, self._odometry.track
        if track.newest is None or around.seconds(stamp) < track.history.times[0] - 1e-9:
            return None
        now = stamp - round(around.settings.lookahead * 1e9)
        if around.seconds(stamp) > track.newest.t and self._problem(
            max(now, around.stamp(track.newest.t))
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
        around, newest, stamps = self._around, self._odometry.track.newest, list(stamps)
        try:
            plan = [
                (around.seconds(t), Command.of(twist, around.settings.wheelbase))
                for t, twist in commands
            ]
        except BadInput as fault:
            raise ParameterError(f'a command {fault.advice}') from None
        if not stamps or newest is None or around.now is None or self._problem(around.now):
            return []
        rising = sorted(set(stamps))
        if around.seconds(rising[0]) < self._odometry.track.history.times[0] - 1e-9:
            raise ParameterError('a rollout cannot start before the oldest sample that is kept')
        if around.seconds(rising[-1]) - newest.t > MAX_ROLLOUT:
            raise ParameterError(f'a rollout reaches at most {MAX_ROLLOUT:g} s past the odometry')
        plan.sort(key=lambda planned: planned[0])
        by_stamp = dict(zip(rising, self._predictions(around.now, rising, plan), strict=True))
        return [by_stamp[stamp] for stamp in stamps]

    def path(self, now: int) -> list[tuple[int, Pose]]:
        """Return (stamp, pose) from `now` to the path horizon; nothing if `predict` would not."""
        if self._problem(now):
            return []
        spacing = self._around.settings.path_horizon * 1e9 / PATH_SEGMENTS
        stamps = sorted({now + round(i * spacing) for i in range(PATH_SEGMENTS + 1)})
        _, states = self._trace(now, [self._around.seconds(stamp) for stamp in stamps])
        return [(stamp, pose) for stamp, (pose, _) in zip(stamps, states, strict=True)]

    def status(self, now: int) -> Status:
        """Report on the input, the faults in it, and how well prediction is going."""
        around, ins = self._around, self._ins if self._ins_leads else None
        return report.status(around, self._odometry, self._localiser, ins, around.seconds(now))

    @property
    def odometry(self) -> Measurement | None:
        """The newest good odometry."""
        track = self._odometry.track
        sample = track.newest
        return sample and Measurement(
            self._around.stamp(sample.t), sample.pose, sample.twist, track.continuous
        )

    @staticmethod
    def _separate(message: PlatformMotionMessage) -> PlatformMotionMessage:
        """Copy the caller's odometry, or a `source` that goes there, so that it is not shared."""
        return message.copy()

    def _start(self, settings: Settings, limits: Limits) -> None:
        around = self._around = Surroundings(settings, limits)
        stream = 'pose' if settings.input == 'pose' else 'odometry'
        self._odometry = Estimator(stream, around, {k: v.odometry for k, v in MAKERS.items()})
        self._localiser = Localiser(
            around, {k: v.localiser for k, v in MAKERS.items()}, self._odometry
        )
        self._ins = self._latest = None
        self._ins_leads = False  # whether the INS is what feeds the odometry's track

    @property
    def _learners(self) -> dict[str, Any]:
        return {
            'envelope': self._around.envelope,
            'odometry': self._odometry,
            'localiser': self._localiser,
        }

    def _keep_time(self, now: int) -> None:
        self._latest = None
        if not self._around.keep_time(now):
            if self._odometry.track.newest:
                self._around.faults.note('clock jump followed')
            self._odometry.clear()
            self._localiser.clear()
            self._ins = None

    def _add_motion(self, message: PlatformMotionMessage, now: int) -> bool:
        around, odometry = self._around, self._odometry
        verdicts = odometry.track.verdicts
        if not odometry.add(message, now, around.settings.odom_timeout):
            return False
        scene = odometry.scene(around.commands)
        odometry.model.learn(scene)
        around.measure(scene.anchor, afresh=verdicts != odometry.track.verdicts)
        self._book(now, odometry)
        if self._localiser.track.newest:
            self._localiser.carry()
            self._book(now, self._localiser, POSES_FIRST)
        return True

    def _book(self, now: int, estimator: Estimator, wait: float = 0.0) -> None:
        """Now and then, make the prediction of this moment, to check it later."""
        t = self._around.seconds(now + round(self._around.settings.lookahead * 1e9))
        if estimator.track.newest and estimator.ledger.is_due(t - wait) and not self._problem(now):
            scene, states = self._trace(now, [t])
            self._latest = now, t, scene, states
            if estimator is self._localiser:
                scene = self._localiser.ahead(scene, [t], states)
                states = estimator.trace(scene, [t])
            estimator.book(scene, t, states[0])

    def _problem(self, now: int) -> str | None:
        ins = self._ins if self._ins_leads else None
        return report.problem(self._around, self._odometry, ins, self._around.seconds(now))

    def _trace(
        self, now: int, times: list[float], plan: Sequence[tuple[float, Command]] = ()
    ) -> tuple[Scene, list[State]]:
        latest, odometry = self._latest, self._odometry
        if latest and latest[0] == now and [latest[1]] == times and not plan:
            return latest[2:]
        since = odometry.track.stamps.newest
        scene = odometry.scene(self._around.commands.as_of(self._around.seconds(now), since, plan))
        return scene, odometry.trace(scene, times)

    def _predictions(
        self, now: int, stamps: list[int], plan: Sequence[tuple[float, Command]] = ()
    ) -> list[Prediction]:
        times, localiser = list(map(self._around.seconds, stamps)), self._localiser
        scene, states = self._trace(now, times, plan)
        in_map: list[Prediction | None] = [None] * len(stamps)
        if localiser.track.newest:
            there = localiser.ahead(scene, times, states)
            for i, state in enumerate(localiser.trace(there, times)):
                source = self._separate(localiser.track.message)
                in_map[i] = localiser.prediction(there, stamps[i], state, source)
        found = []
        for i, state in enumerate(states):
            source = self._separate(self._odometry.track.message)
            found.append(self._odometry.prediction(scene, stamps[i], state, source, in_map[i]))
        return found


class SharingPredictor(Predictor):
    """Copies neither odometry nor a `source`. It is for callers that change no message."""

    @property
    def disagreement(self) -> str | None:
        """That field of the status, at a fraction of the cost of the whole."""
        return report.disagreement(self._odometry, self._localiser)

    @staticmethod
    def _separate(message: PlatformMotionMessage) -> PlatformMotionMessage:
        return message
