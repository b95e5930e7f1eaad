"""Publishes predictions, building only the messages that somebody subscribes to."""

import math
import operator
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from rclpy.node import Node
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool

from ..core import Pose, Prediction, Predictor, Settings
from ..core.adapters.covariance import repaired
from ..core.adapters.ros_layout import ODOMETRY, POSE_2D, POSE_WITH_COVARIANCE, Flat
from ..core.math import quaternion
from ..core.math.quaternion import IDENTITY, Quaternion
from . import wire
from .conversions import fill, header
from .optional import message_type

DEPTH = 10
PATH_PERIOD = 100_000_000  # ns
RECOUNT = 0.04  # s for which a count of subscribers stands
# The variance of a height, roll or pitch that the input says nothing of. A filter would take a
# small one for certainty, and zero would leave the matrix singular.
UNKNOWN_VARIANCE = 1e6

Maker = Callable[[Prediction], Flat | None]


def topics(settings: Settings) -> dict[str, tuple[str, Maker]]:
    """Return each topic's type, and what makes the fields of its message."""
    in_world = settings.twist_frame == 'world'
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
        'predicted/odom': (ODOMETRY, lambda p: _odometry(p, in_world=in_world)),
        'predicted/ellipse': (POSE_WITH_COVARIANCE, lambda p: _ellipse(p.in_map or p)),
    }
    if settings.use_pose:
        alone = settings.input == 'pose'
        found['predicted/map_pose'] = (
            POSE_WITH_COVARIANCE,
            lambda p: _map_pose(p if alone else p.in_map),
        )
    return found


class Outputs:
    """The node's publishers."""

    def __init__(self, node: Node, settings: Settings, *, packed: bool = True) -> None:
        """Send bytes if `packed` and this distribution reads them as meant; otherwise objects."""
        self._topics: list[tuple[Any, Callable[[Flat], Any], Maker]] = []
        missing = []
        for topic, (name, make) in topics(settings).items():
            if kind := message_type(name):
                publisher = node.create_publisher(kind, topic, DEPTH)
                self._topics.append((publisher, wire.writer(name, packed=packed), make))
            else:
                missing.append(f'{topic} ({name})')
        if missing:
            node.get_logger().info(
                f'Not published, since their types are not installed: {", ".join(missing)}'
            )
        self._path = node.create_publisher(Path, 'predicted/path', DEPTH)
        self._heartbeat = node.create_publisher(LaserScan, 'predicted/heartbeat', DEPTH)
        self._lock = node.create_publisher(Bool, 'predicted/lock', DEPTH)
        self._lock_wanted = False
        self._path_sent = self._counted = -math.inf
        self._wanted, self._path_wanted, self._heartbeat_wanted = self._topics, False, False

    def count_subscribers(self) -> None:
        """See which topics are wanted. Done before a prediction, it does not delay that."""
        if time.monotonic() - self._counted > RECOUNT:
            self._counted = time.monotonic()
            self._wanted = [topic for topic in self._topics if topic[0].get_subscription_count()]
            self._path_wanted = bool(self._path.get_subscription_count())
            self._heartbeat_wanted = bool(self._heartbeat.get_subscription_count())
            self._lock_wanted = bool(self._lock.get_subscription_count())

    def publish(self, prediction: Prediction, now: int) -> None:
        """Publish a prediction as pose, twist and odometry; and a heartbeat, unless overdue."""
        # All are made first: a subscriber that a message wakes may take over the core.
        ready = []
        for publisher, write, make in self._wanted:
            if flat := make(prediction):
                ready.append((publisher, write(flat)))
        for publisher, message in ready:
            publisher.publish(message)
        if self._heartbeat_wanted and not prediction.overdue:
            # Stamped now, since a lookahead would add to the monitor's timeout.
            frame = prediction.child_frame_id.lstrip('/') or 'base_link'
            self._heartbeat.publish(wire.pack_empty_scan(now, frame))
        if self._lock_wanted and not prediction.overdue:
            self._lock.publish(Bool(data=False))

    def publish_path(self, predictor: Predictor, prediction: Prediction, now: int) -> None:
        """Publish the path, if one is due."""
        if not self._path_wanted or 0 <= now - self._path_sent < PATH_PERIOD:
            return
        self._path_sent = now
        path = Path(header=header(now, prediction.frame_id))
        for stamp, pose in predictor.path(now):
            point, place = (
                PoseStamped(header=header(stamp, prediction.frame_id)),
                placement(prediction, pose),
            )
            fill(point.pose.position, place[:3])
            fill(point.pose.orientation, place[3:])
            path.poses.append(point)
        self._path.publish(path)


