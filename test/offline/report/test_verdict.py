import itertools
import math
import re
import shlex
from typing import NamedTuple

import numpy as np
import pytest

from platform_motion_py.core import Pose, Twist
from platform_motion_py.core.adapters.ros_layout import ACKERMANN, IMU, ODOMETRY, POSE, TF, TWIST
from platform_motion_py.core.math.geometry import compose
from platform_motion_py.core.streams.commands import Steering
from platform_motion_py.offline.analysis.replay import Setup
from platform_motion_py.offline.evaluate import evaluate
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


class Printed(NamedTuple):
    text: str  # on one line
    position: dict  # the table's RMS errors in m, by row
    launch: dict  # the launch line's arguments


def printed(run, *arguments):
    output = run('evaluate', *arguments)
    rows = re.findall(r'^ {4}(today|a plain arc|with the node) +(\S+)', output, re.MULTILINE)
    words = shlex.split(re.search(r'ros2 launch .*', output)[0])
    assert words[:4] == LAUNCH
    return Printed(
        ' '.join(output.split()),
        {name: float(value) * 1e-3 for name, value in rows},
        dict(word.split(':=') for word in words[4:]),
    )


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
    text, position, _ = printed(
        run, write_bag(tmp_path / 'a', events, latencies={'odom': ns(latency)})
    )
    period = step / 20  # The age of the newest message is uniform over that.
    age = math.sqrt((latency + period / 2) ** 2 + period**2 / 12)
    assert position['today'] == pytest.approx(age * rms_speed(drive), rel=0.05)
    assert position['with the node'] < 0.1 * position['today']
    assert f'odometry is {latency * 1e3:.0f} ms late' in text
    assert 'mm before a command takes effect' in text


@pytest.mark.parametrize(
    ('tolerance', 'outcome', 'headline'),
    [
        (1.0, 'not_needed', 'Not needed'),
        (0.1, 'arc_is_enough', 'A plain arc is enough'),
        (0.03, 'worth_running', 'Worth running: only the node meets the tolerance of 30 mm'),
        (0.0001, 'worth_running', 'Worth running: the node does best, though it misses'),
    ],
)
def test_the_tolerance_decides_the_outcome(tmp_path, tolerance, outcome, headline):
    events = simulate(14, commands=wander())
    bag = write_bag(tmp_path / 'bag', events, latencies={'odom': ns(0.3)})
    verdict = evaluate(Setup(load(bag)), tolerance).document['verdict']
    assert verdict['outcome'] == outcome
    assert verdict['sentences'][0].startswith(headline)
    assert (verdict['worthwhile'], verdict['conclusive']) == (outcome != 'not_needed', True)


def steady(duration, twist, rate=20.0):
    return simulate(duration, rate=rate, commands=((i / 10, twist) for i in itertools.count()))


def test_yaw_counts_as_position_does(run, tmp_path):
    bag = write_bag(
        tmp_path / 'bag', steady(13, Twist(0.0, 0.0, 1.0)), latencies={'odom': ns(0.1)}
    )
    assert printed(run, bag).text.startswith('A plain arc is enough')
    assert printed(run, bag, '--tolerance', 0.2).text.startswith('Not needed')


def test_fresh_odometry_needs_nothing_and_an_own_timer_adds_up_to_a_tick(run, tmp_path):
    text, _, _ = printed(
        run, write_bag(tmp_path / 'bag', steady(13, Twist(0.8), 50.0), latencies={})
    )
    assert text.startswith('Not needed')
    own_timer = float(re.search(r'up to 20 ms later, and is (\S+) mm', text)[1])
    assert own_timer == pytest.approx(0.8 * 20 / math.sqrt(3), rel=0.05)


@pytest.mark.parametrize('tolerance', ['0', '-1', 'nan', 'inf', '2cm'])
def test_a_bad_tolerance_is_refused(run, folder, tolerance):
    assert '--tolerance' in run.failure('evaluate', folder, '--tolerance', tolerance)


@pytest.mark.parametrize(('duration', 'speed'), [(5, 0.5), (13, 0.0)], ids=['short', 'still'])
def test_too_little_motion_gives_no_verdict(run, tmp_path, duration, speed):
    base, commands = (
        BaseModel(pose_noise=0.001),
        ((i / 10, Twist(speed)) for i in itertools.count()),
    )
    bag = write_bag(tmp_path / 'bag', simulate(duration, base, commands=commands))
    assert printed(run, bag).text.startswith('Too little motion')


