"""Simulated drives that combine a base, its sensors and what goes wrong, all from one seed."""

import dataclasses
import heapq
import itertools
import random
from collections.abc import Iterator
from typing import NamedTuple

from platform_motion_py.core import Limits, Pose, Twist
from platform_motion_py.core.delivery import Event
from platform_motion_py.core.streams.commands import Steering
from platform_motion_py.sim.base import BaseModel, Sensors, SimulatedBase, course

TICK = 0.02  # s; every period is a multiple of it
START = 10**13  # ns; late enough for the clock to be set back
WHEELBASE = 0.33  # m
_BRISK = Limits(max_vel_x=1.6, acc_lim_x=2.5, max_vel_theta=2.0, acc_lim_theta=3.2)
_OMNI = Limits(min_vel_y=-0.6, max_vel_y=0.6, acc_lim_y=1.0, max_vel_theta=1.5, acc_lim_theta=2.0)
_CAR = Limits(min_vel_x=-2.0, max_vel_x=3.0, acc_lim_x=2.5, max_vel_theta=9.0, acc_lim_theta=9.0)
# Each base, with the most that its course asks for. A car's turn is its steering angle.
BASES = {
    'differential': (BaseModel(), Twist(0.9, 0.0, 1.2)),
    'brisk': (BaseModel(limits=_BRISK, dead_time=0.04, lag=0.05), Twist(1.5, 0.0, 1.8)),
    'sluggish': (BaseModel(dead_time=0.25, lag=0.3, twist_filter=0.05), Twist(0.5, 0.0, 0.8)),
    'skid-steer': (BaseModel(traction=Twist(0.95, 1.0, 0.7)), Twist(0.9, 0.0, 1.2)),
    'omni': (BaseModel(limits=_OMNI, gain=Twist(0.9, 0.9, 0.9)), Twist(0.7, 0.5, 1.0)),
    'car': (BaseModel(limits=_CAR, wheelbase=WHEELBASE), Twist(2.5, 0.0, 0.3)),
    'walker': (BaseModel(sway=0.15), Twist(0.8, 0.0, 0.8)),
}
# Each upset, with the range of its length in s.
UPSETS = {
    'outage': (0.4, 6.0),  # The odometry is lost on its way, and the robot drives on.
    'restart': (0.0, 3.0),  # Likewise, and meanwhile it begins to count from zero.
    'override': (1.0, 4.0),  # The base is stopped, whatever the commands say.
    'slip': (1.0, 3.0),  # The wheels lose half their grip.
    'clock step': (0.0, 0.0),  # Of the one clock that all share, either way.
    'rest': (20.0, 60.0),
}
TRAITS = 'encoder ticks', 'a filtered twist', 'sideways motion', 'a start in motion'
CALM = 10.0  # s of plain driving before, between and after the upsets


class Upset(NamedTuple):
    """What goes wrong, from when to when in s."""

    kind: str
    start: float
    end: float


class Truth(NamedTuple):
    """Where the robot is at time `t`, when the clock reads `now`."""

    t: float
    now: int
    pose: Pose
    in_map: Pose


@dataclasses.dataclass(frozen=True, kw_only=True)
class Scenario:
    """One drive. Periods are in ticks, and one of 0 means that there is no such input."""

    seed: int
    base: str
    period: int
    latency: float  # s, and up to a fifth more at random
    commanded: bool  # whether the predictor receives the commands
    imu_period: int
    pose_period: int
    pose_latency: float
    pose_pauses: bool  # whether the localiser is silent from just before an upset to 5 s after it
    upsets: tuple[Upset, ...]
    tick: float  # m for each tick of the encoders; 0 is exact
    averaged: int  # periods over which the twist is the encoders' mean; 0 is the true one
    in_motion: bool  # whether the base is already driving at the start

    @classmethod
    def draw(cls, seed: int) -> 'Scenario':
        """Choose everything at random. One drive in five has no upset."""
        chance, upsets = random.Random(seed), list[Upset]()
        for kind in chance.sample(sorted(UPSETS), chance.choice((0, 1, 1, 2, 2))):
            start = (upsets[-1].end if upsets else 0.0) + CALM + chance.random()
            upsets.append(Upset(kind, start, start + chance.uniform(*UPSETS[kind])))
        return cls(
            seed=seed,
            base=chance.choice(sorted(BASES)),
            period=chance.choice((1, 2, 5)),
            latency=chance.choice((0.02, 0.1, 0.2, 0.4)),
            commanded=chance.random() < 0.8,
            imu_period=chance.choice((0, 0, 1)),
            pose_period=chance.choice((0, 5, 5, 50)),
            pose_latency=chance.choice((0.1, 0.3)),
            # Nothing but the localiser can show that wheels slipped.
            pose_pauses=chance.random() < 0.3 and all(each.kind != 'slip' for each in upsets),
            upsets=tuple(upsets),
            tick=(tick := chance.choice((0.0, 0.0, 1e-3, 5e-3))),
            averaged=chance.choice((1 if tick else 0, 1, 3)),
            in_motion=chance.random() < 0.4,
        )

    @property
    def model(self) -> BaseModel:
        """The base, with its encoders."""
        model = dataclasses.replace(BASES[self.base][0], step=0.5 * TICK, tick=self.tick)
        if not self.averaged:
            return model
        window = self.averaged * self.period * TICK
        return dataclasses.replace(model, twist_window=window, twist_noise=0.0)

    @property
    def traits(self) -> set[str]:
        """What is normal in this drive, and yet may be mistaken for a fault."""
        present = self.tick, self.averaged > 1, self.base in ('omni', 'walker'), self.in_motion
        return set(itertools.compress(TRAITS, present))

    @property
    def duration(self) -> float:
        """In s."""
        return (self.upsets[-1].end if self.upsets else CALM) + CALM

    def during(self, t: float, *kinds: str) -> bool:
        """Return whether an upset of one of these kinds is going on."""
        return any(kind in kinds and start <= t < end for kind, start, end in self.upsets)


