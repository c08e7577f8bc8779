urdf: mobile.urdf.xacro
mobile: differential
base: base_link
tip: tool
home:
  shoulder_pan: 0.0
  shoulder_lift: 0.2
  elbow: 1.4
  forearm_roll: 0.0
  wrist_pitch: 0.9
  wrist_roll: 0.0
limits:
  base_x: {max_velocity: 0.6, max_acceleration: 1.2}
  base_y: {max_velocity: 0.6, max_acceleration: 1.2}
  base_yaw: {max_velocity: 1.2, max_acceleration: 2.4}
  shoulder_pan: {max_acceleration: 10, max_jerk: 5000}
  shoulder_lift: {max_acceleration: 10, max_jerk: 5000}
  elbow: {max_acceleration: 10, max_jerk: 5000}
  forearm_roll: {max_acceleration: 10, max_jerk: 5000}
  wrist_pitch: {max_acceleration: 10, max_jerk: 5000}
  wrist_roll: {max_acceleration: 10, max_jerk: 5000}
