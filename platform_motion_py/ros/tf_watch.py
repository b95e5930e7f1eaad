"""Watches /tf for other nodes' transforms to the frames that ours join."""

import collections
import math
from collections.abc import Callable, Iterable
from typing import Any

from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from ..core.adapters.ros_layout import Flat
from . import wire
from .subscriptions import TF_QOS

SENT_CAPACITY = 4096  # transforms that are kept, to recognise them when they come back
TIMEOUT_NS = 2 * 10**9  # after a transform's stamp last changed, its publisher counts as dead


class TfWatch:
    """Keeps another node's newest transform to each watched frame. It subscribes on first use."""

    def __init__(self, node: Node, now: Callable[[], int]) -> None:
        """Create no subscription yet."""
        self._node, self._now = node, now
        self._subscription: Any = None
        self._watched: dict[str, bytes] = {}  # each frame as a serialized message holds it
        self._newest: dict[str, tuple[Flat, int]] = {}  # by child frame, with its arrival
        self._sent: collections.OrderedDict[tuple[int, str], float] = collections.OrderedDict()

    def remember(self, links: Iterable[Flat]) -> None:
        """Record transforms that this node is about to send."""
        for link in links:
            self._sent[link.stamp, link.child_frame_id] = link.values[0]
            if len(self._sent) > SENT_CAPACITY:
                self._sent.popitem(last=False)

    def is_ours(self, link: Flat) -> bool:
        """Return whether this node sent a transform."""
        return self._sent.get((link.stamp, link.child_frame_id)) == link.values[0]

    def other(self, child: str) -> Flat | None:
        """Return another node's transform to a frame, unless it has timed out."""
        if child not in self._watched:
            self._watched[child] = f'{child}\0'.encode()
            self._subscription = self._subscription or self._node.create_subscription(
                TFMessage, '/tf', self._receive, TF_QOS, raw=True
            )
        link, arrival = self._newest.get(child, (None, -math.inf))
        return link if abs(self._now() - arrival) < TIMEOUT_NS else None

    def _receive(self, data: bytes) -> None:
        if not any(name in data for name in self._watched.values()):
            return  # Most of /tf is about other frames, and not worth decoding.
        try:
            links = wire.unpack_transforms(data)
        except wire.UNREADABLE:
            return
        for link in links:
            parent, child = link.frame_id.lstrip('/'), link.child_frame_id.lstrip('/')
            if child not in self._watched or self.is_ours(link):
                continue
            # slam_toolbox goes on sending its last transform after its scans have stopped.
            previous, _ = self._newest.get(child, (None, 0))
            if previous is None or previous.stamp != link.stamp:
                self._newest[child] = Flat(link.stamp, parent, child, link.values), self._now()
