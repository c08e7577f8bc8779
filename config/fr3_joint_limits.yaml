# Franka Research 3, from libfranka's rate_limiting.h. Position and top speed limits come from the URDF.
# The robot faults above sqrt(2 * deceleration_limit * distance to the position limit) - velocity_offset.
# The offsets include libfranka's tolerance of 0.001 rad/s.
joint_limits:
  fr3_joint1: {max_acceleration: 9.999, max_jerk: 4999, deceleration_limit: 6.0, velocity_offset: 0.301}
  fr3_joint2: {max_acceleration: 9.999, max_jerk: 4999, deceleration_limit: 2.585, velocity_offset: 0.201}
  fr3_joint3: {max_acceleration: 9.999, max_jerk: 4999, deceleration_limit: 3.5, velocity_offset: 0.201}
  fr3_joint4: {max_acceleration: 9.999, max_jerk: 4999, deceleration_limit: 4.0, velocity_offset: 0.301}
  fr3_joint5: {max_acceleration: 9.999, max_jerk: 4999, deceleration_limit: 17.0, velocity_offset: 0.351}
  fr3_joint6: {max_acceleration: 9.999, max_jerk: 4999, deceleration_limit: 5.5, velocity_offset: 0.351}
  fr3_joint7: {max_acceleration: 9.999, max_jerk: 4999, deceleration_limit: 17.0, velocity_offset: 0.351}
