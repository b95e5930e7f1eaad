"""Measures `Predictor.stop` on simulated bases, and on every commanded stop in recordings.

`stop` is asked just before each command to stop, and compared with where the base came to rest.
The distance is from where the base truly was at that moment. A stop is on target if its error is
under a tenth of that distance or 2 cm. It is confidently short if the base ends beyond it and
outside the 95 % ellipse. A recorded stop counts if the base is at rest before it is sent on.
"""

import argparse
import dataclasses
import math
import random
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tables import head, row

from platform_motion_py.core import Limits, Pose, Prediction, Predictor, Settings, Twist
from platform_motion_py.core.config.errors import UserError
from platform_motion_py.core.config.settings import MODELS
from platform_motion_py.core.delivery import Event, deliver
from platform_motion_py.core.math import quaternion
from platform_motion_py.core.math.geometry import wrap
from platform_motion_py.core.streams.commands import Steering
from platform_motion_py.offline.readers.loading import load
from platform_motion_py.offline.recording import Topics
from platform_motion_py.sim.base import BaseModel, Sensors, SimulatedBase

CHI2_95 = 5.991  # with two degrees of freedom
WARM_STOPS = 3
PERIOD_S, START_S = 0.05, 100.0
REST_S, REST_M, REST_RAD = 0.2, 0.003, 0.006  # A base that moves less in that time is at rest.
MIN_STOP_M, MIN_STOP_RAD = 0.002, 0.005  # A base that moves less had already stopped.


class Stop(NamedTuple):
    """A predicted stop, with the true poses when it was asked for and at rest."""

    predicted: Prediction
    start: Pose
    end: Pose
    cost_s: float


class Robot(NamedTuple):
    """A simulated base, the most that it is asked for, and what the predictor is told of it."""

    model: BaseModel
    top: Twist = Twist(0.9, 0.0, 0.8)
    limits: Limits = Limits()
    odometry_jitter_s: float = 0.0  # the range of the delay that the link adds
    command_jitter_s: float = 0.0
    localised: bool = False


def _base(acceleration: float, braking: float, dead_time: float, lag: float) -> BaseModel:
    limits = Limits(-5.0, 5.0, 0.0, 0.0, 3.0, acceleration, -braking)
    limits = dataclasses.replace(
        limits, acc_lim_theta=2 * acceleration, decel_lim_theta=-2 * braking
    )
    return BaseModel(limits=limits, dead_time=dead_time, lag=lag, step=0.005)


_USUAL, _SIDEWAYS = _base(1.5, 1.5, 0.1, 0.1), {'min_vel_y': -1, 'max_vel_y': 1, 'acc_lim_y': 1}
ROBOTS = {
    'usual': Robot(_USUAL),
    'light': Robot(_base(4.0, 5.0, 0.03, 0.04)),
    'heavy': Robot(_base(0.4, 0.4, 0.15, 0.25)),
    'soft brakes': Robot(_base(1.2, 0.4, 0.1, 0.1)),
    'hard brakes': Robot(_base(0.7, 3.0, 0.1, 0.05)),
    'long dead time': Robot(_base(1.5, 1.5, 0.4, 0.1)),
    'long lag': Robot(_base(3.0, 3.0, 0.05, 0.5)),
    'on the spot': Robot(_USUAL, Twist(0.0, 0.0, 1.0)),
    'omnidirectional': Robot(
        dataclasses.replace(_USUAL, limits=_USUAL.limits.updated({**_SIDEWAYS, 'acc_lim_y': 0.7})),
        Twist(0.7, 0.6, 0.8),
        Limits().updated(_SIDEWAYS),
    ),
    'car': Robot(
        dataclasses.replace(_base(2.0, 3.0, 0.08, 0.15), wheelbase=0.5), Twist(3.0, 0.0, 0.25)
    ),
    'slipping, in the map': Robot(
        dataclasses.replace(_USUAL, traction=Twist(0.9, 1.0, 0.7)), localised=True
    ),
    'varying link': Robot(_USUAL, odometry_jitter_s=0.4, command_jitter_s=0.4),
    'varying commands alone': Robot(_USUAL, command_jitter_s=0.2),
}


