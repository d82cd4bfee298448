<?xml version="1.0"?>
<package format="3">
  <name>control_msgs</name>
  <version>0.0.0</version>
  <description>The wire format of the gripper action, for installs without ROS, where no wheel provides it.</description>
  <maintainer email="maintainers@users.noreply.tactilemanipulation.example">tactile_manipulation maintainers</maintainer>
  <license>Apache-2.0</license>
  <export><build_type>ament_cmake</build_type></export>
</package>
