import numpy as np
import pytest

from platform_motion_py.core import NOT_AVAILABLE
from platform_motion_py.offline.readers.loading import load

from support.motion import messages

HEADER = 't,x,y,theta,vx,vy,omega\n'


def each_line(change):
    return lambda text: ''.join(change(line) + '\n' for line in text.splitlines())


SAVED_AS = {
    'semicolons and decimal commas': lambda text: text.replace(',', ';').replace('.', ','),
    'tabs': lambda text: text.replace(',', '\t'),
    'spaces after commas': lambda text: text.replace(',', ', '),
    'byte order mark and CRLF': lambda text: '\ufeff' + text.replace('\n', '\r\n'),
    'bare CR': lambda text: text.replace('\n', '\r'),
    'capitals': str.upper,
    'a title': lambda text: 'Drive 3, after lunch\n\n' + text,
    'empty rows': lambda text: text.replace('\n', '\n\n,,,\n'),
    'comments': lambda text: text.replace('\n', '\n# CHECKED, 2 of 3\n', 3),
    'units': lambda text: text.replace('t,', 't (s),', 1),
    'a row of no units': lambda text: text.replace('\n', '\n-,-,-,-,-,-,-\n', 1),
    'a row of no units, with blanks': lambda text: text.replace('\n', '\n-,-,,-,,-,-\n', 1),
    'quotes': each_line(lambda line: '"' + line.replace(',', '","') + '"'),
    'columns reversed': each_line(lambda line: ','.join(line.split(',')[::-1])),
    'an extra column': each_line(lambda line: 'note,' + line),
}


@pytest.mark.parametrize('form', SAVED_AS)
def test_a_file_as_spreadsheets_save_it_gives_the_same_result(run, folder, form):
    clean = run.replay(folder)
    for path in folder.iterdir():
        path.write_bytes(SAVED_AS[form](path.read_text()).encode())
    assert np.array_equal(run.replay(folder), clean)


@pytest.mark.parametrize(
    ('content', 'cause'),
    [
        (b'', 'empty'),
        (HEADER.encode(), 'empty'),
        (b't,x,y,vx,vy,omega\n1,0,0,0,0,0\n', 'columns theta'),
        (HEADER.encode('utf-16'), 'UTF-8'),
        ((HEADER + '1,0,0,0,0,0,0\n2,0,0').encode(), 'line 3 has 3 cells'),
        ((HEADER + '1,0,0,0,0,0,0\nEnd of log').encode(), "line 3, 'End of log', is no row"),
        ((HEADER + '1,0,oops,0,0,0,0\n').encode(), "line 2, y: 'oops'"),
        ((HEADER + '1,0,0,0,0,0,0\n#REF!,0,0,0,0,0,0\n').encode(), "line 3, t: '#REF!'"),
        ((HEADER + '1,5,0,0,0,0,0,0\n').encode(), 'decimal mark'),
        ((HEADER + '1.7e18,0,0,0,0,0,0\n').encode(), 'seconds'),
        ((HEADER + '1.7E+09,0,0,0,0,0,0\n' * 20).encode(), 'spreadsheet'),
    ],
)
def test_a_file_that_cannot_be_read_for_sure_names_the_cause(run, tmp_path, content, cause):
    (tmp_path / 'odom.csv').write_bytes(content)
    assert cause in run.refusal(tmp_path)


def test_a_folder_with_no_odom_csv_says_how_to_read_what_it_has(run, folder):
    (folder / 'odom.csv').rename(folder / 'wheels.csv')
    assert 'wheels.csv' in run.refusal(folder)
    assert len(run.replay(folder, '--odom-topic', 'wheels'))


def test_a_command_with_an_empty_cell_is_refused_by_column(run, folder):
    (folder / 'cmd.csv').write_text('t,vx,vy,omega\n1.5,0.2,,0.1\n')
    assert 'cmd.csv: vy is empty at t = 1.5' in run.refusal(folder)


def rewrite(folder, header, factors=1.0, columns=slice(None)):
    rows = np.loadtxt(folder / 'odom.csv', delimiter=',', skiprows=1) * factors
    np.savetxt(folder / 'odom.csv', rows[:, columns], '%.9f', ',', header=header, comments='')


OTHER_UNITS = 1e3, 1e3, 1e2, 180 / np.pi, 3.6, 1e3, 180 / np.pi


@pytest.mark.parametrize(
    ('header', 'factors'),
    [
        ('time,x,y,yaw,vx,vy,wz', 1.0),
        ('t [ms],x [mm],y [cm],theta (deg),vx (km/h),vy [mm/s],omega [°/s]', OTHER_UNITS),
        ('t_ms,x_mm,y_cm,theta_deg,vx_kmh,vy_mm_s,omega_dps', OTHER_UNITS),
        (HEADER + 'ms,mm,cm,deg,km/h,mm/s,deg/s', OTHER_UNITS),
    ],
)
def test_other_names_and_units_give_the_same_result(run, folder, header, factors):
    clean = run.replay(folder, '--model', 'kinematic')
    rewrite(folder, header, factors)
    assert run.replay(folder, '--model', 'kinematic') == pytest.approx(clean, abs=1e-6)


