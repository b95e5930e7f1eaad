"""An evaluation in a few plain sentences, and the launch line that goes with it."""

import math
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ...core import NOT_AVAILABLE, PlatformMotionMessage, Settings
from ...core.config.settings import MAX_TIMEOUT
from ...core.inputs.commands import Steering
from ...core.spatial.history import Array
from ..analysis.evaluation import STREAMS, Evaluation, measured_latency
from ..analysis.replay import Setup
from ..analysis.scoring import statistics

NOTICEABLE = 0.005  # m or rad; a smaller gain is lost in what a controller or a costmap resolves
SHARE = 0.1  # of the error; a smaller gain is not worth another node
LEAST_LOOKAHEAD = 0.02  # s; less than a tick is not worth advising
ON_TIME = 0.02  # s; an input that is within a tick of its stamps needs no remark


class Verdict(NamedTuple):
    """Whether the node is worth running on this robot, in words, and how to start it."""

    worthwhile: bool
    sentences: list[str]
    launch: str


def judge(setup: Setup, evaluation: Evaluation, params: Path | None) -> Verdict:
    """Judge by the model in the settings, at the latency nearest to the recording's own."""
    facts, latency = evaluation.summary['recording'], evaluation.latency
    errors, model = evaluation.outcomes[latency].errors, setup.settings.model
    localised, late = 'composition' in errors, STREAMS[setup.recording.late]
    today = _rms(errors['composition' if localised else 'no_prediction'])
    ours = _rms(errors[model if model in errors else 'composition'])
    margins = [(a - b) / max(NOTICEABLE, SHARE * a) for a, b in zip(today, ours, strict=True)]
    worthwhile = max(margins) > 1.0 and min(margins) >= -1.0

    if measured := measured_latency(setup.recording) == latency:
        opening, verb = 'That leaves the robot', 'is'
    else:
        opening, verb = f'At {latency * 1e3:.0f} ms, the robot would be', 'would be'
    composed = ', with TF adding the odometry since' if localised else ''
    if worthwhile:
        answer = f'It is worth running{"" if measured else f", if the {late} is that late"}.'
    else:
        answer = (
            'It would not help here: it is not worth running, unless you need to look ahead '
            'or the robot drives harder than this.'
        )
    sentences = [
        _lateness(facts, late),
        f'{opening} {_distance(today)} off (RMS){composed}.',
        f'With this node it {verb} {_distance(ours)} off.',
        answer,
        *_caveats(facts, late),
        *_advice(facts),
    ]
    return Verdict(worthwhile, sentences, _launch_line(setup, params, _timeout(setup, evaluation)))


def _rms(errors: Array) -> tuple[float, float]:
    figures = statistics(errors)
    return figures['position_rms_m'], figures['yaw_rms_rad']


def _lateness(facts: dict[str, Any], late: str) -> str:
    if facts['latency_s'] is None:
        return (
            f'This recording does not say how late its {late} is; '
            'a bag recorded where the controller runs would.'
        )
    parts = [
        f'the {label} {"are" if label == "commands" else "is"} '
        f'{round(figures["median"] * 1e3)} ms late (95 %: {round(figures["p95"] * 1e3)} ms)'
        for label in STREAMS.values()
        if facts[label] and (figures := facts[label]['latency_s'])
    ]
    return f'In this recording {", ".join(parts)}.'


def _caveats(facts: dict[str, Any], late: str) -> Iterator[str]:
    """Say where the inputs' real timing is not that which was judged."""
    for label in STREAMS.values():
        latency = facts[label] and facts[label]['latency_s']
        median = latency['median'] if latency else 0.0
        if median < -ON_TIME:
            yield (
                f'The stamps of the {label} are ahead of the recorder, so the real latency is '
                'hidden: synchronise the clocks, and record again.'
            )
        elif median > ON_TIME and label not in (late, 'commands'):
            yield f'These figures take the {label} to be on time, which it is not.'


def _timeout(setup: Setup, evaluation: Evaluation) -> float | None:
    """Return a wider `odom_timeout`, if the input's lateness would use up much of the one set."""
    source = 'odom' if 'odom' in setup.recording.streams else 'pose'
    facts = evaluation.summary['recording'][STREAMS[source]]
    age = evaluation.latency if source == setup.recording.late else 0.0
    if facts and facts['latency_s']:
        age = max(age, facts['latency_s']['p95'])
    timeout = setup.settings.odom_timeout
    wider = min(math.ceil(10.0 * (timeout + age)) / 10.0, MAX_TIMEOUT)
    return wider if age > 0.5 * timeout else None


def _advice(facts: dict[str, Any]) -> Iterator[str]:
    if (advised := facts['advised_lookahead_s']) and advised >= LEAST_LOOKAHEAD:
        yield (
            f'The base starts to answer a command after {facts["command_delay_s"]:.2f} s, '
            f'with a lag of {facts["command_lag_s"]:.2f} s: if your controller weaves, '
            f'add lookahead:={advised:.2f}; if it cuts corners, do not.'
        )
    if unused := facts['unused_topics']:
        yield f'The recording also has inputs that were not used: try {", or ".join(unused[:4])}.'


def _distance(errors: tuple[float, float]) -> str:
    return f'{errors[0] * 1e3:.1f} mm and {errors[1] * 1e3:.1f} mrad'


def _launch_line(setup: Setup, params: Path | None, timeout: float | None) -> str:
    streams, first = setup.recording.streams, setup.recording.first('odom')
    arguments: dict[str, object] = {'params_file': params and params.resolve()}
    for name, stream in streams.items():
        arguments[f'{"cmd_vel" if name == "cmd" else name}_topic'] = stream.topic
    located = isinstance(first, PlatformMotionMessage) and first
    if located and located.latitude != NOT_AVAILABLE == located.position[0]:
        arguments['input'] = 'ins'
    elif first is None:
        arguments['input'] = 'pose'
    arguments['use_pose'] = first and 'pose' in streams and 'true'
    arguments['use_imu'] = 'imu' in streams and 'true'
    if isinstance(setup.recording.first('cmd'), Steering):
        arguments['wheelbase'] = setup.settings.wheelbase
    # Even the default must be named beside a file, since --model wins over that.
    if params or setup.settings.model != Settings().model:
        arguments['model'] = setup.settings.model
    arguments['odom_timeout'] = timeout
    arguments['learned_file'] = setup.learned and setup.learned.resolve()
    words = [f'{name}:={value}' for name, value in arguments.items() if value]
    return f'ros2 launch platform_motion_py platform_motion.launch.py {shlex.join(words)}'.strip()
