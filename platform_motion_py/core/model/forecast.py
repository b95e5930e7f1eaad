"""Runs a model once, and returns a trajectory that any number of queries can read."""

import bisect
import itertools
import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ..math.geometry import State, Twist, advance, twist_between
from ..math.history import Array, Continued, Signal, means
from ..streams.sample import VELOCITY, Sample
from .adaptive import AdaptiveModel
from .inputs import PredictionInputs
from .kinematic import Ramps
from .physics import Value

# The model is evaluated at knots: a stride apart up to the present, and closer from there on.
STRIDE_S, KNOT_S = 0.2, 0.05


class Trajectory(Protocol):
    """Predicted motion from an anchor on."""

    def at(self, t: float) -> State:
        """Return the pose and the twist at a time."""


class Arc:
    """The exact arc of a sample's twist."""

    def __init__(self, anchor: Sample) -> None:
        """Start from a sample."""
        self._anchor = anchor

    def at(self, t: float) -> State:
        """Return the pose and the twist at a time."""
        start, pose, twist, *_ = self._anchor
        return advance(pose, twist, t - start), twist


class Spline:
    """Motion through knots, with a constant acceleration between them."""

    def __init__(self, anchor: Sample, horizons: list[float], outcomes: Array) -> None:
        """Take the mean twist up to each of the rising horizons, and the twist at it."""
        self._start, self._horizons = anchor.t, [0.0, *horizons]
        self._poses, self._twists = [anchor.pose], [anchor.twist]
        self._means: list[Sequence[float]] = []  # the mean twist between each two knots
        before, x, y, turn = 0.0, 0.0, 0.0, 0.0
        for horizon, ((vx, vy, omega), twist) in zip(horizons, outcomes.tolist(), strict=True):
            dt = horizon - before
            mean = (vx * horizon - x) / dt, (vy * horizon - y) / dt, (omega * horizon - turn) / dt
            before, x, y, turn = horizon, vx * horizon, vy * horizon, omega * horizon
            self._poses.append(advance(self._poses[-1], arc_twist(mean, twist, dt), dt))
            self._means.append(mean)
            self._twists.append(twist)

    def at(self, t: float) -> State:
        """Return the pose and the twist at a time."""
        horizons = self._horizons
        i = bisect.bisect(horizons, t - self._start, 1, len(horizons) - 1) - 1
        dt = t - self._start - horizons[i]
        left = 1.0 - dt / (horizons[i + 1] - horizons[i])
        (ax, ay, aw), (bx, by, bw), (x, y, turn) = (
            self._twists[i],
            self._twists[i + 1],
            self._means[i],
        )
        dx, dy, dw = left * (bx - ax), left * (by - ay), left * (bw - aw)
        twist, mean = (
            Twist(bx - dx, by - dy, bw - dw),
            (x - 0.5 * dx, y - 0.5 * dy, turn - 0.5 * dw),
        )
        return advance(self._poses[i], arc_twist(mean, twist, dt), dt), twist


def arc_twist(
    mean: Sequence[Value], last: Sequence[Value], dt: Value
) -> tuple[Value, Value, Value]:
    """Return the constant twist that moves as far as one that changes steadily from mean to last.

    This is the Magnus series to its second term. It works on floats and on arrays.
    """
    (x, y, turn), (vx, vy, omega) = mean, last
    return x + dt / 6.0 * (omega * y - turn * vy), y + dt / 6.0 * (turn * vx - omega * x), turn


def forecast(
    name: str, model: AdaptiveModel[Any], inputs: PredictionInputs, present: float, until: float
) -> Trajectory:
    """Return the named model's trajectory up to the time `until`. It has a knot at `present`."""
    anchor = inputs.anchor
    if name == 'adaptive':
        horizons = _knots(present - anchor.t, until - anchor.t)
        return Spline(anchor, horizons, model.outcomes(inputs, np.array(horizons)))
    if inputs.wheels:
        return _composition(anchor, inputs.wheels, until)
    return Ramps(inputs, until) if name == 'kinematic' else Arc(anchor)


def continued(wheels: Signal, anchor: Sample, trajectory: Trajectory, until: float) -> Signal:
    """Return the odometry's velocity: as measured up to its `anchor`, and as predicted after."""
    times = anchor.t + KNOT_S * np.arange(max(math.ceil((until - anchor.t) / KNOT_S), 1) + 1)
    poses = [anchor.pose, *(trajectory.at(t)[0] for t in times[1:].tolist())]
    steps = [twist_between(a, b, KNOT_S) for a, b in itertools.pairwise(poses)]
    return Continued(wheels, times[:-1], np.array(steps))


def _knots(present: float, until: float) -> list[float]:
    present = present if present > 1e-4 else KNOT_S
    strides = [STRIDE_S * i for i in range(1, math.ceil(present / STRIDE_S - 0.05))]
    count = max(math.ceil((until - present) / KNOT_S - 1e-6), 0)
    return strides + [present + KNOT_S * i for i in range(count + 1)]


def _composition(anchor: Sample, wheels: Signal, until: float) -> Spline:
    """Return what TF gives every robot: a late pose, moved by what the wheels did since."""
    horizons = KNOT_S * np.arange(1, max(math.ceil((until - anchor.t) / KNOT_S), 1) + 1)
    spans = np.array([(0.0 * horizons, horizons), (horizons - 0.025, horizons + 0.025)])
    outcomes = means(wheels, anchor.t + spans.transpose(2, 0, 1))[:, :, 0, VELOCITY]
    return Spline(
        anchor._replace(twist=Twist(*outcomes[0, 0].tolist())), horizons.tolist(), outcomes
    )
