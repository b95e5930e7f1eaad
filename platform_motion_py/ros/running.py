"""Runs a node on the cheapest executor that the distribution has, until told to stop."""

import contextlib
import gc
import importlib.util
import signal
from collections.abc import Callable, Iterator
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from ..core.config.errors import UserError

POLL = 0.2  # s between looks at whether to stop


def make_executor(*, events: bool = True) -> Any:
    """Return the events executor if it is wanted and there, or else the default one."""
    if events and importlib.util.find_spec('rclpy.experimental'):
        return importlib.import_module('rclpy.experimental').EventsExecutor()
    return SingleThreadedExecutor()


@contextlib.contextmanager
def ros_context() -> Iterator[None]:
    """Initialise rclpy, without its signal handlers: they shut down under a running callback."""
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


def spin(node: Node, stopped: Callable[[], bool], *, events: bool = True) -> None:
    """Spin a node until `stopped` says so, and destroy it."""
    executor = make_executor(events=events)
    executor.add_node(node)
    gc.freeze()  # A collection that walks all that was imported would hold up several ticks.
    try:
        while not stopped():
            # Not spin(): on Kilted's events executor, that burns a core and runs nothing. The
            # future is new each time because the default executor leaves a callback on it.
            executor.spin_until_future_complete(Future(), timeout_sec=POLL)
    finally:
        executor.shutdown()
        node.destroy_node()
