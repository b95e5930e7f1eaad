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

TRACK_M = 0.4  # between the wheels that carry the encoders
GAIT_RAD_S = 10.0  # the frequency of a walker's sway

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
    twist_window: float = 0.0  # s; with one, the twist is the encoders' mean rate over it
    tick: float = 0.0  # m that a wheel travels for each tick of its encoder; 0 is exact
    sway: float = 0.0  # m/s to either side per m/s forward, as a walker has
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


class _Encoders:
    """Counts the travel of a left, a right and a sideways wheel."""

    def __init__(self, twist: Twist) -> None:
        self._travel = self._counted = 0.0, 0.0, 0.0  # m of each wheel: exact, and in whole ticks
        # The duration and the twist of each step, newest first.
        self._steps = collections.deque([(0.01, twist)] * 100, maxlen=1000)

    def count(self, twist: Twist, dt: float, tick: float) -> Twist:
        """Move on by `dt` at a twist, and return the twist that the ticks show meanwhile."""
        left, right, side = self._travel
        turn = 0.5 * TRACK_M * twist.omega
        left += (twist.vx - turn) * dt
        right += (twist.vx + turn) * dt
        side += twist.vy * dt
        self._travel = left, right, side
        before = self._counted
        if tick:
            left, right, side = (round(each / tick) * tick for each in self._travel)
        self._counted = left, right, side
        left, right, side = ((b - a) / dt for a, b in zip(before, self._counted, strict=True))
        counted = Twist(0.5 * (left + right), side, (right - left) / TRACK_M)
        self._steps.appendleft((dt, counted))
        return counted

    def mean(self, window: float) -> Twist:
        """Return the mean twist over the last `window` seconds."""
        steps, total = [], 0.0
        for step in self._steps:
            steps.append(step)
            total += step[0]
            if total > window - 1e-9:
                break
        return Twist(*(sum(dt * twist[axis] for dt, twist in steps) / total for axis in range(3)))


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
        self._encoders = _Encoders(Twist())
        self._random = random.Random(seed)

    def start_moving(self, command: Twist | Steering) -> None:
        """Start at the steady speed for a command, as if that had long been in force."""
        self._command = self._as_twist(command)
        self._wheels = self._goal(self.model.limits.resolved())
        self.twist = self._filtered = self._body_twist()
        self._encoders = _Encoders(self.twist)

    def command(self, t: float, command: Twist | Steering) -> None:
        """Send a command at time `t`. It holds until the next."""
        self._pending.append((t + self.model.dead_time, self._as_twist(command)))

    def run_until(self, t: float) -> None:
        """Move on to time `t`."""
        model, limits = self.model, self.model.limits.resolved()
        while self.t < t - 1e-9:
            while self._pending and self._pending[0][0] <= self.t + 1e-9:
                self._command = self._pending.popleft()[1]
            end = min(t, self._pending[0][0]) if self._pending else t
            self._step(min(model.step, end - self.t), limits)
        if self.trail is not None:
            self.trail.append((self.t, *self.pose, *self.in_map))

    def odometry(self) -> tuple[Pose, Twist]:
        """Return what the odometry reports now."""
        noise, window = self._random.gauss, self.model.twist_window
        x, y, theta = self.pose
        vx, vy, omega = self._encoders.mean(window) if window else self._filtered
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
            x, y, theta = self.in_map
            scatter = sensors.pose_noise
            pose = noise(x, scatter), noise(y, scatter), noise(theta, 0.5 * scatter)
            message = from_plane(pose, Twist())
            message.frame_id = 'map'
            return message
        turn = sensors.gyro_scale * self.model.traction.omega * self.twist.omega
        rates = quaternion.apply(quaternion.inverse(sensors.imu_mounting), (0.0, 0.0, turn))
        rates_read = [noise(rate + sensors.gyro_bias, sensors.gyro_noise) for rate in rates]
        return PlatformMotionMessage(rotation_rate=rates_read, child_frame_id='imu_link')

    def _as_twist(self, command: Twist | Steering) -> Twist:
        """Return a command as a twist. A car keeps its curvature where others keep their turn."""
        if isinstance(command, Steering):
            return Twist(command.speed, 0.0, math.tan(command.angle) / self.model.wheelbase)
        return command

    def _goal(self, limits: Limits) -> Twist:
        return limits.clamp(*map(operator.mul, self.model.gain, self._command))

    def _body_twist(self) -> Twist:
        vx, vy, omega = map(operator.add, self._wheels, self.model.push)
        vy += self.model.sway * vx * math.sin(GAIT_RAD_S * self.t)
        return Twist(vx, vy, omega * vx if self.model.wheelbase else omega)

    def _step(self, dt: float, limits: Limits) -> None:
        model, before = self.model, self.twist
        wanted = _approach(self._wheels, self._goal(limits), dt, model.lag)
        self._wheels = limits.step_velocity(wanted, self._wheels, dt)
        self.t += dt
        self.twist = self._body_twist()
        self._filtered = _approach(self._filtered, self.twist, dt, model.twist_filter)

        vx, vy, omega = (0.5 * (a + b) for a, b in zip(before, self.twist, strict=True))
        moved = Twist(vx, vy - model.side_slip * omega, omega)
        self.in_map = advance(self.in_map, Twist(*map(operator.mul, model.traction, moved)), dt)
        if model.tick or model.twist_window:
            moved = self._encoders.count(moved, dt, model.tick)
        self.pose = advance(self.pose, moved, dt)


def _approach(value: Twist, target: Twist, dt: float, time_constant: float) -> Twist:
    if not time_constant:
        return target
    share = -math.expm1(-dt / time_constant)
    (vx, vy, omega), (a, b, c) = value, target
    return Twist(vx + share * (a - vx), vy + share * (b - vy), omega + share * (c - omega))


def course(top: Twist = TOP, *, period: float = 0.05, seed: int = 0) -> Commands:
    """Yield (time, command) for ever: legs of up to `top` that are stepped, eased or still."""
    choose = random.Random(seed)
    count, command = 0, Twist()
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
