<?xml version="1.0"?>
<!-- Two independent 6-joint arms on one torso. -->
<robot name="dual_arm" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="arm_parts.xacro"/>
  <link name="torso">
    <xacro:solid z="0.22" colour="trim"><box size="0.18 0.22 0.44"/></xacro:solid>
    <xacro:solid z="0.47" colour="shell"><box size="0.16 0.74 0.06"/></xacro:solid>
  </link>
  <xacro:arm prefix="left_" parent="torso" xyz="0 0.29 0.5"/>
  <xacro:arm prefix="right_" parent="torso" xyz="0 -0.29 0.5"/>
</robot>
