"""What the node would do for this robot, in figures and in a few plain sentences."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...core.config.errors import UserError
from ..analysis.adoption import Trial
from ..analysis.as_recorded import Experience
from ..analysis.evaluation import STREAMS
from ..analysis.scoring import statistics
from ..recording import Recording
from .launch_line import launch_line

NOTICEABLE = 0.005  # m or rad; a smaller gain is lost in what a controller or a costmap resolves
SHARE = 0.1  # of the error; a smaller gain is not worth another node
LEAST_LOOKAHEAD = 0.02  # s; less than a tick is not worth advising
MOVING = 0.02, 0.05  # m/s and rad/s
TELLING = 10.0  # s of motion; with less, the model is still learning and the figures are chance
UNANSWERED = 0.01  # share of the ticks from which that is worth a remark

Figures = dict[str, dict[str, float]]  # by 'today', 'arc' and 'with_node'


def headline(trial: Trial, given: Recording) -> Experience:
    """Return what to judge by: the map's frame if a localiser was named, else the odometry's."""
    localised = given.streams.keys() >= {'odom', 'pose'}
    if (found := trial.final.in_map if localised else trial.final.own) is None:
        raise UserError('the recording is too short to score')
    return found


def judge(trial: Trial, given: Recording, assumed: float, params: Path | None) -> dict[str, Any]:
    """Return the verdict for JSON. The `assumed` latency stands in for unknown arrivals."""
    main, recording = headline(trial, given), trial.setup.recording
    figures, in_map = _figures(main), trial.final.in_map
    besides = _figures(in_map) if in_map and in_map is not main else None
    worthwhile = _pays(figures) or bool(besides and _pays(besides))
    speeds = main.speeds
    moving = float((speeds > MOVING).any(axis=1).sum() * np.median(np.diff(main.t)))
    late, timed = STREAMS[given.late], given.timed
    opening = (
        'Today, the pose in use is' if timed else f'At {assumed * 1e3:.0f} ms, the pose would be'
    )
    verb = 'is' if timed else 'would be'
    composed = ', with TF adding the odometry since' if main is in_map else ''
    sentences = [
        _lateness(recording, late),
        f'{opening} {_distance(figures["today"])} off (RMS){composed}.',
        f'With this node it {verb} {_distance(figures["with_node"])} off.',
        _answer(worthwhile, '' if timed else f', if the {late} is that late', moving, main),
        *_alternative(figures),
        *_localiser(trial, given, besides),
        *_findings(trial, given),
        *_advice(trial, given, main),
    ]
    return {
        'worthwhile': worthwhile,
        'conclusive': moving >= TELLING,
        'sentences': sentences,
        'launch': launch_line(trial, params),
        **figures,
        'answered': float(main.answered.mean()),
        'localiser': besides,
    }


def _figures(experience: Experience) -> Figures:
    return {name: statistics(experience.errors(name)) for name in experience.poses}


def _rms(figures: dict[str, float]) -> tuple[float, float]:
    return figures['position_rms_m'], figures['yaw_rms_rad']


def _distance(figures: dict[str, float]) -> str:
    return '{:.1f} mm and {:.1f} mrad'.format(*(1e3 * value for value in _rms(figures)))


def _pays(figures: Figures) -> bool:
    pairs = zip(_rms(figures['today']), _rms(figures['with_node']), strict=True)
    margins = [(today - ours) / max(NOTICEABLE, SHARE * today) for today, ours in pairs]
    return max(margins) > 1.0 and min(margins) >= -1.0


def _answer(worthwhile: bool, proviso: str, moving: float, main: Experience) -> str:
    if worthwhile:
        answer = f'It is worth running{proviso}.'
    else:
        answer = (
            'It would not help here: it is not worth running, unless you need to look ahead or '
            'the robot drives harder than this.'
        )
    if moving >= TELLING:
        return answer
    fault = 'short' if np.ptp(main.t) < 1.5 * TELLING else 'still'
    return (
        f'This recording is too {fault} to tell: the robot moves for {moving:.0f} s of it. '
        f'Record a minute of ordinary driving. On this much: {answer[0].lower()}{answer[1:]}'
    )


def _lateness(recording: Recording, late: str) -> str:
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
    for name, label in STREAMS.items():
        if (stream := recording.streams.get(name)) and stream.latencies is not None:
            median, high = (round(ms) for ms in np.percentile(stream.latencies, (50, 95)) * 1e3)
            period = np.median(np.diff(stream.stamps)) * 1e-6 if len(stream.stamps) > 1 else 0.0
            pace = f' and comes every {period:.0f} ms' * bool(period)
            if name != 'cmd':
                parts.append(f'the {label} is {median} ms late (95 %: {high} ms){pace}')
            elif median:
                parts.append(f'the commands are {median} ms late')
    return f'In this recording {"; ".join(parts) or f"the {late} has no stamps"}.'


def _alternative(figures: Figures) -> Iterator[str]:
    """Say how much of the gain needs no learning."""
    if not _pays(figures):
        return
    rows = zip(*(_rms(figures[name]) for name in ('today', 'arc', 'with_node')), strict=True)
    today, arc, ours = max(rows, key=lambda row: (row[0] - row[2]) / max(NOTICEABLE, row[0]))
    share = min(max((today - arc) / (today - ours), 0.0), 1.0)
    yield (
        f'A plain arc of the last twist, a few lines in your own controller, would leave '
        f'{_distance(figures["arc"])}: {share:.0%} of the gain.'
    )


def _localiser(trial: Trial, given: Recording, figures: Figures | None) -> Iterator[str]:
    poses = trial.setup.recording.streams.get('pose')
    if poses is None or 'pose' in given.streams:
        return
    found = f'There is a localiser on {poses.topic}' if poses.topic else 'There is a pose too'
    if figures is None:
        yield f'{found}, of which the recording has too little to judge.'
    else:
        yield (
            f'{found}: in its frame TF is {_distance(figures["today"])} off, and '
            f'predicted/map_pose {_distance(figures["with_node"])}.'
        )


def _findings(trial: Trial, given: Recording) -> Iterator[str]:
    """Give the reason for each setting that the launch line adds."""
    changes, status, settings = trial.changes, trial.first.status, trial.setup.settings
    if 'stamp_clock' in changes:
        name, ahead = max(status.clock_offsets.items(), key=lambda x: abs(x[1]), default=('', 0))
        yield (
            f'The {name} is stamped by another clock, {abs(ahead):.2f} s '
            f"{'ahead of' if ahead > 0.0 else 'behind'} the recorder's: hence stamp_clock. "
            'That hides the delay of the quickest messages: if you know it, set link_delay'
            + '; if they really are that late, give --latency' * (-10.0 < ahead < -1.0)
            + '.'
        )
    if 'align_pose' in changes:
        yield f'The pose trails the motion by {status.pose_lag:.2f} s, which align_pose takes out.'
    if 'pose_mounting' in changes:
        x, y, *_, yaw = changes['pose_mounting']
        yield (
            f'The pose moves like that of a sensor at x {x:.2f} m, y {y:.2f} m and yaw {yaw:.2f} '
            'rad on the base: measure that, and correct pose_mounting.'
        )
    if 'command_timeout' in changes:
        yield 'The base holds its last command for longer than command_timeout, which is raised.'
    if conventions := changes.keys() & {'twist_frame', 'yaw_source', 'heading_clockwise'}:
        yield f"The input's axes are not ROS's, hence {' and '.join(sorted(conventions))}."
    if (
        settings.wheelbase
        and 'cmd' not in given.streams
        and 'cmd' in trial.setup.recording.streams
    ):
        yield f'The commands steer, and the wheelbase is taken to be {settings.wheelbase:g} m.'


def _advice(trial: Trial, given: Recording, main: Experience) -> Iterator[str]:
    if (silent := 1.0 - main.answered.mean()) > UNANSWERED:
        yield f'At {silent:.0%} of the ticks the node has no answer, and its last one is scored.'
    status = trial.final.status
    if (advised := status.advised_lookahead) and advised >= LEAST_LOOKAHEAD:
        speed = float(np.sqrt(np.mean(main.speeds[:, 0] ** 2)))
        yield (
            f'Apart from that, the robot moves {speed * advised * 1e3:.0f} mm before a command '
            f'takes effect: it starts to answer after {status.command_delay:.2f} s, with a lag of '
            f'{status.command_lag:.2f} s. If your controller weaves, add lookahead:={advised:.2f};'
            ' if it cuts corners, do not.'
        )
    used = trial.setup.recording.streams
    unused = [f'{flag} {topic}' for flag, topic in given.unused if flag[2:-6] not in used]
    if unused:
        yield f'The recording also has inputs that were not used: try {", or ".join(unused[:4])}.'
