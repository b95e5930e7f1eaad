"""Feeds the predictor from /tf and /tf_static."""

import time
from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from ..core import Predictor, Settings
from ..core.adapters.ros_layout import Flat
from ..core.adapters.tf import TfInput
from ..core.diagnostics.faults import Faults
from . import wire
from .timers import Now

STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
DISCOVERY_S = 3.0  # after the first transform, by which every publisher has been discovered


class TfListener:
    """Takes the odometry, the localiser's transform or both from messages of transforms."""

    def __init__(
        self,
        node: Node,
        predictor: Predictor,
        settings: Settings,
        faults: Faults,
        now: Now,
        is_ours: Callable[[Flat], bool],
    ) -> None:
        """Subscribe to nothing yet. `is_ours` recognises the transforms that this node sent."""
        self.frames = TfInput(settings, faults)
        self._node, self._predictor, self._faults, self._now = node, predictor, faults, now
        self._is_ours, self._base_is_named = is_ours, bool(settings.base_frame)
        self._add = predictor.add_pose if settings.input == 'pose' else predictor.add_motion
        self._odometry = self._correction = False  # whether each is expected on TF
        self._subscribed_to_static = False
        self._first_arrival: float | None = None

    def subscribe_to_static(self) -> None:
        """Subscribe to /tf_static, once."""
        if not self._subscribed_to_static:
            self._subscribed_to_static = True
            self._node.create_subscription(
                TFMessage, '/tf_static', self._receive_static, STATIC_QOS, raw=True
            )

    def expect(self, *, odometry: bool = False, correction: bool = False) -> None:
        """Record that these are to come from TF."""
        self._odometry |= odometry
        self._correction |= correction

    def may_need(self, data: bytes, *, odometry: bool) -> bool:
        """Return whether a serialized message may move the base or the odometry's frame."""
        # A base that the user names may lie several links below that frame.
        return (odometry and self._base_is_named) or f'{self.frames.odom_frame}\0'.encode() in data

    def receive(self, data: bytes, *, odometry: bool, correction: bool) -> None:
        """Process a serialized message from a topic that carries these."""
        if self._first_arrival is None:
            self._first_arrival = time.monotonic()
            self.subscribe_to_static()
        self.expect(odometry=odometry, correction=correction)
        for link in self.frames.add(self._decode(data)):
            if odometry and (message := self.frames.odometry(link)):
                self._add(message, self._now())
            elif correction and (message := self.frames.correction(link)):
                self._predictor.add_correction(message, self._now())

    def poll(self) -> None:
        """Repeat a static correction, and report a frame that is missing."""
        if self._correction and (message := self.frames.static_correction()):
            self._predictor.add_correction(message, self._now())
        if self._first_arrival and time.monotonic() - self._first_arrival > DISCOVERY_S:
            self.frames.check(odometry=self._odometry, correction=self._correction)

    def _receive_static(self, data: bytes) -> None:
        self.frames.add(self._decode(data), static=True)

    def _decode(self, data: bytes) -> list[Flat]:
        try:
            return [link for link in wire.unpack_transforms(data) if not self._is_ours(link)]
        except wire.UNREADABLE:
            self._faults.drop('tf', wire.unreadable())
            return []
