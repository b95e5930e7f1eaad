"""Continues a track's history past its newest sample, with states that were predicted."""

from collections.abc import Sequence

from ..math.geometry import Twist, twist_between
from ..math.history import History
from ..model.adaptive.tuning import TAPS
from ..model.protocol import State
from ..streams.dead_reckoning import DeadReckoning
from ..streams.screening import Sample

STEP = 0.1  # s between the predicted samples that continue a track
POSES_READ = 3.0  # s of its own track that a localiser's model may read, before its start
WHEELS_READ = float(TAPS[-1])  # and of the odometry


def continued_poses(
    history: History[Sample],
    times: Sequence[float],
    states: Sequence[State],
    reckoning: DeadReckoning,
) -> History[Sample]:
    """Return the end of a localiser's history, continued by these states."""
    result = history.fork(history.times[-1] - POSES_READ)
    for t, (pose, twist) in zip(times, states, strict=True):
        last = result.items[-1]
        travel = twist_between(last.pose, pose, t - last.t)
        sample = Sample(t, pose, twist, travel, last.run, last.reading)
        guided = reckoning.between(last.t, t) or travel
        result.append(t, sample, (*travel, *guided, 0.0, 0.0, 0.0), last.t)
    return result


def continued_wheels(
    history: History[Sample], since: float, times: Sequence[float], states: Sequence[State]
) -> History[Sample]:
    """Return what a model may read of the odometry from `since` on, continued by these states."""
    result, last = history.fork(since - WHEELS_READ), history.items[-1]
    for t, (pose, twist) in zip(times, states, strict=True):
        travel, start, half = (
            twist_between(last.pose, pose, t - last.t),
            last.t,
            0.5 * (t - last.t),
        )
        if half > 0.5 * STEP + 1e-6:  # In two halves, so that the later is near the last twist.
            late = Twist(*[0.5 * (mean + end) for mean, end in zip(travel, twist, strict=True)])
            early = Twist(*[2.0 * mean - then for mean, then in zip(travel, late, strict=True)])
            result.append(t - half, last, (*early, *travel, 0.0, 0.0, 0.0), start)
            start, travel = t - half, late
        last = Sample(t, pose, twist, travel, last.run, last.reading)
        result.append(t, last, (*travel, *twist, 0.0, 0.0, 0.0), start)
    return result
