# Franka's published limits, and its "ready" posture.
urdf: panda.urdf
srdf: panda.srdf
base: panda_link0
tip: panda_hand_tcp
home:
  panda_joint1: 0.0
  panda_joint2: -0.7853981633974483
  panda_joint3: 0.0
  panda_joint4: -2.356194490192345
  panda_joint5: 0.0
  panda_joint6: 1.5707963267948966
  panda_joint7: 0.7853981633974483
limits:
  panda_joint1: {max_acceleration: 15, max_jerk: 7500}
  panda_joint2: {max_acceleration: 7.5, max_jerk: 3750}
  panda_joint3: {max_acceleration: 10, max_jerk: 5000}
  panda_joint4: {max_acceleration: 12.5, max_jerk: 6250}
  panda_joint5: {max_acceleration: 15, max_jerk: 7500}
  panda_joint6: {max_acceleration: 20, max_jerk: 10000}
  panda_joint7: {max_acceleration: 20, max_jerk: 10000}
