"""Measures each method's errors on a recording into which a latency is injected."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.math.history import Array
from .replay import Setup
from .scoring import Track, predict_from_samples

SHARED_LATENCY_S = 0.5  # of the one pass that serves all shorter latencies
SAMPLE_SPACING_S = 0.09  # predictions from samples that are closer have much the same errors


class Outcome(NamedTuple):
    """At one latency: the track, and by method the errors of the poses predicted from it."""

    track: Track
    errors: dict[str, Array]  # rows of t, position error and yaw error


def outcomes(
    setup: Setup,
    latencies: Sequence[float],
    models: Sequence[str],
    spacing: float = SAMPLE_SPACING_S,
) -> dict[float, Outcome]:
    """Score the baselines and the models at rising latencies, from samples `spacing` s apart."""
    streams = setup.recording.streams.keys()
    names = dict(zip(models, models, strict=True))
    if streams >= {'odom', 'pose'}:
        # The baseline is then TF's composition of the pose with the odometry since.
        names = {'constant_twist': ''} | names | {'constant_twist': 'composition'}
    # A second sensor, which is on time, has seen more after a longer latency: each takes a pass.
    separate = len(streams - {'cmd'}) > 1
    passes: dict[float, list[float]] = {}
    for latency in latencies:
        delay = latency if separate else max(latency, SHARED_LATENCY_S)
        passes.setdefault(delay, []).append(latency)
    found = {}
    for delay, served in passes.items():
        replay = setup.with_models(delay, list(names))
        track, predicted = predict_from_samples(replay, served, spacing)
        skipped = 0.0 * predicted[:, 0, 0]  # NaN there, so that all are scored on the same samples
        for i, latency in enumerate(served):
            poses = {'no_prediction': track.poses, 'straight_step': _straight_step(track, latency)}
            poses |= {name: predicted[:, j, i] for j, name in enumerate(names.values())}
            errors = {
                name: track.errors_ahead(latency, rows + skipped) for name, rows in poses.items()
            }
            found[latency] = Outcome(track, errors)
    return found


def _straight_step(track: Track, latency: float) -> Array:
    (vx, vy, omega), theta = track.twists.T, track.poses[:, 2]
    velocity = (vx + 1j * vy) * np.exp(1j * theta)
    poses: Array = track.poses + np.column_stack((velocity.real, velocity.imag, omega)) * latency
    return poses
