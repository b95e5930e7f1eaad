"""Finds the inputs and settings that the node should be started with on a recorded robot."""

import dataclasses
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...core import Status
from ...core.config.settings import MAX_TIMEOUT
from ..motion_match import is_localiser
from ..timing import synchronised
from .consumer import Run, Trace, run_node
from .replay import Setup

LEVER_ARM_M = 1.0  # a yaw error counts as the displacement of a point this far from the base
CLEAR_GAIN = 0.9  # an error must fall to this fraction for the change to count as a gain
MAX_LOSS = 1.03  # a learner's error varies this much with any change at all


class Recommendation(NamedTuple):
    """How to start the node, and how it then does."""

    setup: Setup  # with the recommended inputs and settings
    changes: dict[str, Any]  # those of the settings that differ from the given ones
    run: Run
    localiser: str | None  # the topic of one that was found, whether or not it is recommended
    rejected: tuple[str, ...]  # the streams that were found and tried, and did not help


def recommend(given: Setup, assumed_latency: float) -> Recommendation:
    """Run the node on the recording, and keep each further input or setting that helps.

    The recording is played as it arrived; or, if it does not say how, `assumed_latency` s late.
    """

    def run_with(setup: Setup) -> Run:
        return run_node(setup.as_recorded(assumed_latency), setup.settings.rate)

    setup = with_localiser(given)
    localiser = None if setup is given else setup.recording.streams['pose'].topic
    changes, rejected = _timing_settings(setup, assumed_latency), []
    run = run_with(setup := setup.updated(changes))
    advised = _advised_conventions(run.status)
    if advised and _is_better(trial := run_with(setup.updated(advised)), run):
        setup, run, changes = setup.updated(advised), trial, changes | advised
    for candidate in _with_each(setup, 'imu'):
        if _is_better(trial := run_with(candidate), run):
            setup, run = candidate, trial
        else:
            rejected.append('imu')
    if localiser is not None and _error_ratio(run.in_map) > CLEAR_GAIN:
        setup = setup.only(*setup.recording.streams.keys() - {'pose'})
        rejected.append('pose')
    return Recommendation(setup, changes, run, localiser, tuple(rejected))


def with_localiser(setup: Setup) -> Setup:
    """Return the setup with the first unnamed pose that is a localiser's; or else itself."""
    found = (each for each in _with_each(setup, 'pose') if is_localiser(each.recording))
    return next(found, setup)


def combined_error(trace: Trace, name: str) -> float:
    """Return the RMS errors in position and yaw as one length, in m."""
    position, yaw = trace.rms(name)
    return math.hypot(position, LEVER_ARM_M * yaw)


def _with_each(setup: Setup, wanted: str) -> Iterator[Setup]:
    """Yield the setup with each candidate for a stream, if the arrivals of both are known."""
    recording = setup.recording
    for name, stream in recording.candidates if recording.timed else ():
        if name == wanted and name not in recording.streams and stream.arrivals is not None:
            wider = dataclasses.replace(recording, streams={**recording.streams, name: stream})
            yield dataclasses.replace(setup, recording=synchronised(wider, setup.settings))


def _error_ratio(trace: Trace | None) -> float:
    """Return the node's error over today's. A ratio, since a setting may move the truth itself."""
    if trace is None:
        return 1.0
    return (combined_error(trace, 'with_node') + 1e-4) / (combined_error(trace, 'today') + 1e-4)


def _is_better(trial: Run, current: Run) -> bool:
    """Tell whether a run is clearly better in one frame, and no worse in the other."""
    pairs = (trial.local, current.local), (trial.in_map, current.in_map)
    changes = [_error_ratio(new) / _error_ratio(old) for new, old in pairs]
    return min(changes) < CLEAR_GAIN and max(changes) < MAX_LOSS


def _timing_settings(setup: Setup, assumed_latency: float) -> dict[str, Any]:
    """Return the settings that the recording's clock and latency call for."""
    recording, timeout = setup.recording, setup.settings.odom_timeout
    changes: dict[str, Any] = {}
    if recording.clock == 'own' != setup.settings.stamp_clock:
        changes['stamp_clock'] = 'own'
    lead = recording.streams[recording.lead]
    age = assumed_latency * (recording.lead == recording.late and not recording.timed)
    if recording.timed and lead.latencies is not None:
        age = float(np.percentile(lead.latencies, 95))
    age += float(np.median(np.abs(np.diff(lead.stamps)))) * 1e-9 if len(lead.stamps) > 1 else 0.0
    if age > 0.5 * timeout:
        changes['odom_timeout'] = min(math.ceil(10.0 * (timeout + age)) / 10.0, MAX_TIMEOUT)
    return changes


def _advised_conventions(status: Status) -> dict[str, Any]:
    """Return the settings for the input's axes that the node's diagnostics name."""
    pattern = r'(twist_frame|yaw_source|heading_clockwise): (\w+)'
    named = re.findall(pattern, status.disagreement or '')
    return {name: {'true': True, 'false': False}.get(word, word) for name, word in named}
