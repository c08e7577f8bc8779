<?xml version="1.0"?>
<!-- Franka Panda with its hand. Kinematics and limits are the published ones; the capsules are approximate. -->
<robot name="panda">
  <material name="shell"><color rgba="0.92 0.92 0.94 1"/></material>
  <material name="trim"><color rgba="0.25 0.27 0.31 1"/></material>
  <link name="panda_link0">
    <visual><origin xyz="-0.03 0 0.08" rpy="0 1.5707963267948966 0"/><geometry><cylinder radius="0.08" length="0.06"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="-0.06 0 0.08"/><geometry><sphere radius="0.08"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0 0.08"/><geometry><sphere radius="0.08"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="-0.03 0 0.08" rpy="0 1.5707963267948966 0"/><geometry><cylinder radius="0.08" length="0.06"/></geometry></collision>
    <collision><origin xyz="-0.06 0 0.08"/><geometry><sphere radius="0.08"/></geometry></collision>
    <collision><origin xyz="0 0 0.08"/><geometry><sphere radius="0.08"/></geometry></collision>
  </link>
  <joint name="panda_joint1" type="revolute">
    <parent link="panda_link0"/>
    <child link="panda_link1"/>
    <origin xyz="0 0 0.333" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" velocity="2.175" effort="87"/>
  </joint>
  <link name="panda_link1">
    <visual><origin xyz="0 0 -0.085" rpy="0 0 0"/><geometry><cylinder radius="0.065" length="0.17"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 -0.17"/><geometry><sphere radius="0.065"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.065"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.085" rpy="0 0 0"/><geometry><cylinder radius="0.065" length="0.17"/></geometry></collision>
    <collision><origin xyz="0 0 -0.17"/><geometry><sphere radius="0.065"/></geometry></collision>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.065"/></geometry></collision>
  </link>
  <joint name="panda_joint2" type="revolute">
    <parent link="panda_link1"/>
    <child link="panda_link2"/>
    <origin xyz="0 0 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.7628" upper="1.7628" velocity="2.175" effort="87"/>
  </joint>
  <link name="panda_link2">
    <visual><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.068" length="0.1"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0 -0.05"/><geometry><sphere radius="0.068"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0 0.05"/><geometry><sphere radius="0.068"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.068" length="0.1"/></geometry></collision>
    <collision><origin xyz="0 0 -0.05"/><geometry><sphere radius="0.068"/></geometry></collision>
    <collision><origin xyz="0 0 0.05"/><geometry><sphere radius="0.068"/></geometry></collision>
    <visual><origin xyz="0 -0.095 0" rpy="0 1.5707963267948966 -1.5707963267948966"/><geometry><cylinder radius="0.06" length="0.13"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 -0.03 0"/><geometry><sphere radius="0.06"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 -0.16 0"/><geometry><sphere radius="0.06"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 -0.095 0" rpy="0 1.5707963267948966 -1.5707963267948966"/><geometry><cylinder radius="0.06" length="0.13"/></geometry></collision>
    <collision><origin xyz="0 -0.03 0"/><geometry><sphere radius="0.06"/></geometry></collision>
    <collision><origin xyz="0 -0.16 0"/><geometry><sphere radius="0.06"/></geometry></collision>
  </link>
  <joint name="panda_joint3" type="revolute">
    <parent link="panda_link2"/>
    <child link="panda_link3"/>
    <origin xyz="0 -0.316 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" velocity="2.175" effort="87"/>
  </joint>
  <link name="panda_link3">
    <visual><origin xyz="0.015 0 -0.095" rpy="0 0.321751 0"/><geometry><cylinder radius="0.06" length="0.0948683"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 -0.14"/><geometry><sphere radius="0.06"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.03 0 -0.05"/><geometry><sphere radius="0.06"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.015 0 -0.095" rpy="0 0.321751 0"/><geometry><cylinder radius="0.06" length="0.0948683"/></geometry></collision>
    <collision><origin xyz="0 0 -0.14"/><geometry><sphere radius="0.06"/></geometry></collision>
    <collision><origin xyz="0.03 0 -0.05"/><geometry><sphere radius="0.06"/></geometry></collision>
    <visual><origin xyz="0.0825 0 0" rpy="0 1.5707963267948966 1.5707963267948966"/><geometry><cylinder radius="0.06" length="0.09"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0.0825 -0.045 0"/><geometry><sphere radius="0.06"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0.0825 0.045 0"/><geometry><sphere radius="0.06"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0.0825 0 0" rpy="0 1.5707963267948966 1.5707963267948966"/><geometry><cylinder radius="0.06" length="0.09"/></geometry></collision>
    <collision><origin xyz="0.0825 -0.045 0"/><geometry><sphere radius="0.06"/></geometry></collision>
    <collision><origin xyz="0.0825 0.045 0"/><geometry><sphere radius="0.06"/></geometry></collision>
  </link>
  <joint name="panda_joint4" type="revolute">
    <parent link="panda_link3"/>
    <child link="panda_link4"/>
    <origin xyz="0.0825 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.0718" upper="-0.0698" velocity="2.175" effort="87"/>
  </joint>
  <link name="panda_link4">
    <visual><origin xyz="-0.05125 0.065 0" rpy="0 1.5707963267948966 2.17778"/><geometry><cylinder radius="0.058" length="0.109573"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="-0.02 0.02 0"/><geometry><sphere radius="0.058"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="-0.0825 0.11 0"/><geometry><sphere radius="0.058"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.05125 0.065 0" rpy="0 1.5707963267948966 2.17778"/><geometry><cylinder radius="0.058" length="0.109573"/></geometry></collision>
    <collision><origin xyz="-0.02 0.02 0"/><geometry><sphere radius="0.058"/></geometry></collision>
    <collision><origin xyz="-0.0825 0.11 0"/><geometry><sphere radius="0.058"/></geometry></collision>
  </link>
  <joint name="panda_joint5" type="revolute">
    <parent link="panda_link4"/>
    <child link="panda_link5"/>
    <origin xyz="-0.0825 0.384 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" velocity="2.61" effort="12"/>
  </joint>
  <link name="panda_link5">
    <visual><origin xyz="0 0.03 -0.135" rpy="0 0.255182 1.5707963267948966"/><geometry><cylinder radius="0.055" length="0.237697"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 -0.25"/><geometry><sphere radius="0.055"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.06 -0.02"/><geometry><sphere radius="0.055"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0.03 -0.135" rpy="0 0.255182 1.5707963267948966"/><geometry><cylinder radius="0.055" length="0.237697"/></geometry></collision>
    <collision><origin xyz="0 0 -0.25"/><geometry><sphere radius="0.055"/></geometry></collision>
    <collision><origin xyz="0 0.06 -0.02"/><geometry><sphere radius="0.055"/></geometry></collision>
  </link>
  <joint name="panda_joint6" type="revolute">
    <parent link="panda_link5"/>
    <child link="panda_link6"/>
    <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-0.0175" upper="3.7525" velocity="2.61" effort="12"/>
  </joint>
  <link name="panda_link6">
    <visual><origin xyz="0.044 0 0" rpy="0 1.5707963267948966 0"/><geometry><cylinder radius="0.052" length="0.088"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.052"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0.088 0 0"/><geometry><sphere radius="0.052"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0.044 0 0" rpy="0 1.5707963267948966 0"/><geometry><cylinder radius="0.052" length="0.088"/></geometry></collision>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.052"/></geometry></collision>
    <collision><origin xyz="0.088 0 0"/><geometry><sphere radius="0.052"/></geometry></collision>
  </link>
  <joint name="panda_joint7" type="revolute">
    <parent link="panda_link6"/>
    <child link="panda_link7"/>
    <origin xyz="0.088 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" velocity="2.61" effort="12"/>
  </joint>
  <link name="panda_link7">
    <visual><origin xyz="0 0 0.0175" rpy="0 0 0"/><geometry><cylinder radius="0.046" length="0.095"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 -0.03"/><geometry><sphere radius="0.046"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0.065"/><geometry><sphere radius="0.046"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.0175" rpy="0 0 0"/><geometry><cylinder radius="0.046" length="0.095"/></geometry></collision>
    <collision><origin xyz="0 0 -0.03"/><geometry><sphere radius="0.046"/></geometry></collision>
    <collision><origin xyz="0 0 0.065"/><geometry><sphere radius="0.046"/></geometry></collision>
  </link>
  <joint name="panda_joint8" type="fixed">
    <parent link="panda_link7"/>
    <child link="panda_link8"/>
    <origin xyz="0 0 0.107" rpy="0 0 0"/>
  </joint>
  <link name="panda_link8"/>
  <joint name="panda_hand_joint" type="fixed">
    <parent link="panda_link8"/>
    <child link="panda_hand"/>
    <origin xyz="0 0 0" rpy="0 0 -0.7853981633974483"/>
  </joint>
  <link name="panda_hand">
    <visual><origin xyz="0 0 0.03" rpy="0 1.5707963267948966 1.5707963267948966"/><geometry><cylinder radius="0.035" length="0.14"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 -0.07 0.03"/><geometry><sphere radius="0.035"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.07 0.03"/><geometry><sphere radius="0.035"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.03" rpy="0 1.5707963267948966 1.5707963267948966"/><geometry><cylinder radius="0.035" length="0.14"/></geometry></collision>
    <collision><origin xyz="0 -0.07 0.03"/><geometry><sphere radius="0.035"/></geometry></collision>
    <collision><origin xyz="0 0.07 0.03"/><geometry><sphere radius="0.035"/></geometry></collision>
  </link>
  <joint name="panda_hand_tcp_joint" type="fixed">
    <parent link="panda_hand"/>
    <child link="panda_hand_tcp"/>
    <origin xyz="0 0 0.1034" rpy="0 0 0"/>
  </joint>
  <link name="panda_hand_tcp"/>
  <joint name="panda_finger_joint1" type="prismatic">
    <parent link="panda_hand"/>
    <child link="panda_leftfinger"/>
    <origin xyz="0 0 0.0584" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" velocity="0.2" effort="100"/>
  </joint>
  <link name="panda_leftfinger">
    <visual><origin xyz="0 0.012 0.026" rpy="0 0 0"/><geometry><cylinder radius="0.012" length="0.032"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0.012 0.01"/><geometry><sphere radius="0.012"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0.012 0.042"/><geometry><sphere radius="0.012"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 0.012 0.026" rpy="0 0 0"/><geometry><cylinder radius="0.012" length="0.032"/></geometry></collision>
    <collision><origin xyz="0 0.012 0.01"/><geometry><sphere radius="0.012"/></geometry></collision>
    <collision><origin xyz="0 0.012 0.042"/><geometry><sphere radius="0.012"/></geometry></collision>
  </link>
  <joint name="panda_finger_joint2" type="prismatic">
    <parent link="panda_hand"/>
    <child link="panda_rightfinger"/>
    <origin xyz="0 0 0.0584" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.04" velocity="0.2" effort="100"/>
    <mimic joint="panda_finger_joint1"/>
  </joint>
  <link name="panda_rightfinger">
    <visual><origin xyz="0 -0.012 0.026" rpy="0 0 0"/><geometry><cylinder radius="0.012" length="0.032"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 -0.012 0.01"/><geometry><sphere radius="0.012"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 -0.012 0.042"/><geometry><sphere radius="0.012"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 -0.012 0.026" rpy="0 0 0"/><geometry><cylinder radius="0.012" length="0.032"/></geometry></collision>
    <collision><origin xyz="0 -0.012 0.01"/><geometry><sphere radius="0.012"/></geometry></collision>
    <collision><origin xyz="0 -0.012 0.042"/><geometry><sphere radius="0.012"/></geometry></collision>
  </link>
</robot>
