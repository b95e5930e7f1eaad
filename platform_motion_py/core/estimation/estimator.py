"""One track, the models that predict it, and the ledger that checks them."""

from collections.abc import Callable, Mapping, Sequence

from ..inputs.commands import Commands
from ..inputs.gyro import GyroCheck
from ..inputs.screening import Guide
from ..inputs.track import Track
from ..messages.message import PlatformMotionMessage
from ..models.constant_twist import ConstantTwist
from ..models.protocol import MotionModel, Scene, State
from ..models.uncertainty import Exposure, oriented
from ..monitor.ledger import Entry, Ledger
from ..spatial.geometry import Twist
from .results import Prediction
from .surroundings import Surroundings

SETTLING = 0.5  # s before the anchor in which a change of command still unsettles a prediction


class Estimator:
    """Learns when a sample arrives, and answers for any instant without changing."""

    LEARNED = '_models', '_ledger', '_gyro_check'

    def __init__(
        self, stream: str, around: Surroundings, makers: Mapping[str, Callable[[], MotionModel]]
    ) -> None:
        """Start with nothing heard. `stream` is the track's name for the user."""
        self.track = Track(stream, around.faults)
        self._around, self._makers = around, makers
        self.forget()

    def forget(self) -> None:
        """Forget what was learned."""
        self._models = {name: make() for name, make in self._makers.items()}
        self._ledger = Ledger()
        self._gyro_check = GyroCheck()

    def clear(self) -> None:
        """Forget what was heard, but not what was learned."""
        self.track.clear()
        self._ledger.void()

    @property
    def model(self) -> MotionModel:
        """The model that is on."""
        return self._models[self._around.settings.model]

    @property
    def ledger(self) -> Ledger:
        """The check of past predictions."""
        return self._ledger

    @property
    def twist_advice(self) -> str | None:
        """What the user should know, while the twist does not explain the poses."""
        from_heading = self.track.newest is not None and self.track.newest.reading.from_heading
        return self.track.check.advice(self._around.settings, from_heading=from_heading)

    @property
    def gyro_advice(self) -> str | None:
        """The same for the gyro."""
        return self._gyro_check.advice

    def add(
        self, message: PlatformMotionMessage, now: int, timeout: float, guide: Guide | None = None
    ) -> bool:
        """Take a message that is the estimator's to keep, and tell whether it was used."""
        track, around = self.track, self._around
        before, verdicts = track.newest, track.verdicts
        if not track.add(message, now, around.epoch, timeout, around.settings, guide):
            return False
        sample = track.newest
        assert sample is not None
        if track.verdicts != verdicts and self.model.learning:
            self.forget()  # The little that was learned came from a twist that was misread.
        if before and before.run == sample.run:
            self._ledger.settle(sample, track.stamps.interval, track.resolution)
        else:
            self._ledger.void()
        if around.gyro.history.items:
            self._gyro_check.observe(track, sample, around.gyro)
        return True

    def scene(self, commands: Commands) -> Scene:
        """Return what is known at the newest sample."""
        track, around = self.track, self._around
        assert track.newest is not None
        gyro, delay = self._gyro_check.reading(around.gyro), around.settings.command_delay
        return Scene(
            track.newest,
            track.history,
            track.stamps.interval,
            commands,
            delay,
            around.envelope,
            gyro,
        )

    def trace(self, scene: Scene, times: Sequence[float]) -> list[State]:
        """Return the state at each of the rising times: as measured, or else as predicted."""
        start = scene.anchor.t
        ahead = [t - start for t in times if t - start > 1e-7]
        if len(ahead) == len(times):
            return self.model.trace(scene, ahead)
        behind = [
            self.track.at(t) or ConstantTwist().trace(scene, [t - start])[0]
            for t in times[: len(times) - len(ahead)]
        ]
        return behind + self.model.trace(scene, ahead) if ahead else behind

    def book(self, scene: Scene, t: float, state: State) -> None:
        """Keep a prediction, to check it later."""
        assert self.track.newest is not None
        self._ledger.book(Entry(t, state, self.exposure(scene, t, state[1]), self.track.newest))

    def exposure(self, scene: Scene, t: float, twist: Twist) -> Exposure:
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
        motion = max(0.0, ax * ax + ay * ay - nx * nx - ny * ny + 0.1 * (aw * aw - nw * nw))
        return Exposure(t - start, motion, speed_change, turn_change)

    def prediction(
        self,
        scene: Scene,
        stamp: int,
        state: State,
        source: PlatformMotionMessage,
        in_map: Prediction | None = None,
    ) -> Prediction:
        """Complete a state with its covariance."""
        (pose, twist), track, reading = state, self.track, scene.anchor.reading
        exposure = self.exposure(scene, self._around.seconds(stamp), twist)
        covariance = oriented(
            self._ledger.uncertainty.variances(exposure), pose.theta, track.resolution
        )
        return Prediction(
            stamp,
            pose,
            twist,
            covariance,
            source,
            reading.height,
            reading.attitude,
            in_map,
            reading.askew,
        )