def _ns(seconds: float) -> int:
    return round((START_S + seconds) * 1e6) * 1000


def _timed_stop(predictor: Predictor, now: int) -> tuple[Prediction | None, float]:
    begun = time.process_time()
    return predictor.stop(now), time.process_time() - begun


def _link(chance: random.Random, jitter: float) -> Iterator[float]:
    """Yield the added delay of each message. It wanders, and is new after a second or two."""
    share = chance.random()
    while True:
        share = abs(math.remainder(share + chance.gauss(0.0, 0.08), 2.0))
        yield jitter * share


def simulated(robot: Robot, model: str, latency: float, seed: int, count: int) -> Iterator[Stop]:
    """Drive from cold, and stop after each leg: while cruising, or while still speeding up."""
    chance, base = random.Random(seed), SimulatedBase(robot.model, seed)
    predictor = Predictor(Settings(model=model), robot.limits)
    up, down = _link(chance, robot.odometry_jitter_s), _link(chance, robot.command_jitter_s)
    waiting: list[Event] = []

    def tick(command: Twist | Steering) -> None:
        deliver(predictor, Event(_ns(base.t), command))
        base.command(base.t + next(down), command)
        base.run_until(base.t + PERIOD_S)
        arrival = _ns(base.t + latency + next(up))
        for stream in ('odom', 'pose')[: 1 + robot.localised]:
            message = base.message(stream, Sensors())
            message.timestamp = _ns(base.t) // 1000
            waiting.append(Event(arrival, message, stream))
        while waiting and waiting[0].now <= _ns(base.t):
            deliver(predictor, waiting.pop(0)._replace(now=_ns(base.t)))

    for _ in range(count):
        shares = [
            chance.uniform(0.3, 1.0) * chance.choice(s) for s in ((1, 1, 1, -1), *[(1, -1)] * 2)
        ]
        twist, car = Twist(*np.multiply(robot.top, shares).tolist()), robot.model.wheelbase
        for _ in range(round(chance.uniform(1.0, 3.0) / PERIOD_S)):
            tick(Steering(twist.vx, twist.omega) if car else twist)
        found, cost = _timed_stop(predictor, _ns(base.t))
        start, still = base.in_map if robot.localised else base.pose, 0
        while still < 10:
            tick(Steering(0.0, twist.omega) if car else Twist())
            still = still + 1 if max(map(abs, base.twist)) < 1e-3 else 0
        if found and (found := found.in_map if robot.localised else found):
            yield Stop(found, start, base.in_map if robot.localised else base.pose, cost)


def recorded(path: Path, model: str, latency: float) -> tuple[list[Stop], list[Stop]]:
    """Return a recording's stops from cold, and again with what that first pass has learned."""
    names = [stem if (path / f'{stem}.csv').exists() else None for stem in ('drive', 'pose')]
    recording = load(path, Topics(None, *names))
    events, passes, learned = list(recording.events(latency)), [], None
    rests = _rests(events, recording.late)
    for _ in range(2 if rests else 0):
        predictor, stops = Predictor(Settings(model=model)), []
        if learned:
            predictor.import_learned(learned)
        for i, event in enumerate(events):
            if i in rests:
                found, cost = _timed_stop(predictor, event.now)
                if found and (found := found.in_map if recording.late == 'pose' else found):
                    stops.append(Stop(found, *rests[i], cost))
            deliver(predictor, event)
        passes.append(stops)
        learned = predictor.export_learned()
    return (passes[0], passes[1]) if passes else ([], [])


