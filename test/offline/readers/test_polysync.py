import math
import re

import numpy as np
import pytest

from platform_motion_py.core import Limits, Twist
from platform_motion_py.sim.base import BaseModel, course

from support.motion import simulate
from support.recordings import polysync_rows, write_folder, write_polysync


@pytest.fixture(scope='module')
def drive():
    limits = Limits(max_vel_x=9.0, min_vel_x=2.0, min_vel_y=-1, max_vel_y=1, acc_lim_y=0.5)
    events = simulate(30, BaseModel(limits=limits, lag=0.5), commands=course(Twist(8, 0.5, 0.3)))
    return [event for event in events if not isinstance(event.content, Twist)]


@pytest.fixture
def error(run, tmp_path):
    def score(rows):
        path = write_polysync(tmp_path / 'export.csv', rows) if isinstance(rows, list) else rows
        return float(re.search(r'with the node +(\S+)', run('evaluate', path))[1])

    return score


def test_an_export_predicts_as_well_as_the_same_drive_in_the_plane(error, drive, tmp_path):
    planar = error(write_folder(tmp_path / 'plane', drive))
    assert error(polysync_rows(drive)) == pytest.approx(planar, rel=0.02)


def test_the_origin_is_the_first_fix(run, drive, tmp_path):
    path = write_polysync(tmp_path / 'export.csv', polysync_rows(drive[100:120]))
    assert run.replay(path, '--latency', 0)[0, 1:3] == pytest.approx([0.0, 0.0])


def test_spaces_in_the_column_names_make_no_difference(run, drive, tmp_path):
    path = write_polysync(tmp_path / 'export.csv', polysync_rows(drive[100:120]))
    clean = run.replay(path)
    path.write_text(path.read_text().replace('Header', 'Header '))
    assert np.array_equal(run.replay(path), clean)


def test_odd_rows_and_a_second_source_do_little_harm(error, drive):
    rows = polysync_rows(drive)
    clean = error(rows)
    for row in rows[::97]:
        row['Latitude'] = 0.0
    for row in rows[50::97] + rows[300:310]:
        row['Heading'] = 0.0
    # The two GUIDs are the same as floats.
    rows += [
        {**r, 'HeaderSrcGuid': 2**60 + 2, 'Timestamp': r['Timestamp'] + 9000} for r in rows[9:]
    ]
    assert error(sorted(rows, key=lambda row: row['Timestamp'])) < 1.2 * clean


def test_a_sideways_velocity_of_the_wrong_sign_is_corrected(error, drive):
    rows = [{**row, 'Velocity1': -row['Velocity1']} for row in polysync_rows(drive)]
    assert error(rows) < 1.4 * error(polysync_rows(drive))


def test_gravity_in_a_reported_acceleration_does_no_harm(error, drive):
    rows = polysync_rows(drive)
    tilted = {'Acceleration0': 0.8, 'Acceleration1': 0.0, 'Acceleration2': 9.8}
    assert error([row | tilted for row in rows]) < 1.01 * error(rows)


def test_a_compass_heading_gets_the_setting_named(run, drive, tmp_path):
    rows = [{**row, 'Heading': -row['Heading'] % math.tau} for row in polysync_rows(drive)]
    run.replay(write_polysync(tmp_path / 'export.csv', rows))
    assert 'heading_clockwise: true' in run.stderr


def test_six_decimals_of_latitude_get_a_warning(run, drive, tmp_path):
    rows = [{**row, 'Latitude': round(row['Latitude'], 6)} for row in polysync_rows(drive)]
    run.replay(write_polysync(tmp_path / 'export.csv', rows))
    assert 'about 6 m' in run.stderr


def test_another_csv_is_told_what_is_expected(run, tmp_path):
    (tmp_path / 'log.csv').write_text('a,b\n1,2\n')
    assert 't,x,y,theta' in run.refusal(tmp_path / 'log.csv')
