"""The models that predict one track, and the ledger that checks them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from ..adapters.message import PlatformMotionMessage
from ..config.limits import LIMIT_SPECS
from ..math.geometry import Pose, Twist
from ..model.constant_twist import ConstantTwist
from ..model.protocol import MotionModel, Scene, State
from ..model.uncertainty import MANOEUVRE, Exposure, oriented
from ..monitor.ledger import Entry, Ledger
from ..monitor.scorecard import Scorecard
from ..streams.commands import Commands
from ..streams.gyro import GyroCheck, YawRate
from ..streams.screening import Sample
from ..streams.track import Track
from .context import Context
from .results import Prediction

SETTLING = 0.5  # s before the anchor in which a change of command still unsettles a prediction


class Estimator:
    """Learns when its track gains a sample, and answers for any instant without changing."""

    def __init__(
        self, track: Track, context: Context, makers: Mapping[str, Callable[[], MotionModel]]
    ) -> None:
        """Start with nothing learned."""
        self._track, self._context, self._makers = track, context, makers
        self.forget()

    def forget(self) -> None:
        """Forget what was learned."""
        self._models = {name: make() for name, make in self._makers.items()}
        self.ledger, self.scorecard = Ledger(), Scorecard()
        self.gyro_check = GyroCheck()
        self.configure([*LIMIT_SPECS, 'command_delay'])

    def configure(self, names: Collection[str]) -> None:
        """Tell the models that these limits or settings were set."""
        context = self._context
        for model in self._models.values():
            model.configure(context.envelope.given, context.settings.command_delay, names)

    def export_learned(self) -> dict[str, Any]:
        """Return what was learned of this track."""
        models = {name: model.export_learned() for name, model in self._models.items()}
        return {
            'uncertainty': self.ledger.uncertainty.export_learned(),
            'gyro': self.gyro_check.export_learned(),
            'models': {name: learned for name, learned in models.items() if learned},
        }

    def import_learned(self, data: Mapping[str, Any]) -> None:
        """Replace what was learned with what `export_learned` gave."""
        self.forget()
        self.ledger.uncertainty.import_learned(data['uncertainty'])
        self.gyro_check.import_learned(data['gyro'])
        for name in self._models.keys() & dict(data['models']):
            self._models[name].import_learned(data['models'][name])

    def learn(self, scene: Scene) -> None:
        """Have the model that is on learn from a scene, and any others that are to."""
        if self._context.shedding:
            return
        for name in self._context.also_learning or (self._context.settings.model,):
            self._models[name].learn(scene)

    def work(self) -> bool:
        """Do one short piece of the learning that was put off, and tell whether there was any."""
        for name in self._context.also_learning or (self._context.settings.model,):
            if self._models[name].work():
                return True
        return False

    def void(self) -> None:
        """Drop the predictions that have yet to be checked."""
        self.ledger.void()
        self.scorecard.void()

    @property
    def model(self) -> MotionModel:
        """The model that is on."""
        return self._models[self._context.settings.model]

    @property
    def gyro(self) -> YawRate | None:
        """The gyro as this track's yaw rate, if it is known how to read it so."""
        return self.gyro_check.reading(self._context.gyro)

    def observe(self, before: Sample | None, measured: Callable[[float], Pose | None]) -> bool:
        """Check against the track's new sample; tell whether it continues the one `before`.

        `measured` gives the track's pose between its samples.
        """
        track, gyro = self._track, self._context.gyro
        sample = track.newest
        assert sample is not None
        if continuous := before is not None and before.run == sample.run:
            self.ledger.settle(sample, track.stamps.interval, track.resolution)
            self.scorecard.settle(sample.t, measured)
        else:
            self.void()
        if gyro.history.items:
            self.gyro_check.observe(track, sample, gyro)
        return continuous

    def scene(self, commands: Commands, obeyed: bool = True, overridden: float = -1e9) -> Scene:
        """Return what is known at the newest sample."""
        track, context = self._track, self._context
        assert track.newest is not None
        return Scene(
            track.newest,
            track.history,
            track.stamps.interval,
            commands,
            context.settings.command_delay,
            context.envelope,
            self.gyro_check.reading(context.gyro),
            None,
            obeyed,
            overridden,
        )

    def trace(self, scene: Scene, times: Sequence[float]) -> list[State]:
        """Return the state at each of the rising times: as measured, or else as predicted."""
        start = scene.anchor.t
        ahead = [t - start for t in times if t - start > 1e-7]
        if len(ahead) == len(times):
            return self.model.trace(scene, ahead)
        behind = [
            self._track.at(t) or ConstantTwist().trace(scene, [t - start])[0]
            for t in times[: len(times) - len(ahead)]
        ]
        return behind + self.model.trace(scene, ahead) if ahead else behind

    def book(self, t: float, state: State, exposed: Exposure) -> None:
        """Keep a prediction, to check it later."""
        self.ledger.book(Entry(t, state, exposed))

    def prediction(
        self,
        stamp: int,
        state: State,
        exposed: Exposure,
        source: PlatformMotionMessage,
        in_map: Prediction | None = None,
    ) -> Prediction:
        """Complete a state with its covariance."""
        (pose, twist), track = state, self._track
        assert track.newest is not None
        reading = track.newest.reading
        variances = self.ledger.uncertainty.variances(exposed)
        return Prediction(
            stamp,
            pose,
            twist,
            oriented(variances, pose.theta, track.resolution),
            source,
            reading.height,
            reading.attitude,
            in_map,
            reading.askew,
            segment=track.newest.run,
        )


def exposure(scene: Scene, t: float, twist: Twist) -> Exposure:
    """Return what a prediction of this twist at time `t` has to get right."""
    start, (ax, ay, aw), (bx, by, bw) = scene.anchor.t, scene.anchor.twist, twist
    if t <= start:
        return Exposure(0.0, 0.0, 0.0, 0.0)
    # Noise is no change, or a long rest would teach that changes are easy to foresee.
    nx, ny, nw = scene.envelope.noises
    speed_change = max(0.0, (bx - ax) ** 2 + (by - ay) ** 2 - nx * nx - ny * ny)
    turn_change = max(0.0, (bw - aw) ** 2 - nw * nw)
    history = scene.commands.history
    if history.times:
        px, py, pw, _, _ = history.value(start - scene.delay - SETTLING)
        qx, qy, qw, _, _ = history.value(t - scene.delay)
        speed_change += 0.25 * ((qx - px) ** 2 + (qy - py) ** 2)
        turn_change += 0.25 * (qw - pw) ** 2
        if not scene.obeyed:  # The base may go back to its command at any time.
            speed_change += 0.25 * ((qx - ax) ** 2 + (qy - ay) ** 2)
            turn_change += 0.25 * (qw - aw) ** 2
    motion = max(0.0, ax * ax + ay * ay - nx * nx - ny * ny + 0.1 * (aw * aw - nw * nw))
    command = scene.commands.at(t - scene.delay) if scene.obeyed else None
    if command is None:
        return Exposure(t - start, motion, speed_change, turn_change, blind=t - start)
    excess, gained = abs(command.twist.vx) - abs(qx), 0.0
    if excess > 1e-6 and scene.envelope.is_guessed('max_vel_x' if qx > 0.0 else 'min_vel_x'):
        gained = min(excess * (t - start), 0.5 * MANOEUVRE[0] * (t - start) ** 2)
    return Exposure(t - start, motion, speed_change, turn_change, overshoot=gained)
