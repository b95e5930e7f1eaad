"""The scenarios in which Nav2 drives the simulated robot, each in a ROS domain of its own."""

import contextlib
import functools
import math
import signal
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rclpy
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import FollowPath, NavigateToPose, Spin
from nav2_robot import Array, Robot, box, from_yaw, header
from nav2_stack import START, Stack, Trial, running
from nav_msgs.msg import Odometry
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.task import Future

from platform_motion_py.sim import steering

ACTIONS = {FollowPath: 'follow_path', NavigateToPose: 'navigate_to_pose', Spin: 'spin'}
STARTUP_TIMEOUT_S = 60.0
WALL_X_M = 2.5
ROBOT_RADIUS_M = 0.22  # as in Nav2's file
FAULT_AFTER_S = 4.0
WATCH_FOR_S = 4.0  # after the fault
SAFETY_STOP_S = 2.0

Metrics = dict[str, float]  # each named with its unit


class Outcome(NamedTuple):
    """The result of a trial."""

    succeeded: bool  # whether every goal that was waited for was reached
    metrics: Metrics
    trail: Array  # (n, 2) true positions in the map, m
    log: str


class Drive:
    """Spins the robot's node while goals are sent to Nav2."""

    def __init__(self, trial: Trial, robot: Robot, stack: Stack, executor: Any) -> None:
        """Take the running parts of a trial."""
        self.trial, self.robot, self.stack, self._executor = trial, robot, stack, executor
        self.succeeded = True
        self._clients: dict[Any, ActionClient] = {}

    @property
    def trail(self) -> Array:
        """The robot's true positions so far, (n, 2) in m."""
        return np.array(self.robot.base.trail)[:, 4:6]

    def wait(self, timeout_s: float, done: Callable[[], Any] = bool) -> bool:
        """Spin until `done` or the timeout, and return whether it was done."""
        end = self.robot.elapsed + timeout_s
        while self.robot.elapsed < end and not done():
            self._executor.spin_until_future_complete(Future(), timeout_sec=0.05)
        return bool(done())

    def require(self, done: Callable[[], Any], what: str) -> None:
        """Wait for a step of the set-up; raise RuntimeError if it does not happen."""
        if not self.wait(STARTUP_TIMEOUT_S, done):
            log = self.stack.log.read_text()
            raise RuntimeError(f'Timed out waiting for {what} in {self.trial}:\n{log}')

    def send(self, action: Any, goal: Any) -> Future:
        """Send a goal, and return the future of its result."""
        if action not in self._clients:
            self._clients[action] = ActionClient(self.robot, action, ACTIONS[action])
            self.require(self._clients[action].server_is_ready, ACTIONS[action])
            self.wait(1.5)  # The server may not have discovered the client yet.
        sent = self._clients[action].send_goal_async(goal)
        self.require(sent.done, 'the goal to be accepted')
        return sent.result().get_result_async()

    def finish(self, result: Future, timeout_s: float) -> None:
        """Wait for a goal's result, and record whether it succeeded."""
        done = self.wait(timeout_s, result.done)
        self.succeeded &= done and result.result().status == GoalStatus.STATUS_SUCCEEDED


def follow(drive: Drive) -> Metrics:
    """Follow the sine. The tracking error leaves out the start and the approach to the goal."""
    length_m = 7.5 if drive.trial.speed < 1.0 else 12.0
    drive.finish(drive.send(FollowPath, _sine(length_m)), 2.0 * length_m / drive.trial.speed)
    x = drive.trail[:, 0]
    scored = drive.trail[(x > 1.0) & (x < x.max() - (1.0 if drive.succeeded else 0.0))]
    return {
        'tracking_cm': 100.0 * _rms(steering.off_path(scored)),
        'localiser_cm': 100.0 * _rms(drive.robot.localiser_errors),
    }


def fault(drive: Drive, node_signal: signal.Signals | None) -> Metrics:
    """Measure how far the robot drives on once our node gets a signal, or else odometry stops."""
    drive.send(FollowPath, _sine(7.5))
    drive.wait(FAULT_AFTER_S)
    first, speed = len(drive.trail), drive.robot.base.twist.vx
    if node_signal:
        drive.stack.signal_our_node(node_signal)
    else:
        drive.robot.odometry_alive = False
    drive.wait(WATCH_FOR_S + (2.0 if drive.trial.managed else 0.0))
    # A robot that was not at speed, or still moves, has not shown a stop.
    drive.succeeded = speed > 0.9 * drive.trial.speed and abs(drive.robot.base.twist.vx) < 0.01
    return {'overrun_m': float(np.hypot(*np.diff(drive.trail[first:], axis=0).T).sum())}


