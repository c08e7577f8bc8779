urdf: arm_hand.urdf.xacro
tip: [thumb_tip, index_tip, middle_tip, ring_tip, little_tip]
settings:
  axes: [x, y, z]
  clearance: 0.004
home:
  shoulder_pan: 0.0
  shoulder_lift: 0.2
  elbow: 1.4
  forearm_roll: 0.0
  wrist_pitch: -0.6
  wrist_roll: 0.0
  thumb_spread: 0.0
  thumb_knuckle: 0.5
  thumb_curl: 0.8
  index_spread: 0.0
  index_knuckle: 0.5
  index_curl: 0.8
  middle_spread: 0.0
  middle_knuckle: 0.5
  middle_curl: 0.8
  ring_spread: 0.0
  ring_knuckle: 0.5
  ring_curl: 0.8
  little_spread: 0.0
  little_knuckle: 0.5
  little_curl: 0.8
limits:
  shoulder_pan: {max_acceleration: 10, max_jerk: 5000}
  shoulder_lift: {max_acceleration: 10, max_jerk: 5000}
  elbow: {max_acceleration: 10, max_jerk: 5000}
  forearm_roll: {max_acceleration: 10, max_jerk: 5000}
  wrist_pitch: {max_acceleration: 10, max_jerk: 5000}
  wrist_roll: {max_acceleration: 10, max_jerk: 5000}
  thumb_spread: {max_acceleration: 40, max_jerk: 20000}
  thumb_knuckle: {max_acceleration: 40, max_jerk: 20000}
  thumb_curl: {max_acceleration: 40, max_jerk: 20000}
  index_spread: {max_acceleration: 40, max_jerk: 20000}
  index_knuckle: {max_acceleration: 40, max_jerk: 20000}
  index_curl: {max_acceleration: 40, max_jerk: 20000}
  middle_spread: {max_acceleration: 40, max_jerk: 20000}
  middle_knuckle: {max_acceleration: 40, max_jerk: 20000}
  middle_curl: {max_acceleration: 40, max_jerk: 20000}
  ring_spread: {max_acceleration: 40, max_jerk: 20000}
  ring_knuckle: {max_acceleration: 40, max_jerk: 20000}
  ring_curl: {max_acceleration: 40, max_jerk: 20000}
  little_spread: {max_acceleration: 40, max_jerk: 20000}
  little_knuckle: {max_acceleration: 40, max_jerk: 20000}
  little_curl: {max_acceleration: 40, max_jerk: 20000}
