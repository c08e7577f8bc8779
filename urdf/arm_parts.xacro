<?xml version="1.0"?>
<!-- A made-up 6-joint arm with a spherical wrist, and the parts that it is built from. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <material name="shell"><color rgba="0.92 0.92 0.94 1"/></material>
  <material name="trim"><color rgba="0.25 0.27 0.31 1"/></material>

  <xacro:macro name="solid" params="z colour *shape">
    <visual>
      <origin xyz="0 0 ${z}"/>
      <geometry><xacro:insert_block name="shape"/></geometry>
      <material name="${colour}"/>
    </visual>
    <collision>
      <origin xyz="0 0 ${z}"/>
      <geometry><xacro:insert_block name="shape"/></geometry>
    </collision>
  </xacro:macro>

  <!-- A capsule along z. -->
  <xacro:macro name="rod" params="start end radius colour">
    <xacro:solid z="${(start + end) / 2}" colour="${colour}"><cylinder radius="${radius}" length="${end - start}"/></xacro:solid>
    <xacro:solid z="${start}" colour="${colour}"><sphere radius="${radius}"/></xacro:solid>
    <xacro:solid z="${end}" colour="${colour}"><sphere radius="${radius}"/></xacro:solid>
  </xacro:macro>

  <!-- A revolute joint, and its link NAME_link. -->
  <xacro:macro name="segment" params="name parent xyz axis lower upper speed start end radius colour:=shell rpy:='0 0 0'">
    <joint name="${name}" type="revolute">
      <parent link="${parent}"/>
      <child link="${name}_link"/>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <axis xyz="${axis}"/>
      <limit lower="${lower}" upper="${upper}" velocity="${speed}" effort="50"/>
    </joint>
    <link name="${name}_link"><xacro:rod start="${start}" end="${end}" radius="${radius}" colour="${colour}"/></link>
  </xacro:macro>

  <xacro:macro name="frame" params="name parent z">
    <joint name="${name}_joint" type="fixed">
      <parent link="${parent}"/>
      <child link="${name}"/>
      <origin xyz="0 0 ${z}"/>
    </joint>
    <link name="${name}"/>
  </xacro:macro>

  <xacro:macro name="arm" params="prefix parent xyz">
    <xacro:segment name="${prefix}shoulder_pan" parent="${parent}" xyz="${xyz}" axis="0 0 1"
      lower="-3" upper="3" speed="2" start="0.04" end="0.15" radius="0.058" colour="trim"/>
    <xacro:segment name="${prefix}shoulder_lift" parent="${prefix}shoulder_pan_link" xyz="0 0 0.15" axis="0 1 0"
      lower="-1.9" upper="1.9" speed="2" start="0.04" end="0.38" radius="0.048"/>
    <xacro:segment name="${prefix}elbow" parent="${prefix}shoulder_lift_link" xyz="0 0 0.4" axis="0 1 0"
      lower="-2.5" upper="2.5" speed="2.5" start="0" end="0.15" radius="0.05" colour="trim"/>
    <xacro:segment name="${prefix}forearm_roll" parent="${prefix}elbow_link" xyz="0 0 0.15" axis="0 0 1"
      lower="-3" upper="3" speed="3" start="0.04" end="0.15" radius="0.036"/>
    <xacro:segment name="${prefix}wrist_pitch" parent="${prefix}forearm_roll_link" xyz="0 0 0.2" axis="0 1 0"
      lower="-2" upper="2" speed="3" start="-0.01" end="0.045" radius="0.036" colour="trim"/>
    <xacro:segment name="${prefix}wrist_roll" parent="${prefix}wrist_pitch_link" xyz="0 0 0.08" axis="0 0 1"
      lower="-3" upper="3" speed="3" start="0.005" end="0.02" radius="0.026"/>
    <xacro:frame name="${prefix}tool" parent="${prefix}wrist_roll_link" z="0.05"/>
  </xacro:macro>
</robot>
