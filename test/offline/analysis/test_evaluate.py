import json
import math
import re

import pytest

from support.motion import START, ns, seconds
from support.recordings import write_folder, write_table
from support.robot import on_clock

METHODS = ['no_prediction', 'straight_step', 'constant_twist', 'kinematic', 'adaptive']


def test_the_errors_on_a_circle_are_those_of_geometry(run, tmp_path):
    times = [i / 20 for i in range(100)]
    rows = [(10 + t, math.sin(t), 1 - math.cos(t), t, 1, 0, 1) for t in times]
    write_table(tmp_path / 'odom.csv', ('t', 'x', 'y', 'theta', 'vx', 'vy', 'omega'), rows)
    errors = json.loads(run('evaluate', tmp_path, '--json', '--latency', 0.5))['errors']
    assert [row['method'] for row in errors] == METHODS
    chord, tangent = 2 * math.sin(0.25), math.hypot(0.5 - math.sin(0.5), 1 - math.cos(0.5))
    for key in 'position_rms_m', 'position_p95_m':
        assert [row[key] for row in errors] == pytest.approx([chord, tangent, 0, 0, 0], abs=1e-5)
    assert [row['yaw_rms_rad'] for row in errors] == pytest.approx([0.5, 0, 0, 0, 0], abs=1e-5)


def test_rates_gaps_and_faults_are_reported(run, events, tmp_path):
    folder = write_folder(tmp_path, [e for e in events if not 3 < (e.now - START) / ns(1) < 4])
    with (folder / 'odom.csv').open('a') as file:
        file.write('106.05,nan,0,0,0,0,0\n')
    text = run('evaluate', folder)
    assert 'rate 20.0 Hz, gaps: 1, longest interval 1.000 s' in text
    assert '1 x odometry dropped: not finite' in text


def test_the_models_are_compared_only_on_request(run, folder):
    assert 'adaptive' not in run('evaluate', folder)
    assert re.findall(r'adaptive +(\S+)', run('evaluate', folder, '--latency', 0.3)) == ['0.3']
    errors = json.loads(run('evaluate', folder, '--json', '--cmd-topic', ''))['errors']
    assert [r['latency_s'] for r in errors if r['method'] == 'adaptive'] == [0.05, 0.1, 0.2, 0.5]


def test_evaluate_and_calibrate_give_one_dead_time(run, folder):
    result = json.loads(run('evaluate', folder, '--json', '--latency', 0.2))
    calibrated = re.search(r'command_delay: +(?:# measured )?(\S+)', run('calibrate', folder))
    assert result['recording']['command_delay_s'] == float(calibrated[1])


def test_the_report_stands_alone_and_keeps_a_name_as_text(run, events, tmp_path):
    folder = write_folder(tmp_path / '<b onclick=x>&', events)
    run('evaluate', folder, '--report', tmp_path / 'report.html')
    page = (tmp_path / 'report.html').read_text()
    assert re.findall(r'(?:src|href)="(.{10})', page) == ['data:image'] * 4
    assert '&lt;b onclick=x&gt;&amp;' in page
    assert '<b ' not in page


def test_a_row_does_not_depend_on_which_other_latencies_are_asked_for(run, folder):
    def rows(*latencies):
        flags = [word for latency in latencies for word in ('--latency', latency)]
        errors = json.loads(run('evaluate', folder, '--json', *flags))['errors']
        return [row for row in errors if row['latency_s'] == 0.2]

    for alone, among in zip(rows(0.2), rows(0.1, 0.2, 0.5, 2.0), strict=True):
        assert alone == pytest.approx(among, abs=1e-12)


@pytest.mark.parametrize(
    ('command', 'step'), [('evaluate', 1.7e9), ('evaluate', -86400), ('calibrate', 30 * 86400)]
)
def test_a_step_of_the_clock_makes_no_difference(run, events, tmp_path, command, step):
    def stepped(size):
        def shift(t):
            return 90000 + size * (t > 3.01)

        moved = [
            e._replace(now=e.now + ns(shift(seconds(e.now))))
            for e in on_clock(events, shift, 'odom')
        ]
        return run(command, write_folder(tmp_path, moved))

    assert stepped(step) == stepped(0)