def placement(prediction: Prediction, pose: Pose) -> tuple[float, ...]:
    """Return the position and the quaternion of the input's child frame, at a planar pose."""
    return pose.x, pose.y, prediction.height, *prediction.orientation(pose.theta)


def _map_pose(prediction: Prediction | None) -> Flat | None:
    if prediction is None:
        return None
    own = _planar(*prediction.covariance[:4])
    values = *placement(prediction, prediction.pose), *_sum(prediction.source.pose_covariance, own)
    return Flat(prediction.stamp, prediction.frame_id, '', values)


def _ellipse(prediction: Prediction) -> Flat:
    """Return the pose with the covariance of x, y and yaw alone, which RViz draws flat."""
    total = _sum(prediction.source.pose_covariance, _planar(*prediction.covariance[:4]))
    values = *placement(prediction, prediction.pose), *_planar(*[total[i] for i in (0, 1, 7, 35)])
    return Flat(prediction.stamp, prediction.frame_id, '', values)


def _odometry(prediction: Prediction, *, in_world: bool) -> Flat:
    (vx, vy, omega), own, source = prediction.twist, prediction.covariance, prediction.source
    twist, given, added = (
        (vx, vy, 0.0, 0.0, 0.0, omega),
        source.twist_covariance,
        _planar(own.vx, 0.0, own.vy, own.omega),
    )
    unpredicted = _UNPREDICTED
    if in_world and given:
        facing = quaternion.normalized(source.orientation) or quaternion.from_yaw(
            prediction.pose.theta
        )
        given = _rotated(repaired(tuple(given)), quaternion.inverse(facing), IDENTITY)
    if prediction.askew != IDENTITY:
        back = quaternion.inverse(prediction.askew)
        twist = *quaternion.apply(back, twist[:3]), *quaternion.apply(back, twist[3:])
        added = _rotated(added, back, back)
        unpredicted = tuple(i for i in range(0, 36, 7) if added[i] < 1e-20)
    values = [
        *placement(prediction, prediction.pose),
        *_sum(source.pose_covariance, _planar(*own[:4])),
    ]
    values += *twist, *_sum(given, added, unpredicted)
    return Flat(prediction.stamp, prediction.frame_id, prediction.child_frame_id, values)


_UNPREDICTED: tuple[int, ...] = 14, 21, 28  # where the variances of z, roll and pitch lie


def _planar(xx: float, xy: float, yy: float, yaw: float) -> list[float]:
    matrix = [0.0] * 36
    matrix[0], matrix[1], matrix[6], matrix[7], matrix[35] = xx, xy, xy, yy, yaw
    return matrix


def _sum(
    given: list[float] | None, own: list[float], unpredicted: tuple[int, ...] = _UNPREDICTED
) -> list[float]:
    """Add the input's covariance to the prediction's, but for the axes that it marks unknown."""
    total = list(map(operator.add, repaired(tuple(given)), own)) if given else own
    for index in unpredicted:
        if total[index] < 1e-20:
            total[index] = UNKNOWN_VARIANCE
    return total


def _rotated(covariance: Sequence[float], linear: Quaternion, angular: Quaternion) -> list[float]:
    turn = np.zeros((6, 6))
    for block, rotation in (np.s_[:3, :3], linear), (np.s_[3:, 3:], angular):
        turn[block] = np.transpose(
            [quaternion.apply(rotation, axis) for axis in np.eye(3).tolist()]
        )
    rotated = turn @ np.reshape(covariance, (6, 6)) @ turn.T
    return list((0.5 * (rotated + rotated.T)).ravel().tolist())
