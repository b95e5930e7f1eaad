"""The adaptive model's constants. benchmarks/ablation.py switches off what each one governs."""

import dataclasses

import numpy as np

SPACING_S = 0.05  # between the samples that are learned from
# There is one regression for each of these. Further ahead, the physical model is on its own.
HORIZONS_S = np.array([0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6, 0.9])


@dataclasses.dataclass(frozen=True, slots=True, kw_only=True)
class Tuning:
    """Durations are of motion. Of two values, the second is for a localiser's few poses."""

    # The time step of the physical model.
    step_s: float = 0.05
    # Whether the physical model is fitted, or stays as configured.
    identify: bool = True
    # Scales how fast its parameters may change; at 0 the whole past counts alike.
    drift_scale: float = 1.0
    # The groups of features to leave out.
    without: frozenset[str] = frozenset()
    # Samples are learned from in batches, which makes learning cheap. The first batches are short,
    # since each then tells much. They grow as a share of the motion that is remembered. The
    # weights are solved for again after the same share of new motion.
    min_batch_s: float = 0.22
    max_batch_s: float = 1.2
    batch_share: tuple[float, float] = 0.06, 0.12
    # With this much motion remembered, the model no longer reports that it is learning.
    trained_s: float = 10.0
    # A longer rest would only crowd out what motion has taught.
    max_rest_s: float = 10.0
    # Long enough for thirty weights, and short enough to follow a change of floor or load.
    forgetting_time_s: float = 60.0
    # Beyond so many times the usual squared residual, the past is forgotten sooner.
    change_ratio: float = 12.0
    # The inverse prior variance of a weight. It keeps the first seconds near the baseline.
    ridge: tuple[float, float] = 10.0, 30.0
    # Beyond this, a row's weight falls, so that a bump teaches little.
    outlier_sigmas: float = 2.0
    noise_time_s: float = 10.0
    # A correction is at most this many times the largest error of the baseline that was seen.
    max_correction: float = 2.0
    # A regression is trusted as far as it improved on the baseline over this time.
    trust_time_s: float = 4.0
    prior_trust: tuple[float, float] = 0.7, 0.2
