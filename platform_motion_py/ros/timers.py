"""The node's time, and steady timers, which run even while simulated time stands still."""

import time
from collections.abc import Callable

from rclpy.clock import Clock, ClockType, JumpThreshold
from rclpy.node import Node
from rclpy.timer import Timer


def create_timer(
    node: Node, period: float, callback: Callable[[], object], clock: Clock | None = None
) -> Timer:
    """Create a timer that never calls back once destroyed, as the events executor's own may."""
    timer: Timer = node.create_timer(
        period, lambda: timer in node.timers and callback(), clock=clock
    )
    return timer


def steady_timer(node: Node, period: float, callback: Callable[[], object]) -> Timer:
    """Call `callback` every `period` seconds of real time."""
    # A clock for each: on the events executor, overdue timers that share one multiply their calls.
    return create_timer(node, period, callback, Clock(clock_type=ClockType.STEADY_TIME))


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


class Now:
    """Reads a node's clock in ns. While that is the system's, it skips rclpy's costly `Time`."""

    def __init__(self, node: Node) -> None:
        """Follow `use_sim_time`, now and as it changes."""
        self._clock = node.get_clock()
        self._follow()
        switch = JumpThreshold(min_forward=None, min_backward=None, on_clock_change=True)
        self._handle = self._clock.create_jump_callback(switch, post_callback=self._follow)

    def __call__(self) -> int:
        """Return the time."""
        return int(self._clock.now().nanoseconds) if self._simulated else time.time_ns()

    def _follow(self, _: object = None) -> None:
        self._simulated = self._clock.ros_time_is_active
