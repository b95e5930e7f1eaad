import itertools
import json
import math
import shlex

import pytest

from platform_motion_py.core import Twist
from platform_motion_py.core.messages.ros_layout import IMU, ODOMETRY, POSE, TWIST
from platform_motion_py.offline.analysis.evaluation import evaluate
from platform_motion_py.offline.analysis.replay import Setup
from platform_motion_py.offline.readers.loading import load
from platform_motion_py.offline.report import plots
from platform_motion_py.sim.base import Sensors

from support.bags import write_bag
from support.motion import ns, simulate
from support.recordings import write_folder

LAUNCH = ['ros2', 'launch', 'platform_motion_py', 'platform_motion.launch.py']


def judged(run, *arguments):
    result = json.loads(run('evaluate', *arguments, '--json'))
    return result['verdict'], ' '.join(result['verdict']['sentences']), result['errors']


def test_late_odometry_is_judged_at_the_latency_measured(run, events, tmp_path):
    verdict, text, errors = judged(
        run, write_bag(tmp_path / 'a', events, latencies={'odom': ns(0.3)})
    )
    mm = {r['method']: r['position_rms_m'] * 1e3 for r in errors if r['latency_s'] == 0.3}
    assert text.startswith('In this recording the odometry is 300 ms late')
    assert f'That leaves the robot {mm["no_prediction"]:.1f} mm' in text
    assert f'With this node it is {mm["adaptive"]:.1f} mm' in text
    assert 'It is worth running.' in text
    assert verdict['worthwhile']


def test_fresh_odometry_is_told_that_it_needs_no_help(run, events, tmp_path):
    verdict, text, _ = judged(
        run, write_bag(tmp_path / 'bag', events, latencies={'odom': ns(0.003)})
    )
    assert 'is 3 ms late' in text
    assert 'not worth running' in text
    assert not verdict['worthwhile']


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
    verdict, text, _ = judged(run, bag, '--params', params, '--latency', 0.15, *flags)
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
    assert 'odom_timeout' not in judged(run, bag, '--latency', 0.2)[0]['launch']
    assert "1.25 s behind the recorder's clock" in run.stderr
    assert 'odom_timeout:=2.3' in judged(run, bag, '--latency', 1.25)[0]['launch']


@pytest.mark.parametrize(
    ('latency', 'said'), [(0.3, 'take the odometry to be on time'), (-0.3, 'synchronise')]
)
def test_timing_that_was_not_judged_is_owned_up_to(run, tmp_path, latency, said):
    events = simulate(3, sensors=Sensors(pose_rate=10.0))
    topics, latencies = {'/odom': ODOMETRY, '/slam': POSE}, {'odom': ns(latency), 'pose': ns(0.4)}
    bag = write_bag(tmp_path / 'bag', events, topics, latencies=latencies)
    assert said in judged(run, bag, '--pose-topic', '/slam', '--latency', 0.4)[1]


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
    whole, close = plots.track(evaluated(folder)[0], 'constant_twist').axes
    assert whole.get_legend_handles_labels()[1][:3] == ['late', 'true', 'predicted']
    late, true, _ = marks = [line.get_xydata()[0] for line in close.lines[1::2]]
    assert all(close.viewLim.contains(*mark) for mark in marks)
    assert math.dist(late, true) > 0.3 * close.viewLim.width
