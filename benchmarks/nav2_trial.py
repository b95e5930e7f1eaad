"""One drive of the simulated robot under Nav2's own servers, in a ROS domain of its own."""

import contextlib
import dataclasses
import math
import signal
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rclpy
import yaml
from action_msgs.msg import GoalStatus
from ament_index_python import get_package_prefix, get_package_share_directory
from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import FollowPath
from nav2_robot import Robot
from rclpy.action import ActionClient
from rclpy.task import Future

from platform_motion_py.core import Pose
from platform_motion_py.core.math import quaternion
from platform_motion_py.core.math.history import Array
from platform_motion_py.ros.conversions import fill, header
from platform_motion_py.ros.running import make_executor
from platform_motion_py.sim import steering

OVERLAYS = Path(__file__).parents[1] / 'config/nav2'
# Our node's parameters and Nav2's overlay, as docs/nav2.md gives them.
RECIPES: dict[str, tuple[dict[str, Any], str]] = {
    'base': ({'publish_base_tf': True}, 'base.yaml'),
    'beside': ({'publish_tf': True, 'predicted_frame': 'base_link_predicted'}, 'overlay.yaml'),
}
WALL, RADIUS = 2.5, 0.22  # m; where the unmapped wall stands, and Nav2's robot_radius
FAILS_AT, WATCHED = 4.0, 4.0  # s into the drive, and s after that
BRING_UP = 60.0  # s


@dataclasses.dataclass(frozen=True, kw_only=True)
class Trial:
    """What is driven, and what goes wrong."""

    # 'stock' is Nav2's own file. 'plain' is that with what lets it drive on late odometry at all.
    recipe: str = 'plain'
    controller: str = 'pursuit'  # or 'mppi'
    tuning: tuple[tuple[str, Any], ...] = ()  # of the controller
    latency: float = 0.3
    speed: float = 0.5
    lookahead: float = 0.0
    localiser: str = 'exact'  # or 'slam' or 'amcl'
    map_tf: bool = False  # whether our node keeps the map's transform ahead
    managed: bool = False  # whether Nav2's lifecycle manager runs our node
    failure: str = ''  # 'killed', 'frozen', 'odometry' or 'wall'
    seed: int = 0

    @property
    def length(self) -> float:
        """The x at which the path ends, m."""
        return 7.5 if self.speed < 1.0 else 12.0


class Outcome(NamedTuple):
    """What came of a trial. Distances are in m."""

    arrived: bool
    trail: Array  # (n, 2) true positions
    overrun: float  # after the failure
    map_error: float  # RMS of the localiser's
    log: str

    @property
    def tracking(self) -> float:
        """The RMS distance from the path, without its start and the approach to the goal."""
        x = self.trail[:, 0]
        scored = self.trail[(x > 1.0) & (x < x.max() - self.arrived)]
        return float(np.sqrt(np.mean(steering.off_path(scored) ** 2))) if len(scored) else math.nan

    @property
    def clearance(self) -> float:
        """How near the robot's rim came to the wall."""
        return WALL - RADIUS - float(self.trail[:, 0].max())


def merged(old: Any, new: Any) -> Any:
    """Return nested dictionaries with the new values laid over the old."""
    if not isinstance(old, dict) or not isinstance(new, dict):
        return new
    return old | {key: merged(old.get(key), value) for key, value in new.items()}


def nav2_parameters(trial: Trial) -> dict[str, Any]:
    """Return Nav2's own file, with the trial's controller, speed and recipe."""
    stock = Path(get_package_share_directory('nav2_bringup'), 'params/nav2_params.yaml')
    found = yaml.safe_load(stock.read_text())
    sections = {name: node.get(name, node).get('ros__parameters') for name, node in found.items()}
    if trial.controller == 'pursuit':
        sections['controller_server']['FollowPath'] = {
            'plugin': 'nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController',
            'desired_linear_vel': trial.speed,
        }
    else:
        sections['controller_server']['FollowPath'] |= {'vx_max': trial.speed, 'visualize': False}
    sections['controller_server']['FollowPath'] |= dict(trial.tuning)
    sections['velocity_smoother']['max_velocity'][0] = trial.speed
    for name in 'controller_server', 'velocity_smoother', 'collision_monitor':
        sections[name]['enable_stamped_cmd_vel'] = False
    sections['amcl'] |= {'set_initial_pose': True, 'initial_pose': {'yaw': _start().theta}}
    sections['global_costmap']['static_layer']['map_topic'] = '/map'
    if trial.recipe == 'plain':
        sections['collision_monitor']['base_shift_correction'] = False
        sections['local_costmap']['transform_tolerance'] = 1.0
    if trial.recipe in RECIPES:
        found = merged(found, yaml.safe_load((OVERLAYS / RECIPES[trial.recipe][1]).read_text()))
    return dict(found)


