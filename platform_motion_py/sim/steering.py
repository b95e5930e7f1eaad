"""Steers the simulated base along a sine, on a pose that is true, late or predicted."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable

import numpy as np

from ..core import Limits, Pose, Predictor, Twist
from ..core.delivery import delayed, deliver
from ..core.math.geometry import wrap
from ..core.math.history import Array
from .base import BaseModel, Commands, SimulatedBase, drive

AMPLITUDE, WAVELENGTH = 0.6, 6.0  # m
PERIOD = 0.05  # s between commands
START = 10**9  # ns; the time of the first event, since a stamp of 0 means "none"
# Quicker than the default limits say, so that the predictor has to find that out.
NIMBLE = BaseModel(
    limits=Limits(max_vel_x=1.5, acc_lim_x=2.5, max_vel_theta=2.0, acc_lim_theta=3.2),
    dead_time=0.08,
    lag=0.15,
)

Controller = Callable[[Pose], Twist]


def path(x: Array) -> tuple[Array, Array]:
    """Return the path's y and heading at these x."""
    phase = math.tau * x / WAVELENGTH
    return AMPLITUDE * np.sin(phase), np.arctan(AMPLITUDE * math.tau / WAVELENGTH * np.cos(phase))


def off_path(poses: Array) -> Array:
    """Return how far each of the poses (n, 2 or more) is to the left of the path, near it."""
    y, heading = path(poses[:, 0])
    return np.asarray((poses[:, 1] - y) * np.cos(heading))


@dataclasses.dataclass(frozen=True, slots=True)
class PurePursuit:
    """Drives the arc through the point of the path that is `distance` away."""

    distance: float = 0.55  # m
    speed: float = 1.0  # m/s

    def __call__(self, pose: Pose) -> Twist:
        """Return the command at this pose."""
        xs = pose.x + np.linspace(0.2, 1.0, 33) * self.distance
        reach = np.maximum.accumulate(np.hypot(xs - pose.x, path(xs)[0] - pose.y))
        x = np.interp(self.distance, reach, xs)
        dx, dy = float(x - pose.x), float(path(np.asarray(x))[0] - pose.y)
        bearing = math.atan2(dy, dx) - pose.theta
        return _turning(self.speed, 2.0 * self.speed * math.sin(bearing) / math.hypot(dx, dy))


@dataclasses.dataclass(frozen=True, slots=True)
class Regulator:
    """Turns as the path does, plus a spring and a damper on the distance from it."""

    stiffness: float = 2.0  # rad/s; the natural frequency of the error
    speed: float = 1.0  # m/s

    def __call__(self, pose: Pose) -> Twist:
        """Return the command at this pose."""
        heading, further = path(np.array([pose.x, pose.x + 1e-3]))[1].tolist()
        turn = self.speed * math.cos(heading) * (further - heading) / 1e-3
        turn -= self.stiffness**2 / self.speed * float(off_path(np.array([pose]))[0])
        return _turning(self.speed, turn - 1.4 * self.stiffness * wrap(pose.theta - heading))


def _turning(speed: float, turn: float) -> Twist:
    return Twist(speed, 0.0, max(-2.0, min(turn, 2.0)))


def placed(model: BaseModel, seed: int = 0) -> SimulatedBase:
    """Return a base at the start of the path, a little askew, that keeps its trail."""
    base = SimulatedBase(model, seed)
    base.pose, base.trail = Pose(0.0, 0.0, 0.35), []
    return base


def following(controller: Controller, locate: Callable[[float], Pose | None]) -> Commands:
    """Yield the controller's commands for ever, each from the pose that `locate` gives then."""

    def command(t: float) -> Twist:
        pose = locate(t)
        return controller(pose) if pose else Twist()

    return ((i * PERIOD, functools.partial(command, i * PERIOD)) for i in itertools.count())


def steer(
    predictor: Predictor | None,
    latency: float,
    *,
    controller: Controller = PurePursuit(),
    model: BaseModel = NIMBLE,
    duration: float = 25.0,
    late: bool = False,
    seed: int = 0,
) -> Array:
    """Return the trail, as rows of (t, x, y, theta), of a base steered on a predictor's pose.

    If `late`, it is steered on that predictor's newest odometry, and with none on the true pose.
    """
    base = placed(model, seed)

    def locate(t: float) -> Pose | None:
        if predictor is None:
            base.run_until(t)
            return base.pose
        known = predictor.odometry if late else predictor.predict(START + round(t * 1e6) * 1000)
        return known.pose if known else None

    for event in delayed(drive(base, following(controller, locate), 50.0, START), latency):
        if base.t > duration:
            break
        if predictor:
            deliver(predictor, event)
    return np.array(base.trail)[:, :4]


def tracking_error(trail: Array, since: float = 8.0) -> float:
    """Return the RMS distance from the path, from a time on, or over the later half if shorter."""
    times, poses = trail[:, 0], trail[:, 1:]
    distances = off_path(poses[times >= min(since, 0.5 * times[-1])])
    return float(np.sqrt(np.mean(distances**2)))
