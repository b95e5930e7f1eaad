"""Checks past predictions against the samples that later arrive."""

import collections
import math
from typing import NamedTuple

from ..math.geometry import advance, rotate, wrap
from ..model.protocol import State
from ..model.uncertainty import CHI2_95, Exposure, Uncertainty
from ..streams.screening import Sample

# Seconds between the predictions that are kept, since closer ones would tell little that is new:
# at first, while the covariance is still a guess, and after so many have been settled.
SPACING, SPARSE, SETTLED = 0.09, 0.19, 100


class Entry(NamedTuple):
    """The prediction for time `t`."""

    t: float
    state: State
    exposure: Exposure


class Ledger:
    """Holds predictions until a sample settles them, and learns their covariance from that."""

    def __init__(self) -> None:
        """Start with no predictions."""
        self.uncertainty = Uncertainty()
        self._open: collections.deque[Entry] = collections.deque(maxlen=2048)
        self._booked = self._settled = -math.inf
        self._count = 0

    def is_due(self, t: float) -> bool:
        """Tell whether a prediction for time `t` is worth making, only to check it."""
        return t - self._booked >= (SPACING if self._count < SETTLED else SPARSE)

    def book(self, entry: Entry) -> None:
        """Keep a prediction."""
        self._booked = entry.t
        self._open.append(entry)

    def void(self) -> None:
        """Drop the open predictions: after a reset or gap, nothing can fairly settle them."""
        self._open.clear()
        self._booked = -math.inf

    def settle(self, sample: Sample, interval: float, steps: tuple[float, float]) -> None:
        """Score the open prediction that is nearest to a sample, carried to the sample's time.

        Nothing is interpolated between samples, which may be seconds apart. `steps` is the
        resolution of their x and y.
        """
        due, last = [], sample.t + 0.5 * min(interval, SPACING)
        while self._open and self._open[0].t <= last:
            due.append(self._open.popleft())
        if not due:
            return
        t, (pose, twist), exposure = min(due, key=lambda entry: abs(entry.t - sample.t))
        pose = advance(pose, twist, sample.t - t)
        exposure = Exposure(max(0.0, exposure.horizon + sample.t - t), *exposure[1:])
        dx, dy, yaw = (
            pose.x - sample.pose.x,
            pose.y - sample.pose.y,
            wrap(pose.theta - sample.pose.theta),
        )
        # What the rounding of the sample can account for is in the covariance by other means.
        dx, dy = (
            math.copysign(max(0.0, abs(d) - 0.5 * step), d)
            for d, step in zip((dx, dy), steps, strict=True)
        )
        errors = [*rotate(dx, dy, -pose.theta), yaw]
        errors += [said - was for said, was in zip(twist, sample.twist, strict=True)]
        along, across, *_ = self.uncertainty.variances(exposure)
        inside = errors[0] ** 2 / along + errors[1] ** 2 / across <= CHI2_95
        elapsed, self._settled = min(max(sample.t - self._settled, 0.0), 1.0), sample.t
        self.uncertainty.learn(exposure, errors, inside, elapsed)
        self._count += 1
