"""Publishes predictions, building only the messages that somebody subscribes to."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from geometry_msgs.msg import PoseStamped, TransformStamped
from nav_2d_msgs.msg import Pose2DStamped, Twist2D, Twist2DStamped
from nav_msgs.msg import Odometry, Path
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from tf2_msgs.msg import TFMessage

from ..core import PlatformMotionMessage, Pose, Prediction, Predictor, Twist
from ..core.ros_layout import FlatOdometry
from ..core.uncertainty import Covariance
from . import wire
from .conversions import fill, header, unflatten

DEPTH = 10
PATH_PERIOD = 100_000_000  # ns
# Height, roll and pitch are not predicted. This variance keeps the whole matrix invertible.
UNPREDICTED = 1e-12

Pose2D = type(Pose2DStamped().pose)  # Newer distributions keep it outside geometry_msgs.

# For each topic: its type, and how to make its message as an object and as bytes.
_Maker = Callable[[Prediction], Any]
TOPICS: dict[str, tuple[type, _Maker, _Maker]] = {
    'predicted/pose': (
        Pose2D,
        lambda p: _triple(Pose2D, p.pose),
        lambda p: wire.pack_triple(p.pose),
    ),
    'predicted/twist': (
        Twist2D,
        lambda p: _triple(Twist2D, p.twist),
        lambda p: wire.pack_triple(p.twist),
    ),
    'predicted/pose_stamped': (
        Pose2DStamped,
        lambda p: Pose2DStamped(header=header(p.stamp, p.frame_id), pose=_triple(Pose2D, p.pose)),
        lambda p: wire.pack_stamped_triple(p.stamp, p.frame_id, p.pose),
    ),
    'predicted/twist_stamped': (
        Twist2DStamped,
        lambda p: Twist2DStamped(
            header=header(p.stamp, p.child_frame_id), velocity=_triple(Twist2D, p.twist)
        ),
        lambda p: wire.pack_stamped_triple(p.stamp, p.child_frame_id, p.twist),
    ),
    'predicted/odom': (
        Odometry,
        lambda p: unflatten(_odometry(p)),
        lambda p: wire.pack_odometry(_odometry(p)),
    ),
}


class Outputs:
    """The node's publishers."""

    def __init__(self, node: Node, *, packed: bool = True) -> None:
        """Send bytes if `packed` and this distribution reads them as meant; otherwise objects."""
        self._node = node
        self._topics = [
            (
                node.create_publisher(kind, topic, DEPTH),
                pack if packed and _agree(topic) else build,
            )
            for topic, (kind, build, pack) in TOPICS.items()
        ]
        self._path = node.create_publisher(Path, 'predicted/path', DEPTH)
        self._path_sent = -math.inf
        self._tf: Any = None

    def publish(self, predict: Callable[[], Prediction | None]) -> Prediction | None:
        """Make a prediction, publish it as pose, twist and odometry, and return it."""
        # Subscribers are counted first, so that little stands between the stamp and sending.
        wanted = [topic for topic in self._topics if topic[0].get_subscription_count()]
        if prediction := predict():
            for publisher, make in wanted:
                publisher.publish(make(prediction))
        return prediction

    def publish_tf(self, prediction: Prediction) -> None:
        """Publish the transform to a frame of our own, leaving the odometry's alone."""
        self._tf = self._tf or self._node.create_publisher(TFMessage, '/tf', 100)
        if self._tf.get_subscription_count():
            message = TransformStamped(header=header(prediction.stamp, prediction.frame_id))
            message.child_frame_id = f'{prediction.child_frame_id}_predicted'
            transform = message.transform
            _place(transform.translation, transform.rotation, prediction.pose, prediction)
            self._tf.publish(TFMessage(transforms=[message]))

    def publish_path(self, predictor: Predictor, prediction: Prediction, now: int) -> None:
        """Publish the path, if one is due."""
        if 0 <= now - self._path_sent < PATH_PERIOD or not self._path.get_subscription_count():
            return
        self._path_sent = now
        path = Path(header=header(now, prediction.frame_id))
        for stamp, pose in predictor.path(now):
            point = PoseStamped(header=header(stamp, prediction.frame_id))
            _place(point.pose.position, point.pose.orientation, pose, prediction)
            path.poses.append(point)
        self._path.publish(path)


def _triple(kind: Any, values: Sequence[float]) -> Any:
    return kind(x=float(values[0]), y=float(values[1]), theta=float(values[2]))


def _place(position: Any, orientation: Any, pose: Pose, prediction: Prediction) -> None:
    fill(position, (pose.x, pose.y, prediction.height))
    fill(orientation, prediction.orientation(pose.theta))


def _odometry(prediction: Prediction) -> FlatOdometry:
    pose, twist, own = prediction.pose, prediction.twist, prediction.covariance
    values = [pose.x, pose.y, prediction.height, *prediction.orientation(pose.theta)]
    values += _sum(prediction.source.pose_covariance, own.xx, own.xy, own.yy, own.theta)
    values += twist.vx, twist.vy, 0.0, 0.0, 0.0, twist.omega
    values += _sum(prediction.source.twist_covariance, own.vx, 0.0, own.vy, own.omega)
    return FlatOdometry(prediction.stamp, prediction.frame_id, prediction.child_frame_id, values)


def _sum(given: list[float] | None, xx: float, xy: float, yy: float, yaw: float) -> list[float]:
    """Add a planar covariance to the input's, if that is one."""
    sound = given and math.isfinite(sum(given)) and min(given[::7]) >= 0.0
    total = list(given) if given and sound else [0.0] * 36
    for index, value in (0, xx), (1, xy), (6, xy), (7, yy), (35, yaw):
        total[index] += value
    for index in 14, 21, 28:
        total[index] = total[index] or UNPREDICTED
    return total


def _agree(topic: str) -> bool:
    """Tell whether rclpy reads our bytes for this topic as the message that they stand for."""
    kind, build, pack = TOPICS[topic]
    source = PlatformMotionMessage(frame_id='odom', child_frame_id='base_link')
    covariance = Covariance(5.0, 0.5, 6.0, 7.0, 8.0, 9.0, 10.0)
    probe = Prediction(10**9 + 1, Pose(1.0, 2.0, 0.5), Twist(3.0, 4.0, 0.25), covariance, source)
    try:
        return bool(deserialize_message(pack(probe), kind) == build(probe))
    except RuntimeError:
        return False
