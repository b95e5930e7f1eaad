"""Recognises a car that is sent its steering angle in `angular.z`."""

import math

from .agreement import CHUNK
from .commands import Commands
from .screening import Sample

LEAST = 0.05  # rad or rad/s; a smaller command shows nothing
KEEP = 0.97  # share of the evidence that outlives a chunk
ENOUGH = 12.0  # chunks, of which one that is like the last counts for REPEAT
REPEAT = 0.1
WIDEST = 1.2  # rad; a larger command is no steering angle
BETTER = 0.25  # the residual as a car, over that as a yaw rate
EXPLAINED = 0.95  # share of the turning that the car must explain
REACTION = 0.3  # s for which a command must have stood


class SteeringCheck:
    """Fits the yaw rate to the command as a rate, and to it as an angle times the speed."""

    def __init__(self) -> None:
        """Start with no evidence."""
        self._due, self._last = -math.inf, (0.0, 0.0)
        # The count and turn^2; then for each reading, its square and its product with the turn.
        self._sums = [0.0] * 6

    def wheelbase(self, sample: Sample, commands: Commands, dead_time: float) -> float | None:
        """Take a sample. Return the wheelbase that the motion shows, if commands are angles."""
        if 0.0 < self._due - sample.t <= CHUNK or commands.steered:
            return None
        self._due, t = sample.t + 0.5 * CHUNK, sample.t - dead_time
        now, before = (commands.at(when) for when in (t, t - REACTION))
        if now is None or before is None:
            return None
        rate, earlier = now.twist.omega, before.twist.omega
        if abs(rate) > WIDEST:
            self._sums = [0.0] * 6
        if not LEAST < abs(rate) <= WIDEST or abs(rate - earlier) > 0.3 * abs(rate):
            return None
        speed, _, turn = sample.twist
        angle = speed * math.tan(rate)
        terms = 1.0, turn * turn, rate * rate, rate * turn, angle * angle, angle * turn
        weight = REPEAT if math.dist(self._last, (speed, rate)) < 0.15 * abs(speed) else 1.0
        self._last = self._last if weight == REPEAT else (speed, rate)
        self._sums = [
            KEEP**weight * old + weight * new for old, new in zip(self._sums, terms, strict=True)
        ]
        count, turns, rates, by_rate, angles, by_angle = self._sums
        if count < ENOUGH or by_angle <= 1e-6:
            return None
        as_rate, as_angle = turns - by_rate**2 / rates, turns - by_angle**2 / angles
        clear = (
            as_angle < min(BETTER * as_rate, (1.0 - EXPLAINED) * turns) and as_rate > 0.02 * turns
        )
        return angles / by_angle if clear else None
