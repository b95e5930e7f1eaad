"""`evaluate`'s verdict, held to the node itself."""

import json
import shlex
import subprocess
import time

import numpy as np
import pytest
import yaml
from rosbags.rosbag2 import Reader

from platform_motion_py.core.adapters.ros_layout import ODOMETRY, TWIST
from platform_motion_py.ros.optional import message_type

from support.bags import write_bag
from support.graph import executable, stamp
from support.motion import START, messages, ns, simulate
from support.robot import on_clock


def test_the_node_started_with_the_printed_line_has_the_stated_error(graph, tmp_path):
    drive, topics = simulate(12, rate=10.0), {'wheels': ODOMETRY, 'cmd_vel': TWIST}
    params = tmp_path / 'link.yaml'
    params.write_text('/**: {ros__parameters: {link_delay: 0.3}}')
    late = write_bag(
        tmp_path / 'late',
        on_clock(drive, lambda t: 500.0, 'odom'),
        topics,
        latencies={'odom': ns(0.3)},
    )
    command = executable('platform_motion'), 'evaluate', late, '--json', '--params', params
    verdict = json.loads(subprocess.run(command, capture_output=True, timeout=120).stdout)[
        'verdict'
    ]

    arguments, parameters = [], {}
    for name, value in (word.split(':=') for word in shlex.split(verdict['launch'])[4:]):
        if name.endswith('_topic'):
            arguments += '-r', f'{name.removesuffix("_topic")}:={value.lstrip("/")}'
        elif name == 'params_file':
            arguments += '--params-file', value
        else:
            parameters[name] = yaml.safe_load(value)
    graph.start(*arguments, **parameters)  # A process of its own would shed on a busy machine.
    publishers = {t: graph.publisher(message_type(kind), t) for t, kind in topics.items()}
    poses, offset = graph.poses(), time.time_ns() - START
    with Reader(late) as reader:
        for connection, arrival, data in reader.messages():
            if connection.topic in publishers:
                graph.spin((arrival + offset - time.time_ns()) * 1e-9)
                publishers[connection.topic].publish(bytes(data))

    t, x, y = np.transpose([(stamp(p) - offset * 1e-9, p.pose.x, p.pose.y) for p in poses])
    true = np.transpose([(m.timestamp * 1e-6, *m.position[:2]) for m in messages(drive)])
    scored = (t > true[0, 0] + 1.0) & (t < true[0, -1])
    errors = np.hypot(x - np.interp(t, *true[:2]), y - np.interp(t, *true[::2]))[scored]
    stated = verdict['with_node']['position_rms_m']
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(stated, rel=0.25, abs=0.002)
    assert stated < 0.2 * verdict['today']['position_rms_m']