def play(scenario: Scenario) -> Iterator[Event | Truth]:
    """Yield what arrives, in order, and the truth at each tick."""
    model, chance = scenario.model, random.Random(-scenario.seed)
    slipping = dataclasses.replace(model, traction=Twist(*(0.5 * each for each in model.traction)))
    base = SimulatedBase(model, scenario.seed)
    waiting: list[tuple[float, int, Event]] = []  # a heap, by arrival and then by `order`
    order = itertools.count()
    arrived = {'odom': 0.0, 'pose': 0.0, 'imu': 0.0}
    zero = START  # what the clock read at time 0, given its steps so far
    commands = _commands(scenario)
    sent, given = next(commands)
    if scenario.in_motion:
        base.start_moving(given)
    for tick in range(1, round(scenario.duration / TICK)):
        t = tick * TICK
        while sent <= t:
            base.command(sent, Twist() if scenario.during(sent, 'override') else given)
            if scenario.commanded:
                heapq.heappush(waiting, (sent, next(order), Event(0, given, 'cmd')))
            sent, given = next(commands)
        base.model = slipping if scenario.during(t, 'slip') else model
        base.run_until(t)
        while waiting and waiting[0][0] <= t:
            arrival, _, event = heapq.heappop(waiting)
            yield event._replace(now=zero + round(arrival * 1e6) * 1000)
        for kind, start, end in scenario.upsets:
            counted = 0.5 * (scenario.seed % 3) * (end - start)  # s before it publishes again
            if kind == 'restart' and t - TICK < end - counted <= t:
                base.pose = Pose()
            elif kind == 'clock step' and t - TICK < end <= t:
                zero += chance.choice((-1, 1)) * chance.choice((3, 20, 600, 50_000)) * 10**8
        now = zero + round(t * 1e6) * 1000
        yield Truth(t, now, base.pose, base.in_map)
        for stream, latency in _due(scenario, tick):
            message = base.message(stream, Sensors())
            message.timestamp = now // 1000
            arrived[stream] = max(arrived[stream], t + latency * chance.uniform(1.0, 1.2))
            heapq.heappush(waiting, (arrived[stream], next(order), Event(0, message, stream)))


def _commands(scenario: Scenario) -> Iterator[tuple[float, Twist | Steering]]:
    """Yield each command with its time. A drive that starts in motion joins its course late."""
    model, top = BASES[scenario.base]
    joined = 0.5 if scenario.in_motion else 0.0
    for t, command in course(top, seed=scenario.seed):
        if t >= joined:
            wanted = Twist() if scenario.during(t - joined, 'rest') else command
            yield t - joined, Steering(wanted.vx, wanted.omega) if model.wheelbase else wanted


def _due(scenario: Scenario, tick: int) -> Iterator[tuple[str, float]]:
    """Yield the streams that send at a tick, each with its latency."""
    t = tick * TICK
    paused = scenario.pose_pauses and any(a - 1.0 < t < b + 5.0 for _, a, b in scenario.upsets)
    for stream, period, latency, silent in (
        ('odom', scenario.period, scenario.latency, scenario.during(t, 'outage', 'restart')),
        ('pose', scenario.pose_period, scenario.pose_latency, paused),
        ('imu', scenario.imu_period, 0.005, False),
    ):
        if period and tick % period == 0 and not silent:
            yield stream, latency
