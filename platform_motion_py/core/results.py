"""What the predictor returns."""

import dataclasses
from typing import NamedTuple

from .adapters.message import PlatformMotionMessage
from .math import quaternion
from .math.geodesy import Fix
from .math.geometry import Pose, Twist
from .math.quaternion import Quaternion
from .model.base_model import BaseModel
from .model.scoring import Accuracy
from .model.uncertainty import Covariance


class Measurement(NamedTuple):
    """Accepted odometry, in the plane, at `stamp` (ns)."""

    stamp: int
    pose: Pose
    twist: Twist
    continuous: bool  # False if a gap or a reset came before it


@dataclasses.dataclass(frozen=True, slots=True)
class Prediction:
    """The pose and twist at `stamp` (ns), and the message that they were predicted from."""

    stamp: int
    pose: Pose
    twist: Twist
    covariance: Covariance
    source: PlatformMotionMessage
    height: float = 0.0  # the source's, m
    attitude: Quaternion = quaternion.IDENTITY  # xyzw; only its roll and pitch count
    in_map: 'Prediction | None' = None  # the same instant in the localiser's frame
    askew: Quaternion = quaternion.IDENTITY  # how a child frame that is not upright is turned
    overdue: bool = False  # whether the input has fallen silent, so that the link may be dead
    segment: int = 0  # changes at each reset or gap of the input

    @property
    def frame_id(self) -> str:
        """The frame of the pose."""
        return self.source.frame_id

    @property
    def child_frame_id(self) -> str:
        """The frame of the twist."""
        return self.source.child_frame_id

    def orientation(self, yaw: float) -> Quaternion:
        """Return the xyzw quaternion of the source's child frame, were the base at this yaw."""
        base = quaternion.with_yaw(self.attitude, yaw)
        return base if self.askew == quaternion.IDENTITY else quaternion.multiply(base, self.askew)


class Stream(NamedTuple):
    """How an input is flowing: the age of its newest good message in s, and its rate in Hz."""

    age: float
    rate: float


@dataclasses.dataclass(frozen=True, slots=True, kw_only=True)
class Status:
    """The state of a predictor, for people to read."""

    problem: str | None  # why nothing can be predicted
    age: float | None  # of the newest good odometry, s
    rate: float  # of good odometry, Hz
    counts: dict[str, int]  # faults in the input, by reason
    advice: dict[str, str]  # what to do about them, for the reasons that call for action
    disagreement: str | None  # set while the twist does not explain the poses
    exceeded: dict[str, float]  # limits that a measured value replaces
    accuracy: Accuracy | None
    command_delay: float | None  # as the adaptive model found it, s
    origin: Fix | None  # of the map, once latitude and longitude are in use
    command_lag: float | None = None  # the time constant that follows that delay, s
    learning: bool = False  # whether the model has yet to see enough motion
    streams: dict[str, Stream] = dataclasses.field(default_factory=dict)  # those received
    map_accuracy: Accuracy | None = None  # against the localiser's later poses
    # By stream, the s that its clock is ahead of ours, where that is followed.
    clock_offsets: dict[str, float] = dataclasses.field(default_factory=dict)
    pose_lag: float | None = None  # s by which the pose as stamped trails the gyro or the wheels
    pose_mounting: Pose | None = None  # where on the base its motion puts it, if clearly elsewhere
    command_timeout: float | None = None  # s, if the base has shown a longer one; 0 is never
    wheelbase: float | None = None  # m, as learned from steering commands
    base_model: BaseModel | None = None
    contradicted: frozenset[str] = frozenset()  # of `exceeded`: given, and beyond doubt

    @property
    def advised_lookahead(self) -> float | None:
        """The `lookahead` for a controller that assumes that its commands act at once, s."""
        if self.command_delay is None or self.command_lag is None:
            return None
        return self.command_delay + 0.5 * self.command_lag
