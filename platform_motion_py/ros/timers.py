"""Timers on the steady clock, which run even while simulated time stands still."""

from collections.abc import Callable

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.timer import Timer


def steady_timer(node: Node, period: float, callback: Callable[[], None]) -> Timer:
    """Call `callback` every `period` seconds of real time."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class OneShot:
    """Calls back once, some time after the latest `start`."""

    def __init__(self, node: Node, callback: Callable[[], None]) -> None:
        """Stay idle until started."""
        self._callback = callback
        self._timer = steady_timer(node, 3600.0, self._fire)
        self.cancel()

    def start(self, delay: float) -> None:
        """Fire in `delay` seconds, and not before."""
        self._timer.timer_period_ns = round(delay * 1e9)
        self._timer.reset()

    def cancel(self) -> None:
        """Do not fire."""
        self._timer.cancel()

    def _fire(self) -> None:
        self.cancel()
        self._callback()
