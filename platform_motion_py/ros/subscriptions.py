"""A subscription that follows the type of its topic's publisher, and warns of any other."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from ..core.adapters.ros_layout import TF
from ..core.diagnostics.catalogue import describe
from .optional import message_type

# Best effort matches every publisher, and a short queue keeps a flood from building a backlog.
QOS = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
TF_QOS = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED_QOS = QoSProfile(depth=20, durability=DurabilityPolicy.TRANSIENT_LOCAL)
SETTLED_POLL_S = 1.0  # between checks of the publishers, while all of them match


def qos_for(kind: str) -> QoSProfile:
    """Return the profile for a subscription to this type."""
    return TF_QOS if kind == TF else QOS


class Subscription:
    """One topic. Its callbacks get serialized messages."""

    def __init__(
        self,
        node: Node,
        topic: str,
        callbacks: Mapping[str, Callable[[bytes], None]],
        advise: Callable[[str], str],
        *,
        expected: str | None = None,
        latched: bool = False,
    ) -> None:
        """Take a callback for each type's name, and the remedy for a publisher of another type.

        With several types and none `expected` it waits for a publisher, because a subscription of
        the wrong type would break `ros2 topic echo` for everybody. With `latched` it also asks for
        the last message, if every publisher keeps that.
        """
        self.topic = node.resolve_topic_name(topic)
        self._name = topic
        self.warning: str | None = None  # set while a publisher has a type that is not read
        self._node, self._callbacks, self._advise = node, callbacks, advise
        self._subscription: Any = None
        self._type: str | None = None
        self._next_poll = 0.0
        self._may_latch, self._latched = latched, False
        if expected or len(callbacks) == 1:
            self._subscribe(expected or next(iter(callbacks)))

    @property
    def is_remapped_to_nothing(self) -> bool:
        """Whether the topic was remapped to one that nobody publishes."""
        remapped = self.topic != self._node.resolve_topic_name(self._name, only_expand=True)
        return remapped and not self._node.get_publishers_info_by_topic(self._name)

    def poll(self) -> None:
        """See who publishes, and subscribe accordingly."""
        if time.monotonic() < self._next_poll:
            return
        publishers = self._node.get_publishers_info_by_topic(self._name)
        offered = {info.topic_type for info in publishers}
        latched = self._may_latch and all(_latches(info.qos_profile) for info in publishers)
        usable = sorted(filter(self._can_subscribe, offered & self._callbacks.keys()))
        if usable and (self._type not in usable or latched != self._latched):
            if self._subscription:
                # DDS holds one type for a topic, and lets go of it only once the executor has.
                self._node.destroy_subscription(self._subscription)
                self._subscription = self._type = None
            else:
                self._latched = latched
                self._subscribe(usable[0])
            return
        self.warning = None
        for name in sorted(offered - {self._type})[:1]:
            remedy = self._advise(name)
            if name in self._callbacks and not message_type(name):
                remedy = f'install {name.split("/")[0]}'
            elif name in self._callbacks:
                remedy = 'give each type, and each input, a topic of its own'
            self.warning = describe('wrong type', topic=self.topic, kind=name, remedy=remedy)
        if offered == {self._type}:
            self._next_poll = time.monotonic() + SETTLED_POLL_S

    def _can_subscribe(self, name: str) -> bool:
        """Return whether a type is installed, and the node does not hold the topic as another."""
        kind, node = message_type(name), self._node
        return bool(kind) and all(
            each.msg_type is kind
            for each in (*node.subscriptions, *node.publishers)
            if each is not self._subscription and each.topic_name == self.topic
        )

    def _subscribe(self, name: str) -> None:
        if self._can_subscribe(name):
            kind, callback = message_type(name), self._callbacks[name]
            qos = LATCHED_QOS if self._latched else qos_for(name)
            self._subscription = self._node.create_subscription(
                kind, self._name, callback, qos, raw=True
            )
            self._type = name


def _latches(qos: QoSProfile) -> bool:
    return bool(
        qos.durability == LATCHED_QOS.durability and qos.reliability == LATCHED_QOS.reliability
    )
