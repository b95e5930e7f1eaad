"""Measures prediction errors on a recording, against the odometry that came later."""

import array
import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core import Limits, Settings
from ..core.errors import UserError
from ..core.signal import Array
from .recording import Recording
from .replay import Replay

LATENCIES = 0.05, 0.1, 0.2, 0.5
WARM_UP = 1.0  # s at the start that are not scored


@dataclasses.dataclass(frozen=True, slots=True)
class Track:
    """The odometry that passed screening, which stands in for the truth."""

    start: int  # the first sample's stamp, ns
    t: Array  # s since the first sample; it goes on rising where the clock was set back
    poses: Array  # (n, 3), with theta unwrapped
    twists: Array  # (n, 3)
    breaks: Array  # how many gaps and resets came before each sample

    def errors(self, when: Array, predicted: Array) -> Array:
        """Return rows of (t, position error, yaw error) for the poses predicted for `when`."""
        scored = (when > WARM_UP) & (when <= self.t[-1]) & (self._breaks_at(when) % 1 == 0)
        if not scored.any():
            raise UserError('the recording is too short to score')
        truth = np.column_stack([np.interp(when[scored], self.t, axis) for axis in self.poses.T])
        dx, dy, yaw = (predicted[scored] - truth).T
        return np.column_stack(
            (when[scored], np.hypot(dx, dy), np.abs(np.angle(np.exp(1j * yaw))))
        )

    def errors_ahead(self, latency: float, predicted: Array) -> Array:
        """Return `errors` for a pose predicted from each sample, unless a break follows it."""
        unbroken = self._breaks_at(self.t + latency) == self.breaks
        return self.errors(self.t[unbroken] + latency, predicted[unbroken])

    def _breaks_at(self, when: Array) -> Array:
        """Return the count of breaks, which is fractional inside one."""
        return np.interp(when, self.t, self.breaks)


@dataclasses.dataclass(frozen=True, slots=True)
class Evaluation:
    """What `evaluate` found."""

    track: Track
    errors: dict[float, dict[str, Array]]  # by latency and method: see Track.errors
    summary: dict[str, Any]  # for JSON


def predict(replay: Replay) -> tuple[Track, Array, Array]:
    """Run a replay; return the track, when each sample arrived, and the pose predicted then."""
    rows, t, start, previous = array.array('d'), 0.0, 0, None
    for used, prediction in replay:
        if used and (odometry := replay.predictor.odometry):
            if previous is None:
                start = odometry.stamp
            else:
                t += (odometry.stamp - previous) * 1e-9 if odometry.stamp > previous else 1.0
            previous = odometry.stamp
            rows.extend((t, *odometry.pose, *odometry.twist, not odometry.continuous))
            rows.extend((t + (prediction.stamp - odometry.stamp) * 1e-9, *prediction.pose))
    table = np.frombuffer(rows).reshape(-1, 12)
    table[:, 3] = np.unwrap(table[:, 3])
    track = Track(start, table[:, 0], table[:, 1:4], table[:, 4:7], np.cumsum(table[:, 7]))
    return track, table[:, 8], table[:, 9:]


def evaluate(
    recording: Recording,
    settings: Settings,
    limits: Limits,
    latencies: Sequence[float],
    models: Sequence[str],
) -> Evaluation:
    """Score the baselines, and each of the models, at each latency."""
    errors: dict[float, dict[str, Array]] = {}
    for latency in latencies:
        by_model = {}
        for model in models:
            replay = Replay.of(recording, latency, settings.updated({'model': model}), limits)
            track, _, predicted = predict(replay)
            by_model[model] = track.errors_ahead(latency, predicted)
        errors[latency] = {
            'no_prediction': track.errors_ahead(latency, track.poses),
            'straight_step': track.errors_ahead(latency, _straight_step(track, latency)),
            **by_model,
        }
    results = [
        {'latency_s': latency, 'method': method, **statistics(rows)}
        for latency, by_method in errors.items()
        for method, rows in by_method.items()
    ]
    return Evaluation(
        track, errors, {'recording': _describe(recording, replay), 'errors': results}
    )


def statistics(errors: Array) -> dict[str, float]:
    """Return the RMS and 95th percentile of Track.errors."""
    rms, high = np.sqrt(np.mean(errors**2, axis=0)), np.percentile(errors, 95, axis=0)
    return {
        'position_rms_m': float(rms[1]),
        'position_p95_m': float(high[1]),
        'yaw_rms_rad': float(rms[2]),
        'yaw_p95_rad': float(high[2]),
    }


def _straight_step(track: Track, latency: float) -> Array:
    (vx, vy, omega), theta = track.twists.T, track.poses[:, 2]
    velocity = (vx + 1j * vy) * np.exp(1j * theta)
    poses: Array = track.poses + np.column_stack((velocity.real, velocity.imag, omega)) * latency
    return poses


def _describe(recording: Recording, replay: Replay) -> dict[str, Any]:
    status, latencies = replay.status, recording.latencies
    return {
        'odometry': _describe_stream(recording.stamps * 1e-9),
        'commands': _describe_stream(recording.command_stamps * 1e-9),
        'latency_s': None
        if latencies is None
        else {'median': float(np.median(latencies)), 'p95': float(np.percentile(latencies, 95))},
        'faults': status.counts,
        'command_delay_s': status.command_delay,
        'warnings': replay.warnings(),
    }


def _describe_stream(t: Array) -> dict[str, Any] | None:
    intervals = np.diff(t)
    intervals = intervals[intervals > 0.0]
    if not len(intervals):
        return None
    gaps = intervals > max(0.3, 3.0 * float(np.median(intervals)))
    return {
        'messages': len(t),
        'duration_s': float(intervals.sum()),
        'rate_hz': float(1.0 / intervals[~gaps].mean()),
        'gaps': int(gaps.sum()),
        'longest_interval_s': float(intervals.max()),
    }
