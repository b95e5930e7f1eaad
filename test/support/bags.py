"""Writes simulated drives as ROS bags."""

import numpy as np
from rosbags import interfaces, rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from platform_motion_py.core.adapters.ros_layout import (
    ACKERMANN,
    FIX,
    IMU,
    ODOMETRY,
    POSE,
    POSE_2D,
    POSE_WITH_COVARIANCE,
    TF,
    TRANSFORM,
    TWIST,
    TWIST_STAMPED,
)
from platform_motion_py.core.math import geodesy

from support.motion import pose_of
from support.recordings import ORIGIN

LATENCIES = {'odom': 7_000_000}  # ns from a stream's stamps to their recording

_NEVER = interfaces.QosTime(0, 0)
# A recorder notes what each publisher offered.
_QOS = interfaces.Qos(
    interfaces.QosHistory.KEEP_LAST,
    10,
    interfaces.QosReliability.RELIABLE,
    interfaces.QosDurability.VOLATILE,
    _NEVER,
    _NEVER,
    interfaces.QosLiveliness.AUTOMATIC,
    _NEVER,
    avoid_ros_namespace_conventions=False,
)
_DEFINITIONS = {
    'vendor_msgs/msg/Odd': 'string text',
    'ackermann_msgs/msg/AckermannDrive': '\n'.join(
        f'float32 {name}'
        for name in ('steering_angle', 'steering_angle_velocity', 'speed', 'acceleration', 'jerk')
    ),
    ACKERMANN: 'std_msgs/Header header\nackermann_msgs/AckermannDrive drive',
    POSE_2D: 'float64 x\nfloat64 y\nfloat64 theta',
    TF: 'geometry_msgs/TransformStamped[] transforms',
}
_STREAMS = {ODOMETRY: 'odom', POSE: 'pose', POSE_WITH_COVARIANCE: 'pose', IMU: 'imu'}


def write_bag(path, events, topics=None, storage='SQLITE3', compression=None, latencies=LATENCIES):
    """Write a bag, which also holds an unknown type with bytes that nothing could decode.

    `topics` gives each topic's type, or its type and the streams that it carries.
    """
    if path.suffix == '.bag':
        store, writer = get_typestore(Stores.ROS1_NOETIC), rosbag1.Writer(path)
        serialize, offered = store.serialize_ros1, {}
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        store = get_typestore(Stores.LATEST)
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        serialize, offered = store.serialize_cdr, {'offered_qos_profiles': [_QOS]}
        if compression:
            mode = rosbag2.CompressionMode[compression]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    for name, definition in _DEFINITIONS.items():
        if name not in store.types:
            store.register(get_types_from_msg(definition, name))
    topics = {'/odom': ODOMETRY, '/cmd_vel': TWIST} if topics is None else topics
    with writer:
        odd = writer.add_connection('/odd', 'vendor_msgs/msg/Odd', typestore=store)
        writer.write(odd, events[0].now, b'\xff')
        for topic, given in topics.items():
            kind, *streams = (
                given if isinstance(given, tuple) else (given, _STREAMS.get(given, 'cmd'))
            )
            connection = writer.add_connection(topic, kind, typestore=store, **offered)
            for now, content, stream in (event for event in events if event.stream in streams):
                data = serialize(_build(store.types, kind, now, content), kind)
                writer.write(connection, now + latencies.get(stream, 0), data)
    return path


def _build(types, kind, now, content):
    def make(name, *values):
        return types[f'geometry_msgs/msg/{name}'](*values)

    def twist(linear, angular):
        return make('Twist', make('Vector3', *linear), make('Vector3', *angular))

    header_type = types['std_msgs/msg/Header']
    stamp = types['builtin_interfaces/msg/Time'](
        *divmod(getattr(content, 'timestamp', 0) * 1000 or now, 10**9)
    )
    sequence = [0] * ('seq' in header_type.__annotations__)
    header = header_type(*sequence, stamp, getattr(content, 'frame_id', ''))
    if kind == ACKERMANN:
        drive = types['ackermann_msgs/msg/AckermannDrive'](content.angle, 0, content.speed, 0, 0)
        return types[kind](header, drive)
    if kind == TWIST_STAMPED and hasattr(content, 'velocity'):
        return types[kind](header, twist(content.velocity, content.rotation_rate))
    if kind in (TWIST, TWIST_STAMPED):
        command = twist((content.vx, content.vy, 0.0), (0.0, 0.0, content.omega))
        return command if kind == TWIST else types[kind](header, command)
    if kind == IMU:
        absent = np.array([-1.0] + [0.0] * 8)
        orientation = make('Quaternion', 0.0, 0.0, 0.0, 0.0), absent
        if content.frame_id:
            orientation = make('Quaternion', *content.orientation), np.zeros(9)
        rates = make('Vector3', *content.rotation_rate), np.zeros(9)
        return types[kind](header, *orientation, *rates, make('Vector3', 0.0, 0.0, 0.0), absent)
    if kind == FIX:
        place = np.degrees(geodesy.displaced(ORIGIN, *content.position[:2])[:2])
        status = types['sensor_msgs/msg/NavSatStatus'](0, 1)
        return types[kind](header, status, *place, 10.0, np.zeros(9), 0)
    if kind == POSE_2D:
        return types[kind](*pose_of(content))
    if kind in (TRANSFORM, TF):
        parts = make('Vector3', *content.position), make('Quaternion', *content.orientation)
        link = types[TRANSFORM](header, content.child_frame_id, make('Transform', *parts))
        return link if kind == TRANSFORM else types[TF]([link])
    pose = make('Pose', make('Point', *content.position), make('Quaternion', *content.orientation))
    if kind != POSE:
        pose = make('PoseWithCovariance', pose, np.zeros(36))
    if kind != ODOMETRY:
        return types[kind](header, pose)
    rates = twist(content.velocity, content.rotation_rate)
    covariance = np.array(content.twist_covariance or [0.0] * 36)
    return types[kind](
        header, content.child_frame_id, pose, make('TwistWithCovariance', rates, covariance)
    )