def _rests(events: list[Event], stream: str) -> dict[int, tuple[Pose, Pose]]:
    """Return by the index of each completed stop's command the poses then, and at rest."""
    messages = [event.content for event in events if event.is_of(stream)]
    t, x, y, yaw = np.array(
        [(m.timestamp * 1e-6, *m.position[:2], quaternion.yaw_of(m.orientation)) for m in messages]
    ).T
    track, changes, moving = (x, y, np.unwrap(yaw)), [], False

    def pose(when: float) -> Pose:
        return Pose(*[float(np.interp(when, t, values)) for values in track])

    def moved(a: Pose, b: Pose, metres: float, radians: float) -> bool:
        return math.dist(a[:2], b[:2]) > metres or abs(a.theta - b.theta) > radians

    for i, (now, content, _) in enumerate(events):
        if isinstance(content, Twist | Steering):
            asked = content[:1] if isinstance(content, Steering) else content
            if any(asked) != moving:
                changes.append((i, now * 1e-9))
                moving = not moving
    rests, resumed = {}, [when for _, when in changes[2::2]] + [t[-1]]
    for (i, sent), until in zip(changes[1::2], resumed, strict=False):
        end = min(until, t[-1], sent + 5.0)
        completed = end > sent + REST_S and not moved(
            pose(end - REST_S), pose(end), REST_M, REST_RAD
        )
        if completed and moved(pose(sent), pose(end), MIN_STOP_M, MIN_STOP_RAD):
            rests[i] = pose(sent), pose(end)
    return rests


def _judged(stop: Stop) -> tuple[float, ...]:
    (found, start, end, _), (xx, xy, yy, theta, *_) = stop, stop.predicted.covariance
    dx, dy, turn = end.x - found.pose.x, end.y - found.pose.y, wrap(end.theta - found.pose.theta)
    inside = yy * dx**2 - 2 * xy * dx * dy + xx * dy**2 <= CHI2_95 * (xx * yy - xy**2)
    distance, error = math.dist(start[:2], end[:2]), math.hypot(dx, dy)
    short = math.dist(start[:2], found.pose[:2]) < distance
    axis = math.sqrt(CHI2_95 * (0.5 * (xx + yy) + math.hypot(0.5 * (xx - yy), xy)))
    on_target = error < max(0.1 * distance, 0.02)
    return (
        inside,
        turn**2 <= 1.96**2 * theta,
        on_target,
        not short,
        short and not inside,
        distance,
        error,
        axis,
    )


def report(name: str, stops: list[Stop]) -> None:
    """Print one row: shares in per cent, a count, and medians."""
    if stops:
        table = np.array(list(map(_judged, stops)), float)
        shares, medians = 100.0 * table[:, :4].mean(axis=0), 1e3 * np.median(table[:, 5:], axis=0)
        cost = 1e3 * np.median([stop.cost_s for stop in stops])
        cells = (f'{value:.0f}' for value in (*shares, table[:, 4].sum(), *medians))
        row(name, len(stops), *cells, f'{cost:.1f}')


def main() -> None:
    """Print a Markdown table: of the recordings if any are given, and else of simulated bases."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('recordings', nargs='*', type=Path, metavar='RECORDING')
    parser.add_argument('--latency', type=float, default=0.2, metavar='S', help='default: 0.2')
    parser.add_argument('--model', default='adaptive', choices=MODELS, help='default: adaptive')
    parser.add_argument('--seeds', type=int, nargs='+', default=range(5), help='one for each run')
    parser.add_argument('--stops', type=int, default=8, help='in each run; default: 8')
    options, pooled = parser.parse_args(), {}
    titles = 'Inside, %', 'Yaw inside, %', 'On target, %', 'Long, %', 'Confidently short'
    head('', 'Stops', *titles, 'Distance, mm', 'Error, mm', 'Semi-major axis, mm', 'CPU, ms')

    def add(name: str, phase: str, stops: list[Stop]) -> None:
        report(f'{name}, {phase}', stops)
        pooled.setdefault(phase, []).extend(stops)

    for path in options.recordings:
        try:
            cold, warm = recorded(path, options.model, options.latency)
        except UserError as error:
            parser.exit(1, f'{error}\n')
        add(path.name, 'first three', cold[:WARM_STOPS])
        add(path.name, 'later', cold[WARM_STOPS:])
        add(path.name, 'second pass', warm)
    for name, robot in {} if options.recordings else ROBOTS.items():
        runs = [
            list(simulated(robot, options.model, options.latency, seed, options.stops))
            for seed in options.seeds
        ]
        add(name, 'first three', [stop for run in runs for stop in run[:WARM_STOPS]])
        add(name, 'later', [stop for run in runs for stop in run[WARM_STOPS:]])
        pooled.setdefault('very first', []).extend(run[0] for run in runs)
    for phase, stops in pooled.items():
        report(f'**All, {phase}**', stops)


if __name__ == '__main__':
    main()
