"""Judges whether a pose continues a track, and whether a reported velocity can be believed."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..messages.planar import Reading
from ..spatial.geometry import Pose, Twist, advance, twist_between

MAX_TWIST = Twist(200.0, 200.0, 50.0)  # no ground vehicle goes or turns faster
CLEAR = 6.0  # times its own usual scatter, from which a source's miss is not noise
COARSE = 0.002  # m; a finer resolution is lost in any source's noise

Guide = Callable[[float, float], Twist | None]  # another sensor's mean twist between two times


class Sample(NamedTuple):
    """A reading that passed screening, at time `t` in seconds."""

    t: float
    pose: Pose
    twist: Twist
    travel: Twist  # the mean twist since the last sample, by the poses, less any correction
    run: int  # rises at each gap and reset
    reading: Reading
    guided: Twist | None = None  # a localiser's `travel` as the wheels and the gyro had it


class Tolerance:
    """How far a pose may land from where it was expected, in position or in yaw.

    The constants are generous physical bounds. On top of them comes this source's own scatter,
    so that a noisy source is believed as it is.
    """

    def __init__(self, *, floor: float, step: float, acceleration: float) -> None:
        """Take the least miss that counts, and the largest sudden and steady change of speed."""
        self.scatter = 0.0  # the usual miss, m or rad
        self._floor = floor
        self._step = step
        self._acceleration = acceleration
        self._slip = floor  # the usual miss from what the rates say
        self._slipped = self._travelled = 10.0 * floor  # lately, by wheels that may slip

    def allowed(self, speed: float, reported_change: float, dt: float) -> float:
        """Return the largest miss after `dt` that is no jump."""
        # A stamp that is off by 20 ms moves the pose as well, hence the term in speed alone.
        allowed = self._floor + CLEAR * self.scatter + speed * (0.02 + 0.3 * dt)
        return allowed + (min(reported_change, self._step) + 0.5 * self._acceleration * dt) * dt

    def learn(self, miss: float, allowed: float) -> None:
        """Take the miss of a pose that is this source's own."""
        self.scatter += 0.05 * (min(miss, 2.0 * allowed) - self.scatter)

    def is_correction(self, miss: float, doubt: float, travel: float = 0.0) -> bool:
        """Judge a pose by its `miss` from where the rates lead, give or take `doubt`.

        Of a `travel` by wheels, up to all is in doubt too, until they have shown better.
        """
        allowed = 0.5 * self._floor + CLEAR * self._slip + doubt
        if travel > self._floor:
            allowed += min(1.0, 0.5 * CLEAR * self._slipped / self._travelled) * travel
            self._slipped += 0.05 * (min(miss, travel) - self._slipped)
            self._travelled += 0.05 * (travel - self._travelled)
        self._slip += 0.05 * (min(miss, allowed) - self._slip)
        return miss > allowed

    def is_spike(self, miss: float, dt: float) -> bool:
        """Judge a reported velocity by its `miss` from the nearest of what else is known."""
        allowed = 0.2 * self._step + self._acceleration * min(dt, 0.2) + CLEAR * self.scatter / dt
        return miss > allowed


class Screen:
    """The tolerances of one source."""

    def __init__(self) -> None:
        """Start with no scatter."""
        self.position = Tolerance(floor=0.01, step=3.0, acceleration=10.0)
        self.yaw = Tolerance(floor=0.02, step=8.0, acceleration=40.0)

    def misses(
        self, last: Sample, dt: float, travel: Twist, reading: Reading, guide: Twist | None
    ) -> tuple[float, float, float, float]:
        """Return the miss in position and the largest that is no jump, then the same for yaw.

        The `guide` is the mean twist since the last sample by another sensor, if there is one.
        """
        x, y, turn = travel
        if guide:
            # Wheels can be wrong by half, but they do not miss an acceleration.
            speed, brief = math.hypot(guide.vx, guide.vy), min(dt, 0.1)
            return (
                math.hypot(x - guide.vx, y - guide.vy) * dt,
                self.position.allowed(speed, 0.0, brief) + 0.5 * speed * dt,
                abs(turn - guide.omega) * dt,
                self.yaw.allowed(abs(guide.omega), 0.0, brief) + 0.5 * abs(guide.omega) * dt,
            )
        (old_x, old_y, old_turn), paced, (vx, vy, omega) = last.twist, last.travel, reading.twist
        change = math.inf if vx is None else math.hypot(vx - old_x, (vy or 0.0) - old_y)
        return (
            min(math.hypot(x - old_x, y - old_y), math.hypot(x - paced.vx, y - paced.vy)) * dt,
            self.position.allowed(math.hypot(old_x, old_y), change, dt),
            min(abs(turn - old_turn), abs(turn - paced.omega)) * dt,
            self.yaw.allowed(
                abs(old_turn), math.inf if omega is None else abs(omega - old_turn), dt
            ),
        )

    def continues(self, last: Sample, t: float, reading: Reading, guide: Twist | None) -> bool:
        """Tell whether a reading could follow that sample."""
        dt = max(t - last.t, 1e-3)
        travel = twist_between(last.pose, reading.pose, dt)
        far, farthest, turned, most = self.misses(last, dt, travel, reading, guide)
        return far <= farthest and turned <= most

    def without_correction(
        self, travel: Twist, before: Twist, after: Twist, dt: float, *, slipping: bool = False
    ) -> Twist:
        """Return the travel, or what the twists at its ends say where the pose was corrected.

        They are `slipping` if they are another sensor's than the poses.
        """
        (x, y, turn), (ax, ay, aw), (bx, by, bw) = travel, before, after
        vx, vy, omega = 0.5 * (ax + bx), 0.5 * (ay + by), 0.5 * (aw + bw)
        doubt, span = math.hypot(ax - bx, ay - by) * dt, dt * slipping
        if self.position.is_correction(
            math.hypot(x - vx, y - vy) * dt, doubt, math.hypot(vx, vy) * span
        ):
            x, y = vx, vy
        if self.yaw.is_correction(abs(turn - omega) * dt, abs(aw - bw) * dt, abs(omega) * span):
            turn = omega
        return Twist(x, y, turn)


def resolution(pose: Pose) -> tuple[float, float]:
    """Return the steps in which x and y can change, if they went through float32; else zeros."""
    x, y, _ = pose
    if abs(x) + abs(y) < COARSE * 2**22 or float(np.float32(x)) != x or float(np.float32(y)) != y:
        return 0.0, 0.0
    return float(np.spacing(np.float32(abs(x)))), float(np.spacing(np.float32(abs(y))))


def refined(pose: Pose, steps: tuple[float, float], last: Sample, t: float, twist: Twist) -> Pose:
    """Return where the twist leads, held within what rounds to the reported position."""
    (ax, ay, aw), (bx, by, bw) = last.twist, twist
    x, y, _ = advance(last.pose, (0.5 * (ax + bx), 0.5 * (ay + by), 0.5 * (aw + bw)), t - last.t)
    return Pose(
        max(pose.x - 0.5 * steps[0], min(x, pose.x + 0.5 * steps[0])),
        max(pose.y - 0.5 * steps[1], min(y, pose.y + 0.5 * steps[1])),
        pose.theta,
    )
