"""The command that starts the node as it was judged."""

import json
import shlex
from pathlib import Path

from ...core import NOT_AVAILABLE, PlatformMotionMessage, Settings
from ...core.streams.commands import Steering
from ..analysis.recommendation import Recommendation
from ..recording import LABELS

LAUNCH = 'ros2 launch platform_motion_py platform_motion.launch.py'


def launch_line(recommended: Recommendation, params: Path | None) -> str:
    """Return the line, which gives whatever the parameter file does not."""
    setup = recommended.setup
    recording, settings, learned = setup.recording, setup.settings, setup.learned
    streams, first = recording.streams, recording.first('odom')
    arguments: dict[str, object] = {'params_file': params and params.resolve()}
    for name, stream in sorted(streams.items(), key=lambda item: list(LABELS).index(item[0])):
        arguments[f'{"cmd_vel" if name == "cmd" else name}_topic'] = stream.topic
    located = isinstance(first, PlatformMotionMessage) and first
    if located and located.latitude != NOT_AVAILABLE == located.position[0]:
        arguments |= {'input': 'ins', 'odom_topic': None}
        arguments |= {f'{name}_topic': topic for name, topic in recording.remappings}
    elif first is None:
        arguments['input'] = 'pose'
    arguments['use_pose'] = (first is not None and 'pose' in streams) or None
    arguments['use_imu'] = 'imu' in streams or None
    arguments['use_sim_time'] = recording.clock == 'simulated' or None
    if isinstance(recording.first('cmd'), Steering):
        arguments['wheelbase'] = settings.wheelbase
    # Even the default must be named beside a file, since --model wins over that.
    if params or settings.model != Settings().model:
        arguments['model'] = settings.model
    arguments |= recommended.changes
    arguments['learned_file'] = learned and learned.resolve()
    words = [
        f'{name}:={_text(value)}' for name, value in arguments.items() if value not in (None, '')
    ]
    return f'{LAUNCH} {shlex.join(words)}'.strip()


def _text(value: object) -> str:
    return (
        str(value) if isinstance(value, str | Path) else json.dumps(value, separators=(',', ':'))
    )
