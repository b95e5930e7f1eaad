"""The ~/rollout service.

rclpy converts a whole request before any callback can refuse it, which takes seconds for a huge
one. The service therefore has a thread of its own, and the hidden node that this requires. Only
the rollout itself runs on the node's thread, just after a tick.
"""

import concurrent.futures
import queue
import threading
from typing import Any

from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.node import Node

from ..core import ParameterError, Prediction, Predictor, Twist
from ..core.adapters.ros_layout import ODOMETRY
from . import fields, wire
from .optional import message_type
from .ticker import Ticker
from .timers import Now, steady_timer

ROLLOUT = 'platform_motion_msgs/srv/Rollout'
# These bound the work between two ticks.
MAX_COMMANDS = MAX_STAMPS = 200
MAX_HORIZON_S = 10.0
STATES_PER_TICK = 10  # Without a plan, each stamp may need a forecast of its own.
POLL_S = 0.2  # Requests are answered at least this often, as when simulated time is paused.

_Answer = concurrent.futures.Future[list[Prediction]]


def make_host(node: Node) -> Node:
    """Return the hidden node. Keep it for the life of `node`: rclpy leaks memory with each."""
    return Node(
        f'_{node.get_name()}_rollout',
        namespace=node.get_namespace(),
        context=node.context,
        use_global_arguments=False,
        enable_rosout=False,
        start_parameter_services=False,
    )


class RolloutService:
    """Answers one request at a time, with a bounded share of the work after each tick."""

    def __init__(
        self, node: Node, host: Node, predictor: Predictor, ticker: Ticker, now: Now
    ) -> None:
        """Advertise the service on `host`, which comes from `make_host`; `close` ends it."""
        self._predictor, self._ticker, self._now = predictor, ticker, now
        self._requests: queue.SimpleQueue[tuple[Any, list[Any], _Answer]] = queue.SimpleQueue()
        self._closed = False
        self._host, name = host, node.resolve_service_name('~/rollout')
        self._service = host.create_service(message_type(ROLLOUT), name, self._receive)
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(host)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()
        ticker.after_tick = self._answer
        steady_timer(node, POLL_S, self._answer)

    def close(self) -> None:
        """Stop the thread, and withdraw the service."""
        self._closed = True
        self._executor.create_task(lambda: None)  # so that spin_once returns
        while self._thread.is_alive():
            self._answer()
            self._thread.join(0.01)
        self._executor.remove_node(self._host)
        self._executor.shutdown()
        self._host.destroy_service(self._service)

    def _spin(self) -> None:
        try:
            while not self._closed:
                self._executor.spin_once()
        except ExternalShutdownException:
            return

    def _receive(self, request: Any, response: Any) -> Any:
        """Serve a request, on the service's thread."""
        if len(request.commands) > MAX_COMMANDS or len(request.stamps) > MAX_STAMPS:
            response.error = (
                f'a request may have {MAX_COMMANDS} commands and {MAX_STAMPS} stamps, '
                f'not {len(request.commands)} and {len(request.stamps)}'
            )
            return response
        states, step = [], MAX_STAMPS if request.commands else STATES_PER_TICK
        try:
            for start in range(0, len(request.stamps) or 1, step):
                answer = _Answer()
                self._requests.put((request, request.stamps[start : start + step], answer))
                states += [fields.odometry(p, self._ticker.settings) for p in answer.result()]
            response.states = [wire.build(ODOMETRY, state) for state in states]
        except ParameterError as error:
            response.error = str(error)
        return response

    def _answer(self) -> None:
        """Compute the rollout that is waiting, on the node's thread."""
        if not self._requests.empty():
            request, times, answer = self._requests.get()
            try:
                answer.set_result(self._rollout(request, times))
            except ParameterError as error:
                answer.set_exception(error)

    def _rollout(self, request: Any, times: list[Any]) -> list[Prediction]:
        now = self._now()
        stamps = [_nanoseconds(stamp) or now for stamp in times]
        plan = [
            (
                _nanoseconds(command.header.stamp) or now,
                Twist(command.twist.linear.x, command.twist.linear.y, command.twist.angular.z),
            )
            for command in request.commands
        ]
        if not self._ticker.active:
            raise ParameterError('the node is not active')
        if not stamps:
            raise ParameterError('stamps is empty: give the instants to predict for')
        if (horizon := (max(stamps) - now) * 1e-9) > MAX_HORIZON_S:
            raise ParameterError(f'a stamp is {horizon:.1f} s ahead, over {MAX_HORIZON_S:g} s')
        if plan:  # A rollout has no clock, so it cannot tell that the odometry has stopped.
            alive = self._predictor.predict(now)
            states: list[Prediction | None] = (
                [*self._predictor.rollout(plan, stamps)] if alive else []
            )
        else:
            states = [self._predictor.state_at(stamp) for stamp in stamps]
        if not states or None in states:
            problem = self._predictor.status(now).problem
            raise ParameterError(
                f'not predicting: {problem}'
                if problem
                else 'a stamp lies before the history, or over odom_timeout past the odometry: '
                'give commands to predict further'
            )
        if request.in_map:
            states = [each and fields.in_map(each, self._ticker.settings) for each in states]
            if None in states:
                raise ParameterError('in_map needs a pose from a localiser, and there is none')
        return [each for each in states if each]


def _nanoseconds(stamp: Any) -> int:
    return int(stamp.sec * 10**9 + stamp.nanosec)
