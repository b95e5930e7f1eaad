"""A predictor for judging a recording, which gives poses alone and can be asked of any model."""

from collections.abc import Mapping, Sequence

from .adapters.message import PlatformMotionMessage, stamp_of
from .adapters.planar import Projector, heading_from_orientation
from .config.limits import Limits
from .config.settings import Settings
from .delivery import Event
from .diagnostics.faults import BadInput, Faults
from .math.geometry import Pose, Twist
from .predictor import Replayed
from .streams.clocks import LOCALISER
from .streams.screening import Sample

MISTIMED = 'too old', 'stamped in the future', 'out of order'  # reasons that fault no pose
LATEST = 10**10  # ns from its arrival, past which a stamp is no longer late but wrong


class ReplayPredictor(Replayed):
    """Learns as a predictor with these settings does, but keeps no covariance."""

    def __init__(self, settings: Settings, limits: Limits, models: Sequence[str]) -> None:
        """Take the models that `poses` asks. All of them learn."""
        super().__init__(settings, limits)
        self._context.also_learning = models
        self._variants: Mapping[str, Settings] = {
            name: settings.updated({'model': name}) for name in models
        }

    @property
    def pose_shift(self) -> float:
        """The seconds that are now taken off the pose's stamps."""
        return self._poses.shift

    def newest(self, *, in_map: bool, as_stamped: bool = False) -> tuple[int, Sample | None]:
        """Return a track's newest sample with its stamp: aligned, or `as_stamped`."""
        sample = (self._localiser if in_map else self._odometer).track.newest
        shifted = as_stamped and (in_map or self._context.settings.input == 'pose')
        return self._timeline.stamp(sample.t + shifted * self.pose_shift) if sample else 0, sample

    def mistimed(self, event: Event) -> tuple[int, Pose, Twist] | None:
        """Return what a message that was just dropped said, if only its timing was at fault."""
        message, settings = event.content, self._context.settings
        main = event.stream == 'odom' or settings.input == 'pose'
        track = (self._odometer if main else self._localiser).track
        if event.stream == 'correction' or track.refused_for not in MISTIMED:
            return None
        assert isinstance(message, PlatformMotionMessage)
        ahead = self._context.clocks.offsets.get(track.stamps.stream if main else LOCALISER, 0.0)
        stamp = stamp_of(message) - round(ahead * 1e9)
        if not -LATEST < event.now - stamp < LATEST:
            return None
        if event.stream == 'pose':
            message = self._poses.of_base(message, settings, '')
        projector = Projector('', Faults())
        projector.origin = track.projector.origin
        try:
            read = heading_from_orientation(message, settings) if main else message
            reading = projector.project(read, 0.0, settings)
        except BadInput:
            return None
        return stamp, reading.pose, Twist(*(value or 0.0 for value in reading.twist))

    def answer(self, now: int) -> tuple[Pose | None, Pose | None]:
        """Return the pose that `predict` would give for now, and that in the localiser's frame."""
        if self._problem(now):
            return None, None
        times = [self._timeline.seconds(now)]
        scene, states = self._odometer.trace(times[0], times)
        if not self._localiser.track.newest:
            return states[0][0], None
        return states[0][0], self._localiser.trace(scene, times, states)[1][0][0]

    def poses(self, now: int, stamps: Sequence[int]) -> list[Pose]:
        """Return each model's pose at each of the rising stamps; none if `predict` would not.

        They are in the localiser's frame once it has been heard.
        """
        if self._problem(now):
            return []
        context, localiser, poses = self._context, self._localiser, []
        times, own = list(map(context.timeline.seconds, stamps)), context.settings
        try:
            for variant in self._variants.values():
                context.settings = variant
                scene, states = self._odometer.trace(context.timeline.seconds(now), times)
                if localiser.track.newest:
                    _, states = localiser.trace(scene, times, states)
                poses += [pose for pose, _ in states]
        finally:
            context.settings = own
        return poses

    def _book(self, *, in_map: bool, wait: float = 0.0) -> None:
        """Check no predictions."""
