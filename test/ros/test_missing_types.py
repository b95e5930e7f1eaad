"""The node on a distribution that lacks some message types."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from base2d_kinematics_msgs.msg import Base2DKinematics
from nav_msgs.msg import Odometry

from support.graph import PATIENCE, executable, stamp


def environment(folder, absent):
    """Return variables under which Python finds copies of the packages, less what is absent."""
    for package, kind in (name.split('/') for name in absent if '/' in name):
        source = Path(pytest.importorskip(package).__path__[0])
        shutil.copytree(source / 'msg', folder / package / 'msg')
        # The compiled type support stays where it is.
        (folder / package / '__init__.py').write_text(f'__path__.append({str(source)!r})\n')
        index = folder / package / 'msg/__init__.py'
        lines = index.read_text().splitlines()
        index.write_text('\n'.join(line for line in lines if kind not in line.split()))
    entries = [folder]
    for number, entry in enumerate(map(Path, os.environ['PYTHONPATH'].split(os.pathsep))):
        if any((entry / name).is_dir() for name in absent):
            kept = [child for child in entry.iterdir() if child.name not in absent]
            (entry := folder / str(number)).mkdir()
            for child in kept:
                (entry / child.name).symlink_to(child)
        entries.append(entry)
    result = os.environ | {'PYTHONPATH': os.pathsep.join(map(str, entries))}
    for package, _, kind in (name.partition('/') for name in absent):
        command = sys.executable, '-c', f'from {package}.msg import {kind or "*"}'
        check = subprocess.run(command, env=result, capture_output=True, timeout=PATIENCE)
        assert b'ImportError' in check.stderr or b'ModuleNotFoundError' in check.stderr
    return result


@pytest.mark.parametrize(
    ('absent', 'lost'),
    [
        (['geometry_msgs/Pose2D', 'nav_2d_msgs/Pose2DStamped'], 'pose pose_stamped'),
        (
            ['geometry_msgs/Pose2D', 'nav_2d_msgs', 'ackermann_msgs'],
            'pose pose_stamped twist twist_stamped',
        ),
    ],
    ids=['no Pose2D', 'no nav_2d_msgs'],
)
def test_the_node_runs_without_their_topics_and_says_so_once(graph, log, tmp_path, absent, lost):
    command = executable('platform_motion_node'), *graph.options()
    graph.run(command, env=environment(tmp_path, absent))
    truth = graph.drive()
    message = graph.fresh(graph.listen(Odometry, 'predicted/odom'), 5)
    assert message.pose.pose.position.x == pytest.approx(truth(stamp(message)), abs=1e-3)
    (line,) = [line for line in log().splitlines() if 'not installed' in line]
    for name in 'pose', 'pose_stamped', 'twist', 'twist_stamped':
        published = graph.probe.count_publishers(f'{graph.namespace}/predicted/{name}')
        assert (f'predicted/{name} ' in line) == (not published) == (name in lost.split())


def test_steering_commands_without_their_package_are_named(graph, log, tmp_path):
    kind = pytest.importorskip('ackermann_msgs.msg').AckermannDriveStamped
    program, without = (
        executable('platform_motion_node'),
        environment(tmp_path, ['ackermann_msgs']),
    )
    asked = graph.run([program, *graph.options(cmd_vel_type='ackermann')], env=without)
    assert asked.wait(PATIENCE) == 1
    (line,) = log().splitlines()
    assert 'ackermann_msgs is not installed' in line
    graph.run([program, *graph.options()], env=without)
    graph.probe.create_publisher(kind, 'cmd_vel', 1)
    graph.report('install ackermann_msgs')


def test_the_node_runs_without_its_own_interfaces_and_says_so_once(graph, log, tmp_path):
    command = executable('platform_motion_node'), *graph.options()
    graph.run(command, env=environment(tmp_path, ['platform_motion_msgs']))
    graph.drive()
    graph.fresh(graph.poses())
    graph.listen(Base2DKinematics, 'learned/base2d_kinematics')
    assert not graph.probe.count_publishers(f'{graph.namespace}/learned/base_model')
    assert log().count('platform_motion_msgs is not installed') == 1
