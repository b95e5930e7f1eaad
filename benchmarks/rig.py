"""Puts nodes under the load of simulated robots, and measures them from outside (Linux)."""

import contextlib
import dataclasses
import functools
import heapq
import itertools
import os
import struct
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped, TransformStamped
from geometry_msgs.msg import Twist as RosTwist
from nav_msgs.msg import Odometry
from plain_node import LOCALISED, OUTPUTS
from rclpy.node import Node
from rclpy.task import Future
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, LaserScan
from tf2_msgs.msg import TFMessage

from platform_motion_py.core import Twist
from platform_motion_py.core.adapters import ros_layout
from platform_motion_py.core.delivery import Event, delayed
from platform_motion_py.core.math.history import Array
from platform_motion_py.ros import wire
from platform_motion_py.ros.running import make_executor
from platform_motion_py.ros.timers import OneShot
from platform_motion_py.sim.base import BaseModel, Sensors, SimulatedBase, course, drive

PROGRAMS = {
    'plain': [sys.executable, str(Path(__file__).with_name('plain_node.py'))],
    'ours': ['platform_motion_node'],
}
LATENCY = 0.1  # s; the odometry is up to one period later still, so that it drifts past the ticks
POSE_LATENCY = 0.2  # s
POSE_RATE = 10.0  # Hz
CAP = [sys.executable, str(Path(__file__).with_name('cpu_cap.py'))]
INPUTS = {'odom': Odometry, 'cmd_vel': RosTwist, 'pose': PoseWithCovarianceStamped, 'imu': Imu}
WARM_UP = 5.0  # s
DISCOVERY = 60.0  # s
_STAMP, _POSITION = struct.Struct('<4xiI'), struct.Struct('<2d8x')


@dataclasses.dataclass(frozen=True, kw_only=True)
class Load:
    """What each robot sends, and what its node is asked for."""

    odometry: float = 100.0  # Hz; commands come at 20 Hz
    rate: float = 100.0  # Hz of each output
    clock: bool = False  # whether time comes from a 1 kHz /clock
    sensors: bool = False  # whether a pose and an IMU come in too, and map_pose goes out
    imu: float = 200.0  # Hz
    tf: bool = False  # whether a localiser comes in on a busy /tf, and map_pose goes out
    cap: float = 0.0  # if set, the node's share of a core; it then also serves Nav2
    robots: int = 1


@dataclasses.dataclass(frozen=True)
class Result:
    """One node over one span of time."""

    cpu: float  # share of one core
    memory: float  # resident, MB
    rate: float  # Hz at which poses arrived
    jitter: Array  # ms by which each interval between stamps missed the period
    ticks: Array  # ms from when each tick was due to the receipt of its odometry
    delays: dict[str, Array]  # ms from stamp to receipt, by topic
    error: float  # RMS distance from where its robot was, mm
    arrival_error: float  # the same for the odometry as it arrived
    gaps: dict[str, float]  # the longest silence of each topic, s