def wall(drive: Drive) -> Metrics:
    """Measure how near the robot's rim comes to a wall that is not on the map."""
    drive.robot.walls.append((WALL_X_M - 3j, WALL_X_M + 3j))
    drive.wait(10.0, drive.send(FollowPath, _sine(7.5)).done)
    drive.wait(1.0)
    return {'clearance_m': WALL_X_M - ROBOT_RADIUS_M - float(drive.trail[:, 0].max())}


def safety_stop(drive: Drive) -> Metrics:
    """Score the predicted yaw in turns on the spot, before and after a hold during such a turn."""
    predictions: list[Odometry] = []
    drive.robot.create_subscription(Odometry, 'predicted/odom', predictions.append, 10)

    def turn(*angles: float) -> float:
        predictions.clear()
        for angle in angles:
            goal = Spin.Goal(target_yaw=angle, time_allowance=Duration(seconds=10).to_msg())
            drive.finish(drive.send(Spin, goal), 10.0)
            drive.wait(0.5)
        scored = list(predictions)
        drive.wait(0.1)  # The truth must reach the last prediction's stamp.
        return math.degrees(_rms(drive.robot.yaw_errors(scored))) if scored else math.nan

    drive.finish(drive.send(FollowPath, _sine(3.0)), 15.0)
    turn(1.5, -1.5)  # The node starts with nothing learned, so its first turns are no baseline.
    before = turn(1.5, -1.5)
    drive.robot.hold(SAFETY_STOP_S)
    turn(1.0)
    return {'before_deg': before, 'after_deg': turn(1.5, -1.5)}


def navigate(drive: Drive) -> Metrics:
    """Time NavigateToPose around an obstacle that is not on the map, with a turn at the goal."""
    drive.robot.walls += box(2.5, -1.0, 3.0, 0.5)
    result = drive.send(NavigateToPose, NavigateToPose.Goal(pose=_pose(6.0, 0.0, 0.5 * math.pi)))
    started = drive.robot.elapsed
    drive.finish(result, 45.0)
    return {'duration_s': drive.robot.elapsed - started}


SCENARIOS: dict[str, Callable[[Drive], Metrics]] = {
    'follow': follow,
    'node_killed': functools.partial(fault, node_signal=signal.SIGKILL),
    'node_frozen': functools.partial(fault, node_signal=signal.SIGSTOP),
    'odometry_lost': functools.partial(fault, node_signal=None),
    'wall': wall,
    'safety_stop': safety_stop,
    'navigate': navigate,
}


def run(trial: Trial, domain: int) -> Outcome:
    """Bring Nav2 up, play the trial's scenario, and end all that was started."""
    rclpy.init(domain_id=domain)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(rclpy.shutdown)
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        robot = Robot(
            START,
            latency=trial.latency,
            localiser=trial.localiser,
            publish_tf=trial.recipe != 'base',
            command_topic=trial.command_topic,
            seed=trial.seed,
        )
        executor = SingleThreadedExecutor()  # The events executor has crashed on sending a goal.
        executor.add_node(robot)
        cleanup.callback(executor.shutdown)
        stack = cleanup.enter_context(running(trial, domain, folder))
        drive = Drive(trial, robot, stack, executor)
        drive.require(lambda: stack.active, 'Nav2 to start')
        metrics = SCENARIOS[trial.scenario](drive)
        return Outcome(drive.succeeded, metrics, drive.trail, stack.log.read_text())


def _rms(values: Array | list[float]) -> float:
    return float(np.sqrt(np.mean(np.square(values)))) if len(values) else math.nan


def _pose(x: float, y: float, yaw: float) -> PoseStamped:
    message = PoseStamped(header=header(0, 'map'))
    message.pose.position.x, message.pose.position.y = x, y
    message.pose.orientation = from_yaw(yaw)
    return message


def _sine(length_m: float) -> Any:
    goal, xs = FollowPath.Goal(), np.arange(0.0, length_m, 0.05)
    goal.path.header = header(0, 'map')
    goal.path.poses = list(map(_pose, xs, *steering.path(xs)))
    return goal
