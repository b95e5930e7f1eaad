"""The parameters and processes of one benchmark trial: Nav2, twist_mux and our node."""

import contextlib
import dataclasses
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from ament_index_python import get_package_prefix, get_package_share_directory

from platform_motion_py.core import Pose
from platform_motion_py.sim import steering

CONFIG = Path(__file__).parents[1] / 'config/nav2'
# Our node's launch arguments and Nav2's overlay, as docs/nav2.md gives them.
RECIPES = {
    'base': (['publish_base_tf:=true'], 'base.yaml'),
    'beside': (['publish_tf:=true', 'predicted_frame:=base_link_predicted'], 'overlay.yaml'),
}
CONTROLLERS = {
    'mppi': 'nav2_mppi_controller',
    'pursuit': 'nav2_regulated_pure_pursuit_controller',
}
OURS = 'platform_motion_py'
START = Pose(0.0, 0.0, float(steering.path(np.zeros(1))[1][0]))
SHUTDOWN_TIMEOUT_S = 2.0

Command = list[str]  # a package, its executable, and ROS arguments


@dataclasses.dataclass(frozen=True, kw_only=True)
class Trial:
    """One drive: how Nav2 and our node are set up, and what happens."""

    scenario: str = 'follow'  # a key of nav2_trial.SCENARIOS
    # A key of RECIPES; 'stock', Nav2's own file; or 'plain', that file made to accept late data.
    recipe: str = 'plain'
    controller: str = 'pursuit'
    tuning: tuple[tuple[str, Any], ...] = ()  # the controller's parameters
    latency: float = 0.3  # s
    speed: float = 0.5  # m/s
    lookahead: float = 0.0  # s
    localiser: str = 'exact'  # or 'slam' or 'amcl'
    watchdog: str = 'monitor'  # what follows the velocity smoother; or 'mux' or 'none'
    managed: bool = False  # whether Nav2's lifecycle manager runs our node
    seed: int = 0

    @property
    def command_topic(self) -> str:
        """The topic that the base obeys."""
        return 'cmd_vel_out' if self.watchdog == 'mux' else 'cmd_vel'

    @property
    def packages(self) -> set[str]:
        """The ROS packages that must be installed."""
        started = {package for package, *_ in commands(self, '')}
        return started | {'nav2_bringup', CONTROLLERS[self.controller]}


def merged(old: Any, new: Any) -> Any:
    """Return nested dictionaries with the new values laid over the old."""
    if not isinstance(old, dict) or not isinstance(new, dict):
        return new
    return old | {key: merged(old.get(key), value) for key, value in new.items()}


def nav2_parameters(trial: Trial) -> dict[str, Any]:
    """Return Nav2's own file, with the trial's controller, speed and recipe."""
    stock = Path(get_package_share_directory('nav2_bringup'), 'params/nav2_params.yaml')
    nodes: dict[str, Any] = yaml.safe_load(stock.read_text())
    sections = {name: node.get(name, node).get('ros__parameters') for name, node in nodes.items()}
    if trial.controller == 'pursuit':
        sections['controller_server']['FollowPath'] = {
            'plugin': 'nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController',
            'desired_linear_vel': trial.speed,
        }
    else:
        sections['controller_server']['FollowPath'] |= {'vx_max': trial.speed, 'visualize': False}
    sections['controller_server']['FollowPath'] |= dict(trial.tuning)
    sections['velocity_smoother']['max_velocity'][0] = trial.speed
    for name in 'controller_server', 'behavior_server', 'velocity_smoother', 'collision_monitor':
        sections[name]['enable_stamped_cmd_vel'] = False
    # In ms. With the stock 20, a busy machine aborts NavigateToPose whatever the odometry does.
    sections['bt_navigator']['default_server_timeout'] = 1000
    sections['amcl'] |= {'set_initial_pose': True, 'initial_pose': {'yaw': START.theta}}
    sections['global_costmap']['static_layer']['map_topic'] = '/map'
    if trial.recipe == 'plain':
        sections['collision_monitor']['base_shift_correction'] = False
        for name in 'local_costmap', 'global_costmap':
            sections[name]['transform_tolerance'] = 1.0
    if trial.recipe in RECIPES:
        nodes = merged(nodes, yaml.safe_load((CONFIG / RECIPES[trial.recipe][1]).read_text()))
    if trial.watchdog != 'monitor':
        del nodes['collision_monitor']
    return nodes


