"""Runs the real node in a process of its own against a script, and collects what it says."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from nav_2d_msgs.msg import Pose2DStamped

from ..core.errors import UserError
from ..core.ros_layout import stamp_ns
from ..core.signal import Array
from ..ros.running import ros_context, spin
from .base import Script

DISCOVERY = 20.0  # s that the node may take to appear


def run(script: Script, parameters: list[str], stopped: Callable[[], bool]) -> Array:
    """Return the predictions as rows of (t, x, y, theta), t in seconds on the script's clock."""
    # In a namespace of its own, the simulated cmd_vel cannot reach a real robot.
    namespace = f'/demo_{os.getpid()}'
    command = [str(Path(sys.argv[0]).with_name('platform_motion_node')), '--ros-args', *parameters]
    command += '-r', f'__ns:={namespace}', '--log-level', 'error'
    rows: list[tuple[float, ...]] = []
    with ros_context(), subprocess.Popen(command) as process:
        try:
            base, deadline = script.node(namespace=namespace), time.monotonic() + DISCOVERY

            def collect(message: Pose2DStamped) -> None:
                t, pose = (stamp_ns(message.header) - base.offset) * 1e-9, message.pose
                rows.append((t, pose.x, pose.y, pose.theta))

            def done() -> bool:
                if process.poll() is not None and not stopped():
                    raise UserError('the node ended early')
                if not base.offset and base.heard:
                    base.play()
                elif not base.offset and time.monotonic() > deadline:
                    raise UserError('the node was not discovered: is DDS blocked on this machine?')
                return stopped() or base.finished

            base.create_subscription(Pose2DStamped, 'predicted/pose_stamped', collect, 100)
            spin(base, done)
        finally:
            process.terminate()
    return np.array(rows).reshape(-1, 4)
