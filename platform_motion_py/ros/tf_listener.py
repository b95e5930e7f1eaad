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

STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
PATIENCE = 3.0  # s after the first transform, by which every publisher has been discovered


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
        """Subscribe to nothing yet. `is_ours` knows the transforms that this node has sent."""
        self.tf = TfInput(settings, faults)
        self._node, self._predictor, self._faults, self._now = node, predictor, faults, now
        self._is_ours = is_ours
        self._add = predictor.add_pose if settings.input == 'pose' else predictor.add_motion
        self._odometry = self._correction = False  # whether either has been looked for
        self._static = False
        self._since: float | None = None

    def listen_to_static(self) -> None:
        """Subscribe to /tf_static, once."""
        if not self._static:
            self._static = True
            self._node.create_subscription(
                TFMessage, '/tf_static', self._hear_static, STATIC, raw=True
            )

    def expect(self, *, odometry: bool = False, correction: bool = False) -> None:
        """Take note that these are to come from TF."""
        self._odometry |= odometry
        self._correction |= correction

    def hear(self, data: bytes, *, odometry: bool, correction: bool) -> None:
        """Take a serialized message from a topic that carries these."""
        if self._since is None:
            self._since = time.monotonic()
            self.listen_to_static()
        self.expect(odometry=odometry, correction=correction)
        for link in self.tf.add(self._read(data)):
            if odometry and (message := self.tf.odometry(link)):
                self._add(message, self._now())
            elif correction and (message := self.tf.correction(link)):
                self._predictor.add_correction(message, self._now())

    def look(self) -> None:
        """Now and then: repeat a static correction, and notice a frame that is missing."""
        if self._correction and (message := self.tf.static_correction()):
            self._predictor.add_correction(message, self._now())
        if self._since and time.monotonic() - self._since > PATIENCE:
            self.tf.check(odometry=self._odometry, correction=self._correction)

    def _hear_static(self, data: bytes) -> None:
        self.tf.add(self._read(data), static=True)

    def _read(self, data: bytes) -> list[Flat]:
        try:
            return [link for link in wire.unpack_transforms(data) if not self._is_ours(link)]
        except wire.UNREADABLE:
            self._faults.drop('tf', wire.unreadable())
            return []
