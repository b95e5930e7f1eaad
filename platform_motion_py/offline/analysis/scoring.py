"""A recording's own later samples as the truth, and the errors of predictions against them."""

import array
import dataclasses
from collections.abc import Sequence

import numpy as np

from ...core import Pose, Twist
from ...core.config.errors import UserError
from ...core.math.history import Array
from ...core.replay import ReplayPredictor
from ...core.streams.timeline import LEAP, MAX_SKEW
from .pose_arrays import along_odometry
from .replay import Replay

WARM_UP_S = 1.0  # the start of a recording, which is not scored
CLOCK_JUMP_NS = 15 * 10**9  # stands in for a jump of the clock; more than any latency


@dataclasses.dataclass(frozen=True, slots=True)
class Track:
    """The accepted samples, which stand in for the truth."""

    start: int  # the stamp of time 0, ns
    t: Array  # s; it goes on rising where the clock was set back
    poses: Array  # (n, 3), with theta unwrapped
    twists: Array  # (n, 3)
    breaks: Array  # how many gaps and resets came before each sample
    dense: tuple[Array, Array] | None = None  # times and poses that fill in between the samples

    def at(self, when: Array) -> Array:
        """Return the poses at these times."""
        t, poses = self.dense or (self.t, self.poses)
        return np.column_stack([np.interp(when, t, axis) for axis in poses.T])

    def along(self, odometry: 'Track') -> 'Track':
        """Return a localiser's track that follows the odometry between its own samples."""
        dense = along_odometry(self.t, self.poses, odometry.t, odometry.poses, odometry.breaks)
        return dataclasses.replace(self, dense=dense)

    def errors(self, when: Array, predicted: Array) -> Array:
        """Return rows of (t, position error, yaw error) for the poses predicted for `when`."""
        scored = (when > self.t[0] + WARM_UP_S) & (when <= self.t[-1])
        scored &= self.breaks_at(when) % 1 == 0
        if not scored.any():
            raise UserError('the recording is too short to score')
        return pose_errors(when[scored], predicted[scored], self.at(when[scored]))

    def errors_ahead(self, latency: float, predicted: Array) -> Array:
        """Return `errors` for a pose predicted from each sample, unless a break follows it."""
        known = (self.breaks_at(self.t + latency) == self.breaks) & ~np.isnan(predicted[:, 0])
        return self.errors(self.t[known] + latency, predicted[known])

    def breaks_at(self, when: Array) -> Array:
        """Return the count of breaks, which is fractional inside one."""
        return np.asarray(np.interp(when, self.t, self.breaks))


class ElapsedTime:
    """Seconds since a pass began, which go on rising where its clock jumps."""

    def __init__(self) -> None:
        """Start at the first arrival."""
        self.origin, self.jumps = 0, 0
        self._now: int | None = None

    def advance(self, now: int) -> None:
        """Move on to the next arrival, in ns."""
        if self._now is None:
            self.origin = now
        elif not -MAX_SKEW * 1e9 <= now - self._now <= LEAP:
            self.origin += now - self._now - CLOCK_JUMP_NS
            self.jumps += 1
        self._now = now

    def seconds(self, stamp: int) -> float:
        """Return the time of a stamp on the clock as it now is."""
        return (stamp - self.origin) * 1e-9


class SampleLog:
    """The samples of one track, in the order in which a pass meets them."""

    def __init__(self) -> None:
        """Start empty."""
        self._rows = array.array('d')

    def add(self, t: float, arrival: float, pose: Pose, twist: Twist, segment: float) -> None:
        """Append a sample. Its `segment` differs from the last one's after a break."""
        self._rows.extend((t, arrival, *pose, *twist, segment))

    @property
    def table(self) -> Array:
        """Rows of t, arrival, pose, twist and segment."""
        return np.frombuffer(self._rows).reshape(-1, 9)


def track_of(table: Array, start: int) -> Track:
    """Return the track of a log's rows, whose times rise."""
    poses = np.column_stack((table[:, 2:4], np.unwrap(table[:, 4])))
    breaks = np.cumsum(np.diff(table[:, 8], prepend=table[0, 8]) != 0)
    return Track(start, table[:, 0], poses, table[:, 5:8], breaks)


def predict_from_samples(
    replay: Replay[ReplayPredictor], latencies: Sequence[float], spacing: float = 0.0
) -> tuple[Track, Array]:
    """Return the track, and the poses predicted from it as (sample, model, latency, 3).

    The latencies rise, and the pass is at the last or later. It serves them all, as long as the
    commands are its only other input: none that comes after an instant bears on that instant.
    It predicts from samples at least `spacing` seconds apart, and gives NaN for the rest.
    """
    predictor, ahead = replay.predictor, [round(latency * 1e6) * 1000 for latency in latencies]
    elapsed, logs, poses = ElapsedTime(), (SampleLog(), SampleLog()), array.array('d')
    sources, count, latest, due = array.array('q'), 0, [-np.inf, -np.inf], -np.inf
    for event, accepted in replay.deliveries():
        elapsed.advance(event.now)
        late = event.is_of(replay.late)
        if not (accepted and (late or event.is_of('odom'))):
            continue
        stamp, sample = predictor.newest(in_map=late and replay.localised)
        if sample is None or (t := elapsed.seconds(stamp)) <= latest[late]:
            continue
        latest[late] = t
        logs[late].add(t, 0.0, sample.pose, sample.twist, sample.segment + 1e9 * elapsed.jumps)
        if late and t >= due and (found := predictor.poses(event.now, [stamp + h for h in ahead])):
            sources.append(count)
            poses.extend(value for pose in found for value in pose)
            due = t + spacing
        count += late
    if not sources:
        raise replay.failure()
    odometry, table = (log.table.copy() for log in logs)
    zero = table[0, 0]
    odometry[:, 0] -= zero
    table[:, 0] -= zero
    track = track_of(table, replay.start + round(zero * 1e9))
    answers = np.frombuffer(poses).reshape(len(sources), -1, len(latencies), 3)
    predicted = np.full((count, *answers.shape[1:]), np.nan)
    predicted[np.array(sources)] = answers
    return track.along(track_of(odometry, track.start)) if len(odometry) else track, predicted


def pose_errors(when: Array, poses: Array, truth: Array) -> Array:
    """Return rows of (t, position error, yaw error)."""
    dx, dy, yaw = (poses - truth).T
    return np.column_stack((when, np.hypot(dx, dy), np.abs(np.angle(np.exp(1j * yaw)))))


def statistics(errors: Array) -> dict[str, float]:
    """Return the RMS and the 95th percentile of `pose_errors`."""
    rms, high = np.sqrt(np.mean(errors**2, axis=0)), np.percentile(errors, 95, axis=0)
    return {
        'position_rms_m': float(rms[1]),
        'position_p95_m': float(high[1]),
        'yaw_rms_rad': float(rms[2]),
        'yaw_p95_rad': float(high[2]),
    }
