"""The node as a plain client of Fast DDS's discovery server, which runs on loopback."""

import os
import socket
import subprocess
import sys

import pytest
from rclpy.utilities import get_rmw_implementation_identifier

from support.graph import PATIENCE, executable

pytestmark = pytest.mark.skipif(
    'fastrtps' not in get_rmw_implementation_identifier(), reason='needs Fast DDS'
)

PROFILE = """<?xml version="1.0" encoding="UTF-8" ?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors><transport_descriptor>
    <transport_id>loopback</transport_id>
    <type>UDPv4</type>
    <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
  </transport_descriptor></transport_descriptors>
  <participant profile_name="test" is_default_profile="true"><rtps>
    <userTransports><transport_id>loopback</transport_id></userTransports>
    <useBuiltinTransports>false</useBuiltinTransports>
    {role}
  </rtps></participant>
</profiles>
"""
# Clients expect this prefix of the first server in ROS_DISCOVERY_SERVER.
AS_SERVER = """
    <prefix>44.53.00.5f.45.50.52.4f.53.49.4d.41</prefix>
    <builtin>
      <discovery_config><discoveryProtocol>SERVER</discoveryProtocol></discovery_config>
      <metatrafficUnicastLocatorList>
        <locator><udpv4><address>127.0.0.1</address><port>{port}</port></udpv4></locator>
      </metatrafficUnicastLocatorList>
    </builtin>
"""
SERVER = "import rclpy; rclpy.init(); rclpy.spin(rclpy.create_node('server'))"
ROBOT = """
import rclpy
from geometry_msgs.msg import PoseStamped, TwistStamped

rclpy.init()
node = rclpy.create_node('robot')
topics = [node.create_publisher(TwistStamped, 'cmd_vel', 1)]
topics.append(node.create_publisher(PoseStamped, 'pose', 1))
while not all(topic.get_subscription_count() for topic in topics):
    rclpy.spin_once(node, timeout_sec=0.1)
"""


def environment(path, role):
    """Return variables under which our profile keeps to loopback, in place of ROS's settings."""
    path.write_text(PROFILE.format(role=role))
    return os.environ | {
        'FASTRTPS_DEFAULT_PROFILES_FILE': str(path),
        'ROS_AUTOMATIC_DISCOVERY_RANGE': 'SYSTEM_DEFAULT',
        'ROS_LOCALHOST_ONLY': '0',
    }


def test_the_commands_and_the_pose_are_found_through_the_server(graph, tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(('127.0.0.1', 0))
        port = free.getsockname()[1]
    server = environment(tmp_path / 'server.xml', AS_SERVER.format(port=port))
    client = environment(tmp_path / 'client.xml', '')
    client |= {'ROS_DISCOVERY_SERVER': f'127.0.0.1:{port}', 'ROS_SUPER_CLIENT': 'False'}
    graph.run([sys.executable, '-c', SERVER], env=server)
    graph.run([executable('platform_motion_node'), *graph.options(use_pose=True)], env=client)
    robot = [sys.executable, '-c', ROBOT, *graph.options()]
    subprocess.run(robot, env=client, timeout=PATIENCE, check=True)
    assert not graph.probe.count_subscribers(f'{graph.namespace}/odom')  # It needs the server.
