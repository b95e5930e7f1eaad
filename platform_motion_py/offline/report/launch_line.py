"""The command that starts the node as it was judged."""

import shlex
from collections.abc import Mapping

from ...core import NOT_AVAILABLE, PlatformMotionMessage
from ..analysis.recommendation import Recommendation
from ..recording import LABELS

LAUNCH = 'ros2 launch platform_motion_py platform_motion.launch.py'


def launch_line(recommended: Recommendation, given: Mapping[str, object]) -> str:
    """Return the line: the `given` arguments, and whatever else differs from the defaults."""
    recording = recommended.setup.recording
    streams, first = recording.streams, recording.first('odom')
    topics = {n.replace('cmd', 'cmd_vel'): streams[n].topic for n in LABELS if n in streams}
    source = 'pose' if first is None else None
    if isinstance(first, PlatformMotionMessage) and (
        first.latitude != NOT_AVAILABLE == first.position[0]
    ):
        source, topics = 'ins', topics | {'odom': ''} | dict(recording.remappings)
    arguments = dict(given)
    for name, topic in topics.items():
        if name in ('pose', 'imu') and name != source:  # These are off until they are named.
            arguments |= {f'{name}_topic': topic} if topic else {f'use_{name}': True}
        elif topic != f'/{name}':
            arguments[f'{name}_topic'] = topic
    arguments |= {'input': source, 'use_sim_time': recording.clock == 'simulated' or None}
    words = [
        f'{name}:={str(value).lower() if isinstance(value, bool) else value}'
        for name, value in (arguments | recommended.changes).items()
        if value not in (None, '')
    ]
    return f'{LAUNCH} {shlex.join(words)}'.strip()
