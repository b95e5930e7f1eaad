"""A simulated robot in a room, on the wall clock, with the topics and frames that Nav2 expects."""

import cmath
import collections
import math
import random
import time
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
from geometry_msgs.msg import Quaternion, TransformStamped
from geometry_msgs.msg import Twist as RosTwist
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from platform_motion_py.core import Limits, Pose, Twist
from platform_motion_py.sim.base import BaseModel, SimulatedBase

BASE = BaseModel(
    limits=Limits(max_vel_x=1.5, acc_lim_x=2.5, max_vel_theta=2.0, acc_lim_theta=3.2),
    dead_time=0.08,
    lag=0.15,
    step=0.005,
)
ODOMETRY_PERIOD_S = 0.02
TICKS_PER_SCAN = 5
JITTER_FRACTION = 0.1  # of the latency, either way
COMMAND_TIMEOUT_S = 0.5
AMCL_AHEAD_NS = 1_000_000_000  # AMCL's transform_tolerance in Nav2's file
SLAM_AHEAD_NS = 200_000_000  # slam_toolbox's transform_timeout
BEAM_ANGLES_RAD = np.linspace(-math.pi, math.pi, 360, endpoint=False)
MAP_RESOLUTION_M = 0.05
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

Array = npt.NDArray[np.float64]
Wall = tuple[complex, complex]  # its two ends, as x + yj in metres


def box(left: float, bottom: float, right: float, top: float) -> list[Wall]:
    """Return the four sides of a rectangle."""
    corners = [left + bottom * 1j, right + bottom * 1j, right + top * 1j, left + top * 1j]
    return list(zip(corners, corners[1:] + corners[:1], strict=True))


# Pillars along the walls give AMCL landmarks.
ROOM = box(-2.0, -3.0, 15.0, 3.0) + [
    side
    for x, y in ((0.5, 2.0), (2.5, -2.5), (5.0, 2.2), (7.0, -2.3), (9.5, 2.0), (12.0, -2.5))
    for side in box(x, y, x + 0.5, y + 0.5)
]


def ranges(pose: Pose, walls: Sequence[Wall]) -> Array:
    """Return the distance along each beam to the nearest wall."""
    starts, ends = np.array(walls).T
    rays = np.exp(1j * (pose.theta + BEAM_ANGLES_RAD))[:, None]
    offsets, sides = starts - complex(pose.x, pose.y), ends - starts
    crossing = (rays.conj() * sides).imag + 1e-12
    far, along = (offsets.conj() * sides).imag / crossing, (offsets.conj() * rays).imag / crossing
    return np.where((far > 0.0) & (along >= 0.0) & (along <= 1.0), far, np.inf).min(axis=1)


def room_map() -> OccupancyGrid:
    """Return the room as a map."""
    origin, cells = complex(-2.525, -3.525), np.zeros((142, 362), np.int8)
    for start, end in ROOM:
        points = (np.linspace(start, end, 1000) - origin) / MAP_RESOLUTION_M
        cells[points.imag.astype(int), points.real.astype(int)] = 100
    grid = OccupancyGrid(header=header(0, 'map'), data=cells.ravel().tolist())
    grid.info.resolution, (grid.info.height, grid.info.width) = MAP_RESOLUTION_M, cells.shape
    grid.info.origin.position.x, grid.info.origin.position.y = origin.real, origin.imag
    return grid


def header(stamp_ns: int, frame: str) -> Header:
    """Return a message header."""
    return Header(stamp=Time(nanoseconds=stamp_ns).to_msg(), frame_id=frame)


def from_yaw(yaw: float) -> Quaternion:
    """Return the rotation about z."""
    return Quaternion(z=math.sin(0.5 * yaw), w=math.cos(0.5 * yaw))


def to_yaw(rotation: Quaternion) -> float:
    """Return the angle of a rotation about z."""
    return 2.0 * math.atan2(rotation.z, rotation.w)


def transform(
    stamp_ns: int, parent: str, child: str, pose: Pose, height: float = 0.0
) -> TransformStamped:
    """Return a planar pose as a transform."""
    message = TransformStamped(header=header(stamp_ns, parent), child_frame_id=child)
    translation, message.transform.rotation = message.transform.translation, from_yaw(pose.theta)
    translation.x, translation.y, translation.z = pose.x, pose.y, height
    return message


def odometry(stamp_ns: int, pose: Pose, twist: Twist) -> Odometry:
    """Return a planar pose and twist as odometry."""
    message = Odometry(header=header(stamp_ns, 'odom'), child_frame_id='base_footprint')
    placed, moving = message.pose.pose, message.twist.twist
    placed.position.x, placed.position.y, placed.orientation = pose.x, pose.y, from_yaw(pose.theta)
    moving.linear.x, moving.linear.y, moving.angular.z = twist
    return message