class Robot:
    """One simulated robot's topics, and a node's process to serve it."""

    def __init__(self, rig: Node, number: int, load: Load, duration: float) -> None:
        """Simulate the whole drive beforehand, so that playing it costs little."""
        self.namespace, self.process, self._load = f'/bench_{os.getpid()}_{number}', None, load
        base = SimulatedBase(BaseModel(), number)
        sensors = Sensors(pose_rate=POSE_RATE, imu_rate=load.imu) if load.sensors else None
        stream = drive(base, course(seed=number), load.odometry, 0, sensors)
        self.events = list(itertools.takewhile(lambda e: e.now < duration * 1e9, stream))
        rows = [(t, *m.position[:2]) for t, m, name in self.events if name == 'odom']
        self._truth = np.array(rows).T
        self._inputs = {
            name: rig.create_publisher(kind, f'{self.namespace}/{name}', 10)
            for name, kind in INPUTS.items()
            if load.sensors or name in ('odom', 'cmd_vel')
        }
        outputs = LOCALISED if load.sensors or load.tf else OUTPUTS
        outputs = outputs | ({'heartbeat': LaserScan, 'tf': TFMessage} if load.cap else {})
        self._heard: dict[str, list[tuple[int, bytes]]] = {name: [] for name in outputs}
        for name, kind in outputs.items():
            receive = functools.partial(_receive, self._heard[name])
            topic = '/tf' if name == 'tf' else f'{self.namespace}/predicted/{name}'
            rig.create_subscription(kind, topic, receive, 1000, raw=True)
        self._since = 0.0, 0.0

    @property
    def connected(self) -> bool:
        """Whether a node listens."""
        return all(topic.get_subscription_count() for topic in self._inputs.values())

    def publish(self, event: Event, start: int) -> None:
        """Publish an event of a drive that began at `start`."""
        what = event.content
        if isinstance(what, Twist):
            self._inputs['cmd_vel'].publish(struct.pack('<2B2x2d24xd', 0, 1, *what))
            return
        blank = [0.0] * 36
        kind, values = ros_layout.POSE_WITH_COVARIANCE, [*what.position, *what.orientation, *blank]
        if event.stream == 'odom':
            kind, values = (
                ros_layout.ODOMETRY,
                [*values, *what.velocity, *what.rotation_rate, *blank],
            )
        elif event.stream == 'imu':
            kind, values = ros_layout.IMU, [0.0] * 37
            values[4], values[13:16], values[27] = ros_layout.UNKNOWN, what.rotation_rate, 9.81
        frame = what.child_frame_id if event.stream == 'imu' else what.frame_id
        flat = ros_layout.Flat(start + what.timestamp * 1000, frame, what.child_frame_id, values)
        self._inputs[event.stream].publish(wire.pack(kind, flat))

    def begin(self) -> None:
        """Start a span of measurement."""
        self._since = time.monotonic(), self._cpu_time()
        for heard in self._heard.values():
            heard.clear()

    def result(self, start: int) -> Result:
        """Return what was measured since `begin`."""
        if not all(self._heard.values()):
            sys.exit(f'{self.namespace} fell silent; this machine may be too slow for the load')
        elapsed, cpu = np.subtract((time.monotonic(), self._cpu_time()), self._since)
        pages = int(Path(f'/proc/{self.process.pid}/statm').read_text().split()[1])
        times = {
            name: np.array([(_stamp(data) - start, now - start) for now, data in heard]).T
            for name, heard in self._heard.items()
        }
        span = np.array([-elapsed * 1e9, 0.0]) + (time.time_ns() - start)
        stamps = times['pose_stamped'][0]
        said = np.array([_POSITION.unpack(d[-24:]) for _, d in self._heard['pose_stamped']]).T
        truth, late = (
            np.array([np.interp(stamps - age, self._truth[0], axis) for axis in self._truth[1:]])
            for age in (0.0, LATENCY * 1e9)
        )
        return Result(
            cpu / elapsed,
            pages * os.sysconf('SC_PAGE_SIZE') / 1e6,
            len(stamps) / elapsed,
            np.abs(np.diff(stamps) * 1e-6 - 1e3 / self._load.rate),
            _since_due(*times['odom'] * 1e-6, 1e3 / self._load.rate),
            {name: (received - stamped) * 1e-6 for name, (stamped, received) in times.items()},
            *(1e3 * np.sqrt(np.mean(np.sum((p - truth) ** 2, axis=0))) for p in (said, late)),
            {n: np.diff(np.sort([*t, *span])).max() * 1e-9 for n, (_, t) in times.items()},
        )

    def _cpu_time(self) -> float:
        fields = Path(f'/proc/{self.process.pid}/stat').read_text().rpartition(')')[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf('SC_CLK_TCK')


def _since_due(stamps: Array, received: Array, period: float) -> Array:
    """Return the time from when each tick was due, which includes a wait behind other work.

    A timer keeps to a grid, which the earliest stamps show. A tick is due at the first point of
    it after the tick before.
    """
    turns = np.exp(2j * np.pi * stamps / period)
    earliest = np.angle(turns.mean()) + np.percentile(np.angle(turns / turns.mean()), 1)
    phase = earliest / (2 * np.pi) * period
    return received[1:] - phase - period * np.ceil((stamps[:-1] - phase) / period + 0.02)


def _receive(heard: list[tuple[int, bytes]], data: bytes) -> None:
    heard.append((time.time_ns(), data))


def _stamp(data: bytes) -> int:
    seconds, nanoseconds = _STAMP.unpack_from(data)
    return seconds * 10**9 + nanoseconds


def measure(program: str, load: Load, seconds: float, spans: int = 1) -> Iterator[list[Result]]:
    """Run one of PROGRAMS for each robot, and yield their results for each span of `seconds`."""
    with contextlib.ExitStack() as cleanup:
        rig, executor = Node('rig'), make_executor()
        cleanup.callback(rig.destroy_node)
        cleanup.callback(executor.shutdown)
        executor.add_node(rig)
        duration = WARM_UP + (seconds + 1.0) * spans + 5.0
        robots = [Robot(rig, number, load, duration) for number in range(load.robots)]
        for robot in robots:
            arguments = ['--ros-args', '-r', f'__ns:={robot.namespace}', '--log-level', 'error']
            arguments += '-p', f'rate:={load.rate}', '-p', f'use_sim_time:={load.clock}'
            arguments += '-p', f'use_pose:={load.sensors or load.tf}'
            arguments += '-p', f'use_imu:={load.sensors}'
            arguments += '-p', f'publish_base_tf:={bool(load.cap)}'
            if load.tf:
                arguments += (
                    ('-r', 'pose:=/tf') if program == 'ours' else ('-p', 'listen_to_tf:=true')
                )
            robot.process = cleanup.enter_context(subprocess.Popen(PROGRAMS[program] + arguments))
            cleanup.callback(robot.process.kill)
        if load.tf:
            _broadcast(rig)
        if load.clock:
            clock = rig.create_publisher(Clock, '/clock', 10)
            rig.create_timer(
                0.001, lambda: clock.publish(Clock(clock=rig.get_clock().now().to_msg()))
            )

        def spin(span: float) -> None:
            executor.spin_until_future_complete(Future(), timeout_sec=span)

        deadline = time.monotonic() + DISCOVERY
        while not all(robot.connected for robot in robots):
            if time.monotonic() > deadline:
                sys.exit(f'the {program} node was not discovered')
            spin(0.2)
        for robot in robots if load.cap else ():
            cap = subprocess.Popen([*CAP, str(robot.process.pid), str(load.cap)])
            cleanup.callback(cleanup.enter_context(cap).kill)
        player = _Player(rig, robots, load)
        spin(WARM_UP)
        for _ in range(spans):
            for robot in robots:
                robot.begin()
            spin(seconds)
            yield [robot.result(player.start) for robot in robots]


def _broadcast(rig: Node) -> None:
    """Fill /tf at 50 Hz: 20 joints in one message, and a correction that is new at 2 Hz."""
    publisher, ticks = rig.create_publisher(TFMessage, '/tf', 100), itertools.count()
    joints = [TransformStamped(child_frame_id=f'link_{i}') for i in range(20)]
    correction = TransformStamped(child_frame_id='odom')
    correction.header.frame_id = 'map'
    for joint in joints:
        joint.header.frame_id = 'base_link'

    def publish() -> None:
        stamp = rig.get_clock().now().to_msg()
        for transform in *joints, correction:
            transform.header.stamp = stamp
        correction.transform.translation.x = 0.001 * (next(ticks) // 25 % 3)
        publisher.publish(TFMessage(transforms=joints))
        publisher.publish(TFMessage(transforms=[correction]))

    rig.create_timer(0.02, publish)


class _Player:
    """Publishes the events of all robots, each when it is due."""

    def __init__(self, rig: Node, robots: Sequence[Robot], load: Load) -> None:
        streams = []
        for robot in robots:
            events = delayed(robot.events, LATENCY, 1.0 / load.odometry)
            streams.append(
                zip(delayed(events, POSE_LATENCY, stream='pose'), itertools.repeat(robot))
            )
        self._stream = heapq.merge(*streams, key=lambda pair: pair[0].now)
        self._next = next(self._stream, None)
        self._timer = OneShot(rig, self._publish_due)
        self.start = time.time_ns() // 1000 * 1000
        self._publish_due()

    def _publish_due(self) -> None:
        while self._next:
            event, robot = self._next
            if (wait := self.start + event.now - time.time_ns()) > 0:
                self._timer.start(wait * 1e-9)
                return
            robot.publish(event, self.start)
            self._next = next(self._stream, None)
