import contextlib
import json
import shutil
import sqlite3

import numpy as np
import pytest
import yaml
from mcap.reader import make_reader
from mcap.writer import CompressionType, IndexType, Writer
from rosbags import rosbag1

from platform_motion_py.core import NOT_AVAILABLE, Predictor, Twist
from platform_motion_py.core.adapters.ros_layout import ODOMETRY, TWIST
from platform_motion_py.core.delivery import delayed

from support.bags import write_bag
from support.motion import feed, seconds, spoiled

ARC = '--model', 'constant_twist'  # the cheapest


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
        ('ros2', 'SQLITE3', 'MESSAGE'),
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


@pytest.mark.parametrize('mark', ['nan', 'zeros'])
def test_marks_for_missing_data_give_what_the_predictor_makes_of_them(run, events, tmp_path, mark):
    def marked(message, _):
        message.twist_covariance = [0.0] * 36
        if mark == 'nan':
            message.velocity[0] = float('nan')
        else:
            message.velocity, message.rotation_rate = [0.0] * 3, [0.0] * 3
        message.twist_covariance[0] = -1.0

    def missing(message, _):
        message.velocity[0] = NOT_AVAILABLE
        if mark == 'zeros':
            message.velocity, message.rotation_rate = [NOT_AVAILABLE] * 3, [NOT_AVAILABLE] * 3

    rows = run.replay(write_bag(tmp_path / 'bag', spoiled(events, marked)))
    expected = feed(Predictor(), delayed(spoiled(events, missing), 0.2))
    assert rows[:, 1:7] == pytest.approx(
        np.array([(*p.pose, *p.twist) for p in expected]), abs=1e-6
    )


@pytest.mark.parametrize('storage', ['SQLITE3', 'MCAP'])
def test_a_bag_with_no_metadata_is_read(run, events, tmp_path, storage):
    bag = write_bag(tmp_path / 'bag', events, storage=storage)
    whole = run.replay(bag)
    (bag / 'metadata.yaml').unlink()
    assert np.array_equal(run.replay(bag), whole)
    shutil.copy(data_file(bag), bag / 'second.db3')
    assert 'name one of them' in run.refusal(bag)


