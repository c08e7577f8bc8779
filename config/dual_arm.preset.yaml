urdf: dual_arm.urdf.xacro
tip: [left_tool, right_tool]
home:
  left_shoulder_pan: 0.0
  left_shoulder_lift: 0.2
  left_elbow: 1.4
  left_forearm_roll: 0.0
  left_wrist_pitch: 0.9
  left_wrist_roll: 0.0
  right_shoulder_pan: 0.0
  right_shoulder_lift: 0.2
  right_elbow: 1.4
  right_forearm_roll: 0.0
  right_wrist_pitch: 0.9
  right_wrist_roll: 0.0
limits:
  left_shoulder_pan: {max_acceleration: 10, max_jerk: 5000}
  left_shoulder_lift: {max_acceleration: 10, max_jerk: 5000}
  left_elbow: {max_acceleration: 10, max_jerk: 5000}
  left_forearm_roll: {max_acceleration: 10, max_jerk: 5000}
  left_wrist_pitch: {max_acceleration: 10, max_jerk: 5000}
  left_wrist_roll: {max_acceleration: 10, max_jerk: 5000}
  right_shoulder_pan: {max_acceleration: 10, max_jerk: 5000}
  right_shoulder_lift: {max_acceleration: 10, max_jerk: 5000}
  right_elbow: {max_acceleration: 10, max_jerk: 5000}
  right_forearm_roll: {max_acceleration: 10, max_jerk: 5000}
  right_wrist_pitch: {max_acceleration: 10, max_jerk: 5000}
  right_wrist_roll: {max_acceleration: 10, max_jerk: 5000}
