"""Decides whether a robot needs the node, and explains that in a few sentences."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...core.config.errors import UserError
from ..analysis.consumer import Trace
from ..analysis.recommendation import CLEAR_GAIN, LEVER_ARM_M, Recommendation
from ..analysis.scoring import statistics
from ..recording import LABELS, Recording

MIN_SPEEDS = 0.02, 0.05  # m/s and rad/s; under both, the robot is at rest
MIN_MOTION_S = 10.0  # with less, the model is still learning and the figures are chance
MIN_LOOKAHEAD_S = 0.02  # less than a tick is not worth advising
MAX_UNANSWERED = 0.01  # fraction of the ticks above which that is reported

# The outcomes for one frame, by how much they ask of the user; and that for the whole recording.
OUTCOMES = NOT_NEEDED, ARC_IS_ENOUGH, WORTH_RUNNING = (
    'not_needed',
    'arc_is_enough',
    'worth_running',
)
TOO_LITTLE_MOTION = 'too_little_motion'


class Verdict(NamedTuple):
    """The decision. Its first sentence is the headline, and `trace` is what that rests on."""

    trace: Trace
    caption: str  # of a table of the trace's errors
    document: dict[str, Any]  # for JSON


def judge(
    recommended: Recommendation, given: Recording, assumed_latency: float, tolerance: float
) -> Verdict:
    """Judge the RMS errors against `tolerance` in m; raise UserError if there are none.

    The frame is the localiser's if one was named. One that was only found decides if its frame
    needs more than the odometry's does.
    """
    run, rate = recommended.run, recommended.setup.settings.rate
    named = given.streams.keys() >= {'odom', 'pose'}
    main, found = (run.in_map, None) if named else (run.local, run.in_map)
    if main is None:
        raise UserError('the recording is too short to score')
    traces = [main, found] if found and 'pose' not in recommended.rejected else [main]
    trace = max(traces, key=lambda each: OUTCOMES.index(_decide(each, tolerance)[0]))
    outcome, headline = _decide(trace, tolerance)
    worthwhile = outcome != NOT_NEEDED
    if not given.timed:
        headline += f' This assumes that the {LABELS[given.late]} is {_ms(assumed_latency)} late.'
    moving = float((main.speeds() > MIN_SPEEDS).any(axis=1).sum() / rate)
    if moving < MIN_MOTION_S:
        outcome = TOO_LITTLE_MOTION
        headline = (
            f'Too little motion to tell: the robot moves for {moving:.0f} s. '
            'Record a minute of ordinary driving.'
        )
    frame = "the localiser's" if trace is run.in_map or given.lead == 'pose' else "the odometry's"
    sentences = [
        headline,
        "The node's figure is for a controller that is triggered by its message. One on its own "
        f'timer reads that up to {_ms(1.0 / rate)} later, and is '
        f'{_error(trace, "own_timer")} off.',
        _timing(recommended.setup.recording),
        *_found_inputs(recommended, given, trace),
        *_changed_settings(recommended),
        *_remarks(recommended, trace),
    ]
    document = {
        'outcome': outcome,
        'worthwhile': worthwhile,
        'conclusive': outcome != TOO_LITTLE_MOTION,
        'tolerance_m': tolerance,
        'tolerance_rad': tolerance / LEVER_ARM_M,
        'sentences': sentences,
        **_figures(main),
        'answered': float(main.answered.mean()),
        'localiser': found and _figures(found),
    }
    return Verdict(trace, f'RMS error in {frame} frame', document)


def _decide(trace: Trace, tolerance: float) -> tuple[str, str]:
    """Return the outcome in one frame, and its headline."""
    limits = np.array([tolerance, tolerance / LEVER_ARM_M])
    today, arc, node = (float(max(trace.rms(name) / limits)) for name in trace.poses)
    allowed = 'the tolerance of {:g} mm and {:g} mrad'.format(*limits * 1e3)
    if today <= 1.0:
        return NOT_NEEDED, f'Not needed: the pose in use today is within {allowed}.'
    enough = 'A plain arc is enough: extrapolating the last twist in your own controller'
    if arc <= 1.0:
        return ARC_IS_ENOUGH, f'{enough} meets {allowed}.'
    if node <= 1.0:
        return WORTH_RUNNING, f'Worth running: only the node meets {allowed}.'
    if node < CLEAR_GAIN * min(today, arc):
        return WORTH_RUNNING, f'Worth running: the node does best, though it misses {allowed}.'
    if arc < CLEAR_GAIN * today:
        return ARC_IS_ENOUGH, f'{enough} does as well as the node. Neither meets {allowed}.'
    return NOT_NEEDED, f'Not needed: the pose misses {allowed}, but prediction does not help.'


def _figures(trace: Trace) -> dict[str, dict[str, float]]:
    return {name: statistics(trace.errors(name)) for name in (*trace.poses, 'own_timer')}


def _error(trace: Trace, name: str) -> str:
    return '{:.1f} mm and {:.1f} mrad'.format(*trace.rms(name) * 1e3)


def _ms(seconds: float) -> str:
    return f'{round(seconds * 1e3)} ms'


def _timing(recording: Recording) -> str:
    late = LABELS[recording.late]
    if recording.clock == 'simulated':
        return (
            f'This recording is of a simulation, and does not say how late its {late} is; '
            'one made with `ros2 bag record --use-sim-time` would.'
        )
    if not recording.timed:
        return (
            f'This recording does not say how late its {late} is; '
            'a bag recorded where the controller runs would.'
        )
    parts = []
    for name, label in LABELS.items():
        if (stream := recording.streams.get(name)) and stream.latencies is not None:
            median, high = np.percentile(stream.latencies, (50, 95))
            period = np.median(np.diff(stream.stamps)) * 1e-9 if len(stream.stamps) > 1 else 0.0
            pace = f' and comes every {_ms(period)}' * bool(period)
            if name != 'cmd':
                parts.append(f'the {label} is {_ms(median)} late (95 %: {_ms(high)}){pace}')
            elif round(median, 3):
                parts.append(f'the commands are {_ms(median)} late')
    return f'In this recording {"; ".join(parts) or f"the {late} has no stamps"}.'


def _found_inputs(recommended: Recommendation, given: Recording, shown: Trace) -> Iterator[str]:
    """Report on the inputs that the user did not name."""
    run, rejected = recommended.run, recommended.rejected
    if (topic := recommended.localiser) is not None:
        found = f'There is a localiser on {topic}' if topic else 'There is a localiser'
        left_out = ' The launch line leaves it out.' * ('pose' in rejected)
        if run.in_map is None:
            yield f'{found}, with too few poses to judge.{left_out}'
        elif shown is run.in_map:
            yield f'{found}; the table compares TF with predicted/map_pose.'
        else:
            yield (
                f'{found}: in its frame TF is {_error(run.in_map, "today")} off, and '
                f'predicted/map_pose {_error(run.in_map, "with_node")}.{left_out}'
            )
    if 'imu' in rejected:
        yield 'The IMU was tried and does not help, so the launch line leaves it out.'
    tried = {*recommended.setup.recording.streams, *rejected}
    if untried := [f'--{name}-topic {topic}' for name, topic in given.unused if name not in tried]:
        yield f'The recording also has inputs that were not used: try {", or ".join(untried)}.'


def _changed_settings(recommended: Recommendation) -> Iterator[str]:
    """Give the reason for each setting that the launch line adds."""
    changes, offsets = recommended.changes, recommended.run.status.clock_offsets
    if 'stamp_clock' in changes:
        name, ahead = max(offsets.items(), key=lambda item: abs(item[1]), default=('input', 0.0))
        yield (
            f'The {name} is stamped by another clock, {abs(ahead):.2f} s '
            f"{'ahead of' if ahead > 0.0 else 'behind'} the recorder's: hence stamp_clock. "
            'That hides the delay of the quickest messages: if you know it, set link_delay'
            + '; if they really are that late, give --latency' * (-10.0 < ahead < -1.0)
            + '.'
        )
    if conventions := changes.keys() & {'twist_frame', 'yaw_source', 'heading_clockwise'}:
        yield f"The input's axes are not ROS's, hence {' and '.join(sorted(conventions))}."


def _remarks(recommended: Recommendation, trace: Trace) -> Iterator[str]:
    if (silent := 1.0 - trace.answered.mean()) > MAX_UNANSWERED:
        yield f'At {silent:.0%} of the ticks the node has no prediction, and its last is scored.'
    advised = recommended.run.status.advised_lookahead
    if advised and advised >= MIN_LOOKAHEAD_S and len(speeds := trace.speeds()):
        distance = advised * float(np.sqrt(np.mean(speeds[:, 0] ** 2)))
        yield (
            f'Apart from that, the robot moves {distance * 1e3:.0f} mm before a command takes '
            f'effect. If your controller weaves, add lookahead:={advised:.2f}; if it cuts '
            'corners, do not.'
        )
