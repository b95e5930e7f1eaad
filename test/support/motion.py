"""Predictors, odometry and simulated drives, with time in seconds."""

import itertools
import math

import numpy as np
from platform_motion_py.offline.replay import Replay

from platform_motion_py.core import Limits, Predictor, Settings, Twist
from platform_motion_py.core.config.limits import LIMIT_SPECS
from platform_motion_py.core.delivery import delayed
from platform_motion_py.core.messages.planar import from_plane
from platform_motion_py.offline import evaluation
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


def feed(predictor, events):
    """Deliver events, and return the prediction made after each odometry message."""
    predictions = []
    for now, content in events:
        if isinstance(content, Twist):
            predictor.add_command(content, now)
        else:
            predictor.add_motion(content, now)
            predictions.append(predictor.predict(now))
    return predictions


def simulate(duration, model=None, *, rate=20.0, commands=None, change=None):
    """Return a drive's events. `change` is (time, model): the base behaves so from then on."""
    base, events = SimulatedBase(model or BaseModel()), []
    stream = drive(base, commands or course(), rate, START)
    for event in itertools.takewhile(lambda e: e.now <= START + ns(duration), stream):
        events.append(event)
        if change and base.t >= change[0]:
            base.model = change[1]
    return events


def messages(events):
    return [event.content for event in events if not isinstance(event.content, Twist)]


def errors(events, latency, **parameters):
    """Return rows of (t, position error, yaw error), with the odometry so late."""
    replay = Replay(delayed(events, latency), latency, *tables(**parameters))
    track, _, poses = evaluation.predict(replay)
    return track.errors_ahead(latency, poses)


def rms(rows, start=0.0, end=math.inf):
    """Return the RMS position and yaw errors within a span of time."""
    return np.sqrt(np.mean(rows[(start <= rows[:, 0]) & (rows[:, 0] < end), 1:] ** 2, axis=0))


def ratio_to_arc(events, latency, start=0.0, end=math.inf, **parameters):
    """Return the position and yaw errors as shares of the constant twist's."""
    arc = errors(events, latency, **{**parameters, 'model': 'constant_twist'})
    return rms(errors(events, latency, **parameters), start, end) / rms(arc, start, end)