class Robot(Node):
    """A differential base whose odometry is late. Its scans and commands are not."""

    def __init__(
        self,
        start: Pose,
        *,
        latency: float,
        localiser: str,
        publish_tf: bool,
        command_topic: str,
        seed: int,
    ) -> None:
        """Stand at `start` in the map.

        The localisers 'exact' and 'slam' are simulated here, with no error. The first dates its
        transform as AMCL does, and the second as slam_toolbox does.
        """
        super().__init__('robot')
        self.base = SimulatedBase(BASE, seed)
        self.base.in_map, self.base.trail = start, []
        self.walls = list(ROOM)  # what the laser sees; any that are added are not on the map
        self.odometry_alive = True
        self.localiser_errors: list[float] = []  # m, at each scan while the robot moves
        self._start, self._latency, self._localiser = start, latency, localiser
        self._publish_tf, self._random = publish_tf, random.Random(seed)
        self._epoch_ns, self._ticks = time.time_ns() // 1000 * 1000, 0
        self._last_command_s, self._held_until_s = math.inf, 0.0
        self._in_transit: collections.deque[tuple[float, int, Pose, Twist]] = collections.deque()
        self._scan_stamps: collections.deque[int] = collections.deque(maxlen=20)
        self._base_tf_stamp = 0
        self._map_to_odom = start
        self._odom = self.create_publisher(Odometry, 'odom', 10)
        self._scan = self.create_publisher(LaserScan, 'scan', 10)
        self._tf = self.create_publisher(TFMessage, '/tf', 100)
        mountings = [
            transform(0, 'base_footprint', 'base_link', Pose()),
            transform(0, 'base_link', 'base_scan', Pose(), height=0.2),
        ]
        self.create_publisher(TFMessage, '/tf_static', LATCHED).publish(
            TFMessage(transforms=mountings)
        )
        self.create_publisher(OccupancyGrid, 'map', LATCHED).publish(room_map())
        self.create_subscription(RosTwist, command_topic, self._on_command, 10)
        if localiser == 'amcl':
            self.create_subscription(TFMessage, '/tf', self._on_tf, 100)
        self.create_timer(ODOMETRY_PERIOD_S, self._tick)

    @property
    def elapsed(self) -> float:
        """The time since the robot started, s."""
        return (time.time_ns() - self._epoch_ns) * 1e-9

    def hold(self, duration_s: float) -> None:
        """Brake and ignore commands, as under a safety stop that ROS knows nothing of."""
        self._held_until_s = self.elapsed + duration_s
        self.base.command(self.elapsed, Twist())

    def yaw_errors(self, predictions: Sequence[Odometry]) -> Array:
        """Return each prediction's yaw less the true yaw at its stamp, rad."""
        trail = np.array(self.base.trail)
        stamps = [Time.from_msg(each.header.stamp).nanoseconds for each in predictions]
        times = (np.array(stamps) - self._epoch_ns) * 1e-9
        true = np.interp(times, trail[:, 0], np.unwrap(trail[:, 3]))
        predicted = np.array([to_yaw(each.pose.pose.orientation) for each in predictions])
        return np.asarray(np.angle(np.exp(1j * (predicted - true))))

    def _on_command(self, message: RosTwist) -> None:
        self._last_command_s = t = self.elapsed
        if t >= self._held_until_s:
            self.base.command(t, Twist(message.linear.x, 0.0, message.angular.z))

    def _on_tf(self, message: TFMessage) -> None:
        for each in message.transforms:
            if each.child_frame_id == 'odom':
                offset, yaw = each.transform.translation, to_yaw(each.transform.rotation)
                self._map_to_odom = Pose(offset.x, offset.y, yaw)

    def _tick(self) -> None:
        t = self.elapsed
        now = self._epoch_ns + round(t * 1e6) * 1000
        if t > self._last_command_s + COMMAND_TIMEOUT_S:
            self._last_command_s = math.inf
            self.base.command(t, Twist())
        self.base.run_until(t)
        transforms = self._publish_odometry(t, now)
        self._ticks += 1
        if self._ticks % TICKS_PER_SCAN == 0:
            self._publish_scan(now)
        # slam_toolbox processes a scan only once the base's transform has reached its stamp.
        processed = [stamp for stamp in self._scan_stamps if stamp <= self._base_tf_stamp]
        if self._localiser == 'exact':
            transforms.append(transform(now + AMCL_AHEAD_NS, 'map', 'odom', self._start))
        elif self._localiser == 'slam' and processed:
            transforms.append(transform(processed[-1] + SLAM_AHEAD_NS, 'map', 'odom', self._start))
        if transforms:
            self._tf.publish(TFMessage(transforms=transforms))

    def _publish_odometry(self, t: float, now: int) -> list[TransformStamped]:
        """Publish the odometry that is due, and return the transforms that go with it."""
        if self.odometry_alive:  # Messages that are already in transit still arrive.
            jitter = self._random.uniform(-JITTER_FRACTION, JITTER_FRACTION)
            due = t + self._latency * (1.0 + jitter) - 0.5 * ODOMETRY_PERIOD_S
            self._in_transit.append((due, now, *self.base.odometry()))
        transforms = []
        while self._in_transit and self._in_transit[0][0] <= t:
            _, stamp, pose, twist = self._in_transit.popleft()
            self._odom.publish(odometry(stamp, pose, twist))
            if self._publish_tf:
                transforms.append(transform(stamp, 'odom', 'base_footprint', pose))
            self._base_tf_stamp = stamp if self._publish_tf else now
        return transforms

    def _publish_scan(self, now: int) -> None:
        scan = LaserScan(header=header(now, 'base_scan'), range_min=0.1, range_max=20.0)
        scan.angle_min, scan.angle_max = BEAM_ANGLES_RAD[0], BEAM_ANGLES_RAD[-1]
        scan.angle_increment = BEAM_ANGLES_RAD[1] - BEAM_ANGLES_RAD[0]
        distances = ranges(self.base.in_map, self.walls).tolist()
        scan.ranges = [self._random.gauss(distance, 0.01) for distance in distances]
        self._scan.publish(scan)
        self._scan_stamps.append(now)
        if abs(self.base.twist.vx) > 0.1:
            x, y, yaw = self._map_to_odom
            estimate = complex(x, y) + cmath.rect(1.0, yaw) * complex(*self.base.pose[:2])
            self.localiser_errors.append(abs(estimate - complex(*self.base.in_map[:2])))
