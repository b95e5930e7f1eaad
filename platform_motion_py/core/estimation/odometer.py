"""The odometry's side of the predictor: its track, what that teaches, and its predictions."""

from collections.abc import Callable, Mapping, Sequence

from ..adapters.message import PlatformMotionMessage
from ..math.geometry import Pose, Twist, advance
from ..model.envelope import Envelope
from ..model.protocol import MotionModel, Scene, State
from ..streams.commands import Command, Commands
from ..streams.holding import Holding
from ..streams.obedience import Obedience
from ..streams.odometry_track import OdometryTrack
from ..streams.outage import Outage, explain
from ..streams.screening import Sample
from ..streams.turn_vote import TurnVote
from .context import Context
from .estimator import Estimator

PERIOD = 0.035  # s; samples closer together than this say little about acceleration
REACTION = 0.4  # s after a command in which braking may still be its doing


class Odometer:
    """The track that all outputs start from: odometry, an INS, or poses alone."""

    def __init__(self, context: Context, makers: Mapping[str, Callable[[], MotionModel]]) -> None:
        """Start with nothing heard."""
        stream = 'pose' if context.settings.input == 'pose' else 'odometry'
        self.track = OdometryTrack(stream, context.faults, context.timeline, self._explain)
        self.estimator = Estimator(self.track, context, makers)
        self.vote, self.holding = TurnVote(), Holding()
        self._obedience = Obedience()
        self._context = context
        self._dead_time = 0.0  # as the model last had it
        self._measured = 0.0  # the time of the last sample that the envelope took

    def add(self, message: PlatformMotionMessage, stamp: int) -> bool:
        """Take a message that is the track's to keep, and tell whether it was used."""
        track, context, estimator = self.track, self._context, self.estimator
        before, verdicts = track.newest, track.verdicts
        if not track.add(message, stamp, context.settings):
            return False
        misread = track.verdicts != verdicts
        if (self._holds_otherwise() or misread) and estimator.model.learning:
            estimator.forget()  # The little that was learned came from input that was misread.
        continuous = estimator.observe(before, self._measured_pose)
        if context.commands.sent.history.times:
            self._check_commands()
        scene = self.scene(context.commands.sent)
        estimator.learn(scene)
        if context.gyro.history.items:
            self.vote.observe(track, scene.anchor, context.gyro, context.commands.sent)
        if misread:
            context.envelope = Envelope(context.envelope.configured)
        if misread or not continuous or scene.anchor.t - self._measured >= PERIOD:
            self._measure(scene.anchor, continuous=continuous)
        return True

    def clear(self) -> None:
        """Forget what was heard, but not what was learned."""
        self.track.clear()
        self.estimator.void()
        self.holding, self._obedience = Holding(), Obedience()

    def scene(self, commands: Commands) -> Scene:
        """Return what is known at the newest sample."""
        return self.estimator.scene(commands, self._obedience.obeyed, self._obedience.overridden)

    def trace(
        self, now: float, times: Sequence[float], plan: Sequence[tuple[float, Command]] = ()
    ) -> tuple[Scene, list[State]]:
        """Return the scene at `now`, were the `plan` sent next, and the state at each time."""
        commands = self._context.commands.sent.as_of(now, self.track.stamps.newest, plan)
        scene = self.scene(commands)
        if plan:
            real = self._context.commands.sent.as_of(now, self.track.stamps.newest)
            scene = scene._replace(obeyed=True, unplanned=real)
        return scene, self.estimator.trace(scene, times)

    def rivals(self, t: float) -> tuple[Pose, Pose]:
        """Return the poses that a consumer has for a time without us: the arc, and the newest."""
        sample = self.track.newest
        assert sample is not None
        return advance(sample.pose, sample.twist, t - sample.t), sample.pose

    def _explain(self, last: Sample, first: Sample) -> Outage:
        (low, high, *_), (left, right, *_), turn = self._context.envelope.limits.axes
        top = Twist(max(-low, high), max(-left, right), turn[1])
        return explain(last, first, self._context.commands.sent, top)

    def _measured_pose(self, t: float) -> Pose | None:
        state = self.track.at(t)
        return state and state[0]

    def _holds_otherwise(self) -> bool:
        """Follow the timeout that the base shows, and tell whether that has just changed."""
        sample, settings, holding = self.track.newest, self._context.settings, self.holding
        assert sample is not None
        commands = self._context.commands.sent
        t = sample.t - max(settings.command_delay, self._dead_time)
        if not holding.observe(t, sample.twist, commands, settings.command_timeout):
            return False
        commands.set_timeout(holding.timeout or 0.0)
        self._context.faults.note(
            'command held past its timeout',
            'the base goes on with its last command past command_timeout, and is predicted to: '
            f'set command_timeout: {holding.timeout:.1f}',
        )
        return True

    def _check_commands(self) -> None:
        """See whether the base obeys the commands."""
        context, sample = self._context, self.track.newest
        assert sample is not None
        if not self._obedience.is_due(sample.t):
            return
        commands, noises = context.commands, context.envelope.noises
        if self.track.advice(context.settings) or self.vote.advice(self.track.stamps.stream):
            # Odometry that is itself at fault is no witness against the commands.
            self._obedience = Obedience()
            context.faults.withdraw('command not obeyed')
            return
        expected = self.estimator.model.expected(self.scene(commands.sent))
        self._dead_time = expected.dead_time
        if self._obedience.observe(sample.t, sample.twist, commands.sent, expected, noises):
            context.faults.note(
                'command not obeyed',
                'the base does not do as the commands say, so they are set aside: it is blocked '
                'or stopped for safety, or cmd_vel is not the last topic after a multiplexer, '
                'or angular.z holds a steering angle',
            )

    def _measure(self, sample: Sample, *, continuous: bool) -> None:
        """Widen the limits by a sample."""
        envelope, commands = self._context.envelope, self._context.commands.sent
        self._measured, t, asked = sample.t, sample.t - self._context.settings.command_delay, None
        if commands.any_between(t - REACTION, t):
            asked = commands.history.value(t - 0.25 * REACTION)
        envelope.observe(sample.t, sample.twist, asked, continuous=continuous)
        commands.set_limits(envelope.presumed)
