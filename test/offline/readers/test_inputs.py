"""A localiser's pose, an IMU and steering commands, from each kind of recording."""

import itertools
import json

import numpy as np
import pytest

from platform_motion_py.core import Limits, Pose
from platform_motion_py.core.adapters import ros_layout
from platform_motion_py.core.adapters.ros_layout import (
    ACKERMANN,
    FIX,
    IMU,
    ODOMETRY,
    POSE,
    TF,
    TWIST,
    TWIST_STAMPED,
)
from platform_motion_py.core.delivery import Event
from platform_motion_py.core.math.geometry import compose
from platform_motion_py.core.streams.commands import Steering
from platform_motion_py.sim.base import BaseModel, Sensors

from support.bags import write_bag
from support.motion import messages, odometry, pose_of, simulate, spoiled
from support.recordings import write_folder
from support.robot import as_transforms, on_clock, place

TOPICS = {'/odom': ODOMETRY, '/cmd_vel': TWIST, '/pose': POSE, '/imu': IMU}
ARC = '--model', 'constant_twist'


@pytest.fixture(scope='module')
def events():
    return simulate(8, sensors=Sensors(pose_rate=10.0, imu_rate=50.0))


def misses(rows, events, stream):
    """Return the RMS position and yaw errors of rows that are 0.2 s late, after the first half."""
    truth = {m.timestamp: pose_of(m) for m in messages(events, stream)}
    pairs = [(row[1:4], truth.get(round(row[0] * 1e6))) for row in rows[len(rows) // 2 :]]
    dx, dy, turn = np.array([ours - true for ours, true in pairs if true]).T
    return np.sqrt([np.mean(dx**2 + dy**2), np.mean(np.angle(np.exp(1j * turn)) ** 2)])


@pytest.mark.parametrize('flags', [(), ('--odom-topic', '')], ids=['with odometry', 'alone'])
def test_a_pose_gives_one_row_for_each_in_its_own_frame(run, folder, events, flags):
    rows = run.replay(folder, '--pose-topic', 'pose', *flags)
    stamps = [m.timestamp / 1e6 + 0.2 for m in messages(events, 'pose')]
    assert rows[:, 0] == pytest.approx(stamps, abs=1e-6)
    assert (misses(rows, events, 'pose') < 0.03).all()


def test_odometry_that_is_left_out_is_not_read(run, folder):
    (folder / 'odom.csv').write_text('not a table')
    assert len(run.replay(folder, '--odom-topic', '')) == 80


def test_a_gyro_bridges_late_odometry(run, folder, events):
    without, with_gyro = (
        misses(run.replay(folder, '--cmd-topic', '', *flags), events, 'odom')[1]
        for flags in ((), ('--imu-topic', 'imu'))
    )
    assert with_gyro < 0.3 * without


@pytest.mark.parametrize(
    ('name', 'kind'), [*(('ros2', kind) for kind in ros_layout.POSES), ('ros1.bag', POSE)]
)
def test_a_bag_gives_what_the_folder_gives(run, folder, events, tmp_path, name, kind):
    bag = write_bag(tmp_path / name, events, {**TOPICS, '/pose': (kind, 'pose')}, latencies={})
    flags = '--pose-topic', '/pose', '--imu-topic', '/imu', *ARC
    assert run.replay(bag, *flags) == pytest.approx(run.replay(folder, *flags), abs=1e-4)


@pytest.mark.parametrize('flag', ['--pose-topic', '--imu-topic'])
def test_a_topic_that_is_not_there_gets_those_that_are(run, folder, events, tmp_path, flag):
    for recording in folder, write_bag(tmp_path / 'bag', events[:50], TOPICS):
        message = run.refusal(recording, flag, 'absent')
        assert flag.split('-')[2] in message.rpartition(':')[2]


@pytest.mark.parametrize('header', ['', '# timestamp tx ty tz qx qy qz qw\n', '# a drive\n'])
def test_a_tum_file_is_a_pose_alone_or_beside_a_recording(run, folder, events, tmp_path, header):
    poses, path = messages(events, 'pose'), tmp_path / 'slam.txt'
    lines = (' '.join(map(str, (m.timestamp / 1e6, *m.position, *m.orientation))) for m in poses)
    path.write_text(header + '\n'.join(lines))
    alone = run.replay(folder, '--pose-topic', 'pose', '--odom-topic', '', '--cmd-topic', '', *ARC)
    assert run.replay(path, *ARC) == pytest.approx(alone, abs=1e-4)
    beside = run.replay(folder, '--pose-topic', 'pose', *ARC)
    assert run.replay(folder, '--pose-topic', path, *ARC) == pytest.approx(beside, abs=1e-4)


def test_composition_is_the_baseline_for_a_pose_with_odometry(run, tmp_path):
    base = BaseModel(traction=BaseModel().traction._replace(vx=0.8, omega=0.7))
    folder = write_folder(tmp_path, simulate(12, base, sensors=Sensors(pose_rate=10.0)))
    result = json.loads(
        run('evaluate', folder, '--pose-topic', 'pose', '--json', '--latency', 0.5)
    )
    yaw = {row['method']: row['yaw_rms_rad'] for row in result['errors']}
    # The wheels report 1 / 0.7 of every turn, and composition believes them.
    assert yaw['composition'] == pytest.approx((1 / 0.7 - 1) * yaw['no_prediction'], rel=0.05)
    assert yaw['adaptive'] < 0.6 * yaw['composition']


def test_inputs_that_cannot_be_tried_as_recorded_are_mentioned(run, folder):
    text = ' '.join(run('evaluate', folder, *ARC).split())
    assert 'try --pose-topic pose, or --imu-topic imu.' in text


def test_of_two_odometry_topics_that_in_the_map_is_the_localiser(run, events, tmp_path):
    topics = {'/wheels': ODOMETRY, '/odometry/filtered': (ODOMETRY, 'pose')}
    text = run('evaluate', write_bag(tmp_path / 'bag', events, topics), *ARC)
    assert 'odom_topic:=/wheels pose_topic:=/odometry/filtered' in text


@pytest.mark.parametrize(
    'topics',
    [
        {'/slam': POSE},
        {'/slam': POSE, '/goal_pose': POSE, '/tf': (TF, 'pose')},
        {'/slam': (ODOMETRY, 'pose')},
    ],
    ids=['a pose', 'beside a goal and TF', 'odometry in the map with no twist'],
)
def test_with_no_odometry_a_pose_is_judged_alone(run, events, tmp_path, topics):
    text = run('evaluate', write_bag(tmp_path / 'bag', events, topics), *ARC)
    assert 'pose_topic:=/slam input:=pose' in text


def test_tf_serves_as_the_odometry_and_as_the_localiser(run, tmp_path):
    drive = simulate(8, sensors=Sensors(pose_rate=20.0))
    topics = {'/tf': (TF, 'odom', 'correction'), '/cmd_vel': TWIST}
    bag = write_bag(tmp_path / 'bag', as_transforms(drive, 1.0), topics, latencies={})
    for flags in (), ('--odom-topic', '/tf'):
        assert (misses(run.replay(bag, *flags), drive, 'odom') < 0.03).all()
    assert (misses(run.replay(bag, '--pose-topic', '/tf'), drive, 'pose') < 0.03).all()
    params = tmp_path / 'frames.yaml'
    params.write_text('/**: {ros__parameters: {odom_frame: world, base_frame: tool}}')
    assert 'TF has odom to base_link' in run.refusal(bag, '--params', params)


@pytest.mark.parametrize('flags', [(), ('--odom-topic', '')], ids=['with odometry', 'alone'])
def test_a_bags_static_transforms_give_the_poses_mounting(run, events, tmp_path, flags):
    def laser(message, _):
        place(message, compose(pose_of(message), Pose(0.27, 0.0, 0.5)))
        message.child_frame_id = 'laser'

    link = odometry(100.0, 0.27, 0.0, 0.5, frame_id='base_link', child_frame_id='laser')
    mounted = [Event(events[0].now, link, 'static'), *spoiled(events, laser, 'pose')]
    topics = {**TOPICS, '/pose': (ODOMETRY, 'pose'), '/tf_static': (TF, 'static')}
    rows = run.replay(
        write_bag(tmp_path / 'bag', mounted, topics), '--pose-topic', '/pose', *flags
    )
    assert (misses(rows, events, 'pose') < 0.03).all()


def test_a_bag_on_two_clocks_gives_what_one_on_one_gives(run, events, tmp_path):
    flags = '--pose-topic', '/pose', *ARC
    one = run.replay(write_bag(tmp_path / 'one', events, TOPICS, latencies={}), *flags)
    ahead = on_clock(events, lambda t: 22.0, 'odom')
    two = run.replay(write_bag(tmp_path / 'two', ahead, TOPICS, latencies={}), *flags)
    assert two[:, :4] - (22.0, 0, 0, 0) == pytest.approx(one[:, :4], abs=1e-4)


def test_a_bag_of_a_fix_an_imu_and_a_velocity_is_joined(run, events, tmp_path):
    topics = {
        '/gps/fix': (FIX, 'odom'),
        '/imu': (IMU, 'odom'),
        '/gps/vel': (TWIST_STAMPED, 'odom'),
    }
    bag = write_bag(tmp_path / 'bag', events, topics)
    assert (misses(run.replay(bag), events, 'odom') < 0.05).all()
    assert 'fix_topic:=/gps/fix velocity_topic:=/gps/vel input:=ins' in run('evaluate', bag, *ARC)


def test_steering_commands_come_from_a_folder_or_a_bag(run, tmp_path):
    commands = ((i / 20, Steering(0.8, 0.3 * (-1) ** (i // 20))) for i in itertools.count())
    quick = Limits(acc_lim_theta=100.0)  # The kinematic model takes steering to be immediate.
    car = BaseModel(limits=quick, wheelbase=0.33, dead_time=0.0, lag=0.0)
    events = simulate(5, car, commands=commands)
    folder = write_folder(tmp_path / 'car', events)
    bag = write_bag(tmp_path / 'bag', events, {'/odom': ODOMETRY, '/drive': ACKERMANN})
    params = tmp_path / 'car.yaml'
    params.write_text('/**: {ros__parameters: {wheelbase: 0.33}}')
    flags = '--params', params, '--model', 'kinematic', '--cmd-topic'
    rows = run.replay(folder, *flags, 'drive')
    assert run.replay(bag, *flags, '/drive') == pytest.approx(rows, abs=1e-4)
    blind = run.replay(folder, *flags, '')
    assert misses(rows, events, 'odom')[1] < 0.5 * misses(blind, events, 'odom')[1]
    report = '--report', tmp_path / 'report.html', '--latency', 0.2
    assert 'cmd_vel_topic:=/drive' in run('evaluate', bag, *report, *flags, '/drive')
