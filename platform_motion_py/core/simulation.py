"""A simulated mobile base and a course for it to drive, for the demo, tests and benchmarks."""

import collections
import dataclasses
import itertools
import math
import random
from collections.abc import Iterator

from .delivery import Event
from .geometry import Pose, Twist, advance
from .limits import Limits
from .planar import from_plane

TOP = Twist(0.9, 0.0, 1.2)  # what the course asks for at most, unless told otherwise

Commands = Iterator[tuple[float, Twist]]  # each with its time, in seconds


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


class SimulatedBase:
    """The base's true motion over time, in seconds from 0. `model` may be changed on the way."""

    def __init__(self, model: BaseModel, seed: int = 0) -> None:
        """Start at rest at the origin."""
        self.model = model
        self.t = 0.0
        self.pose = Pose()
        self.twist = self._wheels = self._filtered = self._command = Twist()
        self._pending: collections.deque[tuple[float, Twist]] = collections.deque()
        self._random = random.Random(seed)

    def command(self, t: float, twist: Twist) -> None:
        """Send a command at time `t`. It holds until the next."""
        self._pending.append((t + self.model.dead_time, twist))

    def run_until(self, t: float) -> None:
        """Move on to time `t`."""
        model, limits = self.model, self.model.limits.resolved()
        while self.t < t - 1e-9:
            while self._pending and self._pending[0][0] <= self.t + 1e-9:
                self._command = self._pending.popleft()[1]
            dt = min(model.step, (min(t, self._pending[0][0]) if self._pending else t) - self.t)
            gained = (gain * value for gain, value in zip(model.gain, self._command, strict=True))
            wanted = _approach(self._wheels, limits.clamp(*gained), dt, model.lag)
            self._wheels = limits.step_velocity(wanted, self._wheels, dt)
            before = self.twist
            self.twist = Twist(*(a + b for a, b in zip(self._wheels, model.push, strict=True)))
            vx, vy, omega = (0.5 * (a + b) for a, b in zip(before, self.twist, strict=True))
            self.pose = advance(self.pose, (vx, vy - model.side_slip * omega, omega), dt)
            self._filtered = _approach(self._filtered, self.twist, dt, model.twist_filter)
            self.t += dt

    def odometry(self) -> tuple[Pose, Twist]:
        """Return what the odometry reports now."""
        noise, (x, y, theta), (vx, vy, omega) = self._random.gauss, self.pose, self._filtered
        scatter, jitter = self.model.pose_noise, self.model.twist_noise
        sideways = jitter if self.model.limits.max_vel_y else 0.0
        return (
            Pose(noise(x, scatter), noise(y, scatter), noise(theta, 0.1 * scatter)),
            Twist(noise(vx, jitter), noise(vy, sideways), noise(omega, 2.0 * jitter)),
        )


def _approach(value: Twist, target: Twist, dt: float, time_constant: float) -> Twist:
    share = -math.expm1(-dt / time_constant) if time_constant else 1.0
    return Twist(*(a + share * (b - a) for a, b in zip(value, target, strict=True)))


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


def drive(base: SimulatedBase, commands: Commands, rate: float, start: int) -> Iterator[Event]:
    """Yield the commands, and odometry at `rate` Hz for ever; the base's time 0 is `start` ns."""
    sent, command = next(commands, (math.inf, Twist()))
    for count in itertools.count(1):
        t = round(count / rate, 6)
        while sent <= t:
            base.command(sent, command)
            yield Event(start + round(sent * 1e6) * 1000, command)
            sent, command = next(commands, (math.inf, command))
        base.run_until(t)
        message = from_plane(*base.odometry())
        message.timestamp = start // 1000 + round(t * 1e6)
        yield Event(message.timestamp * 1000, message)
