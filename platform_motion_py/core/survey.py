"""A predictor for comparing the models, which one pass over a recording can ask about them all."""

from collections.abc import Mapping, Sequence

from .config.limits import Limits
from .config.settings import Settings
from .inputs.screening import Sample
from .predictor import SharingPredictor
from .spatial.geometry import Pose


class Survey(SharingPredictor):
    """Learns as a predictor with these settings does, but keeps no covariance.

    Its answers are in the localiser's frame once it has heard one.
    """

    def __init__(self, settings: Settings, limits: Limits, models: Sequence[str]) -> None:
        """Take the models to ask. Only the one in the settings learns."""
        super().__init__(settings, limits)
        self._variants: Mapping[str, Settings] = {
            name: settings.updated({'model': name}) for name in models
        }

    @property
    def newest(self) -> tuple[int, Sample]:
        """The newest sample of the track that answers, with its stamp."""
        sample = self._localiser.track.newest or self._odometer.track.newest
        assert sample is not None
        return self._context.timeline.stamp(sample.t), sample

    def poses(self, now: int, stamps: Sequence[int]) -> list[Pose]:
        """Return each model's pose at each of the rising stamps; none if `predict` would not."""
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
