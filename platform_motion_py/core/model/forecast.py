"""Runs a model once, and returns a trajectory that any number of queries can read."""

import bisect
import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ..math.geometry import State, Twist, advance
from ..math.history import Continued, History, Signal
from ..streams.sample import VELOCITY, Sample
from .adaptive import AdaptiveModel
from .horizons import KNOT_S, knots
from .inputs import PredictionInputs
from .kinematic import Ramps
from .physics import Outcome, Value


class Trajectory(Protocol):
    """Predicted motion from an anchor on."""

    def at(self, t: float) -> State:
        """Return the pose and the twist at a time."""

    def velocity(self, t: float) -> Sequence[float]:
        """Return the twist at a time by the poses, which may differ from that to be reported."""


class Arc:
    """The exact arc of a sample's twist."""

    def __init__(self, anchor: Sample) -> None:
        """Start from a sample."""
        self._anchor = anchor

    def at(self, t: float) -> State:
        """Return the pose and the twist at a time."""
        start, pose, twist, *_ = self._anchor
        return advance(pose, twist, t - start), twist

    def velocity(self, t: float) -> Sequence[float]:
        """Return the twist at a time."""
        return self._anchor.twist


class Spline:
    """Motion through knots, with a constant acceleration between them."""

    def __init__(self, anchor: Sample, horizons: Sequence[float], outcomes: list[Outcome]) -> None:
        """Take the outcome at each of the rising horizons."""
        self._start, self._horizons = anchor.t, [0.0, *horizons]
        self._poses = [anchor.pose]
        self._twists: list[Sequence[float]] = [anchor.twist]
        self._means: list[Sequence[float]] = []  # the mean twist between each two knots
        before, x, y, turn = 0.0, 0.0, 0.0, 0.0
        for horizon, ((vx, vy, omega), twist) in zip(horizons, outcomes, strict=True):
            dt = horizon - before
            mean = (vx * horizon - x) / dt, (vy * horizon - y) / dt, (omega * horizon - turn) / dt
            before, x, y, turn = horizon, vx * horizon, vy * horizon, omega * horizon
            if horizon < horizons[-1]:  # Only an interval's first pose is read.
                self._poses.append(advance(self._poses[-1], arc_twist(mean, twist, dt), dt))
            self._means.append(mean)
            self._twists.append(twist)

    def at(self, t: float) -> State:
        """Return the pose and the twist at a time."""
        horizons = self._horizons
        i = bisect.bisect(horizons, t - self._start, 1, len(horizons) - 1) - 1
        dt = t - self._start - horizons[i]
        left = 1.0 - dt / (horizons[i + 1] - horizons[i])
        (ax, ay, aw), (bx, by, bw) = self._twists[i : i + 2]
        x, y, turn = self._means[i]
        dx, dy, dw = left * (bx - ax), left * (by - ay), left * (bw - aw)
        twist = Twist(bx - dx, by - dy, bw - dw)
        mean = x - 0.5 * dx, y - 0.5 * dy, turn - 0.5 * dw
        return advance(self._poses[i], arc_twist(mean, twist, dt), dt), twist

    def velocity(self, t: float) -> Sequence[float]:
        """Return the twist at a time by the poses, which may differ from that to be reported."""
        horizons = self._horizons
        i = bisect.bisect(horizons, t - self._start, 1, len(horizons) - 1) - 1
        share = (t - self._start - horizons[i]) / (horizons[i + 1] - horizons[i]) - 0.5
        (ax, ay, aw), (bx, by, bw) = self._twists[i : i + 2]
        x, y, turn = self._means[i]
        return x + share * (bx - ax), y + share * (by - ay), turn + share * (bw - aw)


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
        horizons = knots(present - anchor.t, until - anchor.t)
        return Spline(anchor, horizons, model.outcomes(inputs, horizons))
    if inputs.wheels:
        return _composition(anchor, inputs.wheels, until)
    return Ramps(inputs, until) if name == 'kinematic' else Arc(anchor)


def continued(
    wheels: History[Sample], anchor: Sample, trajectory: Trajectory, until: float
) -> Signal:
    """Return the odometry's velocity: as measured up to its `anchor`, and as predicted after."""
    starts = [anchor.t + KNOT_S * i for i in range(math.ceil((until - anchor.t) / KNOT_S) or 1)]
    steps = [trajectory.velocity(t + 0.5 * KNOT_S) for t in starts]
    return Continued(wheels, starts, np.array(steps).T)


def _composition(anchor: Sample, wheels: Signal, until: float) -> Spline:
    """Return what TF gives every robot: a late pose, moved by what the wheels did since."""
    horizons = KNOT_S * np.arange(1, max(math.ceil((until - anchor.t) / KNOT_S), 1) + 1)
    spans = np.array([(0.0 * horizons, horizons), (horizons - 0.025, horizons + 0.025)])
    outcomes = wheels.means(anchor.t + spans.swapaxes(0, 1))[VELOCITY, 0].T.tolist()
    return Spline(anchor._replace(twist=Twist(*outcomes[0][0])), horizons.tolist(), outcomes)
