import subprocess
import sys

import numpy as np
import pytest

from support import ROOT
from support.motion import START, ns
from support.recordings import write_folder, write_table

HEADER = 't,x,y,theta,vx,vy,omega\n'


def test_each_sample_gives_a_row_even_if_it_is_dropped(run, tmp_path):
    rows = '0.0,0,0,0,1,0,0\n0.05,nan,0,0,1,0,0\n0.1,0.1,0,0,1,0,0\n'
    (tmp_path / 'odom.csv').write_text(HEADER + rows)
    assert run.replay(tmp_path)[:, 1] == pytest.approx([0.2, 0.25, 0.3])
    header, first, *_ = run.out.read_text().splitlines()
    assert header == 't,x,y,theta,vx,vy,omega,var_x,cov_xy,var_y,var_theta'
    assert first.startswith('0.200000,')
    assert 'nan' in run.stderr


@pytest.mark.parametrize('start', [4.0, 4.4, 4.8, 5.2, 5.6])
def test_a_disagreement_is_reported_however_soon_it_clears(run, tmp_path, start):
    t = np.arange(0.0, 14.0, 0.05)
    x, zero = 0.5 * np.maximum(t - start, 0.0), np.zeros_like(t)
    vx = np.select([t < start, t < start + 4.1], [0.0, 0.68], 0.5)
    rows = np.column_stack((t, x, zero, zero, vx, zero, zero))
    write_table(tmp_path / 'odom.csv', HEADER.strip().split(','), rows)
    run.replay(tmp_path)
    assert 'twist and pose disagree' in run.stderr


def test_times_since_1970_keep_their_microseconds(run, tmp_path):
    (tmp_path / 'odom.csv').write_text(HEADER + '1700000000.123457,0,0,0,1,0,0\n')
    run.replay(tmp_path)
    assert '\n1700000000.323457,0.2000' in run.out.read_text()


def test_the_timeout_is_widened_to_suit_the_latency(run, folder):
    assert len(run.replay(folder, '--latency', 3)) == 120


def test_no_row_depends_on_what_came_after_it(run, folder, events, tmp_path):
    end = START + ns(3)
    early = [e for e in events if e.now <= end + ns(0.2) * isinstance(e.content, tuple)]
    short = run.replay(write_folder(tmp_path / 'short', early))
    assert np.array_equal(short, run.replay(folder)[:60])


def test_the_parameter_file_and_the_model_flag_count(run, folder, tmp_path):
    params = tmp_path / 'params.yaml'
    params.write_text('/robot/platform_motion: {ros__parameters: {model: constant_twist}}')
    arc = run.replay(folder, '--model', 'constant_twist')
    assert np.array_equal(run.replay(folder, '--params', params), arc)
    assert not np.array_equal(run.replay(folder, '--params', params, '--model', 'kinematic'), arc)


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('/**: {ros__parameters: {acc_lim_x: -1}}', 'acc_lim_x'),
        ('/**: {ros__parameters: {max_vel_xx: 1}}', 'did you mean max_vel_x'),
        ('amcl: {ros__parameters: {alpha1: 1}}', 'platform_motion'),
        ('a: [', 'YAML'),
    ],
)
def test_a_bad_parameter_file_is_refused_by_name(run, folder, tmp_path, text, cause):
    (tmp_path / 'params.yaml').write_text(text)
    assert cause in run.refusal(folder, '--params', tmp_path / 'params.yaml')


@pytest.mark.parametrize('latency', ['-1', 'nan', '11', 'soon'])
def test_a_bad_latency_is_refused(run, folder, latency):
    assert '--latency' in run.refusal(folder, '--latency', latency)


def test_a_failure_leaves_the_old_output_and_nothing_else(run, tmp_path):
    (tmp_path / 'odom.csv').write_text(HEADER + '1,nan,0,0,0,0,0\n')
    run.out.write_text('precious')
    assert 'nothing can be predicted' in run.refusal(tmp_path)
    assert run.out.read_text() == 'precious'
    assert sorted(path.name for path in tmp_path.iterdir()) == ['odom.csv', 'out.csv']


def test_the_recording_is_never_written_over(run, folder):
    assert 'part of the recording' in run.refusal(folder, '--out', folder / 'cmd.csv')


def test_missing_paths_are_named(run, folder, tmp_path):
    assert 'nowhere' in run.refusal(tmp_path / 'nowhere')
    assert 'cannot write' in run.refusal(folder, '--out', tmp_path / 'nowhere' / 'out.csv')


@pytest.mark.parametrize('command', ['replay', 'evaluate', 'calibrate'])
def test_help_has_an_example(run, command):
    assert f'platform_motion {command} my_bag' in run(command, '--help')


def test_the_offline_commands_import_no_ros():
    code = (
        'import sys; import platform_motion_py.offline.cli; '
        'import platform_motion_py.offline.readers.bags; '
        'import platform_motion_py.offline.report.page; '
        "sys.exit([m for m in sys.modules if m == 'rclpy' or m.endswith('_msgs')] or None)"
    )
    assert subprocess.run([sys.executable, '-c', code], cwd=ROOT, timeout=120).returncode == 0


def test_a_plain_replay_imports_nothing_that_it_does_not_need(folder, tmp_path):
    code = (
        'import sys; from platform_motion_py.offline import cli; '
        "heavy = 'yaml', 'rosbags', 'matplotlib', 'platform_motion_py.offline.calibration'; "
        'sys.exit(cli.main() or [name for name in heavy if name in sys.modules] or None)'
    )
    arguments = 'replay', folder, '--latency', '0.2', '--out', tmp_path / 'out.csv'
    done = subprocess.run([sys.executable, '-c', code, *arguments], cwd=ROOT, timeout=120)
    assert done.returncode == 0
