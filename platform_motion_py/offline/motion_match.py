"""Compares a stream with the robot's motion, to tell the commands and the localiser by content."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core import NOT_AVAILABLE, PlatformMotionMessage, Twist
from ..core.adapters.message import is_base
from ..core.math import quaternion
from ..core.math.history import Array
from .recording import Recording, Stamps, Stream

MAX_SAMPLES = 8000  # of a stream; a longer one is thinned
STEP_S = 0.5  # the least interval over which displacements are compared
LAGS_S = np.arange(0.0, 1.01, 0.25)  # by which one stream may trail the other
MAX_DISPLACEMENT_MISMATCH = 0.35  # between a localiser and the odometry, as a fraction
CORRELATION_MARGIN = 0.02  # by which a command topic must beat one with a likelier name


def best_commands(candidates: Sequence[Stream], lead: Stream, timeout: float) -> Stream:
    """Return the commands that best explain `lead`'s speed and yaw rate; the first on a tie.

    A command counts for `timeout` seconds, or until the next if that is 0.
    """
    if len(candidates) == 1 or lead.arrivals is None:
        return candidates[0]
    start = int(lead.arrivals.min())
    t, places, yaws = _poses(lead, lead.arrivals - start)
    _, spaced = np.unique(t // (0.5 * STEP_S), return_index=True)
    t, steps = t[spaced], np.abs([np.diff(places[spaced]), np.diff(np.unwrap(yaws)[spaced])])
    motion = steps / np.diff(t)
    if motion.size:  # A reset of the odometry is no motion.
        motion = np.minimum(motion, np.percentile(motion, 98, axis=1, keepdims=True))

    def correlation(commands: Stream) -> float:
        sent = (
            (commands.stamps if commands.arrivals is None else commands.arrivals) - start
        ) / 1e9
        sizes = np.array([_command_size(commands.convert(row)) for row in commands.rows.tolist()])
        scores = []
        for when in t[1:] - LAGS_S[:, None]:
            newest = sent.searchsorted(when, 'right') - 1
            active = (newest >= 0) & (when - sent[newest] <= (timeout or math.inf))
            commanded = np.nan_to_num(sizes[newest].T * active).clip(max=1e3)
            norms = np.linalg.norm(commanded, axis=1) * np.linalg.norm(motion, axis=1)
            scores.append(np.mean(np.sum(commanded * motion, axis=1) / (norms + 1e-9)))
        return float(max(scores))

    scores = np.array([correlation(commands) for commands in candidates])
    return candidates[int(np.argmax(scores >= scores.max() - CORRELATION_MARGIN))]


def is_localiser(recording: Recording) -> bool:
    """Tell whether the pose is in a frame of its own, and moves as far as the odometry does."""
    poses, pose, odometry = recording.streams['pose'], *map(recording.first, ('pose', 'odom'))
    if poses.corrections:
        return True
    if not (
        isinstance(pose, PlatformMotionMessage) and isinstance(odometry, PlatformMotionMessage)
    ):
        return False
    frame = pose.frame_id.lstrip('/')
    if poses.topic and (is_base(frame) or frame == odometry.frame_id.lstrip('/')):
        return False
    start, wheels = int(poses.stamps.min()), recording.streams['odom']
    t, places, _ = _poses(poses, poses.stamps - start)
    wheels_t, wheels_places, _ = _poses(wheels, wheels.stamps - start)
    if len(wheels_t) < 2:
        return False
    _, spaced = np.unique(t // STEP_S, return_index=True)
    spaced = spaced[(t[spaced] > wheels_t[0]) & (t[spaced] < wheels_t[-1])]
    if len(spaced) < 4:
        return False
    localised = np.abs(np.diff(places[spaced]))
    driven = np.abs(np.diff(np.interp(t[spaced] - LAGS_S[:, None], wheels_t, wheels_places)))
    # The worst tenth is left out, for relocalisations.
    residuals = np.sort(np.abs(driven - localised))[:, : math.ceil(0.9 * len(localised))]
    allowed = MAX_DISPLACEMENT_MISMATCH * driven[0].mean() + 0.002
    return bool(residuals.mean(axis=1).min() <= allowed)


def _poses(stream: Stream, times: Stamps) -> tuple[Array, Array, Array]:
    """Return rising times in seconds, with the valid positions (as complex numbers) and yaws."""
    order = np.argsort(times, kind='stable')[:: 1 + len(times) // MAX_SAMPLES]
    messages: list[Any] = [stream.convert(row) for row in stream.rows[order].tolist()]
    places = np.array([complex(*message.position[:2]) for message in messages])
    valid = np.abs(places) < abs(NOT_AVAILABLE)
    orientations = np.clip([message.orientation for message in messages], -1.0, 1.0)
    yaws = np.nan_to_num([quaternion.yaw_of(each) for each in orientations.tolist()])
    return times[order][valid] * 1e-9, places[valid], yaws[valid]


def _command_size(command: Any) -> tuple[float, float]:
    """Return the speed, and a value that is proportional to the size of the yaw rate."""
    if isinstance(command, Twist):
        return math.hypot(command.vx, command.vy), abs(command.omega)
    return abs(command.speed), abs(command.speed * command.angle)
