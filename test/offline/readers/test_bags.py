import json

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from platform_motion_py.core import Twist

ODOMETRY, TWIST = 'nav_msgs/msg/Odometry', 'geometry_msgs/msg/Twist'
LATENCY = 7_000_000  # ns from an odometry stamp to its recording


def build(store, kind, now, content):
    def make(name, *values):
        return store.types[f'geometry_msgs/msg/{name}'](*values)

    header_type = store.types['std_msgs/msg/Header']
    stamp = store.types['builtin_interfaces/msg/Time'](*divmod(now, 10**9))
    header = header_type(*[0] * ('seq' in header_type.__annotations__), stamp, 'odom')
    if kind == ODOMETRY:
        pose = make(
            'Pose', make('Point', *content.position), make('Quaternion', *content.orientation)
        )
        twist = make(
            'Twist', make('Vector3', *content.velocity), make('Vector3', *content.rotation_rate)
        )
        return store.types[kind](
            header,
            'base_link',
            make('PoseWithCovariance', pose, np.zeros(36)),
            make('TwistWithCovariance', twist, np.zeros(36)),
        )
    twist = make(
        'Twist', make('Vector3', *content[:2], 0.0), make('Vector3', 0.0, 0.0, content[2])
    )
    return twist if kind == TWIST else make('TwistStamped', header, twist)


def write_bag(path, events, topics=None, storage='SQLITE3', compression=None):
    """Write a bag, which also holds an unknown type with bytes that nothing could decode."""
    if path.suffix == '.bag':
        store, writer = get_typestore(Stores.ROS1_NOETIC), rosbag1.Writer(path)
        serialize = store.serialize_ros1
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        store = get_typestore(Stores.LATEST)
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        serialize = store.serialize_cdr
        if compression:
            mode = rosbag2.CompressionMode[compression]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    store.register(get_types_from_msg('string text', 'vendor_msgs/msg/Odd'))
    with writer:
        odd = writer.add_connection('/odd', 'vendor_msgs/msg/Odd', typestore=store)
        writer.write(odd, events[0].now, b'\xff')
        for topic, kind in (
            {'/odom': ODOMETRY, '/cmd_vel': TWIST} if topics is None else topics
        ).items():
            connection = writer.add_connection(topic, kind, typestore=store)
            for now, content, _ in events:
                if isinstance(content, Twist) != (kind == ODOMETRY):
                    data = serialize(build(store, kind, now, content), kind)
                    writer.write(connection, now + LATENCY * (kind == ODOMETRY), data)
    return path


def data_file(bag):
    return bag if bag.is_file() else next(p for p in bag.iterdir() if p.suffix != '.yaml')


FORMATS = pytest.mark.parametrize(
    ('name', 'storage', 'compression'),
    [
        ('ros1.bag', None, None),
        ('ros1.bag', None, 'BZ2'),
        ('ros1.bag', None, 'LZ4'),
        ('ros2', 'SQLITE3', None),
        ('ros2', 'SQLITE3', 'FILE'),
        ('ros2', 'MCAP', None),
        ('ros2', 'MCAP', 'STORAGE'),
    ],
)


@FORMATS
def test_a_bag_gives_what_the_csv_gives(run, folder, events, tmp_path, name, storage, compression):
    bag = write_bag(tmp_path / name, events, None, storage, compression)
    expected = run.replay(folder, '--model', 'kinematic')[:, :7]
    for path in bag, data_file(bag):
        assert run.replay(path, '--model', 'kinematic')[:, :7] == pytest.approx(expected, abs=1e-4)


@FORMATS
def test_a_truncated_bag_gets_one_line(run, events, tmp_path, name, storage, compression):
    bag = write_bag(tmp_path / name, events, None, storage, compression)
    whole = data_file(bag).read_bytes()
    for size in len(whole) // 2, 0:
        data_file(bag).write_bytes(whole[:size])
        assert name in run.refusal(bag)


def test_commands_may_be_stamped_or_absent(run, events, tmp_path):
    plain = run.replay(write_bag(tmp_path / 'plain', events))
    topics = {'/odom': ODOMETRY, '/cmd_vel': f'{TWIST}Stamped'}
    assert np.array_equal(run.replay(write_bag(tmp_path / 'stamped', events, topics)), plain)
    absent = run.replay(write_bag(tmp_path / 'absent', events, {'/odom': ODOMETRY}))
    assert np.array_equal(run.replay(tmp_path / 'plain', '--cmd-topic', ''), absent)
    assert not np.array_equal(absent, plain)


def test_conventional_names_are_preferred(run, events, tmp_path):
    topics = {'/r/lidar_odom': ODOMETRY, '/r/odom': ODOMETRY, '/joy': TWIST, '/cmd_vel': TWIST}
    run.replay(write_bag(tmp_path / 'bag', events, topics))
    assert 'odometry from /r/odom, commands from /cmd_vel' in run.stderr


def test_other_candidates_are_listed_with_the_flag(run, events, tmp_path):
    bag = write_bag(tmp_path / 'bag', events, {'/left': ODOMETRY, '/right': ODOMETRY})
    assert '--odom-topic: /left, /right' in run.refusal(bag)
    assert '/left, /right' in run.refusal(bag, '--odom-topic', '/middle')
    assert len(run.replay(bag, '--odom-topic', 'right')) == 120


def test_a_bag_with_no_odometry_says_so(run, events, tmp_path):
    assert 'no nav_msgs/Odometry' in run.refusal(write_bag(tmp_path / 'bag', events, {}))


def test_the_latency_in_a_bag_is_reported(run, events, tmp_path):
    printed = run('evaluate', write_bag(tmp_path / 'bag', events), '--json', '--latency', 0.1)
    assert json.loads(printed)['recording']['latency_s']['median'] == pytest.approx(0.007)
