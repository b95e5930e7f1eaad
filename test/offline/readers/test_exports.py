"""The exports of other tools, written here in their layouts from a simulated drive."""

import pytest

from support.motion import messages

ARC = '--model', 'constant_twist', '--cmd-topic', ''


def fields(message, stamp):
    """Return an Odometry's fields by their paths. `stamp` gives those of its time in ns."""
    vectors = {
        'pose.pose.position': message.position,
        'pose.pose.orientation': message.orientation,
        'pose.covariance': [0.0] * 36,
        'twist.twist.linear': message.velocity,
        'twist.twist.angular': message.rotation_rate,
        'twist.covariance': [0.0] * 36,
    }
    found = {**stamp(message.timestamp * 1000), 'header.frame_id': 'odom', 'child_frame_id': ''}
    for name, values in vectors.items():
        parts = [f'.{axis}' for axis in 'xyzw'] if len(values) < 5 else range(36)
        found |= {f'{name}{part}': value for part, value in zip(parts, values, strict=False)}
    return found


def split(nanoseconds, names=('sec', 'nanosec')):
    parts = zip(names, divmod(nanoseconds, 10**9), strict=True)
    return {f'header.stamp.{name}': value for name, value in parts}


def rostopic(message):
    row = fields(message, lambda t: {'header.seq': 1, 'header.stamp': t})
    return {'%time': message.timestamp * 1000 + 5_000_000} | {f'field.{k}': row[k] for k in row}


def bagpy(message):
    row = fields(message, lambda t: split(t, ('secs', 'nsecs')))
    return {'Time': message.timestamp / 1e6 + 0.005} | row


def plotjuggler(message, stamp=lambda t: {'header.stamp': t / 1e9}):
    row = {f'/odom/{k.replace(".", "/")}': v for k, v in fields(message, stamp).items()}
    return {'__time': message.timestamp / 1e6 + 0.005} | row


def write(path, rows, *, header=True):
    names = list({name: None for row in rows for name in row})
    lines = [names] * header + [[str(row.get(name, '')) for name in names] for row in rows]
    path.write_text(''.join(','.join(line) + '\n' for line in lines))
    return path


@pytest.mark.parametrize(
    'row',
    [
        pytest.param(rostopic, id='rostopic echo -p'),
        pytest.param(lambda m: {k.upper(): v for k, v in rostopic(m).items()}, id='in capitals'),
        pytest.param(bagpy, id='bagpy'),
        pytest.param(lambda m: dict(reversed(plotjuggler(m).items())), id='columns reversed'),
        pytest.param(plotjuggler, id='PlotJuggler'),
        pytest.param(lambda m: plotjuggler(m, split), id='PlotJuggler, in two parts'),
    ],
)
def test_an_export_gives_what_the_clean_file_gives_and_its_latency(
    run, folder, events, tmp_path, row
):
    path = write(tmp_path / 'export.csv', list(map(row, messages(events))))
    assert run.replay(path, *ARC)[:, :7] == pytest.approx(
        run.replay(folder, *ARC)[:, :7], abs=1e-5
    )
    assert 'odometry is 5 ms late' in run('evaluate', path, *ARC)


def test_ros2_topic_echo_needs_no_header(run, folder, events, tmp_path):
    path = write(tmp_path / 'echo.csv', [fields(m, split) for m in messages(events)], header=False)
    assert run.replay(path, *ARC)[:, :7] == pytest.approx(
        run.replay(folder, *ARC)[:, :7], abs=1e-5
    )


def test_plotjuggler_gives_the_odometry_and_the_commands_in_one_file(
    run, folder, events, tmp_path
):
    def row(event):
        if event.is_of('odom'):
            return plotjuggler(event.content) | {'/battery/voltage': ''}
        vx, _, omega = event.content
        return {'__time': event.now / 1e9, '/cmd_vel/linear/x': vx, '/cmd_vel/angular/z': omega}

    path, flags = write(tmp_path / 'all.csv', list(map(row, events))), ('--model', 'kinematic')
    assert run.replay(path, *flags)[:, :7] == pytest.approx(
        run.replay(folder, *flags)[:, :7], abs=1e-4
    )


def test_of_several_topics_in_an_export_one_is_named(run, events, tmp_path):
    rows = [
        {k.replace('/odom/', f'/{name}/'): v for k, v in plotjuggler(message).items()}
        for message in messages(events)
        for name in ('left', 'right')
    ]
    path = write(tmp_path / 'two.csv', rows)
    assert 'name one of /left, /right' in run.refusal(path)
    assert len(run.replay(path, '--odom-topic', '/right')) == 120


@pytest.mark.parametrize('time', ['#timestamp', '#timestamp [ns]'])
def test_euroc_ground_truth_is_a_trajectory(run, events, tmp_path, time):
    def row(m):
        position = {f' p_RS_R_{a} [m]': v for a, v in zip('xyz', m.position, strict=True)}
        turn = {f' q_RS_{a} []': m.orientation['xyzw'.index(a)] for a in 'wxyz'}
        rest = {f' {name}_x [m s^-1]': 9.0 for name in ('v_RS_R', 'b_w_RS_S', 'b_a_RS_S')}
        return {time: m.timestamp * 1000} | position | turn | rest

    odometry = messages(events)
    rows = run.replay(write(tmp_path / 'data.csv', list(map(row, odometry))), *ARC)
    assert rows[-5, 0] == pytest.approx(odometry[-1].timestamp / 1e6)
    assert rows[-5, 1:3] == pytest.approx(odometry[-1].position[:2], abs=0.05)
