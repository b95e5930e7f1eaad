"""Tests whether a pose continues a track, and whether a reported velocity is plausible."""

import math
from typing import NamedTuple

from ..adapters.planar import Reading
from ..math.gate import NOISE_FACTOR, Gate
from ..math.geometry import Twist
from .sample import Sample

MAX_TWIST = Twist(200.0, 200.0, 50.0)  # no ground vehicle goes or turns faster
STAMP_ERROR_S = 0.02
DISTINCT = 0.25  # a residual this much smaller than another clearly fits better


class Residual(NamedTuple):
    """How far a pose is from where it was expected, and the gate's limits: m and rad."""

    distance: float
    max_distance: float
    turn: float
    max_turn: float

    @property
    def is_outlier(self) -> bool:
        """Whether it is outside the gate."""
        return self.distance > self.max_distance or self.turn > self.max_turn

    def dwarfs(self, other: 'Residual') -> bool:
        """Return whether it is far larger than another, on an axis where it is an outlier."""
        far = self.distance > self.max_distance and other.distance < DISTINCT * self.distance
        return far or (self.turn > self.max_turn and other.turn < DISTINCT * self.turn)


class Tolerance:
    """The gates for position or for yaw: generous physical bounds, plus the source's noise."""

    def __init__(self, *, floor: float, velocity_step: float, acceleration: float) -> None:
        """Take the least residual that counts, and the largest sudden and steady speed change."""
        self.jumps = Gate()  # on the residual from where the last twist leads
        self._floor = floor
        self._velocity_step = velocity_step
        self._acceleration = acceleration
        self._corrections = Gate(floor)  # on the residual from the reported rates
        self._slipped, self._driven = Gate(10.0 * floor), Gate(10.0 * floor)  # running means

    def limit(self, speed: float, reported_change: float, dt: float) -> float:
        """Return the largest residual after `dt` that is not a jump."""
        change = min(reported_change, self._velocity_step) + 0.5 * self._acceleration * dt
        return self.jumps.limit(self._floor) + speed * (STAMP_ERROR_S + 0.3 * dt) + change * dt

    def is_correction(self, residual: float, margin: float, driven: float) -> bool:
        """Return whether a small `residual` from the rates is a filter's update, and not motion.

        Of the distance `driven` by wheels, as much may be slip as they have lately shown.
        """
        margin += 0.5 * self._floor
        if driven > self._floor:
            slip = 0.5 * NOISE_FACTOR * self._slipped.scale / self._driven.scale
            margin += min(1.0, slip) * driven
            self._slipped.learn(residual, driven)
            self._driven.learn(driven, driven)
        return not self._corrections.passes(residual, margin)

    def is_spike(self, residual: float, dt: float) -> bool:
        """Test a reported velocity by its `residual` from the nearest other estimate."""
        margin = 0.2 * self._velocity_step + self._acceleration * min(dt, 0.2)
        return residual * dt > self.jumps.limit(margin * dt)


class PoseGate:
    """The tolerances of one source."""

    def __init__(self) -> None:
        """Start with no noise."""
        self.position = Tolerance(floor=0.01, velocity_step=3.0, acceleration=10.0)
        self.yaw = Tolerance(floor=0.02, velocity_step=8.0, acceleration=40.0)

    def residual(
        self, last: Sample, dt: float, reading: Reading, velocity: Twist, wheels: Twist | None
    ) -> Residual:
        """Compare the `velocity` from `last` to a reading with the wheels', or else its own."""
        x, y, turn = velocity
        if wheels:  # They may be wrong by half, but they do not miss an acceleration.
            speed, rate = math.hypot(wheels.vx, wheels.vy), abs(wheels.omega)
            brief = min(dt, 0.1)
            return Residual(
                math.hypot(x - wheels.vx, y - wheels.vy) * dt,
                self.position.limit(speed, 0.0, brief) + 0.5 * speed * dt,
                abs(turn - wheels.omega) * dt,
                self.yaw.limit(rate, 0.0, brief) + 0.5 * rate * dt,
            )
        old_x, old_y, old_turn = last.twist
        vx, vy, omega = reading.twist
        before = last.velocity
        # With no twist to announce it, a leap in speed is less likely than a step of the pose.
        change = 0.0 if vx is None else math.hypot(vx - old_x, (vy or 0.0) - old_y)
        turn_change = math.inf if omega is None else abs(omega - old_turn)
        return Residual(
            min(math.hypot(x - old_x, y - old_y), math.hypot(x - before.vx, y - before.vy)) * dt,
            self.position.limit(math.hypot(old_x, old_y), change, dt),
            min(abs(turn - old_turn), abs(turn - before.omega)) * dt,
            self.yaw.limit(abs(old_turn), turn_change, dt),
        )

    def learn(self, residual: Residual) -> None:
        """Update the source's noise."""
        self.position.jumps.learn(residual.distance, 2.0 * residual.max_distance)
        self.yaw.jumps.learn(residual.turn, 2.0 * residual.max_turn)

    def without_correction(
        self, velocity: Twist, before: Twist, after: Twist, dt: float, *, may_slip: bool = False
    ) -> Twist:
        """Return the velocity by the poses; where the pose was corrected, that by the twists."""
        x, y, turn = velocity
        (ax, ay, aw), (bx, by, bw) = before, after
        vx, vy, omega = 0.5 * (ax + bx), 0.5 * (ay + by), 0.5 * (aw + bw)
        residual = math.hypot(x - vx, y - vy)
        margin = math.hypot(ax - bx, ay - by)
        span = dt if may_slip else 0.0
        if self.position.is_correction(residual * dt, margin * dt, math.hypot(vx, vy) * span):
            x, y = vx, vy
        if self.yaw.is_correction(abs(turn - omega) * dt, abs(aw - bw) * dt, abs(omega) * span):
            turn = omega
        return Twist(x, y, turn)