@pytest.mark.parametrize(
    ('header', 'cause'),
    [
        ('t,x [furlong],y,theta,vx,vy,omega', "x is in 'furlong'"),
        ('t,x [deg],y,theta,vx,vy,omega', "x is in 'deg'"),
        ('t,x,y,theta,vx_knots,vy,omega', None),
        ('t,x [m],y,theta,vx,vy,omega\ns,mm,m,rad,m/s,m/s,rad/s', 'both m and mm'),
        (HEADER + 's,yd,m,rad,m/s,m/s,rad/s', "x is in 'yd'"),
    ],
)
def test_a_unit_in_doubt_is_never_taken_for_si(run, folder, header, cause):
    rewrite(folder, header)
    if cause:
        assert cause in run.refusal(folder)
    else:
        assert column(folder, 'velocity', 0) == {NOT_AVAILABLE}


def column(folder, field, index):
    recorded = messages(load(folder).events(0.0))
    return {getattr(message, field)[index] for message in recorded}


@pytest.mark.parametrize('columns', [[0, 1, 2, 3, 4, 6], [0, 1, 2, 3]], ids=['no vy', 'no twist'])
def test_a_missing_column_is_not_available(run, folder, columns):
    truth = np.loadtxt(folder / 'odom.csv', delimiter=',', skiprows=1)[:, 1:4]
    rewrite(folder, ','.join(HEADER.strip().split(',')[i] for i in columns), columns=columns)
    assert column(folder, 'velocity', 1) == {NOT_AVAILABLE}
    rows = run.replay(folder, '--model', 'kinematic')
    ours, late = (
        np.linalg.norm(poses[:-4] - truth[4:], axis=0) for poses in (rows[:, 1:4], truth)
    )
    assert (ours < 0.25 * late).all()


def test_a_cell_of_n_a_is_not_available(tmp_path):
    (tmp_path / 'odom.csv').write_text(HEADER + '1,0,0,0,0.5,0,0\n2,0.5,0,0,n/a,0,0\n')
    assert column(tmp_path, 'velocity', 0) == {0.5, NOT_AVAILABLE}


@pytest.mark.parametrize(
    'header',
    [
        '%time,field.header.stamp,field.pose.pose.position.x,field.pose.pose.position.y',
        '__time,/odom/header/stamp,/odom/pose/pose/position/x,/odom/pose/pose/position/y',
    ],
    ids=['rostopic', 'PlotJuggler'],
)
def test_an_export_that_lacks_a_column_is_told_those_wanted(run, tmp_path, header):
    (tmp_path / 'odom.csv').write_text(f'{header}\n1,1,0,0\n2,2,0,0\n')
    assert 't,x,y,theta' in run.refusal(tmp_path)


def test_names_with_dots_are_no_export(run, folder):
    clean, path = run.replay(folder), folder / 'odom.csv'
    path.write_text(path.read_text().replace('t,x,y,theta', 'time,position.x,position.y,yaw'))
    assert np.array_equal(run.replay(folder), clean)


def test_rows_may_come_newest_first(run, folder):
    clean = run.replay(folder)
    for path in folder.iterdir():
        header, *rows = path.read_text().splitlines()
        path.write_text('\n'.join([header, *rows[::-1]]))
    assert np.array_equal(run.replay(folder), clean)


def test_a_file_of_commands_with_no_rows_is_mentioned(run, folder):
    (folder / 'cmd.csv').write_text('t,vx,vy,omega\n')
    assert len(run.replay(folder)) == 120
    assert 'commands has no rows' in run.stderr


@pytest.mark.parametrize('count', [120, 9000])
@pytest.mark.parametrize('later', ['', '"'])
def test_a_quote_that_swallows_rows_is_refused_by_its_line(run, tmp_path, count, later):
    notes = {10: '"look', 50: later}
    rows = [f'{10 + i / 20},{i / 20},0,0,{notes.get(i, "")}' for i in range(count)]
    (tmp_path / 'odom.csv').write_text('\n'.join(['t,x,y,theta,note', *rows]))
    assert 'line 12 opens a quote' in run.refusal(tmp_path)


def test_a_quoted_note_may_span_lines(run, tmp_path):
    rows = [f'{10 + i / 20},{i / 20},0,0,"one,\ntwo"' for i in range(30)]
    (tmp_path / 'odom.csv').write_text('\n'.join(['t,x,y,theta,note', *rows]))
    assert len(run.replay(tmp_path)) == 30


@pytest.mark.parametrize(
    ('header', 'row', 'limit'),
    [
        (''.join(f',c{i}' for i in range(2003)), ',0' * 2003, '2,007 columns, and 1,000'),
        (',note', ',' + 'x' * 200_000, 'line 2 is longer than the 100,000 characters'),
    ],
    ids=['columns', 'characters'],
)
def test_a_limit_that_is_passed_is_named(run, tmp_path, header, row, limit):
    (tmp_path / 'odom.csv').write_text(f't,x,y,theta{header}\n1,0,0,0{row}\n')
    assert limit in run.refusal(tmp_path)
