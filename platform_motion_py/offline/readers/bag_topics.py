"""Chooses a bag's topics by their types, names and frames. A topic has no leading slash."""

import re
from collections.abc import Callable, Mapping, Sequence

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

TYPES = {
    'odom': (ODOMETRY, TF),
    'cmd': (TWIST, TWIST_STAMPED, ACKERMANN),
    'pose': (*POSES, TF),
    'imu': (IMU,),
}
# The conventional names of each kind of topic, best first, in any namespace.
ODOMETRY_NAMES = 'odom', 'odometry/filtered', 'odometry'
COMMAND_NAMES = 'cmd_vel', 'cmd_vel_unstamped', 'cmd_vel_stamped', 'ackermann_cmd', 'drive'
POSE_NAMES = 'pose', 'amcl_pose'
IMU_NAMES = 'imu/data', 'imu', 'imu/data_raw'
GLOBAL_FRAMES = 'map', 'world', 'earth', 'utm'
MAX_CANDIDATES = 6  # topics that are read in search of the localiser, or of the commands
# Poses that say where a robot should be, and the node's own outputs.
_NOT_MEASURED = re.compile(
    'goal|initial|target|carrot|lookahead|plan|setpoint|desired|reference|waypoint|dock|predicted'
)


class TopicIndex:
    """The topics of a bag that hold readable messages."""

    def __init__(self, types: Mapping[str, str], frame_of: Callable[[str], str]) -> None:
        """Take each topic's type, and a function that gives an odometry topic's frame."""
        self.types, self._frame_of = types, frame_of

    def named(self, given: Topics) -> dict[str, str]:
        """Return the topics that the user named, by stream; raise UserError for a wrong one."""
        found = {name: topic.strip('/') for name, topic in given._asdict().items() if topic}
        for name, topic in found.items():
            if topic not in (topics := self._of(*TYPES[name])):
                raise UserError(
                    f'--{name}-topic /{topic} has no {" or ".join(TYPES[name])}; '
                    f'these do: {_listed(topics) or "none"}'
                )
        return found

    def odometry(self, named: Mapping[str, str]) -> dict[str, str]:
        """Return the odometry's topic by stream, if there is any; raise UserError for several.

        With no odometry and no named pose, that is an INS's 'fix', 'imu' and 'velocity', or TF.
        """
        topics = [t for t in self._of(ODOMETRY) if 'predicted' not in t and t != named.get('pose')]
        local = [t for t in topics if t.split('/')[-1] == 'odom' or not self.is_global(t)]
        if topic := _only(local or topics, ODOMETRY_NAMES, '--odom-topic'):
            return {'odom': topic}
        if 'pose' in named and self.types[named['pose']] != TF:
            return {}
        fixes, imus = self._of(FIX), _preferred(self._of(IMU), IMU_NAMES)
        if not (fixes and imus):
            topic = named.get('pose') or _only(self._of(TF), ('tf',), '--odom-topic')
            return {'odom': topic} if topic else {}
        fix = _preferred(fixes, ('fix',))[0]
        parts = {'fix': fix, 'imu': named.get('imu', imus[0])}
        if speeds := [t for t in self._of(TWIST_STAMPED, robot=fix) if 'cmd' not in t]:
            parts['velocity'] = _preferred(speeds, ('velocity', 'vel'))[0]
        return parts

    def pose(self) -> str | None:
        """Return the pose to use where there is no odometry; raise UserError for several."""
        return _only(self._measured_poses(''), POSE_NAMES, '--pose-topic')

    def commands(self, lead: str, velocity: str | None) -> list[str]:
        """Return the topics that may hold the commands of `lead`'s robot, the likeliest first."""
        topics = [t for t in self._of(*TYPES['cmd'], robot=lead) if t != velocity]
        topics = [t for t in topics if 'predicted' not in t]
        # A measured velocity explains the motion best of all, so only its name can rule it out.
        commands = [t for t in topics if re.search('cmd|command', t) or self.types[t] == ACKERMANN]
        if not commands:
            return [topic] if (topic := _only(topics, (), '--cmd-topic')) else []
        best = _preferred(commands, COMMAND_NAMES)
        return sorted(commands, key=lambda topic: topic not in best)[:MAX_CANDIDATES]

    def sensors(self, lead: str, *, with_odometry: bool) -> list[tuple[str, str]]:
        """Return (stream, topic) for this robot's other poses and IMU, the likeliest first."""
        poses = [topic for topic in self._measured_poses(lead) if topic != lead][:MAX_CANDIDATES]
        # A pose topic has the time of its measurement, which the localiser's transform lacks.
        poses += self._of(TF, robot=lead) if with_odometry else []
        imus = _preferred(self._of(IMU, robot=lead), IMU_NAMES)[:1]
        return [('pose', topic) for topic in poses] + [('imu', topic) for topic in imus]

    def static_transforms(self, lead: str) -> list[str]:
        """Return this robot's topics of static transforms."""
        topics = [t for t, kind in self.types.items() if kind == TF and t.endswith('tf_static')]
        return self._same_robot(topics, lead)

    def is_global(self, topic: str) -> bool:
        """Tell whether a topic of Odometry is in a localiser's frame."""
        return self._frame_of(topic).split('/')[-1] in GLOBAL_FRAMES

    def _measured_poses(self, lead: str) -> list[str]:
        return [topic for topic in self._of(*POSES, robot=lead) if not _NOT_MEASURED.search(topic)]

    def _of(self, *kinds: str, robot: str = '') -> list[str]:
        topics = [t for t, kind in self.types.items() if kind in kinds]
        return self._same_robot(sorted(t for t in topics if not t.endswith('tf_static')), robot)

    def _same_robot(self, topics: list[str], lead: str) -> list[str]:
        """Leave out the topics that are in the namespace of another robot than `lead`'s.

        Such a namespace differs from this robot's only in its number, or stands in its place in
        a topic that is otherwise the same.
        """
        own = set(lead.split('/')[:-1])
        stems = {re.sub(r'\d+', '#', word) for word in own}
        words = {word for topic in self.types for word in topic.split('/')}
        others = {word for word in words if re.sub(r'\d+', '#', word) in stems}
        for topic in self.types:
            head, _, rest = topic.partition('/')
            if rest and any(f'{word}/{rest}' in self.types for word in own) and 'pose' not in rest:
                others.add(head)
        return [topic for topic in topics if not set(topic.split('/')) & (others - own)]


def _preferred(topics: list[str], names: Sequence[str]) -> list[str]:
    """Return the topics that have the best of the names; all, if none has any."""
    exact = [[name] for name in names if name in topics]
    namespaced = [[topic for topic in topics if topic.endswith(f'/{name}')] for name in names]
    return next((group for group in exact + namespaced if group), topics)


def _only(topics: list[str], names: Sequence[str], flag: str) -> str | None:
    if len(best := _preferred(topics, names)) > 1:
        raise UserError(f'choose a topic with {flag}: {_listed(topics)}')
    return best[0] if best else None


def _listed(topics: list[str]) -> str:
    return ', '.join(f'/{topic}' for topic in topics)
