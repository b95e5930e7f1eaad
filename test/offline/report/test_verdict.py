import itertools
import json
import math
import re
import shlex

import numpy as np
import pytest

from platform_motion_py.core import Pose, Twist
from platform_motion_py.core.adapters.ros_layout import ACKERMANN, IMU, ODOMETRY, POSE, TF, TWIST
from platform_motion_py.core.math.geometry import compose
from platform_motion_py.core.streams.commands import Steering
from platform_motion_py.offline.analysis.adoption import trial
from platform_motion_py.offline.analysis.evaluation import evaluate
from platform_motion_py.offline.analysis.replay import Setup
from platform_motion_py.offline.readers.loading import load
from platform_motion_py.offline.report import plots
from platform_motion_py.sim.base import BaseModel, Sensors

from support import robot
from support.bags import write_bag
from support.motion import START, messages, ns, pose_of, rms, seconds, simulate, spoiled, wander
from support.recordings import odometry_rows, write_folder, write_table
from support.robot import as_transforms, every, on_clock, only, place

LOCALISED = {'/odom': ODOMETRY, '/cmd_vel': TWIST, '/slam': POSE}
LAUNCH = ['ros2', 'launch', 'platform_motion_py', 'platform_motion.launch.py']


def judged(run, *arguments):
    result = json.loads(run('evaluate', *arguments, '--json'))
    return result['verdict'], ' '.join(result['verdict']['sentences']), result['errors']


def rms_speed(events):
    return math.sqrt(np.mean([m.velocity[0] ** 2 for m in messages(events)[20:]]))


@pytest.fixture(scope='module')
def drive():
    return simulate(22, commands=wander(), sensors=Sensors(pose_rate=20.0, imu_rate=20.0))


@pytest.mark.parametrize(('latency', 'step'), [(0.3, 1), (0.002, 2)], ids=['late', 'slow'])
def test_the_verdict_is_of_what_a_consumer_reads_between_messages(
    run, drive, tmp_path, latency, step
):
    events = every(step, drive, 'odom')
    verdict, text, _ = judged(
        run, write_bag(tmp_path / 'a', events, latencies={'odom': ns(latency)})
    )
    period = step / 20  # The age of the newest message is uniform over that.
    age = math.sqrt((latency + period / 2) ** 2 + period**2 / 12)
    today, ours = (verdict[name]['position_rms_m'] for name in ('today', 'with_node'))
    assert today == pytest.approx(age * rms_speed(drive), rel=0.05)
    assert ours < 0.1 * today
    assert f'odometry is {latency * 1e3:.0f} ms late' in text
    assert f'Today, the pose in use is {today * 1e3:.1f} mm' in text
    assert f'With this node it is {ours * 1e3:.1f} mm' in text
    assert re.search(r'plain arc .* (8|9)\d% of the gain', text)
    assert 'mm before a command takes effect' in text
    assert (verdict['worthwhile'], verdict['conclusive']) == (True, True)


def test_fresh_and_fast_odometry_is_told_that_it_needs_no_help(run, tmp_path):
    events = simulate(13, rate=100.0, commands=wander())
    verdict, text, _ = judged(
        run, write_bag(tmp_path / 'bag', events, latencies={}), '--latency', 0.1
    )
    assert 'not worth running' in text
    assert (verdict['worthwhile'], verdict['conclusive']) == (False, True)


@pytest.mark.parametrize(('duration', 'speed', 'fault'), [(5, 0.5, 'short'), (20, 0.0, 'still')])
def test_a_recording_that_cannot_tell_says_so(run, tmp_path, duration, speed, fault):
    events = simulate(duration, commands=((i / 10, Twist(speed)) for i in itertools.count()))
    verdict, text, _ = judged(run, write_bag(tmp_path / 'bag', events), '--latency', 0.1)
    assert f'too {fault} to tell' in text
    assert not verdict['conclusive']


def test_a_received_column_gives_the_verdict_of_the_bag(run, events, tmp_path):
    folder = write_folder(tmp_path / 'text', events)
    header = 't', 'x', 'y', 'theta', 'vx', 'vy', 'omega', 'received'
    write_table(folder / 'odom.csv', header, [(*r, r[0] + 0.3) for r in odometry_rows(events)])
    bag = write_bag(tmp_path / 'bag', events, latencies={'odom': ns(0.3)})
    text, bagged = (judged(run, path, '--latency', 0.1)[0] for path in (folder, bag))
    for name in 'today', 'with_node':
        assert text[name] == pytest.approx(bagged[name], rel=0.01)


def test_ticks_with_no_answer_and_samples_that_came_too_late_are_scored(run, drive, tmp_path):
    stalled = [  # The samples of a second are held up, until the first are too old to use.
        e._replace(now=START + ns(11)) if e.is_of('odom') and 10 < seconds(e.now) < 11 else e
        for e in drive
    ]
    bag = write_bag(tmp_path / 'bag', stalled, latencies={'odom': ns(0.4)})
    verdict, text, _ = judged(run, bag, '--latency', 0.1)
    assert verdict['answered'] == pytest.approx(1 - 0.4 / 21, abs=0.005)
    assert 'has no answer' in text
    assert verdict['with_node']['position_rms_m'] > 0.005


