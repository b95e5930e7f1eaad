"""What the first release wrote is still read, and what scripts read from it is still written."""

import json

import pytest

from platform_motion_py.parameter_files import read_parameters

from support import ROOT

DATA = ROOT / 'test' / 'data'


def test_a_parameter_file_of_the_release_is_read(run, folder):
    settings, limits = read_parameters(DATA / 'release_calibration.yaml')
    assert (settings.command_delay, settings.model) == (0.15, 'adaptive')
    assert (limits.max_vel_x, limits.decel_lim_theta) == (0.701, -2.44)
    assert len(run.replay(folder, '--params', DATA / 'release_calibration.yaml')) == 120


def test_replay_keeps_its_header_and_its_times(run, folder):
    run.replay(folder)
    old, new = (path.read_text().splitlines() for path in (DATA / 'release_replay.csv', run.out))
    assert new[0] == old[0]
    assert [row.split(',')[0] for row in new[1:4]] == [row.split(',')[0] for row in old[1:]]


def fields(value, path=()):
    """Return the path to each value in a JSON document, with its type."""
    if isinstance(value, dict | list) and value:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return set().union(*(fields(item, (*path, key)) for key, item in items))
    return {(path, type(value))}


def test_evaluate_keeps_its_keys_and_methods(run, folder):
    old = json.loads((DATA / 'release_evaluation.json').read_text())
    new = json.loads(run('evaluate', folder, '--json', '--latency', 0.2))
    assert fields(old) - fields(new) == set()
    assert [row['method'] for row in new['errors']] == [row['method'] for row in old['errors']]
    assert new['recording']['odometry']['rate_hz'] == pytest.approx(20.0)
