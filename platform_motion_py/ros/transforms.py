"""Publishes our transforms, and says when TF could not hold them or Nav2 could not use them."""

import math
import time
from typing import Any

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from ..core import Prediction, Settings
from ..core.adapters.ros_layout import Flat
from ..core.adapters.tf import PREDICTED
from ..core.math import quaternion
from ..core.math.geometry import frame_offset
from .conversions import fill, header
from .outputs import placement
from .tf_watch import TfWatch
from .timers import Now

LINGER = 3.0  # s for which something wrong stays a warning
ALIVE = 2.0  # s after another node's last transform for which it counts as publishing
# How long Nav2's controllers wait for the map's transform, ns. Ours is dated that far past the
# next prediction, and no further: a correction takes effect only at its date.
TOLERANCE = 100_000_000


class Transforms:
    """The node's use of /tf, which begins only once a transform is asked for."""

    def __init__(self, node: Node, now: Now) -> None:
        """Stay off /tf for now."""
        self.watch = TfWatch(node, now)
        self._node = node
        self._publisher: Any = None
        self._localised_on_tf = node.resolve_topic_name('pose') == node.resolve_topic_name('/tf')
        self._warnings: dict[str, tuple[float, str]] = {}  # by frame: when it applied, and text

    @property
    def warnings(self) -> dict[str, str]:
        """What to do for each transform that is not ours alone, is too old, or cannot be had."""
        now, found = time.monotonic(), self._warnings.items()
        return {f'tf {frame}': text for frame, (when, text) in found if now - when < LINGER}

    def publish(self, prediction: Prediction, settings: Settings) -> None:
        """Publish what the settings ask for."""
        self._publisher = self._publisher or self._node.create_publisher(TFMessage, '/tf', 100)
        links = self._pose_links(prediction, settings)
        on_tf = self._localised_on_tf and settings.use_pose and settings.input != 'pose'
        if settings.publish_map_tf and not on_tf:
            links += self._map_links(prediction, settings)
        elif on_tf or settings.publish_base_tf or settings.nav2_params_file:
            links += self._redated(prediction, settings)
        if links and self._publisher.get_subscription_count():
            self.watch.remember(links)
            self._publisher.publish(TFMessage(transforms=list(map(_message, links))))

    def _pose_links(self, prediction: Prediction, settings: Settings) -> list[Flat]:
        """Return the predicted pose as the base's transform, as one beside it, or as both."""
        parent, base = prediction.frame_id.lstrip('/'), prediction.child_frame_id.lstrip('/')
        children = {base or 'base_link'} if settings.publish_base_tf else set()
        if settings.publish_tf:
            children.add(settings.predicted_frame.lstrip('/') or base + PREDICTED)
        for child in children & {base or 'base_link'}:
            if rival := self.watch.other(child, ALIVE):
                self._warn(
                    child,
                    f'another node also publishes the transform from {rival.frame_id} to {child}, '
                    'so the robot flickers between the two: take the odometry from its own topic, '
                    'and switch that transform off in the driver or the filter (enable_odom_tf, '
                    'publish_tf), or remap its /tf',
                )
            if prediction.overdue:  # Nav2 stops the robot when this transform stops.
                children.remove(child)
        place = placement(prediction, prediction.pose)
        return [Flat(prediction.stamp, parent, child, place) for child in sorted(children)]

    def _redated(self, prediction: Prediction, settings: Settings) -> list[Flat]:
        """Repeat a living localiser's transform if it falls short of the prediction, or warn."""
        theirs = self.watch.other(prediction.frame_id.lstrip('/'), ALIVE)
        if theirs is None:
            return []
        if settings.publish_map_tf:
            stamp = _ahead(prediction, settings)
            return [theirs._replace(stamp=stamp)] if theirs.stamp < stamp else []
        if (short := prediction.stamp - theirs.stamp) > TOLERANCE:
            self._warn(
                theirs.child_frame_id,
                f'the transform from {theirs.frame_id} to {theirs.child_frame_id} is dated '
                f'{short * 1e-9:.2f} s before the prediction, and Nav2 aborts when it cannot join '
                'the two: have the localiser date it further ahead, or launch with '
                'use_pose:=true pose_topic:=/tf publish_map_tf:=true',
            )
        return []

    def _map_links(self, prediction: Prediction, settings: Settings) -> list[Flat]:
        """Return the map's transform, in place of a localiser that publishes only its pose."""
        child = prediction.frame_id.lstrip('/')
        if not settings.use_pose or settings.input == 'pose':
            self._warn(
                child, 'publish_map_tf needs use_pose, beside odometry: no transform is published'
            )
        if not (in_map := prediction.in_map):
            return []
        if (parent := in_map.frame_id.lstrip('/')) in ('', child):
            self._warn(
                child,
                f"the pose's frame is '{parent}' and the odometry's '{child}', so publish_map_tf "
                'has no transform to publish: give the localiser a frame of its own, such as map',
            )
            return []
        above, inverse = self.watch.other(child, ALIVE), self.watch.other(parent, ALIVE)
        if rival := above or (inverse if inverse and inverse.frame_id == child else None):
            self._warn(
                child,
                f'another node also publishes the transform from {rival.frame_id} to '
                f'{rival.child_frame_id}, beside ours from {parent} to {child}: switch that off '
                '(tf_broadcast in AMCL), or publish_map_tf',
            )
        x, y, turn = frame_offset(in_map.pose, prediction.pose)
        place = x, y, in_map.height - prediction.height, *quaternion.from_yaw(turn)
        return [Flat(_ahead(prediction, settings), parent, child, place)]

    def _warn(self, frame: str, text: str) -> None:
        self._warnings[frame] = time.monotonic(), text


def _ahead(prediction: Prediction, settings: Settings) -> int:
    """Return the stamp of the map's transform that goes with a prediction."""
    return prediction.stamp + math.ceil(1e9 / settings.rate) + TOLERANCE


def _message(link: Flat) -> TransformStamped:
    message = TransformStamped(header=header(link.stamp, link.frame_id))
    message.child_frame_id = link.child_frame_id
    fill(message.transform.translation, link.values[:3])
    fill(message.transform.rotation, link.values[3:])
    return message
