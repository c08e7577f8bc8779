default_velocity_scaling_factor: 0.1
joint_limits:
  joint1: {has_velocity_limits: true, max_velocity: 1.5, has_acceleration_limits: true, max_acceleration: 1e1}
  joint2: {max_jerk: 4000, max_acceleration: 12, max_deceleration: -8, min_position: !degrees -170, max_position: 3}
