"""Notices messages that bring no news, whatever their stamps say."""

import math

from ..adapters.message import PlatformMotionMessage, stamp_of
from ..adapters.planar import Reading
from ..diagnostics.faults import BadInput
from ..math.geometry import Twist
from .screening import Sample

LONGEST = 0.5  # s; a pose repeated for longer is what the source really measures
MOVED = 0.01  # m or rad; less may be under the resolution of the poses
TICK = 0.015  # m; a smaller step of the pose may be one tick of a coarse encoder
STUTTERS = 3  # times in a row that a pose stands and then moves on, for it to be held, not stopped


def out_of_order(*, same: bool = False) -> BadInput:
    """Return the fault of a message that is older than the last, or has the `same` stamp."""
    advice = 'comes out of order: the link reorders it, or two publishers share the topic'
    if same:
        advice = (
            'comes twice with one stamp: the driver repeats its stamps or its messages, or a '
            'relay doubles them'
        )
    return BadInput('out of order', advice, routine=True)


def is_resent(message: PlatformMotionMessage, last: PlatformMotionMessage) -> bool:
    """Tell whether a message is the last one again, stamp and all."""
    return message.timestamp == last.timestamp and message == last and stamp_of(last) != 0


def restamped() -> BadInput:
    """Return the fault of a measurement that is published again under a new stamp."""
    advice = 'is repeated under new stamps: publish each measurement once'
    return BadInput('repeated under a new stamp', advice, routine=True)


def has_moved(twist: Twist | None, dt: float) -> bool:
    """Tell whether a twist, if known, moves a robot far enough in `dt` for its pose to show it."""
    return twist is not None and math.hypot(*twist) * dt > MOVED


class Repeats:
    """Watches odometry for a measurement that is published again under new stamps."""

    def __init__(self) -> None:
        """Start with no suspicion."""
        self._held, self._stutters, self._step = False, 0, 0.0

    def is_stale(self, t: float, reading: Reading, newest: Sample) -> bool:
        """Tell whether a moving robot's pose is only the `newest` sample's again."""
        was_held, self._held = self._held, reading.pose == newest.reading.pose
        if not self._held:
            self._step = math.dist(reading.pose[:2], newest.reading.pose[:2])
            self._stutters = self._stutters + 1 if was_held else 0
            return False
        if t - newest.t >= LONGEST or self._step < TICK:
            return False
        if reading.twist == newest.reading.twist:
            return any(newest.twist) and any(newest.travel)
        # A fresh twist may belong to a robot that has just stopped.
        return self._stutters >= STUTTERS and has_moved(newest.travel, LONGEST)
