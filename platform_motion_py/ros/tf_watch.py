"""Watches /tf for what others publish of the frames that our transforms join."""

import collections
import math
from collections.abc import Callable, Iterable
from typing import Any

from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from ..core.adapters.ros_layout import Flat
from . import wire
from .subscriptions import CROWDED

REMEMBERED = 4096  # transforms that were sent, to know them when they come back


class TfWatch:
    """Keeps the newest transform of another node to each watched frame. It subscribes on need."""

    def __init__(self, node: Node, now: Callable[[], int]) -> None:
        """Stay off /tf for now."""
        self._node, self._now = node, now
        self._subscription: Any = None
        self._watched: dict[str, bytes] = {}  # each frame as a serialized message holds it
        self._heard: dict[str, tuple[Flat, int]] = {}  # by child frame, with its arrival
        self._sent: collections.OrderedDict[tuple[int, str], float] = collections.OrderedDict()

    def remember(self, links: Iterable[Flat]) -> None:
        """Take transforms that this node is about to send."""
        for link in links:
            self._sent[link.stamp, link.child_frame_id] = link.values[0]
            if len(self._sent) > REMEMBERED:
                self._sent.popitem(last=False)

    def is_ours(self, link: Flat) -> bool:
        """Tell whether this node sent a transform."""
        return self._sent.get((link.stamp, link.child_frame_id)) == link.values[0]

    def other(self, child: str, within: float) -> Flat | None:
        """Return another node's transform to a frame, if one came `within` so many s."""
        if child not in self._watched:
            self._watched[child] = f'{child}\0'.encode()
            self._subscription = self._subscription or self._node.create_subscription(
                TFMessage, '/tf', self._hear, CROWDED, raw=True
            )
        link, arrival = self._heard.get(child, (None, -math.inf))
        return link if abs(self._now() - arrival) < within * 1e9 else None

    def _hear(self, data: bytes) -> None:
        if not any(name in data for name in self._watched.values()):
            return  # Most of /tf is about other frames, and not worth reading.
        try:
            links = wire.unpack_transforms(data)
        except wire.UNREADABLE:
            return
        for link in links:
            parent, child = link.frame_id.lstrip('/'), link.child_frame_id.lstrip('/')
            if child in self._watched and not self.is_ours(link):
                self._heard[child] = Flat(link.stamp, parent, child, link.values), self._now()
