# Of urdf/touch_cell.xml, as an MJCF has none.
joint_limits:
  waist: {max_velocity: 2.0, max_acceleration: 10.0}
  shoulder: {max_velocity: 2.0, max_acceleration: 10.0}
  elbow: {max_velocity: 2.0, max_acceleration: 10.0}
  forearm_roll: {max_velocity: 2.0, max_acceleration: 10.0}
  wrist_pitch: {max_velocity: 2.0, max_acceleration: 10.0}
  wrist_roll: {max_velocity: 2.0, max_acceleration: 10.0}
