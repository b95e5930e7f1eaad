"""Reads one stream from one text file: a trajectory, commands or an IMU."""

from pathlib import Path

import numpy as np

from ...core import NOT_AVAILABLE, PlatformMotionMessage, Twist
from ...core.config.errors import UserError
from ...core.inputs.commands import Steering
from ...core.messages.planar import from_plane
from ...core.spatial.history import Array
from ..recording import Convert, Stream
from .columns import ACCELERATION, ANGLE, LENGTH, SPEED, TIME, TURN, Column
from .tables import NoHeader, read_table, stacked

TUM = 't x y z qx qy qz qw'
QUATERNION = 'qx', 'qy', 'qz', 'qw'

_TIME = Column('t', TIME, 'time stamp timestamp sec secs seconds', required=True)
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


def read_trajectory(path: Path) -> Stream:
    """Read poses, with as much of a twist as there is: CSV with a header, or TUM."""
    wanted = 'the columns wanted are t,x,y,theta and, if known, vx,vy,omega'
    try:
        table = read_table(path, _TRAJECTORY, '' if path.suffix.lower() == '.csv' else TUM)
    except NoHeader as error:
        raise NoHeader(f'{error}; {wanted}; a TUM file has {TUM}') from None
    twist = [column.name for column in _TWIST]
    if 'theta' in table:
        rows = stacked(table, ('t', 'x', 'y', 'theta', *twist))
        return _stream(path, rows, lambda row: from_plane(row[1:4], row[4:7]))
    if not table.keys() >= set(QUATERNION):
        raise UserError(f'{path}: no header row has the columns theta, or qx,qy,qz,qw; {wanted}')
    return _stream(path, stacked(table, (*TUM.split(), *twist)), _in_space)


def read_commands(path: Path) -> Stream:
    """Read twists, or a car's speeds and steering angles. An axis with no column is zero."""
    table = read_table(path, (_TIME, *_TWIST, _STEERING))
    steered = _STEERING.name in table and 'omega' not in table
    names = ('t', 'vx', _STEERING.name) if steered else ('t', 'vx', 'vy', 'omega')
    if not table.keys() >= {'vx', names[-1]}:
        raise UserError(f'{path}: the columns wanted are t,vx,vy,omega, or t,speed,steering_angle')
    rows = stacked(table, names, 0.0)
    for row, column in np.argwhere(rows == NOT_AVAILABLE)[:1]:
        raise UserError(
            f'{path}: {names[column]} is empty at t = {rows[row, 0]}; '
            'write 0 for an axis that is not commanded'
        )
    return _stream(path, rows, lambda row: (Steering if steered else Twist)(*row[1:]))


def read_imu(path: Path) -> Stream:
    """Read rotation rates and, if there are any, accelerations, in the IMU's own axes."""
    table = read_table(path, _IMU)
    if not table.keys() & {'wx', 'wy', 'wz'}:
        raise UserError(f'{path}: the columns wanted are t,wx,wy,wz and, if known, ax,ay,az')
    rows = stacked(table, [column.name for column in _IMU])
    return _stream(
        path, rows, lambda row: PlatformMotionMessage(rotation_rate=row[1:4], acceleration=row[4:])
    )


def _in_space(row: list[float]) -> PlatformMotionMessage:
    message = from_plane((0.0, 0.0, 0.0), row[8:])
    message.position, message.orientation = row[1:4], row[4:8]
    return message


def _stream(path: Path, rows: Array, convert: Convert) -> Stream:
    if len(rows) and (most := np.abs(rows[:, 0]).max()) > 4e9:
        raise UserError(
            f'{path}: t reaches {most:g}; it must be in seconds, or say its unit, as "t [ns]"'
        )
    # Rounded to the microsecond, which is what a float holds of a time since 1970.
    return Stream(np.round(rows[:, 0] * 1e6).astype(np.int64) * 1000, rows, convert)
