<?xml version="1.0"?>
<!-- The textbook planar arm: two links of 1 m that turn about z. -->
<robot name="2r">
  <material name="shell"><color rgba="0.92 0.92 0.94 1"/></material>
  <material name="trim"><color rgba="0.25 0.27 0.31 1"/></material>
  <link name="base_link">
    <visual><origin xyz="0 0 -0.06" rpy="0 0 0"/><geometry><cylinder radius="0.08" length="0.12"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0 -0.12"/><geometry><sphere radius="0.08"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.08"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 0 -0.06" rpy="0 0 0"/><geometry><cylinder radius="0.08" length="0.12"/></geometry></collision>
    <collision><origin xyz="0 0 -0.12"/><geometry><sphere radius="0.08"/></geometry></collision>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.08"/></geometry></collision>
  </link>
  <joint name="joint1" type="revolute">
    <parent link="base_link"/>
    <child link="link1"/>
    <origin xyz="0 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.1" upper="3.1" velocity="2" effort="100"/>
  </joint>
  <link name="link1">
    <visual><origin xyz="0.5 0 0" rpy="0 1.5707963267948966 0"/><geometry><cylinder radius="0.05" length="1"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.05"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="1 0 0"/><geometry><sphere radius="0.05"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.5 0 0" rpy="0 1.5707963267948966 0"/><geometry><cylinder radius="0.05" length="1"/></geometry></collision>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.05"/></geometry></collision>
    <collision><origin xyz="1 0 0"/><geometry><sphere radius="0.05"/></geometry></collision>
  </link>
  <joint name="joint2" type="revolute">
    <parent link="link1"/>
    <child link="link2"/>
    <origin xyz="1 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.1" upper="3.1" velocity="2" effort="100"/>
  </joint>
  <link name="link2">
    <visual><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.065" length="0.06"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0 -0.03"/><geometry><sphere radius="0.065"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0 0.03"/><geometry><sphere radius="0.065"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.065" length="0.06"/></geometry></collision>
    <collision><origin xyz="0 0 -0.03"/><geometry><sphere radius="0.065"/></geometry></collision>
    <collision><origin xyz="0 0 0.03"/><geometry><sphere radius="0.065"/></geometry></collision>
    <visual><origin xyz="0.5 0 0" rpy="0 1.5707963267948966 0"/><geometry><cylinder radius="0.04" length="1"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.04"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="1 0 0"/><geometry><sphere radius="0.04"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.5 0 0" rpy="0 1.5707963267948966 0"/><geometry><cylinder radius="0.04" length="1"/></geometry></collision>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.04"/></geometry></collision>
    <collision><origin xyz="1 0 0"/><geometry><sphere radius="0.04"/></geometry></collision>
  </link>
  <joint name="tip_joint" type="fixed">
    <parent link="link2"/>
    <child link="tip"/>
    <origin xyz="1 0 0" rpy="0 0 0"/>
  </joint>
  <link name="tip"/>
</robot>
