"""Writes simulated drives as the files that the offline commands read."""

import math

import numpy as np

from platform_motion_py.core import NOT_AVAILABLE, Twist
from platform_motion_py.core.math import geodesy
from platform_motion_py.core.streams.commands import Steering

from support.motion import messages, pose_of, twist_of

ORIGIN = geodesy.from_degrees(-33.9, 151.2, 10.0)


def odometry_rows(events):
    """Return rows of t, x, y, theta, vx, vy, omega."""
    return [(m.timestamp / 1e6, *pose_of(m), *twist_of(m)) for m in messages(events)]


def write_table(path, header, rows):
    np.savetxt(
        path, np.reshape(rows, (-1, len(header))), '%.6f', ',', '\n', ','.join(header), '', ''
    )


def write_folder(folder, events):
    folder.mkdir(exist_ok=True)
    tables = {
        'odom t x y theta vx vy omega': odometry_rows(events),
        'cmd t vx vy omega': [(now / 1e9, *c) for now, c, _ in events if isinstance(c, Twist)],
        'drive t speed steering_angle': [
            (now / 1e9, *c) for now, c, _ in events if isinstance(c, Steering)
        ],
        'pose t x y theta': [(m.timestamp / 1e6, *pose_of(m)) for m in messages(events, 'pose')],
        'imu t wx wy wz': [(m.timestamp / 1e6, *m.rotation_rate) for m in messages(events, 'imu')],
    }
    for (stem, *header), rows in zip(map(str.split, tables), tables.values(), strict=True):
        if rows:
            write_table(folder / f'{stem}.csv', header, rows)
    return folder


def polysync_rows(events):
    """Return a dict of cells for each odometry message, as an INS would report it."""
    rows = []
    for t, x, y, theta, vx, vy, omega in odometry_rows(events):
        fix, blank = geodesy.displaced(ORIGIN, x, y), NOT_AVAILABLE
        vectors = {
            'SensorDescriptorTransformStack0Origin': [''] * 3,
            'SensorDescriptorTransformStack0Orientation': [''] * 4,
            'Position': [blank] * 3,
            'Orientation': [blank] * 4,
            'RotationRate': [blank, blank, omega],
            'Velocity': [vx, vy, blank],
            'Acceleration': [blank] * 3,
        }
        rows.append(
            {
                'HeaderTimestamp': round(t * 1e6),
                'HeaderSrcGuid': 2**60 + 1,
                'Timestamp': round(t * 1e6),
                **{f'{n}{i}': v for n, values in vectors.items() for i, v in enumerate(values)},
                'Heading': theta - math.pi / 2,
                **dict(zip(('Latitude', 'Longitude', 'Altitude'), fix, strict=True)),
            }
        )
    return rows


def write_polysync(path, rows):
    lines = [rows[0].keys(), *(map(str, row.values()) for row in rows)]
    path.write_text(''.join(','.join(line) + '\n' for line in lines))
    return path
