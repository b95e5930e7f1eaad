<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>platform_motion_py</name>
  <version>0.4.0</version>
  <description>Predicts where a mobile robot is now from odometry that arrives late.</description>
  <maintainer email="maintainers@example.invalid">The platform_motion_py maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>base2d_kinematics_msgs</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pyproj</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>

  <!-- The node runs without these, and without ackermann_msgs, which only cars need. -->
  <exec_depend>bondpy</exec_depend>
  <exec_depend condition="$ROS_DISTRO != rolling">nav_2d_msgs</exec_depend>
  <exec_depend>platform_motion_msgs</exec_depend>

  <!-- For the offline commands and the demo. The node imports none of these. Bags need
       rosbags and mcap too, which only pip has; a pip key here would stop a release. -->
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>

  <test_depend>ament_index_python</test_depend>
  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>ros2launch</test_depend>
  <test_depend>ros2lifecycle</test_depend>
  <test_depend>ros2param</test_depend>
  <test_depend>ros2run</test_depend>
  <test_depend>ros2service</test_depend>
  <test_depend>ros2topic</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
