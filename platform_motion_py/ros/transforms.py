"""Publishes our two transforms, and notices when another node publishes the map's too."""

import collections
import math
import time
from typing import Any

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from ..core import Prediction, Settings
from ..core.inputs.tf_input import PREDICTED
from ..core.messages.ros_layout import Flat
from ..core.spatial import quaternion
from ..core.spatial.geometry import frame_offset
from . import wire
from .conversions import fill, header
from .outputs import placement
from .subscriptions import CROWDED

LINGER = 3.0  # s for which something wrong with the map's transform stays a warning
REMEMBERED = 4096  # transforms that were sent, to know them when they come back


class Transforms:
    """The node's use of /tf, which begins only once a transform is asked for."""

    def __init__(self, node: Node) -> None:
        """Stay off /tf for now."""
        self._node = node
        self._publisher: Any = None
        self._listener: Any = None
        self._frames = '', ''  # of the map's transform
        self._sent: collections.OrderedDict[tuple[int, str], float] = collections.OrderedDict()
        self._warning = -math.inf, ''  # when it last applied, and its text

    @property
    def warning(self) -> str | None:
        """What to do, while the map's transform is not ours alone, or cannot be had."""
        when, text = self._warning
        return text if time.monotonic() - when < LINGER else None

    def is_ours(self, link: Flat) -> bool:
        """Tell whether this node sent a transform."""
        return self._sent.get((link.stamp, link.child_frame_id)) == link.values[0]

    def publish(self, prediction: Prediction, settings: Settings) -> None:
        """Publish what the settings ask for. The odometry's own transform is left alone."""
        self._publisher = self._publisher or self._node.create_publisher(TFMessage, '/tf', 100)
        links = []
        if settings.publish_tf and self._publisher.get_subscription_count():
            child = settings.predicted_frame or prediction.child_frame_id + PREDICTED
            place = placement(prediction, prediction.pose)
            links.append(Flat(prediction.stamp, prediction.frame_id, child, place))
        if settings.publish_map_tf and (link := self._map_link(prediction, settings)):
            links.append(link)
        for link in links:
            self._sent[link.stamp, link.child_frame_id.lstrip('/')] = link.values[0]
            if len(self._sent) > REMEMBERED:
                self._sent.popitem(last=False)
        if links:
            self._publisher.publish(TFMessage(transforms=list(map(_message, links))))

    def _map_link(self, prediction: Prediction, settings: Settings) -> Flat | None:
        if not settings.use_pose or settings.input == 'pose':
            self._warn('publish_map_tf needs use_pose, beside odometry: no transform is published')
        if not (in_map := prediction.in_map):
            return None
        parent, child = self._frames = in_map.frame_id.lstrip('/'), prediction.frame_id.lstrip('/')
        if parent in ('', child):
            self._warn(
                f"the pose's frame is '{parent}' and the odometry's '{child}', so publish_map_tf "
                'has no transform to publish: give the localiser a frame of its own, such as map'
            )
            return None
        self._listener = self._listener or self._node.create_subscription(
            TFMessage, '/tf', self._hear, CROWDED, raw=True
        )
        x, y, turn = frame_offset(in_map.pose, prediction.pose)
        place = x, y, in_map.height - prediction.height, *quaternion.from_yaw(turn)
        return Flat(prediction.stamp, parent, child, place)

    def _hear(self, data: bytes) -> None:
        """Look for a transform that TF could not hold beside ours."""
        ours_parent, ours_child = self._frames
        if f'{ours_child}\0'.encode() not in data:
            return  # Most of /tf is about other frames, and not worth reading.
        try:
            links = wire.unpack_transforms(data)
        except wire.UNREADABLE:
            return
        for link in links:
            parent, child = link.frame_id.lstrip('/'), link.child_frame_id.lstrip('/')
            clashes = child == ours_child or (child, parent) == self._frames
            if clashes and not self.is_ours(link):
                self._warn(
                    f'another node also publishes the transform from {parent} to {child}, beside '
                    f'ours from {ours_parent} to {ours_child}: switch that off (tf_broadcast in '
                    'AMCL), or publish_map_tf'
                )

    def _warn(self, text: str) -> None:
        self._warning = time.monotonic(), text


def _message(link: Flat) -> TransformStamped:
    stamp, parent, child, place = link
    message = TransformStamped(header=header(stamp, parent.lstrip('/')))
    message.child_frame_id = child.lstrip('/')
    fill(message.transform.translation, place[:3])
    fill(message.transform.rotation, place[3:])
    return message
