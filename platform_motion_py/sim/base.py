"""A simulated mobile base and a course for it to drive, for the demo, tests and benchmarks."""

import collections
import dataclasses
import heapq
import itertools
import math
import operator
import random
from collections.abc import Callable, Iterator

from ..core import Limits, PlatformMotionMessage, Pose, Twist
from ..core.adapters.planar import from_plane
from ..core.delivery import Event
from ..core.math import quaternion
from ..core.math.geometry import advance
from ..core.streams.commands import Steering

TOP = Twist(0.9, 0.0, 1.2)  # what the course asks for at most, unless told otherwise

MAP_START = Pose(5.0, -2.0, 0.7)  # where the odometry's origin lies in the localiser's frame

# Each with its time in seconds. One that is a function is asked for only when it is due.
Commands = Iterator[tuple[float, Twist | Steering | Callable[[], Twist]]]


@dataclasses.dataclass(frozen=True, slots=True, kw_only=True)
class BaseModel:
    """How the simulated base answers commands, and how its odometry reports that."""

    limits: Limits = Limits(acc_lim_x=1.5, max_vel_theta=1.5, acc_lim_theta=3.0)
    dead_time: float = 0.1  # s from a command to any effect
    lag: float = 0.1  # s; time constant of the speed control
    gain: Twist = Twist(1.0, 1.0, 1.0)  # speed reached for each unit commanded
    side_slip: float = 0.0  # m/s to the outside of a turn per rad/s; the twist does not show it
    push: Twist = Twist()  # motion that no command caused
    twist_noise: float = 0.01  # m/s, and twice that in rad/s
    twist_filter: float = 0.0  # s; time constant of the odometry's smoothing
    pose_noise: float = 0.0  # m, and a tenth of that in rad
    step: float = 0.002  # s; of the integration
    traction: Twist = Twist(1.0, 1.0, 1.0)  # motion over the ground for each unit of the wheels'
    wheelbase: float = 0.0  # m; with one, the base is a car and takes steering commands


@dataclasses.dataclass(frozen=True, slots=True, kw_only=True)
class Sensors:
    """A localiser and a gyro, which see the motion over the ground. A rate of 0 is none."""

    pose_rate: float = 0.0  # Hz
    pose_noise: float = 0.002  # m, and half that in rad
    imu_rate: float = 0.0  # Hz
    imu_mounting: quaternion.Quaternion = quaternion.IDENTITY
    gyro_scale: float = 1.0
    gyro_bias: float = 0.01  # rad/s
    gyro_noise: float = 0.005  # rad/s


