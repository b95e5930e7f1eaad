"""Publishes our transforms, and warns when another node's conflict with them."""

import collections
import math
import time
from typing import Any

from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from ..core import Prediction, Predictor, Settings
from ..core.adapters.ros_layout import Flat
from ..core.adapters.tf import PREDICTED
from ..core.diagnostics.catalogue import describe
from ..core.math import quaternion
from ..core.math.geometry import frame_offset
from . import wire
from .continuity import ContinuousPose
from .fields import placement
from .tf_watch import TfWatch
from .timers import Now

WARNING_HOLD_S = 3.0
# Nav2's collision monitor looks the base up at "now", and holds each command until a transform
# reaches that time. The base's transform therefore leads by a tick, plus half a tick for jitter.
LEAD_TICKS = 1.5
MAX_LEAD_S = 0.1  # The robot drives on for this much longer if the node dies.
# The map's transform is dated this far past the next tick, which is Nav2's transform_tolerance.
# Any further would delay corrections, since each takes effect only at its date.
MAP_LEAD_NS = 100_000_000


class Transforms:
    """The node's use of /tf, which begins only once a transform is asked for."""

    def __init__(self, node: Node, predictor: Predictor, now: Now) -> None:
        """Create no publisher yet."""
        self.watch = TfWatch(node, now)
        self._node, self._predictor = node, predictor
        self._publisher: Any = None
        self._localiser_on_tf = node.resolve_topic_name('pose') == node.resolve_topic_name('/tf')
        self._continuous: dict[bool, ContinuousPose] = collections.defaultdict(ContinuousPose)
        self._warnings: dict[str, tuple[float, str]] = {}  # by code: when it applied, and text

    @property
    def warnings(self) -> dict[str, str]:
        """A warning for each transform that conflicts with another or cannot be computed."""
        now, found = time.monotonic(), self._warnings.items()
        return {key: text for key, (when, text) in found if now - when < WARNING_HOLD_S}

    def publish(self, prediction: Prediction, settings: Settings) -> None:
        """Publish the transforms that the settings ask for."""
        self._publisher = self._publisher or self._node.create_publisher(TFMessage, '/tf', 100)
        links = self._pose_links(prediction, settings)
        newest = max((link.stamp for link in links), default=prediction.stamp)
        map_stamp = newest + math.ceil(1e9 / settings.rate) + MAP_LEAD_NS
        on_tf = self._localiser_on_tf and settings.use_pose and settings.input != 'pose'
        if settings.publish_map_tf and not on_tf:
            links += self._map_links(prediction, settings, map_stamp)
        elif settings.publish_map_tf or settings.publish_base_tf or settings.nav2_params_file:
            # Nav2 aborts if it cannot join our pose to the map, so repeat a transform that trails.
            theirs = self.watch.other(prediction.frame_id.lstrip('/'))
            if theirs and theirs.stamp < newest:
                links.append(theirs._replace(stamp=map_stamp))
        if links and self._publisher.get_subscription_count():
            self.watch.remember(links)
            self._publisher.publish(wire.pack_transforms(links))

    def _pose_links(self, prediction: Prediction, settings: Settings) -> list[Flat]:
        """Return the predicted pose as the base's transform, as one beside it, or as both."""
        named = prediction.child_frame_id.lstrip('/')
        base, links = named or 'base_link', []
        beside = settings.predicted_frame.lstrip('/') or named + PREDICTED
        if settings.publish_base_tf or (settings.publish_tf and beside == base):
            if other := self.watch.other(base):
                self._warn('second base transform', parent=other.frame_id, child=base)
            if not prediction.overdue:  # Nav2 stops the robot when this transform stops.
                links.append(self._link(self._leading(prediction, settings), base, is_base=True))
        if settings.publish_tf and beside != base:
            # Nav2's controllers steer on the newest transform, which would be up to a tick old.
            leads = bool(settings.nav2_params_file)
            state = self._leading(prediction, settings) if leads else prediction
            links.append(self._link(state, beside, is_base=False))
        return links

    def _leading(self, prediction: Prediction, settings: Settings) -> Prediction:
        lead = min(LEAD_TICKS / settings.rate, MAX_LEAD_S) - settings.lookahead
        if lead <= 0.0:
            return prediction
        return self._predictor.state_at(prediction.stamp + round(lead * 1e9)) or prediction

    def _link(self, prediction: Prediction, child: str, *, is_base: bool) -> Flat:
        parent = prediction.frame_id.lstrip('/')
        pose = self._continuous[is_base].update(
            prediction.stamp, prediction.pose, prediction.twist, (prediction.segment, parent)
        )
        return Flat(prediction.stamp, parent, child, placement(prediction, pose))

    def _map_links(self, prediction: Prediction, settings: Settings, stamp: int) -> list[Flat]:
        """Return the map's transform, in place of a localiser that publishes only its pose."""
        child = prediction.frame_id.lstrip('/')
        if not settings.use_pose or settings.input == 'pose':
            self._warn('no localiser')
        if not (in_map := prediction.in_map):
            return []
        if (parent := in_map.frame_id.lstrip('/')) in ('', child):
            self._warn('no map frame', map=parent, odom=child)
            return []
        above, inverse = self.watch.other(child), self.watch.other(parent)
        if other := above or (inverse if inverse and inverse.frame_id == child else None):
            theirs = {'parent': other.frame_id, 'child': other.child_frame_id}
            self._warn('second map transform', map=parent, odom=child, **theirs)
        x, y, turn = frame_offset(in_map.pose, prediction.pose)
        place = x, y, in_map.height - prediction.height, *quaternion.from_yaw(turn)
        return [Flat(stamp, parent, child, place)]

    def _warn(self, code: str, **values: str) -> None:
        self._warnings[code] = time.monotonic(), describe(code, **values)
