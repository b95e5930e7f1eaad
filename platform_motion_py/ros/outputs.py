"""Publishes predictions, building only the messages that somebody subscribes to."""

import math
import time
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Path
from rclpy.node import Node
from rclpy.serialization import serialize_message
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool

from ..core import Prediction, Predictor, Settings
from ..core.adapters.ros_layout import ODOMETRY, POSE_2D, POSE_WITH_COVARIANCE, Flat
from . import fields, wire
from .conversions import fill, header
from .optional import message_type

DEPTH = 10
SLOW_PERIOD_NS = 100_000_000  # of the path and the stop
RECOUNT_PERIOD_S = 0.04
HEARTBEAT, LOCK = 'predicted/heartbeat', 'predicted/lock'
PATH, STOP = 'predicted/path', 'predicted/stop'

Maker = Callable[[Prediction], Flat | None]


def topics(settings: Settings) -> dict[str, tuple[str, Maker]]:
    """Return the type of each topic that holds the prediction, and what makes its fields."""
    found: dict[str, tuple[str, Maker]] = {
        'predicted/pose': (POSE_2D, lambda p: Flat(0, '', '', p.pose)),
        'predicted/twist': (wire.TWIST_2D, lambda p: Flat(0, '', '', p.twist)),
        'predicted/pose_stamped': (
            wire.POSE_2D_STAMPED,
            lambda p: Flat(p.stamp, p.frame_id, '', p.pose),
        ),
        'predicted/twist_stamped': (
            wire.TWIST_2D_STAMPED,
            lambda p: Flat(p.stamp, p.child_frame_id, '', p.twist),
        ),
        'predicted/odom': (ODOMETRY, lambda p: fields.odometry(p, settings)),
        'predicted/ellipse': (POSE_WITH_COVARIANCE, lambda p: fields.ellipse(p.in_map or p)),
    }
    if settings.use_pose:
        found['predicted/map_pose'] = (
            POSE_WITH_COVARIANCE,
            lambda p: fields.pose(in_map) if (in_map := fields.in_map(p, settings)) else None,
        )
    return found


class Outputs:
    """The node's publishers of predictions."""

    def __init__(self, node: Node, predictor: Predictor, settings: Settings) -> None:
        """Advertise each topic whose type is installed."""
        self._predictor, self._topics = predictor, topics(settings)
        kinds = {topic: message_type(name) for topic, (name, _) in self._topics.items()}
        if missing := [f'{t} ({name})' for t, (name, _) in self._topics.items() if not kinds[t]]:
            node.get_logger().info(
                f'Not published, since their types are not installed: {", ".join(missing)}'
            )
        kinds |= {HEARTBEAT: LaserScan, LOCK: Bool, PATH: Path, STOP: PoseWithCovarianceStamped}
        self._publishers = {
            topic: node.create_publisher(kind, topic, DEPTH)
            for topic, kind in kinds.items()
            if kind
        }
        self._wanted: dict[str, Any] = {}  # the publishers that have a subscriber
        self._unlocked = serialize_message(Bool(data=False))
        self._counted = -math.inf
        self._sent = dict.fromkeys((PATH, STOP), -math.inf)

    def has_subscriber(self, topic: str) -> bool:
        """Return whether anybody subscribes to one of the topics."""
        return bool(self._publishers[topic].get_subscription_count())

    def count_subscribers(self) -> None:
        """See which topics are wanted. Call it before predicting, so that it adds no latency."""
        if time.monotonic() - self._counted > RECOUNT_PERIOD_S:
            self._counted = time.monotonic()
            self._wanted = {t: p for t, p in self._publishers.items() if self.has_subscriber(t)}

    def publish(self, prediction: Prediction, now: int) -> None:
        """Publish a prediction; and the heartbeat and the lock, unless the odometry is overdue."""
        # All are built first: a subscriber that one of them wakes may preempt this process.
        ready = {
            topic: wire.pack(kind, flat)
            for topic, (kind, make) in self._topics.items()
            if topic in self._wanted and (flat := make(prediction))
        }
        if HEARTBEAT in self._wanted and not prediction.overdue:
            # Stamped now, since a lookahead would add to the collision monitor's timeout.
            frame = prediction.child_frame_id.lstrip('/') or 'base_link'
            ready[HEARTBEAT] = wire.pack_empty_scan(now, frame)
        if LOCK in self._wanted and not prediction.overdue:
            ready[LOCK] = self._unlocked
        for topic, data in ready.items():
            self._wanted[topic].publish(data)

    def publish_slow(self, prediction: Prediction, now: int) -> None:
        """Publish the stop and the path, if they are due."""
        if self._take_turn(STOP, now) and (stop := self._predictor.stop(now)):
            self._wanted[STOP].publish(wire.pack(POSE_WITH_COVARIANCE, fields.ellipse(stop)))
        if self._take_turn(PATH, now):
            self._wanted[PATH].publish(self._path(prediction, now))

    def _take_turn(self, topic: str, now: int) -> bool:
        due = topic in self._wanted and not 0 <= now - self._sent[topic] < SLOW_PERIOD_NS
        if due:
            self._sent[topic] = now
        return due

    def _path(self, prediction: Prediction, now: int) -> Path:
        path = Path(header=header(now, prediction.frame_id))
        for stamp, pose in self._predictor.path(now):
            point = PoseStamped(header=header(stamp, prediction.frame_id))
            place = fields.placement(prediction, pose)
            fill(point.pose.position, place[:3])
            fill(point.pose.orientation, place[3:])
            path.poses.append(point)
        return path
