"""A simulated robot in a room, on the wall clock, with the topics and frames that Nav2 expects."""

import collections
import math
import random
import time

import numpy as np
from geometry_msgs.msg import Twist as RosTwist
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage

from platform_motion_py.core import Limits, Pose, Twist
from platform_motion_py.core.adapters.planar import from_plane
from platform_motion_py.core.adapters.ros_layout import TRANSFORM, Flat, stamp_ns
from platform_motion_py.core.math import quaternion
from platform_motion_py.core.math.geometry import compose
from platform_motion_py.core.math.history import Array
from platform_motion_py.ros import to_odometry, wire
from platform_motion_py.ros.conversions import header
from platform_motion_py.sim.base import BaseModel, SimulatedBase

BASE = BaseModel(
    limits=Limits(max_vel_x=1.5, acc_lim_x=2.5, max_vel_theta=2.0, acc_lim_theta=3.2),
    dead_time=0.08,
    lag=0.15,
    step=0.005,
)
PERIOD, SCAN_EVERY = 0.02, 5  # s between odometry messages, and how many of those to a scan
JITTER = 0.1  # share of the latency by which it varies either way
COMMAND_TIMEOUT = 0.5  # s
SLAM_AHEAD = 0.2  # s; slam_toolbox's transform_timeout
BEAMS = np.linspace(-math.pi, math.pi, 360, endpoint=False)
CELL = 0.05  # m
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def box(left: float, bottom: float, right: float, top: float) -> list[tuple[complex, complex]]:
    """Return the four sides of a rectangle, each from one corner to the next."""
    corners = [left + bottom * 1j, right + bottom * 1j, right + top * 1j, left + top * 1j]
    return list(zip(corners, corners[1:] + corners[:1], strict=True))


# Pillars along the walls give AMCL something to tell one place from the next.
ROOM = box(-2.0, -3.0, 15.0, 3.0) + [
    side
    for x, y in ((0.5, 2.0), (2.5, -2.5), (5.0, 2.2), (7.0, -2.3), (9.5, 2.0), (12.0, -2.5))
    for side in box(x, y, x + 0.5, y + 0.5)
]


def ranges(pose: Pose, walls: list[tuple[complex, complex]]) -> Array:
    """Return the distance along each beam to the nearest wall."""
    starts, ends = np.array(walls).T
    rays = np.exp(1j * (pose.theta + BEAMS))[:, None]
    offsets, sides = starts - complex(pose.x, pose.y), ends - starts
    crossing = (rays.conj() * sides).imag + 1e-12
    far, along = (offsets.conj() * sides).imag / crossing, (offsets.conj() * rays).imag / crossing
    return np.where((far > 0.0) & (along >= 0.0) & (along <= 1.0), far, np.inf).min(axis=1)


def room_map() -> OccupancyGrid:
    """Return the room as a map."""
    origin, cells = complex(-2.525, -3.525), np.zeros((142, 362), np.int8)
    for start, end in ROOM:
        points = (np.linspace(start, end, 1000) - origin) / CELL
        cells[points.imag.astype(int), points.real.astype(int)] = 100
    grid = OccupancyGrid(header=header(0, 'map'), data=cells.ravel().tolist())
    grid.info.resolution, (grid.info.height, grid.info.width) = CELL, cells.shape
    grid.info.origin.position.x, grid.info.origin.position.y = origin.real, origin.imag
    return grid


def link(stamp: int, parent: str, child: str, pose: Pose, height: float = 0.0) -> object:
    """Return a TransformStamped."""
    place = pose.x, pose.y, height, *quaternion.from_yaw(pose.theta)
    return wire.build(TRANSFORM, Flat(stamp, parent, child, place))


