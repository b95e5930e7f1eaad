"""The adaptive model's constants. benchmarks/ablation.py switches off what each one governs."""

import dataclasses

import numpy as np

SPACING = 0.05  # s between the samples that are learned from
STRIDE = 0.2  # s between the poses that a prediction is chained on
# One regression for each of these horizons, in s. Further ahead, the physical model is on its own.
HORIZONS = np.array([0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6, 0.9])
# Edges of the windows on the past, in sample periods: single samples first, then ever more.
PAST = np.array([24, 14, 9, 6, 4, 3, 2, 1, 0])
# Delays at which a command or another sensor is read, in s.
TAPS = np.array([0.0, 0.05, 0.1, 0.16, 0.24, 0.35, 0.5, 0.75])
# Edges of the windows on the end of a horizon, in s before it, which tell the last twist.
ENDINGS = np.array([0.0, 0.05, 0.13, 0.26, 0.5])


@dataclasses.dataclass(frozen=True, slots=True, kw_only=True)
class Tuning:
    """What is not a grid. Times are seconds of motion.

    Where there are two values, the second is for a localiser. Its poses are few, and the wheels
    may leave nothing to gain.
    """

    # The time step of the physical model, s.
    step: float = 0.05
    # Whether the physical model is fitted, or stays as configured.
    identify: bool = True
    # Scales how fast its numbers may change; at 0 the whole past counts alike.
    drift: float = 1.0
    # The groups of features to leave out.
    without: frozenset[str] = frozenset()
    # Samples are learned from in batches, which is what makes learning cheap. The first are short,
    # since each then tells much; they grow to the longest as this share of what is remembered.
    shortest: float = 0.22
    longest: float = 1.0
    news: float = 0.04
    # With this much motion remembered, the model no longer says that it is learning.
    novice: float = 10.0
    # A rest teaches for this long. After that it would only crowd out what motion has taught.
    rest: float = 10.0
    # Long enough for thirty weights, short enough to follow a floor or a load.
    memory: float = 60.0
    # The inverse prior variance of a weight. It keeps the first seconds near the fallback.
    ridge: tuple[float, float] = 10.0, 30.0
    # Past so many standard deviations a row's weight falls, so that a bump teaches little.
    outlier: float = 2.0
    # The memory of that standard deviation.
    noise: float = 10.0
    # A correction is halved where its own variance is this many times the noise's.
    leverage: float = 50.0
    # The regression is trusted as far as it beat the physical model over this time.
    trust: float = 4.0
    # That trust, while there is no evidence.
    prior_trust: tuple[float, float] = 0.7, 0.2
    # Errors this many times their usual square mean that the robot has changed.
    surprise: float = 4.0
