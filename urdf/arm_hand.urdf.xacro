<?xml version="1.0"?>
<!-- A 6-joint arm with a hand of five fingers, three joints each. The palm faces the tool's x axis. -->
<robot name="arm_hand" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="arm_parts.xacro"/>
  <link name="base_link">
    <xacro:solid z="0.02" colour="shell"><cylinder radius="0.1" length="0.04"/></xacro:solid>
  </link>
  <xacro:arm prefix="" parent="base_link" xyz="0 0 0.04"/>

  <joint name="palm_joint" type="fixed">
    <parent link="tool"/>
    <child link="palm"/>
  </joint>
  <link name="palm">
    <xacro:solid z="0.04" colour="trim"><box size="0.028 0.12 0.09"/></xacro:solid>
  </link>

  <xacro:macro name="finger" params="name xyz first second rpy:='0 0 0'">
    <xacro:segment name="${name}_spread" parent="palm" xyz="${xyz}" rpy="${rpy}" axis="1 0 0"
      lower="-0.35" upper="0.35" speed="4" start="0" end="0.012" radius="0.0105"/>
    <xacro:segment name="${name}_knuckle" parent="${name}_spread_link" xyz="0 0 0.02" axis="0 1 0"
      lower="-0.3" upper="1.5" speed="4" start="0.004" end="${first - 0.004}" radius="0.0095"/>
    <xacro:segment name="${name}_curl" parent="${name}_knuckle_link" xyz="0 0 ${first}" axis="0 1 0"
      lower="0.05" upper="1.7" speed="4" start="0.002" end="${second - 0.009}" radius="0.009" colour="trim"/>
    <xacro:frame name="${name}_tip" parent="${name}_curl_link" z="${second}"/>
  </xacro:macro>

  <xacro:finger name="thumb" xyz="0.005 0.065 0.02" rpy="-1.0 0 -0.5" first="0.05" second="0.045"/>
  <xacro:finger name="index" xyz="0 0.048 0.09" first="0.055" second="0.05"/>
  <xacro:finger name="middle" xyz="0 0.016 0.09" first="0.06" second="0.055"/>
  <xacro:finger name="ring" xyz="0 -0.016 0.09" first="0.055" second="0.05"/>
  <xacro:finger name="little" xyz="0 -0.048 0.09" first="0.045" second="0.042"/>
</robot>
