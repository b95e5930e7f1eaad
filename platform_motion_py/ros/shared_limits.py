"""Limits that a node's parameters and the base2d_kinematics topic keep in step."""

import collections
import functools
import random
import time
from collections.abc import Callable, Collection, Mapping
from typing import Any

from base2d_kinematics_msgs.msg import Base2DKinematics
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from ..core import Limits, ParameterError
from ..core.config.limits import LIMIT_SPECS
from ..core.diagnostics.catalogue import describe
from .parameters import BoundParameters
from .timers import OneShot

TOPIC = 'base2d_kinematics'
LATCHED = QoSProfile(
    depth=1, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL
)
# Adopted limits are latched again only after a delay, so that the echo cannot overtake a burst.
# The delay is random, so that two nodes that disagree do not swap limits for ever.
ECHO_DELAY_S = (0.15, 0.35)
IN_FLIGHT_S = 0.1  # during which a peer may still echo limits that were just replaced here
DISCOVERY_S = 1.0  # after the start, in which a latched message may predate it
ROUND_TRIP_S = 2.0  # within which our own message comes back
HAS_MESSAGE_INFO = hasattr(
    Subscription, 'CallbackType'
)  # Humble does not say when a message was sent.


def to_message(limits: Limits) -> Base2DKinematics:
    """Return the limits as a message, verbatim."""
    return Base2DKinematics(**limits.as_dict())


def from_message(message: Base2DKinematics) -> Limits:
    """Return the limits in a message, verbatim."""
    return Limits(**{name: getattr(message, name) for name in LIMIT_SPECS})


def _on_any_executor(callback: Callable[[Any, Mapping[str, int]], None]) -> Callable[..., None]:
    """Adapt a callback that takes a message and its info to the three ways of calling one.

    Humble passes the message alone, later releases both, and their events executor both as a pair.
    """

    @functools.wraps(callback)
    def adapted(*arguments: Any) -> None:
        message, *info = arguments[0] if isinstance(arguments[0], tuple) else arguments
        callback(message, info[0] if info else {})

    return adapted


class SharedLimits:
    """The current limits, and whichever of parameters, publisher and subscriber are started."""

    def __init__(self, on_change: Callable[[Limits, Collection[str]], None] | None = None) -> None:
        """Start with every limit zero. `on_change` gets new limits and the names just set."""
        self._limits = Limits(*[0.0] * len(LIMIT_SPECS))
        self._on_change = on_change
        self._parameters: BoundParameters[Limits] | None = None
        self._publisher: Any = None
        self._echo: OneShot | None = None
        self._started = 0.0
        self._adopting = False
        self._sent: collections.deque[tuple[float, Limits]] = collections.deque(maxlen=256)
        self._replaced: collections.deque[tuple[float, Limits]] = collections.deque(maxlen=256)

    @property
    def limits(self) -> Limits:
        """The limits in force."""
        if self._parameters:
            self._parameters.refresh()
        return self._limits

    def replace(self, limits: Limits) -> None:
        """Put these limits in force as they are, and latch them if they have changed."""
        before, self._limits = self._limits, limits
        if self._publisher and not self._adopting and limits != before:
            self._replaced.append((time.monotonic(), before))
            self._latch()

    def follow_parameters(self, node: Node, defaults: Limits, prefix: str = '') -> None:
        """Declare the fourteen parameters, take their values, and follow later changes."""
        self._parameters = BoundParameters(node, defaults, self._apply, prefix)
        self._apply(self._parameters.value, ())

    def start_publisher(self, node: Node) -> None:
        """Latch the limits, now and after each change."""
        self._publisher = node.create_publisher(Base2DKinematics, TOPIC, LATCHED)
        self._echo = OneShot(node, self._latch)
        self._started = time.time()
        self._latch()

    def start_subscriber(self, node: Node) -> None:
        """Adopt valid limits from the topic; a publisher skips those latched before its own."""

        def receive(message: Base2DKinematics, info: Mapping[str, int]) -> None:
            if info or time.time() > self._started + DISCOVERY_S:
                self._receive(node, from_message(message), info.get('source_timestamp', 0) * 1e-9)
            elif self._echo and from_message(message).resolved() != self.limits:
                self._echo.start(
                    DISCOVERY_S + random.uniform(*ECHO_DELAY_S)
                )  # Its sender may be new.

        node.create_subscription(Base2DKinematics, TOPIC, _on_any_executor(receive), LATCHED)
        if not HAS_MESSAGE_INFO:
            self._subscribe_volatile(node)

    def stop(self) -> None:
        """Release the topic, whose publisher and subscription are about to be destroyed."""
        self._publisher = self._echo = None

    def _subscribe_volatile(self, node: Node) -> None:
        """While a latched message may be old, also subscribe in a way that gets only new ones."""

        def receive(message: Base2DKinematics) -> None:
            if time.time() <= self._started + DISCOVERY_S:
                self._receive(node, from_message(message), 0.0)

        volatile = node.create_subscription(Base2DKinematics, TOPIC, receive, 10)
        OneShot(node, lambda: node.destroy_subscription(volatile)).start(DISCOVERY_S)

    def _latch(self) -> None:
        if self._echo:
            self._echo.cancel()
        self._sent.append((time.monotonic(), self._limits))
        self._publisher.publish(to_message(self._limits))

    def _receive(self, node: Node, received: Limits, sent: float) -> None:
        """Process limits that were published at wall time `sent`, which is 0 if unknown."""
        if (
            self._is_own(received)
            or received.resolved() == self.limits
            or 0.0 < sent < self._started
        ):
            return
        now = time.monotonic()
        if not any(now - t < IN_FLIGHT_S and old == received for t, old in self._replaced):
            try:
                self._adopt(received)
            except ParameterError as error:
                node.get_logger().warning(describe('limits refused', topic=TOPIC, error=error))
                return
            node.get_logger().info(f'Adopted the limits on {TOPIC}: {self._limits.as_dict()}')
        # Adopted or passed over, latching what is in force here brings the others to agree.
        if self._echo:
            self._echo.start(random.uniform(*ECHO_DELAY_S))

    def _is_own(self, received: Limits) -> bool:
        """Return whether this is our own message coming back, and remove it from the sent ones."""
        now = time.monotonic()
        for index, (t, sent) in enumerate(self._sent):
            if sent == received and now - t < ROUND_TRIP_S:
                for _ in range(index + 1):
                    self._sent.popleft()
                return True
        return False

    def _apply(self, given: Limits, names: Collection[str]) -> None:
        """Pass limits on as they were given, so that a derived one does not count as given."""
        self.replace(given.resolved())
        if self._on_change:
            self._on_change(given, () if self._adopting else names)

    def _adopt(self, received: Limits) -> None:
        valid = received.updated({})
        self._adopting = True
        try:
            if self._parameters:
                self._parameters.set(valid.unresolved().as_dict())
            else:
                self._apply(valid, ())
        finally:
            self._adopting = False
