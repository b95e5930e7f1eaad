"""A small ROS graph for one test: a probe node, and the nodes and processes that it talks to."""

import contextlib
import itertools
import math
import subprocess
import time
import uuid
from pathlib import Path

import yaml
from ament_index_python import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist, TwistStamped
from nav_2d_msgs.msg import Pose2DStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from platform_motion_py.core.adapters.ros_layout import TRANSFORM, Flat, stamp_ns, xyzw
from platform_motion_py.core.math import quaternion
from platform_motion_py.ros import to_odometry, wire
from platform_motion_py.ros.conversions import header
from platform_motion_py.ros.node import PlatformMotionNode
from platform_motion_py.ros.running import make_executor

from support import motion

PATIENCE = 20.0  # s after which something that should happen has not
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
NAMESPACED = '-r', '/tf:=tf', '-r', '/tf_static:=tf_static'


def executable(name):
    return str(Path(get_package_prefix('platform_motion_py'), 'lib', 'platform_motion_py', name))


def odometry(t, *values, **fields):
    """Return an Odometry; the arguments are those of `motion.odometry`."""
    return to_odometry(motion.odometry(t, *values, **fields))


def twist(vx=0.0, omega=0.0, *, stamp=None):
    """Return a Twist, or a TwistStamped if a stamp is given."""
    message = Twist()
    message.linear.x, message.angular.z = float(vx), float(omega)
    if stamp is None:
        return message
    return TwistStamped(header=header(motion.ns(stamp), ''), twist=message)


def link(t, parent, child, x=0.0, y=0.0, yaw=0.0):
    place = x, y, 0, *quaternion.from_yaw(yaw)
    return wire.build(TRANSFORM, Flat(motion.ns(t), parent, child, place))


def tf(*links):
    return TFMessage(transforms=list(links))


def stamp(message):
    return stamp_ns(message.header) / 1e9