def test_a_received_column_gives_the_verdict_of_the_bag(run, events, tmp_path):
    folder = write_folder(tmp_path / 'text', events)
    header = 't', 'x', 'y', 'theta', 'vx', 'vy', 'omega', 'received'
    write_table(folder / 'odom.csv', header, [(*r, r[0] + 0.3) for r in odometry_rows(events)])
    bag = write_bag(tmp_path / 'bag', events, latencies={'odom': ns(0.3)})
    assert printed(run, folder).position == pytest.approx(printed(run, bag).position, rel=0.02)


def test_ticks_with_no_answer_and_samples_that_came_too_late_are_scored(drive, tmp_path):
    stalled = [  # The samples of a second are held up, until the first are too old to use.
        e._replace(now=START + ns(11)) if e.is_of('odom') and 10 < seconds(e.now) < 11 else e
        for e in drive
    ]
    bag = write_bag(tmp_path / 'bag', stalled, latencies={'odom': ns(0.4)})
    verdict = evaluate(Setup(load(bag)), 0.02).document['verdict']
    assert verdict['answered'] == pytest.approx(1 - 0.4 / 21, abs=0.005)
    assert 'has no prediction' in ' '.join(verdict['sentences'])
    assert verdict['with_node']['position_rms_m'] > 0.005


@pytest.mark.parametrize('offset', [0.0, -0.02, 0.02], ids=['same stamps', 'older', 'newer'])
def test_of_two_publishers_the_one_that_the_node_follows_is_the_truth(
    run, events, tmp_path, offset
):
    def far_away(message, _):
        message.position[0] += 25.0
        message.timestamp += round(offset * 1e6)

    second = [e._replace(now=e.now + ns(0.025)) for e in spoiled(only(events, 'odom'), far_away)]
    both = sorted(events + second, key=lambda event: event.now)
    one, two = (printed(run, write_bag(tmp_path / n, e)) for n, e in (('1', events), ('2', both)))
    assert two.position == pytest.approx(one.position, abs=0.002)


def test_between_slow_poses_the_odometry_gives_the_truth(run, tmp_path):
    model = BaseModel(traction=Twist(0.95, 1.0, 0.85))
    drive = simulate(25, model, commands=wander(), sensors=Sensors(pose_rate=20.0, pose_noise=0.0))
    events, latencies = every(20, drive), {'odom': 0.0, 'pose': 0.3}
    bag = write_bag(tmp_path / 'bag', events, LOCALISED, latencies={'pose': ns(0.3)})
    position = printed(run, bag, '--pose-topic', '/slam').position
    true = rms(robot.run(events, drive, latencies=latencies).rows, 2, 24)[0]
    assert position['with the node'] == pytest.approx(true, abs=0.0015)


def test_a_fresh_localiser_does_not_make_late_odometry_count_as_on_time(run, drive, tmp_path):
    bag = write_bag(tmp_path / 'bag', drive, LOCALISED, latencies={'odom': ns(0.3)})
    position = printed(run, bag, '--pose-topic', '/slam').position
    assert position['today'] == pytest.approx(0.325 * rms_speed(drive), rel=0.1)


def test_a_localiser_on_tf_and_another_clock_are_found_with_no_flags(run, drive, tmp_path):
    events = on_clock(as_transforms(drive, 1.0), lambda t: 22.0, 'odom')
    topics = {'/odom': ODOMETRY, '/cmd_vel': TWIST, '/tf': (TF, 'correction', 'odom')}
    text, _, arguments = printed(run, write_bag(tmp_path / 'bag', events, topics))
    assert arguments == {'pose_topic': '/tf', 'stamp_clock': 'own'}
    assert 'a localiser on /tf' in text
    assert 'another clock, 21.99 s ahead' in text


def test_a_pose_of_a_sensor_off_the_base_is_reported(run, drive, tmp_path):
    def laser(message, _):
        place(message, compose(pose_of(message), Pose(0.27, 0.0, 0.0)))

    events = spoiled(drive, laser, 'pose')
    bag = write_bag(tmp_path / 'bag', events, LOCALISED, latencies={'pose': ns(0.2)})
    assert re.search(r'warning .*0\.2[678].*pose_mounting', printed(run, bag).text)


