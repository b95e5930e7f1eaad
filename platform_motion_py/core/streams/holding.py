"""Recognises a base that holds its last command for longer than `command_timeout` says."""

import math

from ..math.geometry import Twist
from .commands import Commands

GRACE = 1.0  # s past the timeout, by which a base that stops has clearly begun to
LEAST = 0.05  # m/s or rad/s; a smaller command shows nothing
HELD, STOPPED = 0.9, 0.5  # of the speed at the timeout
REACTION = 0.5  # s that a base takes to be seen stopping


class Holding:
    """Watches the speed along the last command, once no more come."""

    def __init__(self) -> None:
        """Start by believing the setting."""
        self.timeout: float | None = None  # s that the base has shown; 0 is never
        self._sent, self._speed, self._stopped = -math.inf, 0.0, False

    def observe(self, t: float, twist: Twist, commands: Commands, configured: float) -> bool:
        """Take the twist that answers the commands up to `t`; tell whether `timeout` changed."""
        sent, command = commands.last
        if command is None or not configured or t - sent < configured:
            return False
        if (size := math.hypot(*command.twist)) < LEAST:
            return False
        speed = sum(a * b for a, b in zip(twist, command.twist, strict=True)) / size
        if sent != self._sent:
            self._sent, self._speed, self._stopped = sent, speed, False
        # Something else that drives the base would not keep to the same twist.
        alike = speed > STOPPED * size and speed > HELD * math.hypot(*twist)
        before = self.timeout
        if before == 0.0 and self._speed > STOPPED * size and speed < STOPPED * self._speed:
            self.timeout, self._stopped = max(configured, t - sent - REACTION), True
        elif not alike or speed < HELD * self._speed:
            self._stopped |= t - sent > (before or configured) + GRACE
        elif not self._stopped and t - sent > (before or configured) + GRACE:
            self.timeout = 0.0
        self._speed = max(self._speed, min(speed, size))
        return self.timeout != before