def test_between_slow_poses_the_odometry_gives_the_truth(run, tmp_path):
    model = BaseModel(traction=Twist(0.95, 1.0, 0.85))
    drive = simulate(25, model, commands=wander(), sensors=Sensors(pose_rate=20.0, pose_noise=0.0))
    events, latencies = every(20, drive), {'odom': 0.0, 'pose': 0.3}
    bag = write_bag(tmp_path / 'bag', events, LOCALISED, latencies={'pose': ns(0.3)})
    verdict, _, errors = judged(run, bag, '--pose-topic', '/slam', '--latency', 0.3)
    true = rms(robot.run(events, drive, latencies=latencies).rows, 2, 24)[0]
    assert verdict['with_node']['position_rms_m'] == pytest.approx(true, abs=0.0015)
    assert errors[-1]['position_rms_m'] < true


def test_a_fresh_localiser_does_not_make_late_odometry_count_as_on_time(run, drive, tmp_path):
    bag = write_bag(tmp_path / 'bag', drive, LOCALISED, latencies={'odom': ns(0.3)})
    verdict, _, _ = judged(run, bag, '--pose-topic', '/slam', '--latency', 0.1)
    assert verdict['today']['position_rms_m'] == pytest.approx(0.325 * rms_speed(drive), rel=0.1)
    assert verdict['worthwhile']


def launched(run, bag):
    """Return the launch line's arguments that `evaluate` prints with no flags, and its words."""
    verdict, text, _ = judged(run, bag, '--latency', 0.1, '--model', 'kinematic')
    return dict(word.split(':=') for word in shlex.split(verdict['launch'])[4:]), text


def test_a_localiser_on_tf_and_another_clock_are_found_with_no_flags(run, drive, tmp_path):
    events = on_clock(as_transforms(drive, 1.0), lambda t: 22.0, 'odom')
    topics = {'/odom': ODOMETRY, '/cmd_vel': TWIST, '/tf': (TF, 'correction', 'odom')}
    arguments, text = launched(run, write_bag(tmp_path / 'bag', events, topics))
    assert (
        arguments.items()
        >= {'pose_topic': '/tf', 'use_pose': 'true', 'stamp_clock': 'own'}.items()
    )
    assert 'a localiser on /tf' in text
    assert 'another clock, 21.99 s ahead' in text


def test_late_stamps_and_a_mounting_are_found_with_no_flags(run, drive, tmp_path):
    def laser(message, _):
        place(message, compose(pose_of(message), Pose(0.27, 0.0, 0.0)))

    events = on_clock(spoiled(drive, laser, 'pose'), lambda t: 0.2, 'pose')
    bag = write_bag(tmp_path / 'bag', events, LOCALISED, latencies={'pose': ns(0.2)})
    arguments, text = launched(run, bag)
    assert arguments['align_pose'] == 'true'
    assert json.loads(arguments['pose_mounting']) == pytest.approx([0.27, 0, 0, 0, 0, 0], abs=0.02)
    assert 'trails the motion by 0.20 s' in text


def test_a_base_that_holds_its_command_is_found_with_no_flags(run, tmp_path):
    events = simulate(12, commands=itertools.islice(wander(), 0, None, 60))
    arguments, text = launched(run, write_bag(tmp_path / 'bag', events))
    assert arguments['command_timeout'] == '0.0'
    assert 'holds its last command' in text


def test_steering_commands_and_their_wheelbase_are_found_with_no_flags(run, tmp_path):
    commands = ((t, Steering(c.vx, 0.5 * c.omega)) for t, c in wander())
    events = simulate(12, BaseModel(wheelbase=0.33, dead_time=0.0), commands=commands)
    topics = {'/odom': ODOMETRY, '/drive': ACKERMANN, '/ackermann_cmd': ACKERMANN}
    arguments, _ = launched(run, write_bag(tmp_path / 'bag', events, topics))
    assert arguments['cmd_vel_topic'] == '/ackermann_cmd'
    assert float(arguments['wheelbase']) == pytest.approx(0.33, abs=0.02)


@pytest.mark.parametrize(
    ('topic', 'own'), [('/r1/goal_pose', True), ('/r2/amcl_pose', True), ('/person', False)]
)
def test_a_goal_or_anothers_pose_is_never_offered_as_the_localiser(
    run, drive, tmp_path, topic, own
):
    other = simulate(22, sensors=Sensors(pose_rate=20.0))
    events = only(drive, 'odom') + only(drive if own else other, 'pose')
    arguments, text = launched(
        run, write_bag(tmp_path / 'bag', events, {'/r1/odom': ODOMETRY, topic: POSE})
    )
    assert 'pose_topic' not in arguments
    assert topic not in text


