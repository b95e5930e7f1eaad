import numpy as np
import pytest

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


def test_a_command_with_an_empty_cell_is_refused_by_column(run, folder):
    (folder / 'cmd.csv').write_text('t,vx,vy,omega\n1.5,0.2,,0.1\n')
    assert 'cmd.csv: vy is empty at t = 1.5' in run.refusal(folder)
