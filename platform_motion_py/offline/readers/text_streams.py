"""Reads one stream from one text file: a trajectory, commands or an IMU."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core import NOT_AVAILABLE, PlatformMotionMessage, Twist
from ...core.adapters.planar import from_plane
from ...core.config.errors import UserError
from ...core.math.history import Array
from ...core.streams.commands import Steering
from ..recording import Convert, Recording, Stamps, Stream, Topics
from .columns import ACCELERATION, ANGLE, LENGTH, SPEED, TIME, TURN, Column
from .tables import MAX_LINE, NoHeader, read_table, stacked

TUM = 't x y z qx qy qz qw'
QUATERNION = 'qx', 'qy', 'qz', 'qw'

_TIME = Column('t', TIME, 'time stamp timestamp sec secs seconds', required=True)
_TIMING = (
    Column('received', TIME, 'arrival recv receive_time'),
    Column('nanosec', {}, 'nsec nsecs'),
)
_TWIST = (
    Column('vx', SPEED, 'vel_x velocity_x linear_x v speed'),
    Column('vy', SPEED, 'vel_y velocity_y linear_y'),
    Column('omega', TURN, 'wz yaw_rate angular_z omega_z vtheta vth vyaw'),
)
_TRAJECTORY = (
    _TIME,
    *(
        Column(a, LENGTH, f't{a} p{a} pos_{a} position_{a} pose_{a}', required=a != 'z')
        for a in 'xyz'
    ),
    Column('theta', ANGLE, 'yaw th psi'),
    *(Column(name, aliases=f'orientation_{name[1]} quat_{name[1]}') for name in QUATERNION),
    *_TWIST,
)
_STEERING = Column('steering_angle', ANGLE, 'steering steer')
_IMU = (
    _TIME,
    *(Column(f'w{a}', TURN, f'g{a} gyro_{a} angular_velocity_{a}') for a in 'xyz'),
    *(Column(f'a{a}', ACCELERATION, f'acc_{a} accel_{a} linear_acceleration_{a}') for a in 'xyz'),
)


def read_trajectory(path: Path, topic: str = '') -> Stream:
    """Read poses, with as much of a twist as there is: CSV with a header, an export, or TUM."""
    wanted = 'the columns wanted are t,x,y,theta and, if known, vx,vy,omega'
    try:
        headless = '' if path.suffix.lower() == '.csv' else TUM
        table = read_table(path, (*_TRAJECTORY, *_TIMING), headless, topic)
    except NoHeader as error:
        raise NoHeader(f'{error}; {wanted}; a TUM file has {TUM}') from None
    twist = [column.name for column in _TWIST]
    if 'theta' in table:
        names = 'x', 'y', 'theta', *twist
        return _stream(path, table, names, lambda row: from_plane(row[:3], row[3:]))
    if not table.keys() >= set(QUATERNION):
        raise UserError(f'{path}: no header row has the columns theta, or qx,qy,qz,qw; {wanted}')
    return _stream(path, table, (*TUM.split()[1:], *twist), _spatial_message)


def read_commands(path: Path, topic: str = '') -> Stream:
    """Read twists, or a car's speeds and steering angles. An axis with no column is zero."""
    table = read_table(path, (_TIME, *_TWIST, _STEERING, *_TIMING), topic=topic)
    steered = _STEERING.name in table and 'omega' not in table
    names = ('vx', _STEERING.name) if steered else ('vx', 'vy', 'omega')
    if not table.keys() >= {'vx', names[-1]}:
        raise NoHeader(f'{path}: the columns wanted are t,vx,vy,omega, or t,speed,steering_angle')
    table.setdefault('vy', np.zeros(len(table['t'])))
    stream = _stream(path, table, names, lambda row: (Steering if steered else Twist)(*row))
    for row, column in np.argwhere(stream.rows == NOT_AVAILABLE)[:1]:
        raise UserError(
            f'{path}: {names[column]} is empty at t = {stream.stamps[row] / 1e9}; '
            'write 0 for an axis that is not commanded'
        )
    return stream


def read_imu(path: Path, topic: str = '') -> Stream:
    """Read rotation rates and, if there are any, accelerations, in the IMU's own axes."""
    table = read_table(path, (*_IMU, *_TIMING), topic=topic)
    if not table.keys() & {'wx', 'wy', 'wz'}:
        raise UserError(f'{path}: the columns wanted are t,wx,wy,wz and, if known, ax,ay,az')
    return _stream(
        path,
        table,
        [column.name for column in _IMU[1:]],
        lambda row: PlatformMotionMessage(rotation_rate=row[:3], acceleration=row[3:]),
    )


READERS = {'odom': read_trajectory, 'cmd': read_commands, 'pose': read_trajectory, 'imu': read_imu}


def has_topics(path: Path) -> bool:
    """Tell whether a file is an export of PlotJuggler, which may hold several topics."""
    with path.open('rb') as file:
        return b'__time' in file.readline(MAX_LINE)


def read_topics(path: Path, topics: Topics) -> Recording:
    """Read from such a file the topics that are named, and the odometry and any commands."""
    streams = {}
    for name, given in topics._asdict().items():
        if given or (given is None and name == 'odom'):
            streams[name] = READERS[name](path, given or '')
        elif given is None and name == 'cmd':
            with contextlib.suppress(NoHeader):
                streams[name] = read_commands(path)
    return Recording(streams, (path,))


def _spatial_message(row: list[float]) -> PlatformMotionMessage:
    message = from_plane((0.0, 0.0, 0.0), row[7:])
    message.position, message.orientation = row[:3], row[3:7]
    return message


def _stream(path: Path, table: dict[str, Array], names: Sequence[str], convert: Convert) -> Stream:
    rows = stacked(table, ('t', 'nanosec', 'received', *names))
    t, fraction, received = rows.T[:3]
    stamps = _stamps(path, 't', t + np.where(fraction == NOT_AVAILABLE, 0.0, fraction) * 1e-9)
    if (received == NOT_AVAILABLE).all():
        return Stream(stamps, rows[:, 3:], convert)
    for row in np.flatnonzero(~np.isfinite(received) | (received == NOT_AVAILABLE))[:1]:
        raise UserError(f'{path}: received is empty or not finite at t = {t[row]}')
    arrivals, stamped = _stamps(path, 'received', received), bool(stamps.any())
    return Stream(stamps if stamped else arrivals, rows[:, 3:], convert, '', arrivals, stamped)


def _stamps(path: Path, name: str, seconds: Array) -> Stamps:
    if len(seconds) and not (most := np.abs(seconds).max()) <= 4e9:
        raise UserError(
            f'{path}: {name} reaches {most:g}; it must be in seconds, or say its unit, as '
            f'"{name} [ns]"'
        )
    # Rounded to the microsecond, which is what a float holds of a time since 1970.
    return np.round(seconds * 1e6).astype(np.int64) * 1000