def run(trial: Trial, domain: int) -> Outcome:
    """Bring Nav2 up, follow the path, and end all that was started."""
    rclpy.init(domain_id=domain)
    with contextlib.ExitStack() as stack:
        stack.callback(rclpy.shutdown)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        log = stack.enter_context((folder / 'log').open('w'))

        def start(package: str, program: str, *arguments: str) -> 'subprocess.Popen[bytes]':
            path = Path(get_package_prefix(package), 'lib', package, program)
            command = ['env', f'ROS_DOMAIN_ID={domain}', path, '--ros-args', *arguments]
            process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(_end, process)
            return process

        robot = Robot(
            _start(),
            latency=trial.latency,
            localiser=trial.localiser,
            own_transform=trial.recipe != 'base',
            wall=WALL if trial.failure == 'wall' else None,
            seed=trial.seed,
        )
        executor = make_executor()
        executor.add_node(robot)
        stack.callback(executor.shutdown)

        def wait(seconds: float, done: Callable[[], Any] = bool) -> bool:
            end = robot.elapsed + seconds
            while robot.elapsed < end and not done():
                executor.spin_until_future_complete(Future(), timeout_sec=0.05)
            return bool(done())

        (folder / 'nav2.yaml').write_text(yaml.safe_dump(nav2_parameters(trial)))
        ours, managers = _bring_up(trial, start, str(folder / 'nav2.yaml'))
        client, said = ActionClient(robot, FollowPath, 'follow_path'), (folder / 'log').read_text
        if not wait(BRING_UP, lambda: said().count('Managed nodes are active') == managers):
            raise RuntimeError(f'Nav2 did not come up for {trial}:\n{said()}')
        wait(BRING_UP, client.server_is_ready)
        wait(1.5)
        sent = client.send_goal_async(_goal(trial))
        if not wait(BRING_UP, sent.done):
            raise RuntimeError(f'Nav2 took no goal for {trial}:\n{said()}')
        result, failed = sent.result().get_result_async(), None
        if trial.failure in ('', 'wall'):
            wait(10.0 if trial.failure else 2.0 * trial.length / trial.speed, result.done)
            wait(1.0 if trial.failure else 0.0)
        else:
            wait(FAILS_AT)
            failed, robot.odometry_alive = len(robot.base.trail), trial.failure != 'odometry'
            if ours and robot.odometry_alive:
                ours.send_signal(signal.SIGKILL if trial.failure == 'killed' else signal.SIGSTOP)
            wait(WATCHED + 2.0 * trial.managed)
        trail = np.array(robot.base.trail)[:, 4:6]
        return Outcome(
            result.done() and result.result().status == GoalStatus.STATUS_SUCCEEDED,
            trail,
            float(np.hypot(*np.diff(trail[failed:], axis=0).T).sum()),
            float(np.sqrt(np.mean(np.square(robot.map_errors or [math.nan])))),
            said(),
        )


def _end(process: 'subprocess.Popen[bytes]') -> None:
    """End a process. It is asked first, since Fast DDS leaves shared memory behind if killed."""
    process.send_signal(signal.SIGINT)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(2.0)
    process.kill()


def _bring_up(trial: Trial, start: Callable[..., Any], file: str) -> tuple[Any, int]:
    """Start the processes, wired as Nav2's launch files do. Return ours, and how many managers."""
    given, ours = ('--params-file', file), None
    names = ['controller_server', 'velocity_smoother', 'collision_monitor']
    if trial.recipe in RECIPES:
        values = RECIPES[trial.recipe][0] | {'nav2_params_file': file}
        values['lookahead'] = trial.lookahead
        if trial.map_tf:
            values |= {'use_pose': True, 'publish_map_tf': True}
        arguments = [word for item in values.items() for word in ('-p', '{}:={}'.format(*item))]
        program = 'platform_motion_lifecycle_node' if trial.managed else 'platform_motion_node'
        ours = start(
            'platform_motion_py', program, *arguments, *['-r', 'pose:=/tf'] * trial.map_tf
        )
    start('nav2_controller', 'controller_server', *given, '-r', 'cmd_vel:=cmd_vel_nav')
    start('nav2_velocity_smoother', 'velocity_smoother', *given, '-r', 'cmd_vel:=cmd_vel_nav')
    start('nav2_collision_monitor', 'collision_monitor', *given)
    if trial.localiser == 'amcl':
        start('nav2_amcl', 'amcl', *given)
        names.insert(0, 'amcl')
    managers = [(['platform_motion'] * trial.managed + names, 4.0)]
    if trial.recipe == 'beside':  # Its footprint is the monitor's. The planner would hold it.
        where = '-r', '__ns:=/global_costmap', '-r', '__node:=global_costmap'
        start('nav2_costmap_2d', 'nav2_costmap_2d', *given, *where)
        managers.append((['global_costmap/global_costmap'], 0.0))
    for i, (nodes, timeout) in enumerate(managers):
        start(
            *('nav2_lifecycle_manager', 'lifecycle_manager', '-r', f'__node:=manager_{i}'),
            *('-p', 'autostart:=true', '-p', f'node_names:={nodes}'),
            *('-p', f'bond_timeout:={timeout}'),
        )
    return ours, len(managers)


def _start() -> Pose:
    return Pose(0.0, 0.0, float(steering.path(np.zeros(1))[1][0]))


def _goal(trial: Trial) -> Any:
    goal, xs = FollowPath.Goal(), np.arange(0.0, trial.length, 0.05)
    goal.path.header = header(0, 'map')
    for x, y, heading in zip(xs, *steering.path(xs), strict=True):
        point = PoseStamped(header=goal.path.header)
        fill(point.pose.position, (x, y))
        fill(point.pose.orientation, quaternion.from_yaw(heading))
        goal.path.poses.append(point)
    return goal
