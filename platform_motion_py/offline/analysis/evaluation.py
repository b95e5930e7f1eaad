"""Measures each method's errors on a recording, at several latencies."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.math.history import Array
from ...core.replay import ReplayPredictor
from ...usage import MAX_LATENCY
from ..recording import Recording, Stream
from .replay import Replay, Setup
from .scoring import Track, predict, statistics

LATENCIES = 0.05, 0.1, 0.2, 0.5
SHARED = 0.5  # s; the latency of the one pass that serves all shorter ones
SPACING = 0.09  # s; predictions from samples that are closer together have much the same errors
ASSUMED = 0.2  # s; the latency to judge by, where a recording does not tell its own
STREAMS = {'odom': 'odometry', 'cmd': 'commands', 'pose': 'pose', 'imu': 'imu'}


class Outcome(NamedTuple):
    """At one latency: the track, and by method the poses predicted from it and their errors."""

    track: Track
    poses: dict[str, Array]
    errors: dict[str, Array]  # see Track.errors


@dataclasses.dataclass(frozen=True, slots=True)
class Evaluation:
    """What `evaluate` found."""

    latency: float  # the one to judge by
    outcomes: dict[float, Outcome]
    summary: dict[str, Any]  # for JSON


def measured_latency(recording: Recording) -> float | None:
    """Return how late the late stream was recorded, to the millisecond, if that is known."""
    latencies = recording.streams[recording.late].latencies
    if latencies is None:
        return None
    return min(max(round(float(np.median(latencies)), 3), 0.0), MAX_LATENCY)


def evaluate(setup: Setup, latencies: Sequence[float], models: Sequence[str]) -> Evaluation:
    """Score the baselines and the models at these latencies, or the usual and the measured."""
    measured = measured_latency(setup.recording)
    own = ASSUMED if measured is None else measured
    listed = sorted({*latencies} or {*LATENCIES, own})
    judged = min(listed, key=lambda latency: abs(latency - own))
    outcomes = {}
    for latency, outcome, replay in outcomes_of(setup, listed, models, SPACING):  # noqa: B007
        outcomes[latency] = outcome
    results = [
        {'latency_s': latency, 'method': method, **statistics(rows)}
        for latency in listed
        for method, rows in outcomes[latency].errors.items()
    ]
    summary = {'recording': _describe(setup.recording, replay), 'errors': results}
    return Evaluation(judged, outcomes, summary)


def outcomes_of(
    setup: Setup, latencies: Sequence[float], models: Sequence[str], spacing: float = 0.0
) -> Iterator[tuple[float, Outcome, Replay[ReplayPredictor]]]:
    """Yield each of the rising latencies with its outcome, and the pass that gave it."""
    streams = setup.recording.streams.keys()
    names = dict(zip(models, models, strict=True))
    if streams >= {'odom', 'pose'}:
        # What TF gives every robot is the wheels' travel, carried to now by their last twist.
        names = {'constant_twist': ''} | names | {'constant_twist': 'composition'}
    # A sensor that is on time has seen more by a longer latency, so each then takes a pass.
    several = len(streams - {'cmd'}) > 1
    passes: dict[float, list[float]] = {}
    for latency in latencies:
        passes.setdefault(latency if several else max(latency, SHARED), []).append(latency)
    for delay, served in passes.items():
        replay = setup.survey(delay, list(names))
        track, predicted = predict(replay, served, spacing)
        skipped = 0.0 * predicted[:, 0, 0]  # NaN there, so that all are scored on the same samples
        for i, latency in enumerate(served):
            poses = {'no_prediction': track.poses, 'straight_step': _straight_step(track, latency)}
            poses |= {name: predicted[:, j, i] for j, name in enumerate(names.values())}
            errors = {
                name: track.errors_ahead(latency, rows + skipped) for name, rows in poses.items()
            }
            yield latency, Outcome(track, poses, errors), replay


def _straight_step(track: Track, latency: float) -> Array:
    (vx, vy, omega), theta = track.twists.T, track.poses[:, 2]
    velocity = (vx + 1j * vy) * np.exp(1j * theta)
    poses: Array = track.poses + np.column_stack((velocity.real, velocity.imag, omega)) * latency
    return poses


def _describe(recording: Recording, replay: Replay[ReplayPredictor]) -> dict[str, Any]:
    status = replay.status
    return {
        **{
            label: _describe_stream(recording.streams.get(name)) for name, label in STREAMS.items()
        },
        'latency_s': _describe_latency(recording.streams[recording.late]),
        'faults': status.counts,
        'command_delay_s': status.command_delay,
        'command_lag_s': status.command_lag,
        'advised_lookahead_s': status.advised_lookahead,
        'warnings': replay.warnings(),
        'unused_topics': [f'{flag} {topic}' for flag, topic in recording.unused],
    }


def _describe_latency(stream: Stream) -> dict[str, float] | None:
    if stream.latencies is None:
        return None
    median, high = np.percentile(stream.latencies, (50, 95)).tolist()
    return {'median': median, 'p95': high}


def _describe_stream(stream: Stream | None) -> dict[str, Any] | None:
    intervals = np.diff(stream.stamps if stream else []) * 1e-9
    intervals = intervals[intervals > 0.0]
    if not stream or not len(intervals):
        return None
    gaps = intervals > max(0.3, 3.0 * float(np.median(intervals)))
    return {
        'messages': len(stream.stamps),
        'duration_s': float(intervals.sum()),
        'rate_hz': float(1.0 / intervals[~gaps].mean()),
        'gaps': int(gaps.sum()),
        'longest_interval_s': float(intervals.max()),
        'latency_s': _describe_latency(stream),
    }
