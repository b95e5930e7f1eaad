"""Publishes our two transforms, and notices when another node publishes the map's too."""

import collections
import math
import time
from typing import Any

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from tf2_msgs.msg import TFMessage

from ..core import Prediction, Settings
from ..core.messages.ros_layout import stamp_ns
from ..core.spatial import quaternion
from ..core.spatial.geometry import frame_offset
from .conversions import fill, header
from .outputs import placement
from .subscriptions import QOS
from .wire import UNREADABLE

LINGER = 3.0  # s for which a rival's transform stays a warning


class Transforms:
    """The node's use of /tf, which begins only once a transform is asked for."""

    def __init__(self, node: Node) -> None:
        """Stay off /tf for now."""
        self._node = node
        self._publisher: Any = None
        self._listener: Any = None
        self._frames = '', ''  # of the map's transform
        self._sent: collections.deque[tuple[int, float]] = collections.deque(maxlen=256)
        self._rival = -math.inf  # when another node last published it
        self._in_vain = -math.inf  # when it was last asked for with no localiser to give it

    @property
    def warning(self) -> str | None:
        """What to do, while the map's transform is not ours alone, or cannot be had."""
        if time.monotonic() - self._in_vain < LINGER:
            return 'publish_map_tf needs use_pose, beside odometry: no transform is published'
        if time.monotonic() - self._rival > LINGER:
            return None
        return (
            'another node also publishes the transform from {} to {}: switch that off '
            '(tf_broadcast in AMCL), or publish_map_tf'.format(*self._frames)
        )

    def publish(self, prediction: Prediction, settings: Settings) -> None:
        """Publish what the settings ask for. The odometry's own transform is left alone."""
        self._publisher = self._publisher or self._node.create_publisher(TFMessage, '/tf', 100)
        transforms, in_map = [], prediction.in_map
        if settings.publish_tf and self._publisher.get_subscription_count():
            child = settings.predicted_frame or f'{prediction.child_frame_id}_predicted'
            transforms.append(
                _transform(prediction, child, placement(prediction, prediction.pose))
            )
        if settings.publish_map_tf and in_map and in_map.frame_id not in ('', prediction.frame_id):
            x, y, turn = frame_offset(in_map.pose, prediction.pose)
            place = x, y, in_map.height - prediction.height, *quaternion.from_yaw(turn)
            transforms.append(_transform(in_map, prediction.frame_id, place))
            self._frames = in_map.frame_id, prediction.frame_id
            self._sent.append((prediction.stamp, x))
            self._listener = self._listener or self._node.create_subscription(
                TFMessage, '/tf', self._hear, QOS, raw=True
            )
        elif settings.publish_map_tf and (not settings.use_pose or settings.input == 'pose'):
            self._in_vain = time.monotonic()
        if transforms:
            self._publisher.publish(TFMessage(transforms=transforms))

    def _hear(self, data: bytes) -> None:
        if not all(f'{frame}\0'.encode() in data for frame in self._frames):
            return  # Most of /tf is about other frames, and not worth deserializing.
        try:
            transforms = deserialize_message(data, TFMessage).transforms
        except UNREADABLE:
            return
        for heard in transforms:
            frames = heard.header.frame_id.lstrip('/'), heard.child_frame_id.lstrip('/')
            ours = (stamp_ns(heard.header), heard.transform.translation.x) in self._sent
            if frames == self._frames and not ours:
                self._rival = time.monotonic()


def _transform(parent: Prediction, child: str, place: tuple[float, ...]) -> TransformStamped:
    message = TransformStamped(header=header(parent.stamp, parent.frame_id), child_frame_id=child)
    fill(message.transform.translation, place[:3])
    fill(message.transform.rotation, place[3:])
    return message
