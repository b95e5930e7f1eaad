"""The predictors that the offline commands use, which skip what a recording does not need."""

from collections.abc import Sequence

from . import status
from .adapters.message import PlatformMotionMessage, plain_copy, stamp_of
from .adapters.planar import Projector, heading_from_orientation, pose_only
from .config.limits import Limits
from .config.settings import Settings
from .delivery import Event
from .diagnostics.faults import BadInput, Faults
from .math.geometry import Pose, Twist
from .model.tuning import Tuning
from .predictor import Predictor
from .streams.clocks import LOCALISER
from .streams.sample import Sample

TIMING_FAULTS = 'dropped: too old', 'dropped: stamped in the future', 'dropped: out of order'
MAX_AGE_NS = 10**10  # a stamp that is further from its arrival is not late but wrong


class OfflinePredictor(Predictor):
    """Does not score its own accuracy, which a recording shows afterwards."""

    _scores_accuracy = False

    def __init__(self, settings: Settings, limits: Limits, tuning: Tuning | None = None) -> None:
        """Start with these constants for the adaptive model."""
        self._tuning = tuning or Tuning()
        super().__init__(settings, limits)

    @property
    def disagreement(self) -> str | None:
        """That field of the status, at a fraction of the cost of the whole."""
        return status.disagreement(self._pipeline)


class ArrivalPredictor(OfflinePredictor):
    """Gives the node's predictions, for a caller that queries only when an input arrives.

    It predicts no further than that and trusts the stamps, which saves `replay` 6 % of its time.
    """

    _serves_ticks = False

    def add_motion(self, message: PlatformMotionMessage, now: int) -> bool:
        """Add odometry that is stamped on our clock, and take ownership of `message`."""
        return self._measured(self._at(now).add_stamped(message, stamp_of(message)))


class ReplayPredictor(OfflinePredictor):
    """Gives poses without a covariance, by any of the models."""

    _scores_covariance = False

    def __init__(self, settings: Settings, limits: Limits, models: Sequence[str]) -> None:
        """Take the models that `poses` asks."""
        self._models = models
        super().__init__(settings, limits)

    @property
    def pose_shift(self) -> float:
        """The seconds that are now taken off the pose's stamps."""
        return self._pipeline.learned.alignment.shift

    def newest(self, *, in_map: bool, as_stamped: bool = False) -> tuple[int, Sample | None]:
        """Return a track's newest sample with its stamp: aligned, or `as_stamped`."""
        pipeline = self._pipeline
        sample = (pipeline.localiser if in_map else pipeline.odometry).track.newest
        shifted = as_stamped and (in_map or pipeline.settings.input == 'pose')
        if sample is None:
            return 0, None
        return pipeline.timeline.stamp(sample.t + shifted * self.pose_shift), sample

    def mistimed(self, event: Event) -> tuple[int, Pose, Twist] | None:
        """Return what a message that was just dropped held, if only its timing was at fault."""
        pipeline, message, settings = self._pipeline, event.content, self._pipeline.settings
        main = event.stream == 'odom' or settings.input == 'pose'
        track = (pipeline.odometry if main else pipeline.localiser).track
        mistimed = track.refusal and track.refusal.code in TIMING_FAULTS
        if event.stream == 'correction' or not mistimed:
            return None
        assert isinstance(message, PlatformMotionMessage)
        ahead = pipeline.clocks.offsets.get(track.timing.stream if main else LOCALISER, 0.0)
        stamp = stamp_of(message) - round(ahead * 1e9)
        if abs(event.now - stamp) >= MAX_AGE_NS:
            return None
        message = plain_copy(message)
        if event.stream == 'pose':
            message = pose_only(message, settings.pose_mounting)
        try:
            read = heading_from_orientation(message, settings) if main else message
            reading = Projector('', Faults(), track.projector.origin).project(read, 0.0, settings)
        except BadInput:
            return None
        return stamp, reading.pose, Twist(*(value or 0.0 for value in reading.twist))

    def answer(self, now: int) -> tuple[Pose | None, Pose | None]:
        """Return the pose that `predict` would give for now, and that in the localiser's frame."""
        if self._queries.problem(t := self._seconds(now)):
            return None, None
        (pose, _), in_map = self._queries.states(self._queries.forecasts(t, t), t)
        return pose, in_map and in_map[0]

    def poses(self, now: int, stamps: Sequence[int]) -> list[Pose]:
        """Return each model's pose at each of the rising stamps; none if `predict` would not.

        They are in the localiser's frame, once there is one.
        """
        if self._queries.problem(t := self._seconds(now)):
            return []
        times, poses = list(map(self._seconds, stamps)), []
        for model in self._models:
            forecasts = self._queries.forecasts(t, times[-1], model=model)
            states = (self._queries.states(forecasts, time) for time in times)
            poses += [(in_map or own)[0] for own, in_map in states]
        return poses

    @property
    def _learns(self) -> bool:
        return 'adaptive' in (self._pipeline.settings.model, *self._models)
