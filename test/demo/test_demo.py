import subprocess

from support.graph import executable
from support.motion import simulate
from support.recordings import polysync_rows, write_polysync


def demo(folder, *flags):
    """Return the position RMS that the demo prints for each method."""
    command = executable('platform_motion_demo'), '--duration', '12', *flags
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    rows = [line.rsplit(maxsplit=4) for line in result.stdout.splitlines() if line[-1:].isdigit()]
    return {row[0]: float(row[1]) for row in rows}


def test_the_demo_shows_what_prediction_gains_and_saves_a_plot(tmp_path):
    errors = demo(tmp_path)
    assert errors['with prediction'] < 0.25 * errors['without prediction']
    assert (tmp_path / 'demo.png').read_bytes().startswith(b'\x89PNG')


def test_an_ins_recording_is_played_on_three_topics(tmp_path):
    recording = write_polysync(tmp_path / 'a.csv', polysync_rows(simulate(12)))
    errors = demo(tmp_path, '--recording', recording)
    assert errors['offline replay'] < 0.25 * errors['without prediction']
    assert errors['with prediction'] < 0.5 * errors['without prediction']
