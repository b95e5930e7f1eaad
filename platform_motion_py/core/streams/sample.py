"""What a track holds, and how it is read between its samples."""

from typing import NamedTuple

from ..adapters.planar import Reading
from ..math.geometry import Pose, State, Twist, advance, twist_between
from ..math.history import History

HISTORY_S = 20.0  # twice the greatest age of a localiser's pose, to learn from what preceded it

# A track's signal: the velocity by its poses, and for a localiser that by the wheels and gyro.
VELOCITY, REFERENCE = slice(0, 3), slice(3, 6)


class Sample(NamedTuple):
    """An accepted measurement, at time `t` in seconds."""

    t: float
    pose: Pose
    twist: Twist
    velocity: Twist  # the mean twist since the last sample, by the poses, less any correction
    segment: int  # rises at each gap and reset
    reading: Reading
    reference: Twist | None = None  # for a localiser, `velocity` by the wheels and the gyro


def interpolate(history: History[Sample], t: float) -> State | None:
    """Return the state at a time, or None before the oldest sample."""
    samples, index = history.items, history.index(t)
    if index < 0:
        return None
    before, after = samples[index], samples[min(index + 1, len(samples) - 1)]
    if t == before.t or after is before or after.segment != before.segment:
        return advance(before.pose, before.twist, t - before.t), before.twist
    share = (t - before.t) / (after.t - before.t)
    twist = Twist(*[a + share * (b - a) for a, b in zip(before.twist, after.twist, strict=True)])
    return advance(before.pose, twist_between(before.pose, after.pose, 1.0), share), twist
