"""Finds what else in a recording the node could use, and the settings that it would need."""

import dataclasses
import math
import re
from typing import Any

import numpy as np

from ...core import NOT_AVAILABLE, PlatformMotionMessage, Settings, Status
from ...core.config.settings import MAX_TIMEOUT
from ...core.math.history import Array
from ...core.streams.commands import Steering
from ...core.streams.mounting import is_base
from ...core.streams.pose_input import NOTICEABLE
from ..recording import Recording, Stream
from ..timing import synchronised
from .replay import Setup

SAMPLES = 400  # of a topic, that are looked at to tell what it is
STEP = 0.5  # s, at least, over which a pose's travel is compared with the odometry's
ALIKE = 0.35  # the most that they may differ, as a share of that travel
LAGS = np.arange(0.0, 1.01, 0.25)  # s by which a localiser's stamps may be late


def completed(setup: Setup) -> Setup:
    """Return the setup with this robot's other inputs, where their arrivals are known too."""
    recording, settings = setup.recording, setup.settings
    if not recording.timed:
        return setup
    for name, stream in recording.candidates:
        if name in recording.streams or stream.arrivals is None:
            continue
        wider = dataclasses.replace(recording, streams={**recording.streams, name: stream})
        wider = synchronised(wider, setup.settings)
        if name == 'pose' and not is_localiser(wider):
            continue
        if isinstance(wider.first('cmd'), Steering) and not settings.wheelbase:
            if not (wheelbase := _wheelbase(wider)):
                continue
            settings = settings.updated({'wheelbase': wheelbase})
        recording = wider
    return dataclasses.replace(setup, recording=recording, settings=settings)


def is_localiser(recording: Recording) -> bool:
    """Tell whether the pose is in a frame of its own, and travels as the odometry does."""
    poses, pose, odometry = recording.streams['pose'], *map(recording.first, ('pose', 'odom'))
    if poses.corrections:
        return True
    if not isinstance(pose, PlatformMotionMessage) or not isinstance(
        odometry, PlatformMotionMessage
    ):
        return False
    frame = pose.frame_id.lstrip('/')
    if poses.topic and (is_base(frame) or frame == odometry.frame_id.lstrip('/')):
        return False
    start = int(poses.stamps.min())
    t, places = _positions(poses, start, SAMPLES)
    wheels_t, wheels = _positions(recording.streams['odom'], start, 20 * SAMPLES)
    if len(wheels_t) < 2:
        return False
    _, spaced = np.unique(t // STEP, return_index=True)
    spaced = spaced[(t[spaced] > wheels_t[0]) & (t[spaced] < wheels_t[-1])]
    seen = np.abs(np.diff(places[spaced]))
    driven = np.abs(np.diff([np.interp(t[spaced] - lag, wheels_t, wheels) for lag in LAGS]))
    if len(seen) < 3:
        return False
    # The worst tenth is left out, for relocalisations.
    miss = np.sort(np.abs(driven - seen))[:, : math.ceil(0.9 * len(seen))].mean(axis=1)
    return bool(miss.min() <= ALIKE * driven[0].mean() + 0.002)


def for_timing(setup: Setup, assumed: float) -> dict[str, Any]:
    """Return the settings that the clocks and the lateness call for, which is else `assumed`."""
    recording, timeout = setup.recording, setup.settings.odom_timeout
    changes: dict[str, Any] = {'stamp_clock': 'own'} if recording.clock == 'own' else {}
    lead = recording.streams[recording.lead]
    age = assumed * (recording.lead == recording.late and not recording.timed)
    if recording.timed and lead.latencies is not None:
        age = float(np.percentile(lead.latencies, 95))
    age += float(np.median(np.abs(np.diff(lead.stamps)))) * 1e-9 if len(lead.stamps) > 1 else 0.0
    if age > 0.5 * timeout:
        changes['odom_timeout'] = min(math.ceil(10.0 * (timeout + age)) / 10.0, MAX_TIMEOUT)
    return changes


def for_findings(status: Status, settings: Settings) -> dict[str, Any]:
    """Return the settings that mend what a pass has shown."""
    changes: dict[str, Any] = {}
    if status.pose_lag and status.pose_lag >= NOTICEABLE and not settings.align_pose:
        changes['align_pose'] = True
    if status.pose_mounting and not settings.pose_mounting:
        x, y, yaw = (round(value, 2) + 0.0 for value in status.pose_mounting)
        changes['pose_mounting'] = x, y, 0.0, 0.0, 0.0, yaw
    if status.command_timeout is not None:
        changes['command_timeout'] = round(status.command_timeout, 1)
    if status.disagreement and ', or ' not in status.disagreement:
        named = re.findall(
            r'(twist_frame|yaw_source|heading_clockwise): (\w+)', status.disagreement
        )
        changes |= {name: {'true': True, 'false': False}.get(word, word) for name, word in named}
    return changes


def _messages(stream: Stream, start: int, most: int) -> tuple[Array, list[Any]]:
    """Return the times in seconds from `start`, and the contents, of evenly spread messages."""
    order = np.argsort(stream.stamps, kind='stable')[:: 1 + len(stream.stamps) // most]
    contents = [stream.convert(row) for row in stream.rows[order].tolist()]
    return (stream.stamps[order] - start) * 1e-9, contents


def _positions(stream: Stream, start: int, most: int) -> tuple[Array, Array]:
    t, contents = _messages(stream, start, most)
    places = np.array([complex(*message.position[:2]) for message in contents])
    sound = np.abs(places) < abs(NOT_AVAILABLE)
    return t[sound], places[sound]


def _wheelbase(recording: Recording) -> float | None:
    """Return the wheelbase at which the steering best gives the odometry's yaw rate."""
    if 'odom' not in recording.streams:
        return None
    start = int(recording.streams['odom'].stamps.min())
    t, odometry = _messages(recording.streams['odom'], start, 10 * SAMPLES)
    sent, commands = _messages(recording.streams['cmd'], start, 10 * SAMPLES)
    speed, turn = np.array([(m.velocity[0], m.rotation_rate[2]) for m in odometry]).T
    angles = np.interp(t, sent, np.nan_to_num([command.angle for command in commands]).clip(-1, 1))
    sound = np.abs(speed) + np.abs(turn) < 1e3
    steered, turn = (speed * np.tan(angles))[sound], turn[sound]
    if steered @ turn <= 0.7 * np.linalg.norm(steered) * np.linalg.norm(turn):
        return None
    # The median, since the turn trails each change of the steering.
    turning = np.abs(turn) > 0.5 * np.abs(turn).mean()
    return float(np.median(steered[turning] / turn[turning]).round(2).clip(0.0, 100.0))
