<?xml version="1.0"?>
<package format="3">
  <name>ros_dls_ik</name>
  <version>0.2.0</version>
  <description>Real-time damped least squares servoing for robot arms in ROS 2</description>
  <maintainer email="maintainers@example.invalid">The ros_dls_ik maintainers</maintainer>
  <license>Apache-2.0</license>

  <build_depend>python3-venv</build_depend>

  <exec_depend>action_msgs</exec_depend>
  <exec_depend>coal</exec_depend>
  <!-- For jogs, the actions and the trajectory controller's setpoint. The servo runs without it. -->
  <exec_depend>control_msgs</exec_depend>
  <exec_depend>controller_manager_msgs</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>joy</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <!-- For MoveIt's planning scene. The servo runs without it. -->
  <exec_depend>moveit_msgs</exec_depend>
  <!-- For a mobile base's odometry. The servo runs without it. -->
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>pinocchio</exec_depend>
  <exec_depend>python3-bs4</exec_depend>
  <!-- Ubuntu 24.04 has no Numba, and that of 22.04 is too old. There the README's install takes it from PyPI. -->
  <exec_depend condition="$ROS_DISTRO != humble and $ROS_DISTRO != jazzy and $ROS_DISTRO != kilted">python3-numba</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>unique_identifier_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <exec_depend>xacro</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-matplotlib</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>python3-tqdm</test_depend>
  <test_depend>rosgraph_msgs</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