class Robot(Node):
    """Its odometry is late, and its scans and commands are not."""

    def __init__(
        self,
        start: Pose,
        *,
        latency: float,
        localiser: str,
        own_transform: bool,
        wall: float | None,
        seed: int,
    ) -> None:
        """Stand at `start`, with an unmapped wall across the room at that x, if one is given.

        A `localiser` of 'exact' or 'slam' is played here, with no error: the one dated a second
        ahead as AMCL's is, the other from the newest scan that TF can place, as slam_toolbox's is.
        """
        super().__init__('robot')
        self.base, self.odometry_alive = SimulatedBase(BASE, seed), True
        self.base.in_map, self.base.trail = start, []
        self.map_errors: list[float] = []  # m, of the pose that TF gives, at each scan
        self._start, self._latency, self._localiser = start, latency, localiser
        self._own_transform, self._random = own_transform, random.Random(seed)
        self._walls = ROOM + ([(wall - 3j, wall + 3j)] if wall else [])
        self._epoch, self._ticks, self._commanded = time.time_ns(), 0, math.inf
        self._on_the_way: collections.deque[tuple[float, int, Pose, Twist]] = collections.deque()
        self._scanned: collections.deque[int] = collections.deque(maxlen=20)
        self._placed = 0  # the stamp that the base's transform has reached
        self._correction = start  # the newest from the map to the odometry
        self._odom = self.create_publisher(Odometry, 'odom', 10)
        self._scan = self.create_publisher(LaserScan, 'scan', 10)
        self._tf = self.create_publisher(TFMessage, '/tf', 100)
        mountings = [
            link(0, 'base_footprint', 'base_link', Pose()),
            link(0, 'base_link', 'base_scan', Pose(), height=0.2),
        ]
        self.create_publisher(TFMessage, '/tf_static', LATCHED).publish(
            TFMessage(transforms=mountings)
        )
        self.create_publisher(OccupancyGrid, 'map', LATCHED).publish(room_map())
        self.create_subscription(RosTwist, 'cmd_vel', self._command, 10)
        if localiser.startswith('amcl'):
            self.create_subscription(TFMessage, '/tf', self._hear, 100, raw=True)
        self.create_timer(PERIOD, self._tick)

    @property
    def elapsed(self) -> float:
        """The base's time, s."""
        return (time.time_ns() - self._epoch) * 1e-9

    def _command(self, message: RosTwist) -> None:
        self._commanded = self.elapsed
        self.base.command(self._commanded, Twist(message.linear.x, 0.0, message.angular.z))

    def _hear(self, data: bytes) -> None:
        for _, _, child, (x, y, _, *rotation) in wire.unpack_transforms(data):
            if child == 'odom':
                self._correction = Pose(x, y, quaternion.yaw_of(rotation))

    def _tick(self) -> None:
        t, base, links = self.elapsed, self.base, []
        now = self._epoch + round(t * 1e6) * 1000
        if t > self._commanded + COMMAND_TIMEOUT:
            self._commanded = math.inf
            base.command(t, Twist())
        base.run_until(t)
        if self.odometry_alive:  # What is already on its way still arrives.
            delay = self._latency * (1.0 + self._random.uniform(-JITTER, JITTER))
            self._on_the_way.append((t + delay - 0.5 * PERIOD, now, *base.odometry()))
        while self._on_the_way and self._on_the_way[0][0] <= t:
            _, stamp, pose, twist = self._on_the_way.popleft()
            message = from_plane(pose, twist)
            message.timestamp, message.child_frame_id = stamp // 1000, 'base_footprint'
            self._odom.publish(to_odometry(message))
            if self._own_transform:
                links.append(link(stamp, 'odom', 'base_footprint', pose))
            self._placed = stamp if self._own_transform else now
        self._ticks += 1
        if self._ticks % SCAN_EVERY == 0:
            self._publish_scan(now)
        placed = [stamp for stamp in self._scanned if stamp <= self._placed]
        if self._localiser == 'exact':
            links.append(link(now + 10**9, 'map', 'odom', self._start))
        elif self._localiser == 'slam' and placed:
            links.append(link(placed[-1] + round(SLAM_AHEAD * 1e9), 'map', 'odom', self._start))
        if links:
            self._tf.publish(TFMessage(transforms=links))

    def _publish_scan(self, now: int) -> None:
        scan = LaserScan(header=header(now, 'base_scan'), range_min=0.1, range_max=20.0)
        scan.angle_min, scan.angle_max = BEAMS[0], BEAMS[-1]
        scan.angle_increment = BEAMS[1] - BEAMS[0]
        seen = ranges(self.base.in_map, self._walls).tolist()
        scan.ranges = [self._random.gauss(distance, 0.01) for distance in seen]
        self._scan.publish(scan)
        self._scanned.append(stamp_ns(scan.header))
        if abs(self.base.twist.vx) > 0.1:
            believed = compose(self._correction, self.base.pose)
            self.map_errors.append(math.dist(believed[:2], self.base.in_map[:2]))
