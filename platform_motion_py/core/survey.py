"""A predictor for comparing the models, which one pass over a recording can ask about them all."""

from collections.abc import Mapping, Sequence

from .config.limits import Limits
from .config.settings import Settings
from .estimation.estimator import Estimator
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
        sample = self._localiser.track.newest or self._odometry.track.newest
        assert sample is not None
        return self._around.stamp(sample.t), sample

    def poses(self, now: int, stamps: Sequence[int]) -> list[Pose]:
        """Return each model's pose at each of the rising stamps; none if `predict` would not."""
        if self._problem(now):
            return []
        around, localiser, poses = self._around, self._localiser, []
        times, own = list(map(around.seconds, stamps)), around.settings
        try:
            for variant in self._variants.values():
                around.settings = variant
                scene, states = self._trace(now, times)
                if localiser.track.newest:
                    states = localiser.trace(localiser.ahead(scene, times, states), times)
                poses += [pose for pose, _ in states]
        finally:
            around.settings = own
        return poses

    def _book(self, now: int, estimator: Estimator, wait: float = 0.0) -> None:
        """Check no predictions."""
