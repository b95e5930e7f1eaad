"""Runs the real node in a process of its own against a script, and collects its output."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import Odometry

from ..core.adapters.ros_layout import stamp_ns, xyzw
from ..core.config.errors import UserError
from ..core.math import quaternion
from ..ros.running import ros_context, spin
from .base import Script

DISCOVERY_TIMEOUT_S = 20.0

Rows = list[tuple[float, float, float, float]]  # t in seconds on the script's clock, x, y, theta


def run(
    script: Script, parameters: list[str], stopped: Callable[[], bool], rows: Rows, in_map: Rows
) -> None:
    """Append the predictions to `rows` as they come, and those in the map frame to `in_map`."""
    # In a namespace of its own, the simulated cmd_vel cannot reach a real robot.
    namespace = f'/demo_{os.getpid()}'
    command = [str(Path(sys.argv[0]).with_name('platform_motion_node')), '--ros-args', *parameters]
    command += '-r', f'__ns:={namespace}', '--log-level', 'error'
    with ros_context(), subprocess.Popen(command) as process:
        try:
            base, deadline = (
                script.node(namespace=namespace),
                time.monotonic() + DISCOVERY_TIMEOUT_S,
            )

            def collector(into: Rows) -> Callable[[Any], None]:
                def collect(message: Any) -> None:
                    t, pose = (stamp_ns(message.header) - base.offset) * 1e-9, message.pose.pose
                    x, y, z, w = xyzw(pose.orientation)
                    into.append(
                        (t, pose.position.x, pose.position.y, quaternion.yaw_of((x, y, z, w)))
                    )

                return collect

            def done() -> bool:
                if process.poll() is not None and not stopped():
                    raise UserError('the node ended early')
                if not base.offset and base.heard:
                    base.play()
                elif not base.offset and time.monotonic() > deadline:
                    raise UserError('the node was not discovered: is DDS blocked on this machine?')
                return stopped() or base.finished

            base.create_subscription(Odometry, 'predicted/odom', collector(rows), 100)
            base.create_subscription(
                PoseWithCovarianceStamped, 'predicted/map_pose', collector(in_map), 100
            )
            spin(base, done)
        finally:
            process.terminate()