@pytest.mark.parametrize(
    ('noise', 'offered'), [(0.005, True), (0.5, False)], ids=['good', 'noisy']
)
def test_an_imu_is_offered_only_if_it_helps(run, tmp_path, noise, offered):
    events = simulate(12, sensors=Sensors(imu_rate=50.0, gyro_noise=noise))
    topics = {'/odom': ODOMETRY, '/imu': IMU} | ({} if offered else {'/cmd_vel': TWIST})
    bag = write_bag(tmp_path / 'bag', events, topics, latencies={'odom': ns(0.2)})
    found, without = printed(run, bag), printed(run, bag, '--imu-topic', '')
    assert ('imu_topic' in found.launch) == offered
    assert ('does not help' in found.text) == (found.position == without.position) == (not offered)


def test_a_localiser_whose_frame_gains_nothing_is_left_out(run, tmp_path):
    events = simulate(8, rate=50.0, sensors=Sensors(pose_rate=2.0, pose_noise=0.03))
    text, _, arguments = printed(run, write_bag(tmp_path / 'bag', events, LOCALISED, latencies={}))
    assert 'pose_topic' not in arguments
    assert 'a localiser on /slam' in text


def test_a_twist_in_the_world_frame_is_found_with_no_flags(run, tmp_path):
    def in_world(message, _):
        yaw, speed = pose_of(message).theta, message.velocity[0]
        message.velocity[:2] = speed * math.cos(yaw), speed * math.sin(yaw)

    events = spoiled(only(steady(12, Twist(0.6, 0.0, 0.6)), 'odom'), in_world)
    bag = write_bag(tmp_path / 'bag', events, latencies={'odom': ns(0.2)})
    assert printed(run, bag).launch == {'twist_frame': 'world'}


def test_steering_commands_need_neither_a_flag_nor_a_wheelbase(run, tmp_path):
    commands = ((t, Steering(c.vx, 0.5 * c.omega)) for t, c in wander())
    events = simulate(12, BaseModel(wheelbase=0.33, dead_time=0.0), commands=commands)
    topics = {'/odom': ODOMETRY, '/drive': ACKERMANN, '/ackermann_cmd': ACKERMANN}
    bag = write_bag(tmp_path / 'bag', events, topics)
    assert printed(run, bag).launch == {'cmd_vel_topic': '/ackermann_cmd'}
    assert re.search(
        r'command_delay: .* in theta', run('calibrate', bag, '--model', 'constant_twist')
    )


def test_a_clock_that_steps_once_is_left_to_the_default(run, drive, tmp_path):
    events = on_clock(drive, lambda t: 30.0 * (t > 15), 'odom')
    plain, stepped = (
        printed(run, write_bag(tmp_path / name, each, latencies={'odom': ns(0.2)}))
        for name, each in (('plain', drive), ('stepped', events))
    )
    assert plain.launch == stepped.launch == {}
    assert stepped.position['today'] == pytest.approx(plain.position['today'], rel=0.05)


@pytest.mark.parametrize(
    ('topic', 'own'), [('/r1/goal_pose', True), ('/r2/amcl_pose', True), ('/person', False)]
)
def test_a_goal_or_anothers_pose_is_never_offered_as_the_localiser(
    run, drive, tmp_path, topic, own
):
    other = simulate(22, sensors=Sensors(pose_rate=20.0))
    events = only(drive, 'odom') + only(drive if own else other, 'pose')
    text, _, arguments = printed(
        run, write_bag(tmp_path / 'bag', events, {'/r1/odom': ODOMETRY, topic: POSE})
    )
    assert 'pose_topic' not in arguments
    assert topic not in text


def test_a_simulation_is_not_judged_by_the_recorders_clock(run, events, tmp_path):
    slow = [e._replace(now=2 * e.now + ns(1.7e9)) for e in events]
    text, _, arguments = printed(run, bag := write_bag(tmp_path / 'slow', slow))
    assert arguments['use_sim_time'] == 'true'
    assert 'of a simulation' in text
    same = run.replay(write_bag(tmp_path / 'same', events, latencies={}), '--model', 'kinematic')
    assert run.replay(bag, '--model', 'kinematic')[:, :4] == pytest.approx(same[:, :4], abs=0.01)


