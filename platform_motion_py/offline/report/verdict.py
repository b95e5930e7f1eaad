"""An evaluation in a few plain sentences, and the launch line that goes with it."""

import shlex
from pathlib import Path
from typing import Any, NamedTuple

from ...core import NOT_AVAILABLE, PlatformMotionMessage, Settings
from ...core.inputs.commands import Steering
from ..analysis.evaluation import STREAMS, Evaluation, measured_latency
from ..analysis.replay import Setup
from ..analysis.scoring import statistics

NOTICEABLE = 0.005  # m or rad; a smaller gain is lost in what a controller or a costmap resolves
SHARE = 0.1  # of the error; a smaller gain is not worth another node


class Verdict(NamedTuple):
    """Whether the node is worth running on this robot, in words, and how to start it."""

    worthwhile: bool
    sentences: list[str]
    launch: str


def judge(setup: Setup, evaluation: Evaluation, params: Path | None) -> Verdict:
    """Judge by the model in the settings, at the latency that is nearest to the recording's own."""
    facts, latency = evaluation.summary['recording'], evaluation.latency
    errors = evaluation.outcomes[latency].errors
    localised, late = 'composition' in errors, STREAMS[setup.recording.late]
    today, ours = (
        (figures['position_rms_m'], figures['yaw_rms_rad'])
        for figures in (
            statistics(errors['composition' if localised else 'no_prediction']),
            statistics(
                errors[setup.settings.model if setup.settings.model in errors else 'composition']
            ),
        )
    )
    known, measured = facts['latency_s'] is not None, measured_latency(setup.recording) == latency
    sentences = [
        _lateness(facts)
        if known
        else f'This recording does not say how late its {late} is; a bag recorded where the controller runs would.',
        'That leaves the robot' if measured else f'At {latency * 1e3:.0f} ms, the robot would be',
    ]
    sentences[-1] += (
        f' {_distance(today)} off (RMS){", with TF adding the odometry since" * localised}.'
    )
    sentences.append(
        f'With this node it {"is" if measured else "would be"} {_distance(ours)} off.'
    )
    gains = [
        before - after > max(NOTICEABLE, SHARE * before)
        for before, after in zip(today, ours, strict=True)
    ]
    losses = [
        after - before > max(NOTICEABLE, SHARE * before)
        for before, after in zip(today, ours, strict=True)
    ]
    worthwhile = any(gains) and not any(losses)
    if worthwhile:
        sentences.append(
            f'It is worth running{"" if measured else f", if the {late} is that late"}.'
        )
    else:
        sentences.append(
            'It would not help here: it is not worth running, unless you need to look ahead or the robot drives harder than this.'
        )
    if (advised := facts['advised_lookahead_s']) and advised >= 0.02:
        sentences.append(
            f'The base starts to answer a command after {facts["command_delay_s"]:.2f} s, with a lag of '
            f'{facts["command_lag_s"]:.2f} s: if your controller weaves, add lookahead:={advised:.2f}; if it cuts corners, do not.'
        )
    if facts['unused_topics']:
        sentences.append(
            f'The recording also has inputs that were not used: try {", or ".join(facts["unused_topics"][:4])}.'
        )
    return Verdict(worthwhile, sentences, _launch_line(setup, params))


def _lateness(facts: dict[str, Any]) -> str:
    parts = [
        f'the {label} {"are" if label == "commands" else "is"} {late["median"] * 1e3:.0f} ms late (95 %: {late["p95"] * 1e3:.0f} ms)'
        for label in STREAMS.values()
        if facts[label] and (late := facts[label]['latency_s'])
    ]
    return f'In this recording {", ".join(parts)}.'


def _distance(errors: tuple[float, float]) -> str:
    return f'{errors[0] * 1e3:.1f} mm and {errors[1] * 1e3:.1f} mrad'


def _launch_line(setup: Setup, params: Path | None) -> str:
    streams, first = setup.recording.streams, setup.recording.first('odom')
    arguments: dict[str, object] = {'params_file': params and params.resolve()}
    for name, stream in streams.items():
        arguments[f'{"cmd_vel" if name == "cmd" else name}_topic'] = stream.topic
    if (
        isinstance(first, PlatformMotionMessage)
        and first.latitude != NOT_AVAILABLE == first.position[0]
    ):
        arguments['input'] = 'ins'
    elif first is None:
        arguments['input'] = 'pose'
    arguments['use_pose'] = first and 'pose' in streams and 'true'
    arguments['use_imu'] = 'imu' in streams and 'true'
    arguments['wheelbase'] = (
        isinstance(setup.recording.first('cmd'), Steering) and setup.settings.wheelbase
    )
    arguments['model'] = setup.settings.model != Settings().model and setup.settings.model
    arguments['learned_file'] = setup.learned and setup.learned.resolve()
    words = [f'{name}:={value}' for name, value in arguments.items() if value]
    return shlex.join(
        ['ros2', 'launch', 'platform_motion_py', 'platform_motion.launch.py', *words]
    )
