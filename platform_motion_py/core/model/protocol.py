"""What a motion model is given, and what it must answer."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from ..config.limits import Limits
from ..math.branches import Branches
from ..math.geometry import Pose, Twist
from ..math.history import Array, History
from ..streams.commands import Commands
from ..streams.gyro import YawRate
from ..streams.obedience import Expected
from ..streams.screening import Sample
from .base_model import Drive, Wheels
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
    obeyed: bool = True  # whether the base has lately done as the commands say
    overridden: float = -1e9  # when something else was last seen to drive it
    unplanned: Commands | None = None  # the real commands, where a plan has been added to them
    branches: Branches | None = None  # many futures of the commands, or else of the wheels


class MotionModel(Protocol):
    """Predicts one track. Only `trace` is needed: the rest suits a model that learns nothing."""

    # The share of a commanded change that it gets wrong, further ahead than it has been checked.
    doubt: float = 1.0

    def trace(self, scene: Scene, horizons: Sequence[float]) -> list[State]:
        """Return the state at each of the positive, rising horizons. This changes no answer."""

    def outcomes(self, scene: Scene, horizons: Array) -> Array | None:
        """Return the mean twist up to each horizon, then the twist at it, in each of the branches.

        That is (6, horizon, branch); or None, to have each plan traced on its own.
        """
        return None

    def configure(self, limits: Limits, delay: float, names: Collection[str]) -> None:
        """Take the resolved limits and `command_delay`; those in `names` were just set."""
        return

    def learn(self, scene: Scene) -> None:
        """Take the scene of a sample that has just arrived."""
        return

    def work(self) -> bool:
        """Do one short piece of the learning that was put off, and tell whether there was any."""
        return False

    def export_learned(self) -> dict[str, Any]:
        """Return what it has learned, as data that JSON can hold."""
        return {}

    def import_learned(self, data: Mapping[str, Any]) -> None:
        """Take what `export_learned` gave; raise KeyError, TypeError or ValueError."""
        return

    def expected(self, scene: Scene) -> Expected:
        """Return how it takes the base to answer commands."""
        rates = [min(axis) for axis in scene.envelope.limits.rates]
        return Expected(scene.delay, (1.0,) * 3, (0.0,) * 3, rates)

    @property
    def learning(self) -> bool:
        """Whether it has yet to see enough motion."""
        return False

    @property
    def identified(self) -> Drive | Wheels | None:
        """The physical numbers that it has fitted."""
        return None