def test_a_latency_that_is_assumed_is_called_so(run, drive, tmp_path):
    text = printed(run, write_folder(tmp_path, drive), '--model', 'kinematic').text
    assert 'does not say how late' in text
    assert 'This assumes that the odometry is 200 ms late' in text


def test_the_verdict_and_its_table_open_the_terminal_and_the_report(run, folder, tmp_path):
    output = run('evaluate', folder, '--latency', 0.2, '--report', tmp_path / 'report.html')
    headline, table, *_ = output.split('\n\n')
    assert len(table.splitlines()) == 1 + 3
    opening = (tmp_path / 'report.html').read_text().partition('<h2>')[0]
    assert f'"verdict">\n<p>{headline}</p>\n<table' in opening
    assert ' '.join(LAUNCH) in opening


@pytest.mark.parametrize(
    ('flags', 'expected'),
    [
        (['--imu-topic', '/gyro'], 'odom_topic:=/r/odom imu_topic:=/gyro'),
        (['--pose-topic', '/slam'], 'odom_topic:=/r/odom pose_topic:=/slam'),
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
    text, _, arguments = printed(run, bag, '--params', params, *none, *flags)
    common = f'params_file:={params}', 'cmd_vel_topic:=/r/cmd_vel'
    assert {f'{name}:={value}' for name, value in arguments.items()} == {
        *common,
        *expected.split(),
    }
    assert ('the pose is 150 ms late' in text) == ('/slam' in flags)


def test_the_launch_line_keeps_a_model_that_was_chosen_over_the_file(run, folder, tmp_path):
    params = tmp_path / 'robot.yaml'
    params.write_text('/**: {ros__parameters: {model: kinematic}}')
    arguments = printed(run, folder, '--params', params, '--model', 'adaptive').launch
    assert arguments['model'] == 'adaptive'


def test_the_launch_line_lets_very_late_odometry_in(run, events, tmp_path):
    bag = write_bag(tmp_path / 'bag', events, latencies={'odom': ns(1.25)})
    text, _, arguments = printed(run, bag)
    assert arguments['stamp_clock'] == 'own'
    assert "1.25 s behind the recorder's" in text
    assert 'give --latency' in text
    assert printed(run, bag, '--latency', 1.25).launch['odom_timeout'] == '2.3'


def evaluated(folder):
    recording = load(folder)
    return evaluate(Setup(recording), 0.02, None, [0.2], ['constant_twist']), recording


@pytest.mark.parametrize(
    ('twist', 'panels'),
    [
        (Twist(0.5, 0.0, 0.5), ['vx', 'yaw']),
        (Twist(0.5, 0.0, 0.0), ['vx']),
        (Twist(0.0, 0.0, 0.5), ['yaw']),
    ],
)
def test_an_axis_that_never_moves_gets_no_panel(tmp_path, twist, panels):
    evaluation, recording = evaluated(write_folder(tmp_path, steady(4, twist)))
    figure = plots.velocities(evaluation.injected[0.2].track, recording)
    assert [axes.get_ylabel().split()[0] for axes in figure.axes] == panels


def test_logarithmic_axes_are_labelled_in_plain_numbers(folder):
    figure = plots.error_against_latency(evaluated(folder)[0].document['errors'])
    figure.draw_without_rendering()
    labels = [text.get_text() for a in figure.axes for text in a.get_yticklabels(which='both')]
    assert all(float(label) > 0.0 for label in labels if label)


def test_the_close_up_shows_the_three_poses_at_a_typical_moment(folder):
    trace = evaluate(Setup(load(folder)), 0.02).verdict.trace
    whole, close = plots.track(trace).axes
    assert whole.get_legend_handles_labels()[1][:3] == ['today', 'true', 'with the node']
    late, true, ours = marks = [line.get_xydata()[0] for line in close.lines[1::2]]
    assert all(close.viewLim.contains(*mark) for mark in marks)
    assert math.dist(late, true) > 0.3 * close.viewLim.width
    errors = math.dist(late, true), math.dist(ours, true)
    assert errors == pytest.approx([trace.rms(n)[0] for n in ('today', 'with_node')], rel=0.35)
