import os
import stat
import subprocess
import sys

import pytest

from platform_motion_py.offline import progress

from support import ROOT
from support.bags import write_bag


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob('*') if path.is_file()}


@pytest.mark.parametrize(
    ('recording', 'out'),
    [
        ('one.bag', 'one.bag'),
        ('one.bag', 'symbolic.csv'),
        ('one.bag', 'hard.csv'),
        ('one.bag', 'params.yaml'),
        ('two', 'two/two.db3'),
        ('two', 'two/metadata.yaml'),
        ('two/two.db3', 'two/metadata.yaml'),
    ],
)
def test_no_input_is_written_over(run, events, tmp_path, recording, out):
    write_bag(tmp_path / 'two', events[:9])
    (tmp_path / 'symbolic.csv').symlink_to(write_bag(tmp_path / 'one.bag', events[:9]))
    os.link(tmp_path / 'one.bag', tmp_path / 'hard.csv')
    (tmp_path / 'params.yaml').write_text('/**: {ros__parameters: {rate: 20}}')
    before = contents(tmp_path)
    flags = '--params', tmp_path / 'params.yaml', '--out', tmp_path / out
    assert 'choose another output' in run.refusal(tmp_path / recording, *flags)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ('command', 'flags'),
    [
        ('evaluate', ['--learned', '--report']),
        ('evaluate', ['--params', '--report']),
        ('calibrate', ['--params', '--out']),
        ('calibrate', ['--params', '--learned']),
        ('calibrate', ['--out', '--learned']),
        ('calibrate', ['--params', '--nav2']),
    ],
)
def test_no_command_takes_one_file_for_two_things(run, folder, tmp_path, command, flags):
    path, text = tmp_path / 'mine.yaml', '/**: {ros__parameters: {rate: 20}}'
    path.write_text(text)
    assert 'choose another output' in run.failure(command, folder, flags[0], path, flags[1], path)
    assert path.read_text() == text


def test_a_private_output_stays_private(run, folder):
    run.out.touch(0o600)
    assert len(run.replay(folder)) == 120
    assert stat.S_IMODE(run.out.stat().st_mode) == 0o600


@pytest.mark.parametrize('terminal', [True, False])
def test_progress_is_shown_only_on_a_terminal(run, folder, monkeypatch, terminal):
    monkeypatch.setattr(progress, 'DELAY_S', 0.0)
    monkeypatch.setattr(sys.stderr, 'isatty', lambda: terminal)
    run.replay(folder)
    assert ('reading' in run.stderr) == terminal


def test_a_closed_pipe_ends_a_command_quietly(folder):
    code = 'from platform_motion_py.entry_points import offline; raise SystemExit(offline())'
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        command = sys.executable, '-c', code, 'evaluate', folder
        done = subprocess.run(command, cwd=ROOT, stdout=pipe, stderr=subprocess.PIPE, timeout=120)
    assert (done.returncode, done.stderr) == (141, b'')
