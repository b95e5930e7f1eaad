"""Runs a node on the cheapest executor that the distribution has, until told to stop."""

import contextlib
import gc
import importlib.util
import os
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from ..core.config.errors import UserError
from .timers import steady_timer

POLL_S = 0.2  # between checks of whether to stop
# While another thread computes, each callback waits this long for the GIL. The default is 5 ms.
SWITCH_INTERVAL_S = 0.0002


def make_executor(*, events: bool = True) -> Any:
    """Return the events executor if it is wanted and there, or else the default one."""
    if events and importlib.util.find_spec('rclpy.experimental'):
        return importlib.import_module('rclpy.experimental').EventsExecutor()
    return SingleThreadedExecutor()


@contextlib.contextmanager
def ros_context() -> Iterator[None]:
    """Initialise rclpy, without its signal handlers: they shut down under a running callback."""
    # A plain client of Fast DDS's discovery server is told of no publisher until it subscribes,
    # and we subscribe only once we know the publisher's type. Robots' setup scripts often set this
    # to false outside a terminal, so it is overridden. Without a server it has no effect.
    os.environ['ROS_SUPER_CLIENT'] = 'TRUE'
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # An unreadable parameter file, or an unknown ROS argument.
        raise UserError(' '.join(str(error).split())) from None
    try:
        yield
    finally:
        # From here on, a second Ctrl-C could only spoil the exit status.
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, signal.SIG_IGN)
        rclpy.try_shutdown()


def spin(node: Node, stopped: Callable[[], bool]) -> None:
    """Spin a node until `stopped` says so, and destroy it."""
    executor = make_executor()
    executor.add_node(node)
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    gc.freeze()  # A collection that walks all that was imported would hold up several ticks.
    # Not spin(): on Kilted's events executor, that burns a core and runs nothing. And that
    # executor heeds a timeout only while it is idle, so a timer ends each turn.
    turn = Future()
    steady_timer(node, POLL_S, lambda: turn.done() or turn.set_result(None))
    try:
        while not stopped():
            turn = Future()
            executor.spin_until_future_complete(turn, timeout_sec=2.0 * POLL_S)
    finally:
        executor.shutdown()
        node.destroy_node()
