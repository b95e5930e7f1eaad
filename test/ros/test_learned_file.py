"""What the node learns outlives it."""

import json
import resource
import signal
import sys

import pytest
from diagnostic_msgs.msg import DiagnosticStatus

from platform_motion_py.core import ParameterError, Predictor
from platform_motion_py.files import load_learned

from support.graph import PATIENCE

# Python ignores SIGXFSZ. With its default action, a limit on file size kills in mid-write.
MORTAL = """
import signal, sys
from platform_motion_py.entry_points import node
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
sys.exit(node())
"""


@pytest.fixture
def text(trained):
    return json.dumps(trained.export_learned())


@pytest.fixture
def path(tmp_path):
    return tmp_path / 'learned.json'


def top_speed(path):
    predictor = Predictor()
    load_learned(path, predictor)
    return predictor.status(0).exceeded.get('max_vel_x')


@pytest.mark.parametrize('ending', [signal.SIGTERM, signal.SIGHUP])
def test_it_is_saved_at_exit_and_loaded_at_the_next_start(graph, log, tmp_path, ending):
    path = tmp_path / 'new' / 'learned.json'
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Under nohup it is ignored.
    node = graph.spawn(learned_file=str(path))
    signal.signal(signal.SIGHUP, inherited)
    graph.drive(3.0)
    graph.report('max_vel_x')
    node.send_signal(ending)
    assert node.wait(PATIENCE) == 0
    assert top_speed(path) == pytest.approx(3.0, rel=0.1)
    graph.driver.cancel()
    graph.spin(0.1)
    graph.start(learned_file=str(path))
    assert f'Loaded what was learned from {path}' in log()
    assert 'measured beyond max_vel_x' in graph.report('no usable odometry')[1]


def test_it_is_saved_while_the_node_runs(graph, path):
    graph.start(learned_file=str(path))
    graph.drive(3.0)
    graph.until(path.exists)
    assert top_speed(path) == pytest.approx(3.0, rel=0.1)


@pytest.mark.parametrize('learning', ['yes', 'no'])
def test_diagnostics_say_whether_it_is_still_learning(graph, path, text, learning):
    if learning == 'no':
        path.write_text(text)
    graph.start(learned_file=str(path))
    graph.drive()
    assert graph.report('position error')[1]['learning'] == learning


@pytest.mark.parametrize('expected', ['damaged', 'version 99'])
def test_a_file_that_cannot_be_read_is_set_aside(graph, log, path, text, expected):
    text = text[:500] if expected == 'damaged' else json.dumps(json.loads(text) | {'version': 99})
    path.write_text(text)
    earlier = path.with_suffix('.json.unreadable')
    earlier.write_text('set aside before')
    graph.start(learned_file=str(path))
    (line,) = [line for line in log().splitlines() if 'set aside as' in line]
    assert expected in line
    assert path.with_suffix('.json.unreadable1').read_text() == text
    assert earlier.read_text() == 'set aside before'
    graph.drive()
    assert graph.report('predicting', DiagnosticStatus.OK)[1]['learning'] == 'yes'


def test_a_kill_during_a_save_loses_nothing(graph, path, text):
    path.write_text(text)
    node = graph.run([sys.executable, '-c', MORTAL, *graph.options(learned_file=str(path))])
    graph.drive(3.0)
    graph.report('max_vel_x')
    for limit, size in (resource.RLIMIT_CORE, 0), (resource.RLIMIT_FSIZE, len(text) // 2):
        resource.prlimit(node.pid, limit, (size, size))
    node.terminate()
    assert node.wait(PATIENCE) == -signal.SIGXFSZ
    (draft,) = path.parent.glob('.learned.json.*')
    assert draft.stat().st_size == len(text) // 2
    predictor = Predictor()
    load_learned(path, predictor)
    assert not predictor.status(0).learning
    graph.start(learned_file=str(path))
    assert not draft.exists()


def test_a_place_that_cannot_be_written_is_warned_of(graph, path):
    path.write_text('a file, where a folder should be')
    graph.start(learned_file=str(path / 'learned.json'))
    graph.drive()
    graph.report('learned_file: cannot write', DiagnosticStatus.WARN)


def test_a_parameter_file_is_refused_and_left_alone(graph, tmp_path):
    path, text = tmp_path / 'robot.yaml', '/**:\n  ros__parameters:\n    rate: 20.0\n'
    path.write_text(text)
    with pytest.raises(ParameterError, match='is a parameter file'):
        graph.start('--params-file', str(path), learned_file=str(path))
    assert path.read_text() == text


def test_another_yaml_file_is_refused_and_left_alone(graph, tmp_path):
    (path := tmp_path / 'map.yaml').write_text('image: map.pgm\n')
    with pytest.raises(ParameterError, match='is a YAML file'):
        graph.start(learned_file=str(path))
    assert path.read_text() == 'image: map.pgm\n'


def test_a_folder_is_refused(graph, tmp_path):
    with pytest.raises(ParameterError, match='is not a file'):
        graph.start(learned_file=str(tmp_path))
