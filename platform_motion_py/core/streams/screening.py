"""Judges whether a pose continues a track, and whether a reported velocity can be believed."""

import math
from typing import NamedTuple

import numpy as np

from ..adapters.planar import Reading
from ..math.geometry import Pose, Twist, advance
from .gate import CLEAR, Gate

MAX_TWIST = Twist(200.0, 200.0, 50.0)  # no ground vehicle goes or turns faster
DISTINCT = 0.25  # of the distance between two tracks, within which a pose is clearly of one
COARSE = 0.002  # m; a finer resolution is lost in any source's noise


class Sample(NamedTuple):
    """A reading that passed screening, at time `t` in seconds."""

    t: float
    pose: Pose
    twist: Twist
    travel: Twist  # the mean twist since the last sample, by the poses, less any correction
    run: int  # rises at each gap and reset
    reading: Reading
    guided: Twist | None = None  # a localiser's `travel` as the wheels and the gyro had it


class Miss(NamedTuple):
    """How far a pose landed from where it was expected, and the most that is no jump: m, rad."""

    distance: float
    farthest: float
    turn: float
    most: float

    @property
    def is_jump(self) -> bool:
        """Whether it is too far."""
        return self.distance > self.farthest or self.turn > self.most

    def dwarfs(self, other: 'Miss') -> bool:
        """Tell whether this miss is far larger than another, on an axis where it is a jump."""
        return (self.distance > self.farthest and other.distance < DISTINCT * self.distance) or (
            self.turn > self.most and other.turn < DISTINCT * self.turn
        )


class Tolerance:
    """How far a pose may land from where it was expected, in position or in yaw.

    The constants are generous physical bounds. On top of them comes this source's own scatter,
    so that a noisy source is believed as it is.
    """

    def __init__(self, *, floor: float, step: float, acceleration: float) -> None:
        """Take the least miss that counts, and the largest sudden and steady change of speed."""
        self._jumps = Gate()  # of the miss from where the last twist leads
        self._floor = floor
        self._step = step
        self._acceleration = acceleration
        self._corrections = Gate(floor)  # of the miss from what the rates say
        self._slipped = self._travelled = 10.0 * floor  # lately, by wheels that may slip

    @property
    def scatter(self) -> float:
        """The usual miss, in m or rad."""
        return self._jumps.scale

    def allowed(self, speed: float, reported_change: float, dt: float) -> float:
        """Return the largest miss after `dt` that is no jump."""
        # A stamp that is off by 20 ms moves the pose as well, hence the term in speed alone.
        allowed = self._jumps.limit(self._floor) + speed * (0.02 + 0.3 * dt)
        return allowed + (min(reported_change, self._step) + 0.5 * self._acceleration * dt) * dt

    def learn(self, miss: float, allowed: float) -> None:
        """Take the miss of a pose that is this source's own."""
        self._jumps.learn(miss, 2.0 * allowed)

    def is_correction(self, miss: float, doubt: float, travel: float = 0.0) -> bool:
        """Judge a pose by its `miss` from where the rates lead, give or take `doubt`.

        Of a `travel` by wheels, up to all is in doubt too, until they have shown better.
        """
        margin = 0.5 * self._floor + doubt
        if travel > self._floor:
            margin += min(1.0, 0.5 * CLEAR * self._slipped / self._travelled) * travel
            self._slipped += 0.05 * (min(miss, travel) - self._slipped)
            self._travelled += 0.05 * (travel - self._travelled)
        return not self._corrections.passes(miss, margin)

    def is_spike(self, miss: float, dt: float) -> bool:
        """Judge a reported velocity by its `miss` from the nearest of what else is known."""
        margin = 0.2 * self._step + self._acceleration * min(dt, 0.2)
        return miss * dt > self._jumps.limit(margin * dt)


class Screen:
    """The tolerances of one source."""

    def __init__(self) -> None:
        """Start with no scatter."""
        self.position = Tolerance(floor=0.01, step=3.0, acceleration=10.0)
        self.yaw = Tolerance(floor=0.02, step=8.0, acceleration=40.0)

    def by_twist(self, last: Sample, dt: float, reading: Reading, travel: Twist) -> Miss:
        """Judge the `travel` to a reading by how the source itself was moving."""
        (x, y, turn), (old_x, old_y, old_turn), paced = travel, last.twist, last.travel
        vx, vy, omega = reading.twist
        # With no twist to announce it, a leap in speed is less likely than a step of the pose.
        change = 0.0 if vx is None else math.hypot(vx - old_x, (vy or 0.0) - old_y)
        return Miss(
            min(math.hypot(x - old_x, y - old_y), math.hypot(x - paced.vx, y - paced.vy)) * dt,
            self.position.allowed(math.hypot(old_x, old_y), change, dt),
            min(abs(turn - old_turn), abs(turn - paced.omega)) * dt,
            self.yaw.allowed(
                abs(old_turn), math.inf if omega is None else abs(omega - old_turn), dt
            ),
        )

    def by_wheels(self, wheels: Twist, dt: float, travel: Twist) -> Miss:
        """Judge a localiser's `travel` by the wheels' mean twist over the same time."""
        # Wheels can be wrong by half, but they do not miss an acceleration.
        speed, turn, brief = math.hypot(wheels.vx, wheels.vy), abs(wheels.omega), min(dt, 0.1)
        return Miss(
            math.hypot(travel.vx - wheels.vx, travel.vy - wheels.vy) * dt,
            self.position.allowed(speed, 0.0, brief) + 0.5 * speed * dt,
            abs(travel.omega - wheels.omega) * dt,
            self.yaw.allowed(turn, 0.0, brief) + 0.5 * turn * dt,
        )

    def learn(self, miss: Miss) -> None:
        """Take the miss of a pose that is this source's own."""
        self.position.learn(miss.distance, miss.farthest)
        self.yaw.learn(miss.turn, miss.most)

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