@pytest.mark.parametrize(
    ('name', 'storage', 'repair'),
    [
        ('a.bag', None, 'rosbag reindex'),
        ('a', 'MCAP', 'mcap recover'),
        ('a', 'SQLITE3', '.recover'),
    ],
)
def test_a_bag_that_was_cut_off_is_told_its_repair(run, events, tmp_path, name, storage, repair):
    bag = write_bag(tmp_path / name, events, storage=storage)
    whole = data_file(bag).read_bytes()
    data_file(bag).write_bytes(whole[: len(whole) * 2 // 3])
    if bag.is_dir():
        (bag / 'metadata.yaml').unlink()
    assert repair in run.refusal(bag)


@pytest.mark.parametrize('storage', ['SQLITE3', 'MCAP'])
@pytest.mark.parametrize('name', ['run#2', 'what?', '100%25'])
def test_a_bag_is_read_under_any_name(run, events, tmp_path, storage, name):
    bag = write_bag(tmp_path / 'bag', events, storage=storage)
    bag = bag.rename(tmp_path / name)
    for path in bag, data_file(bag):
        assert len(run.replay(path, *ARC)) == 120


@pytest.mark.parametrize('qos', [[{'reliability': 'best_effort'}], '- durability: 1'])
def test_a_bag_whose_qos_was_edited_is_read(run, events, tmp_path, qos):
    bag = write_bag(tmp_path / 'bag', events)
    whole, metadata = run.replay(bag), bag / 'metadata.yaml'
    edited = yaml.safe_load(metadata.read_text())
    for topic in edited['rosbag2_bagfile_information']['topics_with_message_count']:
        topic['topic_metadata']['offered_qos_profiles'] = qos
    metadata.write_text(yaml.safe_dump(edited))
    assert np.array_equal(run.replay(bag), whole)


def mcap_rows(bag):
    """Return the topic, type, time and bytes of each message."""
    with data_file(bag).open('rb') as file:
        messages = make_reader(file).iter_messages()
        return [(c.topic, s.name, m.log_time, m.data) for s, c, m in messages]


def write_mcap(path, rows, encoding='cdr', **options):
    """Write rows with empty definitions, beside topics in JSON and with no schema."""
    with path.open('wb') as file:
        writer = Writer(file, chunk_size=4096, **options)
        writer.start()
        schema = writer.register_schema('Log', 'jsonschema', b'{}')
        for topic, schema_id in ('/log', schema), ('/blob', 0):
            writer.add_message(writer.register_channel(topic, 'json', schema_id), 1, b'{}', 1)
        channels = {
            topic: writer.register_channel(topic, encoding, writer.register_schema(kind, '', b''))
            for topic, kind in {row[0]: row[1] for row in rows}.items()
        }
        for topic, _, time, data in rows:
            writer.add_message(channels[topic], time, data, time)
        writer.finish()
    return path


@pytest.mark.parametrize(
    'options',
    [
        {},
        {'use_chunking': False},
        {'compression': CompressionType.LZ4, 'index_types': IndexType.CHUNK},
        {'index_types': IndexType.NONE, 'use_statistics': False},
        {'repeat_channels': False},
        {'repeat_schemas': False},
    ],
    ids=str,
)
def test_an_mcap_is_read_in_any_layout_and_order(run, events, tmp_path, options):
    bag = write_bag(tmp_path / 'bag', events, storage='MCAP')
    rows = mcap_rows(bag)
    other = write_mcap(tmp_path / 'other.mcap', rows[100:] + rows[:100], **options)
    assert np.array_equal(run.replay(other, *ARC), run.replay(bag, *ARC))


def test_an_mcap_of_ros_1_messages_is_read(run, events, tmp_path):
    with rosbag1.Reader(bag := write_bag(tmp_path / 'one.bag', events)) as reader:
        rows = [(c.topic, c.msgtype.replace('/msg', ''), t, d) for c, t, d in reader.messages()]
    converted = write_mcap(tmp_path / 'one.mcap', rows, 'ros1')
    assert np.array_equal(run.replay(converted, *ARC), run.replay(bag, *ARC))


def test_the_parts_of_a_bag_with_no_metadata_are_read_in_order(run, events, tmp_path):
    bag, split = write_bag(tmp_path / 'bag', events, storage='MCAP'), tmp_path / 'split'
    rows = mcap_rows(bag)
    split.mkdir()
    for number in range(11):
        write_mcap(split / f'run_{number}.mcap', rows[25 * number : 25 * number + 25])
    assert np.array_equal(run.replay(split, *ARC), run.replay(bag, *ARC))


def edit(bag, script):
    with contextlib.closing(sqlite3.connect(data_file(bag))) as database:
        database.executescript(script)


def test_other_topics_may_be_described_in_any_way(run, events, tmp_path):
    expected = run.replay(bag := write_bag(tmp_path / 'bag', events), *ARC)
    edit(
        bag,
        """UPDATE message_definitions SET encoding = 'unknown', encoded_message_definition = '';
        UPDATE topics SET serialization_format = 'json', offered_qos_profiles = '[',
            type = 'example_interfaces/srv/AddTwoInts_Event' WHERE name = '/odd';""",
    )
    assert np.array_equal(run.replay(bag, *ARC), expected)


ODOMETRY_ROWS = "topic_id = (SELECT id FROM topics WHERE name = '/odom')"


@pytest.mark.parametrize(
    ('script', 'message'),
    [
        (f'DELETE FROM messages WHERE {ODOMETRY_ROWS}', '/odom is empty'),
        ("UPDATE topics SET serialization_format = 'json'", "/odom is in 'json'"),
        (f"UPDATE messages SET data = x'0001' WHERE {ODOMETRY_ROWS}", 'no valid nav_msgs'),
    ],
    ids=['empty', 'in JSON', 'undecodable'],
)
def test_unreadable_odometry_is_named_with_its_reason(run, events, tmp_path, script, message):
    edit(bag := write_bag(tmp_path / 'bag', events), script)
    for flags in (), ('--odom-topic', '/odom'):
        assert message in run.refusal(bag, *flags)


def test_an_undecodable_message_is_skipped_and_counted(run, events, tmp_path):
    script = f"UPDATE messages SET data = x'0001' WHERE id % 60 = 0 AND {ODOMETRY_ROWS}"
    edit(bag := write_bag(tmp_path / 'bag', events), script)
    assert len(run.replay(bag, *ARC)) == 118
    assert '2 messages on /odom' in run.stderr


@pytest.mark.parametrize('decoy', ['one message', 'overridden'])
def test_the_commands_that_explain_the_motion_are_chosen(run, events, tmp_path, decoy):
    commands = [event._replace(stream='decoy') for event in events if event.stream == 'cmd']
    if decoy == 'overridden':
        commands = [e._replace(content=Twist(0.3 * (seconds(e.now) < 2))) for e in commands]
    extra = commands[:1] if decoy == 'one message' else commands
    topics = {'/odom': ODOMETRY, '/cmd_vel': (TWIST, 'decoy'), '/mux/cmd_vel_out': TWIST}
    run.replay(write_bag(tmp_path / 'bag', events + extra, topics), *ARC)
    assert 'commands from /mux/cmd_vel_out' in run.stderr