def test_a_simulation_is_not_judged_by_the_recorders_clock(run, events, tmp_path):
    slow = [e._replace(now=2 * e.now + ns(1.7e9)) for e in events]
    arguments, text = launched(run, bag := write_bag(tmp_path / 'slow', slow))
    assert arguments['use_sim_time'] == 'true'
    assert 'of a simulation' in text
    same = run.replay(write_bag(tmp_path / 'same', events, latencies={}), '--model', 'kinematic')
    assert run.replay(bag, '--model', 'kinematic')[:, :4] == pytest.approx(same[:, :4], abs=0.01)


def test_a_latency_that_is_assumed_is_called_so(run, folder):
    _, text, _ = judged(run, folder)
    assert 'does not say how late' in text
    assert 'At 200 ms' in text
    assert 'worth running, if the odometry is that late' in text


def test_the_verdict_opens_the_terminal_and_the_report(run, folder, tmp_path):
    printed = run('evaluate', folder, '--latency', 0.2, '--report', tmp_path / 'report.html')
    assert printed.startswith('This recording does not say')
    opening = (tmp_path / 'report.html').read_text().partition('<h2>')[0]
    assert 'worth running' in opening
    assert ' '.join(LAUNCH) in opening


@pytest.mark.parametrize(
    ('flags', 'expected'),
    [
        (['--imu-topic', '/gyro'], 'odom_topic:=/r/odom imu_topic:=/gyro use_imu:=true'),
        (['--pose-topic', '/slam'], 'odom_topic:=/r/odom pose_topic:=/slam use_pose:=true'),
        (['--pose-topic', '/slam', '--odom-topic', ''], 'pose_topic:=/slam input:=pose'),
    ],
)
def test_the_launch_line_starts_what_was_judged(run, tmp_path, flags, expected):
    events = simulate(2, sensors=Sensors(pose_rate=10.0, imu_rate=20.0))
    topics = {'/r/odom': ODOMETRY, '/r/cmd_vel': TWIST, '/slam': POSE, '/gyro': IMU}
    bag = write_bag(tmp_path / 'bag', events, topics, latencies={'pose': ns(0.15)})
    params = tmp_path / 'my robot.yaml'
    params.write_text('/**: {ros__parameters: {model: kinematic}}')
    none = '--pose-topic', '', '--imu-topic', ''
    verdict, text, _ = judged(run, bag, '--params', params, '--latency', 0.15, *none, *flags)
    words = shlex.split(verdict['launch'])
    assert words[:4] == LAUNCH
    common = f'params_file:={params}', 'cmd_vel_topic:=/r/cmd_vel', 'model:=kinematic'
    assert set(words[4:]) == {*common, *expected.split()}
    assert ('the pose is 150 ms late' in text) == ('/slam' in flags)


def test_the_launch_line_keeps_a_model_that_was_chosen_over_the_file(run, folder, tmp_path):
    params = tmp_path / 'robot.yaml'
    params.write_text('/**: {ros__parameters: {model: kinematic}}')
    verdict, _, _ = judged(run, folder, '--params', params, '--model', 'adaptive')
    assert 'model:=adaptive' in verdict['launch']


def test_the_launch_line_lets_very_late_odometry_in(run, events, tmp_path):
    bag = write_bag(tmp_path / 'bag', events, latencies={'odom': ns(1.25)})
    verdict, text, _ = judged(run, bag, '--latency', 0.2)
    assert 'stamp_clock:=own' in verdict['launch']
    assert "1.25 s behind the recorder's" in text
    assert 'give --latency' in text
    assert 'odom_timeout:=2.3' in judged(run, bag, '--latency', 1.25)[0]['launch']


def evaluated(folder):
    recording = load(folder)
    return evaluate(Setup(recording), [0.2], ['constant_twist']), recording


@pytest.mark.parametrize(
    ('twist', 'panels'),
    [
        (Twist(0.5, 0.0, 0.5), ['vx', 'yaw']),
        (Twist(0.5, 0.0, 0.0), ['vx']),
        (Twist(0.0, 0.0, 0.5), ['yaw']),
    ],
)
def test_an_axis_that_never_moves_gets_no_panel(tmp_path, twist, panels):
    events = simulate(4, commands=((i / 10, twist) for i in itertools.count()))
    figure = plots.velocities(*evaluated(write_folder(tmp_path, events)))
    assert [axes.get_ylabel().split()[0] for axes in figure.axes] == panels


def test_logarithmic_axes_are_labelled_in_plain_numbers(folder):
    figure = plots.error_against_latency(evaluated(folder)[0])
    figure.draw_without_rendering()
    labels = [text.get_text() for a in figure.axes for text in a.get_yticklabels(which='both')]
    assert all(float(label) > 0.0 for label in labels if label)


def test_the_close_up_shows_the_three_poses_apart(folder):
    whole, close = plots.track(trial(Setup(load(folder)), 0.2).final.own).axes
    assert whole.get_legend_handles_labels()[1][:3] == ['today', 'true', 'with the node']
    late, true, _ = marks = [line.get_xydata()[0] for line in close.lines[1::2]]
    assert all(close.viewLim.contains(*mark) for mark in marks)
    assert math.dist(late, true) > 0.3 * close.viewLim.width
