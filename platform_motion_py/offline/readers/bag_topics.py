"""Chooses a bag's topics by their types and names. A topic is a name without its first slash."""

import re
from collections.abc import Mapping, Sequence

from ...core.adapters.ros_layout import (
    ACKERMANN,
    FIX,
    IMU,
    ODOMETRY,
    POSES,
    TF,
    TWIST,
    TWIST_STAMPED,
)
from ...core.config.errors import UserError
from ..recording import Topics

Types = Mapping[str, str]  # by topic

TYPES = {
    'odom': (ODOMETRY, TF),
    'cmd': (TWIST, TWIST_STAMPED, ACKERMANN),
    'pose': (*POSES, TF),
    'imu': (IMU,),
}
# The conventional names of each kind of topic, best first, in any namespace.
ODOMETRY_NAMES = 'odom', 'odometry/filtered', 'odometry'
COMMAND_NAMES = 'cmd_vel', 'cmd_vel_unstamped', 'cmd_vel_stamped'
STEERING_NAMES = 'ackermann_cmd', 'drive'
IMU_NAMES = 'imu/data', 'imu', 'imu/data_raw'
MAX_POSES = 6  # topics that are tried as the localiser
# Poses that say where a robot should be, and our own.
_NO_MEASUREMENT = re.compile(
    'goal|initial|target|carrot|lookahead|plan|setpoint|desired|reference|waypoint|dock|predicted'
)


def chosen(types: Types, given: Topics) -> dict[str, str]:
    """Return the topic of each stream that is named or usual; raise UserError.

    With no odometry and no pose, an INS gives 'fix', 'imu' and 'velocity'; or TF is the odometry.
    """
    found = {name: _named(types, name, topic) for name, topic in given._asdict().items() if topic}
    free = {t: kind for t, kind in types.items() if kind == TF or t not in found.values()}
    if given.odom is None:
        measured = [t for t in _of(free, ODOMETRY) if 'predicted' not in t]
        if topic := _one(measured, ODOMETRY_NAMES, '--odom-topic'):
            found['odom'] = topic
        elif 'pose' not in found or types[found['pose']] == TF:
            found |= _without_odometry(types, found)
    if given.cmd is None:
        twists = _ours(_of(free, TWIST, TWIST_STAMPED), types, _lead(found))
        twists = [topic for topic in twists if topic != found.get('velocity')]
        if topic := _one(twists, COMMAND_NAMES, '--cmd-topic'):
            found['cmd'] = topic
    return found


def others(types: Types, given: Topics, used: Mapping[str, str]) -> list[tuple[str, str]]:
    """Return (stream, topic) for what else may be this robot's, the likeliest first."""
    free = {t: kind for t, kind in types.items() if kind == TF or t not in used.values()}
    lead = _lead(used)
    poses = [t for t in _ours(_of(free, *POSES), types, lead) if not _NO_MEASUREMENT.search(t)]
    found = {
        # A pose has a true stamp, which its transform lacks.
        'pose': poses[:MAX_POSES] + _ours(_of(free, TF), types, lead) * ('odom' in used),
        'imu': _preferred(_ours(_of(free, IMU), types, lead), IMU_NAMES)[:1],
        'cmd': _preferred(_ours(_of(free, ACKERMANN), types, lead), STEERING_NAMES)[:1],
    }
    return [
        (name, topic)
        for name, topics in found.items()
        for topic in topics
        if getattr(given, name) is None and name not in used
    ]


def static_topics(types: Types, lead: str) -> list[str]:
    """Return this robot's topics of static transforms."""
    return _ours([t for t in types if types[t] == TF and t.endswith('tf_static')], types, lead)


def _without_odometry(types: Types, found: Mapping[str, str]) -> dict[str, str]:
    fixes, imus = _of(types, FIX), _preferred(_of(types, IMU), IMU_NAMES)
    if not (fixes and imus):
        topic = found.get('pose') or _one(_of(types, TF), ('tf',), '--odom-topic')
        return {'odom': topic} if topic else {}
    fix = _preferred(fixes, ('fix',))[0]
    speeds = [t for t in _ours(_of(types, TWIST_STAMPED), types, fix) if 'cmd' not in t]
    parts = {'fix': fix, 'imu': found.get('imu', imus[0])}
    return parts | {'velocity': _preferred(speeds, ('velocity', 'vel'))[0]} if speeds else parts


def _lead(found: Mapping[str, str]) -> str:
    return found.get('odom') or found.get('fix') or found.get('pose', '')


def _of(types: Types, *kinds: str) -> list[str]:
    return sorted(t for t, kind in types.items() if kind in kinds and not t.endswith('tf_static'))


def _named(types: Types, stream: str, given: str) -> str:
    topics = _of(types, *TYPES[stream])
    if given.strip('/') not in topics:
        listing = ', '.join(f'/{topic}' for topic in topics) or 'none'
        kinds = ' or '.join(TYPES[stream])
        raise UserError(f'--{stream}-topic {given} has no {kinds}; these do: {listing}')
    return given.strip('/')


def _preferred(topics: list[str], names: Sequence[str]) -> list[str]:
    """Return the topics that have the best of the names; all, if none has any."""
    exact = [[name] for name in names if name in topics]
    namespaced = [[topic for topic in topics if topic.endswith(f'/{name}')] for name in names]
    return next((group for group in exact + namespaced if group), topics)


def _one(topics: list[str], names: Sequence[str], flag: str) -> str | None:
    if len(best := _preferred(topics, names)) > 1:
        raise UserError(f'choose a topic with {flag}: {", ".join(f"/{t}" for t in topics)}')
    return best[0] if best else None


def _ours(topics: list[str], types: Types, lead: str) -> list[str]:
    """Leave out the topics that bear another robot's name.

    That is a word that stands where this robot's does in a topic that is otherwise the same, or
    one that differs from this robot's only in its number.
    """
    own = set(lead.split('/')[:-1])
    stems = {re.sub(r'\d+', '#', word) for word in own}
    strangers = {
        word for t in types for word in t.split('/') if re.sub(r'\d+', '#', word) in stems
    }
    for topic in types:
        head, _, rest = topic.partition('/')
        if rest and any(f'{word}/{rest}' in types for word in own) and 'pose' not in rest:
            strangers.add(head)
    return [topic for topic in topics if not set(topic.split('/')) & (strangers - own)]
