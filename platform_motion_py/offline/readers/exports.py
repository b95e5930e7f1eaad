"""The columns of other tools' exports, under our own names.

These are `rostopic echo -p`, `ros2 topic echo --csv`, PlotJuggler, bagpy and the EuRoC data sets.
"""

import re
from collections.abc import Collection

from ...core.config.errors import UserError

# The end of a message field's path, and our name for it. `{}` is an axis.
_FIELDS = {
    'position/{}': '{}',
    'translation/{}': '{}',
    'orientation/{}': 'q{}',
    'rotation/{}': 'q{}',
    'linear/{}': 'v{}',
    'angular_velocity/{}': 'w{}',
    'linear_acceleration/{}': 'a{}',
}
_NAMES = {
    **{field.format(a): name.format(a) for field, name in _FIELDS.items() for a in 'xyzw'},
    'angular/z': 'omega',
    'orientation/yaw': 'theta',
    'drive/speed': 'speed',
    'drive/steering_angle': 'steering_angle',
    **dict.fromkeys(('header/stamp', 'stamp/sec', 'stamp/secs'), 't'),
    **dict.fromkeys(('stamp/nanosec', 'stamp/nsec', 'stamp/nsecs'), 'nanosec'),
}
_PLAIN_FIELDS = 'x', 'y', 'theta'  # those of a Pose2D
# What stands between a topic and the fields above, in any of the messages that are read.
_WRAPPERS = re.compile(r'(/(pose|twist|transform|header))+$')
_EUROC = re.compile(r'([pqwa])_rs_[rs]?_?([wxyz])\b')

_POSE = ['x', 'y', 'z', 'qx', 'qy', 'qz', 'qw']
_TWIST = ['vx', 'vy', '', '', '', 'omega']
_STAMP = ['t', 'nanosec', '']
# `ros2 topic echo --csv` writes no header, so a type is known by its number of columns.
HEADLESS = {
    len(names): names
    for names in (
        [*_STAMP, '', *_POSE, *[''] * 36, *_TWIST, *[''] * 36],  # Odometry
        [*_STAMP, *_POSE, *[''] * 36],  # PoseWithCovarianceStamped
        [*_STAMP, '', *_POSE],  # TransformStamped
        [*_STAMP, *_POSE],  # PoseStamped
        [*_STAMP, *_TWIST],  # TwistStamped
        [*_STAMP, 'steering_angle', '', 'speed', '', ''],  # AckermannDriveStamped
        [*_STAMP, *[''] * 13, 'wx', 'wy', 'wz', *[''] * 9, 'ax', 'ay', 'az', *[''] * 9],  # Imu
    )
}


def headless(cells: list[str]) -> list[str] | None:
    """Return the names of a row's cells, if it is one of `ros2 topic echo --csv`."""
    if len(cells) < 3 or not all(re.fullmatch(r'\d+(\.0*)?', cell) for cell in cells[:2]):
        return None
    count = len(cells) - (cells[-1] == '' and len(cells) not in HEADLESS)  # A separator may trail.
    return None if re.fullmatch(r'[-+\d.eE]+', cells[2]) else HEADLESS.get(count)


def renamed(cells: list[str], wanted: Collection[str], topic: str) -> list[str] | None:
    """Return an export's header with our names for the columns that we read; else None.

    Of several topics, it is the one that is named, or the only one with `wanted` columns.
    """
    cells = [cell.strip().lstrip('#%').lower() for cell in cells]
    if any(map(_EUROC.match, cells)):
        axes = [(m[1] * (m[1] != 'p') + m[2]) if (m := _EUROC.match(c)) else '' for c in cells]
        return ['t [ns]' if c.startswith('time') else a for c, a in zip(cells, axes, strict=True)]
    topics: dict[str, dict[str, int]] = {}
    for i, cell in enumerate(cells):
        path = cell.replace('.', '/')
        head, *field = path.rsplit('/', 2)
        if name := _NAMES.get('/'.join(field)) or _NAMES.get(path):
            owner = _WRAPPERS.sub('', '/' + head.strip('/')) if len(field) > 1 else ''
            topics.setdefault(owner, {})[name] = i
        elif field and field[-1] in _PLAIN_FIELDS and cell[: -len(field[-1])] + 'theta' in cells:
            topics.setdefault('/' + path.rpartition('/')[0].strip('/'), {})[field[-1]] = i
    if not (fitting := {t: names for t, names in topics.items() if _fits(names, wanted)}):
        return None
    places = fitting[_choose(list(fitting), topic)]
    if 'qw' in places:
        places.pop('theta', None)
    unit = ' [ns]' * any(cell.startswith('field.') for cell in cells)
    header = list(cells)
    for name, i in places.items():
        header[i] = name + unit * (name == 't')
    for name in {'time', '__time'}.intersection(cells):
        header[cells.index(name)] = ('received' if 't' in places else 't') + unit
    return header if any(name.split(' ')[0] == 't' for name in header) else None


def _fits(names: Collection[str], wanted: Collection[str]) -> bool:
    if 'x' in wanted:
        return 'x' in names
    return 'x' not in names and bool({'vx', 'speed', 'wz'} & set(names) & {*wanted, 'speed'})


def _choose(topics: list[str], given: str) -> str:
    for name in given.strip('/').lower(), 'odom', 'cmd_vel', 'imu':
        if len(found := [t for t in topics if name and t.endswith(f'/{name}')]) == 1:
            return found[0]
    if len(topics) > 1:
        raise UserError(f'it has several topics: name one of {", ".join(topics)}')
    return topics[0]
