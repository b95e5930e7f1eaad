"""What a motion model is given, and what it must answer."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ..inputs.commands import Commands
from ..inputs.gyro import YawRate
from ..inputs.screening import Sample
from ..spatial.geometry import Pose, Twist
from ..spatial.history import History
from .envelope import Envelope

State = tuple[Pose, Twist]


class Scene(NamedTuple):
    """All that is known, seen from the sample that a prediction starts at. Times are seconds."""

    anchor: Sample
    motion: History[Sample]  # of the anchor's own track, up to the anchor
    interval: float  # between that track's samples
    commands: Commands
    delay: float  # from a command to its effect, as configured
    envelope: Envelope
    gyro: YawRate | None = None
    wheels: History[Sample] | None = None  # the odometry, where the track is a localiser's


class Response(NamedTuple):
    """How the base answers a command: nothing for `dead_time`, then a first-order `lag`, in s."""

    dead_time: float
    lag: float


class MotionModel(Protocol):
    """Predicts one track. The defaults are those of a model that learns nothing."""

    LEARNED: tuple[str, ...] = ()  # the attributes that go into the learned state

    def trace(self, scene: Scene, horizons: Sequence[float]) -> list[State]:
        """Return the state at each of the positive, rising horizons. This changes no answer."""

    def learn(self, scene: Scene) -> None:
        """Take the scene of a sample that has just arrived."""
        return

    @property
    def learning(self) -> bool:
        """Whether it has yet to see enough motion."""
        return False

    @property
    def response(self) -> Response | None:
        """What it has found of the base's answer to commands."""
        return None
