<?xml version="1.0"?>
<!-- A 6-joint arm on a cart with two driven wheels. base_link is on the ground, midway between them. -->
<robot name="mobile" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="arm_parts.xacro"/>
  <material name="paint"><color rgba="0.16 0.45 0.72 1"/></material>
  <material name="rubber"><color rgba="0.11 0.12 0.14 1"/></material>
  <material name="lamp"><color rgba="1 0.93 0.66 1"/></material>

  <!-- Only for the eye. It lies within the collision shapes. -->
  <xacro:macro name="look" params="xyz colour rpy:='0 0 0' *shape">
    <visual>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <geometry><xacro:insert_block name="shape"/></geometry>
      <material name="${colour}"/>
    </visual>
  </xacro:macro>

  <!-- A box with round corners. -->
  <xacro:macro name="slab" params="z height colour x:=0.2 y:=0.12 radius:=0.07">
    <xacro:look xyz="0 0 ${z}" colour="${colour}"><box size="${2 * (x + radius)} ${2 * y} ${height}"/></xacro:look>
    <xacro:look xyz="0 0 ${z}" colour="${colour}"><box size="${2 * x} ${2 * (y + radius)} ${height}"/></xacro:look>
    <xacro:look xyz="${x} ${y} ${z}" colour="${colour}"><cylinder radius="${radius}" length="${height}"/></xacro:look>
    <xacro:look xyz="${x} ${-y} ${z}" colour="${colour}"><cylinder radius="${radius}" length="${height}"/></xacro:look>
    <xacro:look xyz="${-x} ${y} ${z}" colour="${colour}"><cylinder radius="${radius}" length="${height}"/></xacro:look>
    <xacro:look xyz="${-x} ${-y} ${z}" colour="${colour}"><cylinder radius="${radius}" length="${height}"/></xacro:look>
  </xacro:macro>

  <!-- The wheels are part of base_link, so that they need no joint states. -->
  <xacro:macro name="wheel" params="y">
    <xacro:look xyz="0 ${y} 0.11" rpy="${pi / 2} 0 0" colour="rubber"><cylinder radius="0.11" length="0.044"/></xacro:look>
    <xacro:look xyz="0 ${y} 0.11" rpy="${pi / 2} 0 0" colour="shell"><cylinder radius="0.072" length="0.048"/></xacro:look>
    <xacro:look xyz="0 ${y} 0.11" rpy="${pi / 2} 0 0" colour="trim"><cylinder radius="0.024" length="0.052"/></xacro:look>
  </xacro:macro>

  <link name="base_link">
    <xacro:slab z="0.075" height="0.05" radius="0.078" colour="trim"/>
    <xacro:slab z="0.17" height="0.14" colour="paint"/>
    <xacro:slab z="0.25" height="0.02" radius="0.074" colour="shell"/>
    <xacro:wheel y="0.222"/>
    <xacro:wheel y="-0.222"/>
    <xacro:look xyz="0.2 0 0.04" colour="rubber"><sphere radius="0.04"/></xacro:look>
    <xacro:look xyz="-0.2 0 0.04" colour="rubber"><sphere radius="0.04"/></xacro:look>
    <xacro:look xyz="0.27 0.08 0.19" colour="lamp"><box size="0.008 0.06 0.022"/></xacro:look>
    <xacro:look xyz="0.27 -0.08 0.19" colour="lamp"><box size="0.008 0.06 0.022"/></xacro:look>
    <collision>
      <origin xyz="0 0 0.13"/>
      <geometry><box size="0.556 0.396 0.26"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.11" rpy="${pi / 2} 0 0"/>
      <geometry><cylinder radius="0.11" length="0.496"/></geometry>
    </collision>
  </link>

  <joint name="pedestal_joint" type="fixed">
    <parent link="base_link"/>
    <child link="pedestal"/>
    <origin xyz="0.1 0 0.26"/>
  </joint>
  <link name="pedestal">
    <xacro:solid z="0.04" colour="shell"><cylinder radius="0.08" length="0.08"/></xacro:solid>
  </link>
  <xacro:arm prefix="" parent="pedestal" xyz="0 0 0.08"/>
</robot>