class Graph:
    """Everything lives in a namespace of its own, and runs only while the test waits."""

    def __init__(self, folder, *, events=True):
        self.namespace = f'/test_{uuid.uuid4().hex[:8]}'
        self._folder = folder
        self._executor = make_executor(events=events)
        self._cleanup = contextlib.ExitStack()
        self._publishers, self._clients = {}, {}
        self._reports = None
        self.probe = self.add(Node('probe', namespace=self.namespace))

    def close(self):
        self._executor.shutdown()
        self._cleanup.close()

    def add(self, node):
        self._cleanup.callback(node.destroy_node)
        self._executor.add_node(node)
        return node

    def options(self, *arguments, **parameters):
        """Return the ROS arguments for a node here, its parameters being in a YAML file."""
        path = self._folder / f'{uuid.uuid4().hex}.yaml'
        path.write_text(yaml.safe_dump({'/**': {'ros__parameters': parameters}}))
        given = ['--params-file', str(path)] if parameters else []
        return ['--ros-args', *arguments, '-r', f'__ns:={self.namespace}', *given]

    def start(self, *arguments, kind=PlatformMotionNode, **parameters):
        """Run our node in this process."""
        return self.add(kind(cli_args=self.options(*arguments, **parameters)))

    def other(self, name='other', **parameters):
        """Run somebody else's node in this process."""
        return self.add(Node(name, cli_args=self.options(**parameters)))

    def spawn(self, *arguments, program='platform_motion_node', flags=(), **parameters):
        """Run an executable of ours. What it prints goes to the test's own output."""
        command = [executable(program), *map(str, flags), *self.options(*arguments, **parameters)]
        return self.run(command)

    def run(self, command, **options):
        """Start a process that ends with the test."""
        process = self._cleanup.enter_context(subprocess.Popen(command, **options))
        self._cleanup.callback(process.kill)
        return process

    def spin(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0.0:
            self._executor.spin_until_future_complete(Future(), timeout_sec=max(left, 0.001))

    def until(self, condition):
        """Spin until the condition gives something true, and return that."""
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, 'waited in vain'
            self.spin(0.01)
        return result

    def listen(self, kind, topic, qos=1000):
        """Return a list that grows by each message, once a publisher has been found."""
        received = []
        subscription = self.probe.create_subscription(kind, topic, received.append, qos)
        self.until(lambda: self.probe.count_publishers(subscription.topic_name))
        return received

    def poses(self):
        return self.listen(Pose2DStamped, 'predicted/pose_stamped')

    def fresh(self, received, count=1):
        """Wait for so many more messages, and return the last."""
        wanted = len(received) + count
        self.until(lambda: len(received) >= wanted)
        return received[-1]

    def publisher(self, kind, topic, qos=10):
        """Return the probe's publisher on a topic, once somebody subscribes."""
        if topic not in self._publishers:
            publisher = self._publishers[topic] = self.probe.create_publisher(kind, topic, qos)
            self.until(publisher.get_subscription_count)
        return self._publishers[topic]

    def send(self, topic, message):
        self.publisher(type(message), topic).publish(message)
        self.spin(0.05)

    def now(self):
        return self.probe.get_clock().now().nanoseconds / 1e9

    def set_clock(self, node, t):
        self.send('/clock', Clock(clock=header(motion.ns(t), '').stamp))
        self.until(lambda: node.get_clock().now().nanoseconds == motion.ns(t))

    def drive(self, speed=0.5, *, latency=0.1, qos=10, topic='odom', **fields):
        """Keep publishing a robot that drives along x, and return its true x by time."""
        publisher, start = self.publisher(Odometry, topic, qos), self.now()

        def publish():
            t = self.now() - latency
            publisher.publish(odometry(t, speed * (t - start), vx=speed, **fields))

        self.driver = self.probe.create_timer(0.02, publish)
        return lambda t: speed * (t - start)

    def keep(self, topic, make, period=0.02, latency=0.0):
        """Keep publishing `make(t)`, so long after `t`, and return the timer that does."""
        publisher = self.publisher(type(make(self.now())), topic)
        return self.probe.create_timer(
            period, lambda: publisher.publish(make(self.now() - latency))
        )

    def tick(self, node, message, t, topic='odom'):
        """Deliver a message just before the simulated time `t`, and let the node tick at `t`."""
        self.set_clock(node, t - 0.05)
        self.send(topic, message)
        self.set_clock(node, t)

    def at(self, received, t):
        """Wait for the message that is stamped `t`."""
        return self.until(lambda: next((m for m in received if abs(stamp(m) - t) < 1e-7), None))

    def call(self, kind, service, request):
        new = service not in self._clients
        if new:
            self._clients[service] = self.probe.create_client(kind, service)
        client = self._clients[service]
        self.until(client.service_is_ready)
        self.spin(0.3 * new)  # A server drops its answer to a client that it has yet to discover.
        response = client.call_async(request)
        self.until(response.done)
        return response.result()

    def set(self, node='platform_motion', **values):
        """Set parameters through the service, as one request, and return the result."""
        request = SetParametersAtomically.Request(parameters=parameter_messages(**values))
        return self.call(
            SetParametersAtomically, f'{node}/set_parameters_atomically', request
        ).result

    def report(self, containing='', level=None):
        """Wait for a diagnostic that has this text; return its message and its values.

        A busy machine may always cause the warning of a low rate, so it is left out unless named.
        """
        if self._reports is None:
            self._reports = self.listen(DiagnosticArray, '/diagnostics')
        self._reports.clear()
        ours = f'{self.namespace}/platform_motion'

        def found():
            statuses = (status for report in self._reports for status in report.status)
            for status in (s for s in statuses if s.hardware_id == ours):
                values = {item.key: item.value for item in status.values}
                message, actual = status.message, status.level
                if 'short of the rate' not in containing:
                    message = '; '.join(p for p in message.split('; ') if 'of the rate' not in p)
                if not message:
                    message, actual = 'predicting', DiagnosticStatus.OK
                if containing in f'{message} {values}' and level in (None, actual):
                    return message, values
            return None

        return self.until(found)


def parameter_messages(**values):
    return [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]


def planar(pose):
    """Return (x, y, yaw) of a geometry_msgs/Pose."""
    return pose.position.x, pose.position.y, quaternion.yaw_of(xyzw(pose.orientation))


def increasing(messages):
    return all(stamp_ns(a.header) < stamp_ns(b.header) for a, b in itertools.pairwise(messages))


def max_error(poses, truth):
    """Return the largest error in x among Pose2DStamped messages; NaN counts as infinite."""
    errors = [abs(pose.pose.x - truth(stamp(pose))) for pose in poses]
    return max(math.inf if math.isnan(error) else error for error in errors)
