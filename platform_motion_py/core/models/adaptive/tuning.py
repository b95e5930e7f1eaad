"""The adaptive model's constants. benchmarks/ablation.py switches off what each one governs."""

import dataclasses

import numpy as np

STEP = 0.05  # s between the samples that are learned from, and between the steps of a ramp
STRIDE = 0.2  # s between the poses that a prediction is chained on
# One regression for each of these horizons, in s: dense where the answer changes fastest.
HORIZONS = np.array([0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6, 0.9, 1.4, 2.2])
# Edges of the windows on the past, in sample periods: single samples first, then ever more.
PAST = np.array([24, 14, 9, 6, 4, 3, 2, 1, 0])
# Delays at which a command or another sensor is read, in s: up to the most sluggish base.
TAPS = np.array([0.0, 0.05, 0.1, 0.16, 0.24, 0.35, 0.5, 0.75])
# Edges of the windows on the end of a horizon, in s before it, which tell the last twist.
ENDINGS = np.array([0.0, 0.05, 0.13, 0.26, 0.5])

# The responses that are tried: dead times and lags in s, and multiples of the configured rates.
DEAD_TIMES = np.array([0.0, 0.04, 0.08, 0.12, 0.17, 0.23, 0.3, 0.38, 0.48, 0.6, 0.8])
LAGS = np.array([0.0, 0.07, 0.15, 0.28, 0.5])
RATES = np.array([1.0, 1.7, 3.0, 8.0])


@dataclasses.dataclass(frozen=True, slots=True, kw_only=True)
class Tuning:
    """What is not a grid. Times are seconds of motion, since rest should cost no memory.

    Where there are two values, the second is for a localiser. Its poses are few, and its fallback,
    the wheels, may leave nothing to gain.
    """

    # The groups of features to leave out.
    without: frozenset[str] = frozenset()
    # Samples are learned from in batches, which is what makes learning cheap. The first are short,
    # since each then tells much; they grow to the longest as this share of what is remembered.
    shortest: float = 0.22
    longest: float = 1.0
    news: float = 0.04
    # With this much motion remembered, the model no longer says that it is learning.
    novice: float = 10.0
    # What is learned is phased in over this time.
    probation: float = 1.0
    # Long enough for fifty weights, short enough to follow a floor or a load.
    memory: float = 60.0
    # The inverse prior variance of a weight. It keeps the first seconds near the fallback.
    ridge: tuple[float, float] = 10.0, 30.0
    # Past so many standard deviations a row's weight falls, so that a bump teaches little.
    outlier: float = 2.0
    # The regression is trusted as far as it beat the fallback over this time.
    trust: float | None = 4.0
    # That trust, while there is no evidence.
    hope: tuple[float, float] = 0.7, 0.2
    # The fallback is obeyed as far as it beat the constant twist over this time. It is also the
    # memory of the noise.
    obedience: float = 10.0
    # Errors this many times their usual square mean that the robot has changed.
    surprise: float = 4.0
    # Independent observations in a second of motion, when responses are weighed.
    evidence: float = 3.0
    # Predicted velocities stay within what the limits let commands reach.
    bounded: bool = True