def commands(trial: Trial, params_file: str) -> list[Command]:
    """Return the processes to start, remapped as in Nav2's launch files."""
    to_smoother = ['-r', 'cmd_vel:=cmd_vel_nav']
    servers = [['nav2_amcl', 'amcl']] if trial.localiser == 'amcl' else []
    servers.append(['nav2_controller', 'controller_server', *to_smoother])
    if trial.scenario == 'navigate':
        servers.append(['nav2_planner', 'planner_server'])
    if trial.scenario in ('navigate', 'safety_stop'):
        servers.append(['nav2_behaviors', 'behavior_server', *to_smoother])
    servers.append(['nav2_velocity_smoother', 'velocity_smoother', *to_smoother])
    if trial.watchdog == 'monitor':
        servers.append(['nav2_collision_monitor', 'collision_monitor'])
    else:  # As on Humble, whose launch file has no collision monitor.
        servers[-1] += ['-r', 'cmd_vel_smoothed:=cmd_vel']
    if trial.scenario == 'navigate':
        servers.append(['nav2_bt_navigator', 'bt_navigator'])
    managed = ['platform_motion'] * trial.managed + [server[1] for server in servers]
    others = [_manager('manager', managed, bond_timeout_s=4.0)]
    if trial.recipe == 'beside' and trial.scenario != 'navigate':
        # The monitor needs the global costmap's footprint, and no planner is there to host it.
        where = ['-r', '__ns:=/global_costmap', '-r', '__node:=global_costmap']
        servers.append(['nav2_costmap_2d', 'nav2_costmap_2d', *where])
        others.append(_manager('costmap_manager', ['global_costmap/global_costmap'], 0.0))
    if trial.watchdog == 'mux':
        others.append(['twist_mux', 'twist_mux', '--params-file', str(CONFIG / 'twist_mux.yaml')])
    ours = [_our_node(trial, params_file)] if trial.recipe in RECIPES else []
    return [*ours, *([*server, '--params-file', params_file] for server in servers), *others]


class Stack:
    """A trial's running processes, which share one log."""

    def __init__(self, log: Path) -> None:
        """Start with no processes."""
        self.log = log
        self.processes: list[tuple[str, subprocess.Popen[bytes]]] = []  # each with its package

    @property
    def active(self) -> bool:
        """Whether every lifecycle manager has activated its nodes."""
        managers = sum(package == 'nav2_lifecycle_manager' for package, _ in self.processes)
        return self.log.read_text().count('Managed nodes are active') == managers

    def start(self, command: Command, domain: int) -> None:
        """Start a process in a ROS domain."""
        package, executable, *arguments = command
        path = Path(get_package_prefix(package), 'lib', package, executable)
        words = ['env', f'ROS_DOMAIN_ID={domain}', str(path), '--ros-args', *arguments]
        with self.log.open('a') as log:
            self.processes.append((package, subprocess.Popen(words, stdout=log, stderr=log)))

    def signal_our_node(self, number: signal.Signals) -> None:
        """Send our node a signal."""
        dict(self.processes)[OURS].send_signal(number)

    def stop(self) -> None:
        """End all processes. SIGINT comes first, or Fast DDS would leave shared memory behind."""
        for _, process in self.processes:
            process.send_signal(signal.SIGCONT)
            process.send_signal(signal.SIGINT)
        deadline = time.monotonic() + SHUTDOWN_TIMEOUT_S
        for _, process in self.processes:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(max(0.0, deadline - time.monotonic()))
            process.kill()
            process.wait()


@contextlib.contextmanager
def running(trial: Trial, domain: int, folder: Path) -> Iterator[Stack]:
    """Run a trial's processes, with their parameter file and log in `folder`."""
    params_file, stack = folder / 'nav2.yaml', Stack(folder / 'log')
    params_file.write_text(yaml.safe_dump(nav2_parameters(trial)))
    try:
        for command in commands(trial, str(params_file)):
            stack.start(command, domain)
        yield stack
    finally:
        stack.stop()


def _our_node(trial: Trial, params_file: str) -> Command:
    executable = 'platform_motion_lifecycle_node' if trial.managed else 'platform_motion_node'
    values = [*RECIPES[trial.recipe][0], f'nav2_params_file:={params_file}']
    values.append(f'lookahead:={trial.lookahead}')
    return [OURS, executable, '-r', f'cmd_vel:={trial.command_topic}', *_parameters(values)]


def _manager(name: str, nodes: list[str], bond_timeout_s: float) -> Command:
    values = ['autostart:=true', f'node_names:={nodes}', f'bond_timeout:={bond_timeout_s}']
    renamed = ['-r', f'__node:={name}']
    return ['nav2_lifecycle_manager', 'lifecycle_manager', *renamed, *_parameters(values)]


def _parameters(values: list[str]) -> list[str]:
    return [word for value in values for word in ('-p', value)]