class SimulatedBase:
    """The base's true motion over time, in seconds from 0. `model` may be changed on the way."""

    def __init__(self, model: BaseModel, seed: int = 0) -> None:
        """Start at rest at the origin."""
        self.model = model
        self.t = 0.0
        self.pose, self.in_map = Pose(), MAP_START  # by the wheels, and over the ground
        self.trail: list[tuple[float, ...]] | None = None  # a list gets rows of t and both poses
        self.twist = self._wheels = self._filtered = self._command = Twist()
        self._pending: collections.deque[tuple[float, Twist]] = collections.deque()
        self._random = random.Random(seed)

    def command(self, t: float, twist: Twist | Steering) -> None:
        """Send a command at time `t`. It holds until the next."""
        if isinstance(twist, Steering):  # A car keeps its curvature where others keep their turn.
            twist = Twist(twist.speed, 0.0, math.tan(twist.angle) / self.model.wheelbase)
        self._pending.append((t + self.model.dead_time, twist))

    def run_until(self, t: float) -> None:
        """Move on to time `t`."""
        model, limits = self.model, self.model.limits.resolved()
        while self.t < t - 1e-9:
            while self._pending and self._pending[0][0] <= self.t + 1e-9:
                self._command = self._pending.popleft()[1]
            dt = min(model.step, (min(t, self._pending[0][0]) if self._pending else t) - self.t)
            gained = map(operator.mul, model.gain, self._command)
            wanted = _approach(self._wheels, limits.clamp(*gained), dt, model.lag)
            self._wheels = limits.step_velocity(wanted, self._wheels, dt)
            before = self.twist
            self.twist = Twist(*map(operator.add, self._wheels, model.push))
            if model.wheelbase:
                self.twist = self.twist._replace(omega=self.twist.omega * self.twist.vx)
            vx, vy, omega = (0.5 * (a + b) for a, b in zip(before, self.twist, strict=True))
            vy, (x, y, turn) = vy - model.side_slip * omega, model.traction
            self.pose = advance(self.pose, (vx, vy, omega), dt)
            self.in_map = advance(self.in_map, (x * vx, y * vy, turn * omega), dt)
            self._filtered = _approach(self._filtered, self.twist, dt, model.twist_filter)
            self.t += dt
        if self.trail is not None:
            self.trail.append((self.t, *self.pose, *self.in_map))

    def odometry(self) -> tuple[Pose, Twist]:
        """Return what the odometry reports now."""
        noise, (x, y, theta), (vx, vy, omega) = self._random.gauss, self.pose, self._filtered
        scatter, jitter = self.model.pose_noise, self.model.twist_noise
        sideways = jitter if self.model.limits.max_vel_y else 0.0
        return (
            Pose(noise(x, scatter), noise(y, scatter), noise(theta, 0.1 * scatter)),
            Twist(noise(vx, jitter), noise(vy, sideways), noise(omega, 2.0 * jitter)),
        )

    def message(self, stream: str, sensors: Sensors) -> PlatformMotionMessage:
        """Return what 'odom', 'pose' or 'imu' reports now, with no stamp."""
        noise = self._random.gauss
        if stream == 'odom':
            return from_plane(*self.odometry())
        if stream == 'pose':
            (x, y, theta), scatter = self.in_map, sensors.pose_noise
            message = from_plane(
                (noise(x, scatter), noise(y, scatter), noise(theta, 0.5 * scatter)), Twist()
            )
            message.frame_id = 'map'
            return message
        turn = sensors.gyro_scale * self.model.traction.omega * self.twist.omega
        rates = quaternion.apply(quaternion.inverse(sensors.imu_mounting), (0.0, 0.0, turn))
        rates_read = [noise(rate + sensors.gyro_bias, sensors.gyro_noise) for rate in rates]
        return PlatformMotionMessage(rotation_rate=rates_read, child_frame_id='imu_link')


def _approach(value: Twist, target: Twist, dt: float, time_constant: float) -> Twist:
    if not time_constant:
        return target
    share, (vx, vy, omega), (a, b, c) = -math.expm1(-dt / time_constant), value, target
    return Twist(vx + share * (a - vx), vy + share * (b - vy), omega + share * (c - omega))


def course(top: Twist = TOP, *, period: float = 0.05, seed: int = 0) -> Commands:
    """Yield (time, command) for ever: legs of up to `top` that are stepped, eased or still."""
    choose, count, command = random.Random(seed), 0, Twist()
    while True:
        goal = Twist(
            top.vx * choose.uniform(-0.4, 1.0),
            top.vy * choose.uniform(-1.0, 1.0),
            top.omega * choose.uniform(-1.0, 1.0),
        )
        if count and choose.random() < 0.12:
            goal = Twist()
        easing = choose.choice((0.0, 0.0, 0.3)) if any(goal) else 0.0
        for _ in range(max(1, round(choose.uniform(0.7, 2.2) / period))):
            command = _approach(command, goal, period, easing)
            yield count * period, command
            count += 1


def drive(
    base: SimulatedBase,
    commands: Commands,
    rate: float,
    start: int,
    sensors: Sensors | None = None,
) -> Iterator[Event]:
    """Yield the commands, odometry at `rate` Hz and the sensors for ever, all of them on time.

    The base's time 0 is `start` ns.
    """
    sensors = sensors or Sensors()
    rates = {'imu': sensors.imu_rate, 'odom': rate, 'pose': sensors.pose_rate}
    sent, command = next(commands, (math.inf, Twist()))
    for t, stream in heapq.merge(*(_ticks(hz, name) for name, hz in rates.items() if hz)):
        while sent <= t:
            given = command() if callable(command) else command
            base.command(sent, given)
            yield Event(start + round(sent * 1e6) * 1000, given, 'cmd')
            sent, command = next(commands, (math.inf, command))
        base.run_until(t)
        message = base.message(stream, sensors)
        message.timestamp = start // 1000 + round(t * 1e6)
        yield Event(message.timestamp * 1000, message, stream)


def _ticks(rate: float, stream: str) -> Iterator[tuple[float, str]]:
    return ((round(count / rate, 6), stream) for count in itertools.count(1))
