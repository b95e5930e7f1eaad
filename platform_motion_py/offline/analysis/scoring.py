"""Predictions set against the samples that came later."""

import array
import dataclasses
from collections.abc import Sequence

import numpy as np

from ...core.config.errors import UserError
from ...core.spatial.history import Array
from ...core.survey import Survey
from .replay import Replay

WARM_UP = 1.0  # s at the start that are not scored


@dataclasses.dataclass(frozen=True, slots=True)
class Track:
    """The samples that passed screening, which stand in for the truth."""

    start: int  # the first sample's stamp, ns
    t: Array  # s since the first sample; it goes on rising where the clock was set back
    poses: Array  # (n, 3), with theta unwrapped
    twists: Array  # (n, 3)
    breaks: Array  # how many gaps and resets came before each sample

    def at(self, when: Array) -> Array:
        """Return the poses at these times."""
        return np.column_stack([np.interp(when, self.t, axis) for axis in self.poses.T])

    def errors(self, when: Array, predicted: Array) -> Array:
        """Return rows of (t, position error, yaw error) for the poses predicted for `when`."""
        scored = (when > WARM_UP) & (when <= self.t[-1]) & (self._breaks_at(when) % 1 == 0)
        if not scored.any():
            raise UserError('the recording is too short to score')
        dx, dy, yaw = (predicted[scored] - self.at(when[scored])).T
        return np.column_stack(
            (when[scored], np.hypot(dx, dy), np.abs(np.angle(np.exp(1j * yaw))))
        )

    def errors_ahead(self, latency: float, predicted: Array) -> Array:
        """Return `errors` for a pose predicted from each sample, unless a break follows it."""
        unbroken = self.unbroken(latency)
        return self.errors(self.t[unbroken] + latency, predicted[unbroken])

    def unbroken(self, span: float) -> Array:
        """Tell for each sample whether the track goes on from it for so long with no break."""
        return np.asarray(self._breaks_at(self.t + span) == self.breaks)

    def _breaks_at(self, when: Array) -> Array:
        """Return the count of breaks, which is fractional inside one."""
        return np.asarray(np.interp(when, self.t, self.breaks))


def predict(replay: Replay[Survey], latencies: Sequence[float]) -> tuple[Track, Array]:
    """Return the track, and the poses predicted from it as (sample, model, latency, 3).

    The latencies rise, and the pass is at the last. It serves the others too, as long as the
    commands are its only other input: none that comes after an instant bears on that instant.
    """
    survey, ahead = replay.predictor, [round(latency * 1e6) * 1000 for latency in latencies]
    rows, poses = array.array('d'), array.array('d')
    t, start, previous, run = 0.0, 0, None, -1
    for now, used in replay.deliveries():
        stamp, sample = survey.newest if used else (0, None)
        if not sample or stamp == previous:
            continue
        if not (found := survey.poses(now, [stamp + h for h in ahead])):
            continue
        if previous is None:
            start = stamp
        else:
            t += (stamp - previous) * 1e-9 if stamp > previous else 1.0
        broken = sample.run != run or stamp < (previous or 0)
        rows.extend((t, *sample.pose, *sample.twist, broken))
        previous, run = stamp, sample.run
        for pose in found:
            poses.extend(pose)
    if previous is None:
        raise replay.failure()
    table = np.frombuffer(rows).reshape(-1, 8)
    table[:, 3] = np.unwrap(table[:, 3])
    track = Track(start, table[:, 0], table[:, 1:4], table[:, 4:7], np.cumsum(table[:, 7]))
    return track, np.frombuffer(poses).reshape(len(table), -1, len(latencies), 3)


def statistics(errors: Array) -> dict[str, float]:
    """Return the RMS and 95th percentile of Track.errors."""
    rms, high = np.sqrt(np.mean(errors**2, axis=0)), np.percentile(errors, 95, axis=0)
    return {
        'position_rms_m': float(rms[1]),
        'position_p95_m': float(high[1]),
        'yaw_rms_rad': float(rms[2]),
        'yaw_p95_rad': float(high[2]),
    }
