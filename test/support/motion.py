"""Predictors, odometry and simulated drives, with time in seconds."""

import itertools
import math
import random

import numpy as np

from platform_motion_py.core import Limits, PlatformMotionMessage, Predictor, Settings, Twist
from platform_motion_py.core.adapters.planar import from_plane
from platform_motion_py.core.config.limits import LIMIT_SPECS
from platform_motion_py.core.delivery import delayed, deliver
from platform_motion_py.core.math import quaternion
from platform_motion_py.core.math.geometry import Pose, wrap
from platform_motion_py.core.model.uncertainty import CHI2_95
from platform_motion_py.sim.base import BaseModel, SimulatedBase, course, drive

START = 100 * 10**9  # ns at which a simulated drive begins


def ns(seconds):
    return round(seconds * 1e6) * 1000


def tables(**parameters):
    """Return the Settings and the Limits that hold these parameters."""
    limits = {name: parameters.pop(name) for name in parameters.keys() & LIMIT_SPECS}
    return Settings(**parameters), Limits().updated(limits)


def kinematic(**parameters):
    """Return a kinematic predictor whose commands do not time out, unless told otherwise."""
    return Predictor(*tables(**{'model': 'kinematic', 'command_timeout': 0.0, **parameters}))


def odometry(t, x=0.0, y=0.0, theta=0.0, vx=0.0, vy=0.0, omega=0.0, **fields):
    message = from_plane((x, y, theta), (vx, vy, omega))
    message.timestamp = ns(t) // 1000
    for name, value in fields.items():
        setattr(message, name, value)
    return message


def hear(predictor, t, *values, **fields):
    """Deliver odometry on time, and tell whether it was used."""
    return predictor.add_motion(odometry(t, *values, **fields), ns(t))


def command(predictor, t, vx=0.0, vy=0.0, omega=0.0):
    return predictor.add_command(Twist(vx, vy, omega), ns(t))


def feed(predictor, events, stream='odom'):
    """Deliver events, and return the prediction made after each message of one stream."""
    predictions = []
    for event in events:
        deliver(predictor, event)
        if event.is_of(stream):
            predictions.append(predictor.predict(event.now))
    return predictions


def simulate(duration, model=None, *, rate=20.0, commands=None, change=None, sensors=None):
    """Return a drive's events. `change` is (time, model): the base behaves so from then on."""
    base, events = SimulatedBase(model or BaseModel()), []
    stream = drive(base, commands or course(), rate, START, sensors)
    for event in itertools.takewhile(lambda e: e.now <= START + ns(duration), stream):
        events.append(event)
        if change and base.t >= change[0]:
            base.model = change[1]
    return events


def wander():
    """Yield commands of 0.2 to 0.5 m/s and up to 0.6 rad/s, which change every 3 s."""
    chance = random.Random(1)
    for leg in range(100):
        command = Twist(chance.uniform(0.2, 0.5), 0.0, (-1) ** leg * chance.uniform(0.2, 0.6))
        yield from ((3.0 * leg + i / 20, command) for i in range(60))


def seconds(stamp):
    """Return the time of a stamp within a simulated drive."""
    return (stamp - START) / 1e9


def messages(events, stream='odom'):
    return [event.content for event in events if event.is_of(stream)]


def while_alive(events):
    """Cut off what arrives after the last odometry: a drive's end is no dead link."""
    end = max((event.now for event in events if event.is_of('odom')), default=math.inf)
    return [event for event in events if event.now <= end]


def without_commands(events):
    return [event for event in events if isinstance(event.content, PlatformMotionMessage)]


def spoiled(events, spoil, stream='odom'):
    """Return the events with `spoil(message, t)` done to a copy of each message of one stream."""
    result = []
    for event in events:
        if event.is_of(stream):
            event = event._replace(content=event.content.copy())
            spoil(event.content, seconds(event.now))
        result.append(event)
    return result


def pose_of(message):
    return Pose(*message.position[:2], quaternion.yaw_of(message.orientation))


def twist_of(message):
    return Twist(*message.velocity[:2], message.rotation_rate[2])


def compared(predictions, truth):
    """Return rows of (t, position error, yaw error, whether inside the 95 % ellipse).

    Only the predictions for the stamp of one of the `truth` messages count.
    """
    poses, rows = {m.timestamp * 1000: pose_of(m) for m in truth}, []
    for p in predictions:
        if p and p.stamp in poses:
            (xx, xy, yy), (dx, dy, turn) = p.covariance[:3], np.subtract(p.pose, poses[p.stamp])
            inside = yy * dx**2 - 2 * xy * dx * dy + xx * dy**2 <= CHI2_95 * (xx * yy - xy**2)
            rows.append((seconds(p.stamp), math.hypot(dx, dy), abs(wrap(turn)), inside))
    return np.array(rows)


def errors(events, latency, **parameters):
    """Return `compared` rows, with the odometry so late: a whole number of its periods."""
    predictor = Predictor(*tables(**{'odom_timeout': 1.0 + latency, **parameters}))
    return compared(feed(predictor, delayed(events, latency)), messages(events))


def coverage(rows, start=0.0, end=math.inf):
    return rows[(start <= rows[:, 0]) & (rows[:, 0] < end), 3].mean()


def rms(rows, start=0.0, end=math.inf):
    """Return the RMS position and yaw errors within a span of time."""
    return np.sqrt(np.mean(rows[(start <= rows[:, 0]) & (rows[:, 0] < end), 1:3] ** 2, axis=0))


def ratio_to_arc(events, latency, start=0.0, end=math.inf, **parameters):
    """Return the position and yaw errors as shares of the constant twist's."""
    arc = errors(events, latency, **{**parameters, 'model': 'constant_twist'})
    return rms(errors(events, latency, **parameters), start, end) / rms(arc, start, end)
