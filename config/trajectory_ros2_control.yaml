# The joint trajectory controller, as `output: trajectory` needs it. Spawn the one that suits the arm's interface.
# The joints are a UR's: replace them by your own.
/**/position_trajectory_controller:
  ros__parameters:
    type: joint_trajectory_controller/JointTrajectoryController
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
    command_interfaces: [position]
    state_interfaces: [position]
    interpolate_from_desired_state: true

/**/velocity_trajectory_controller:
  ros__parameters:
    type: joint_trajectory_controller/JointTrajectoryController
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
    command_interfaces: [velocity]
    state_interfaces: [position, velocity]
    interpolate_from_desired_state: true
    # By default both are 0, and the arm stands still. Keep p below 0.5 / the arm's lag in seconds.
    gains:
      shoulder_pan_joint: {p: 10.0, ff_velocity_scale: 1.0}
      shoulder_lift_joint: {p: 10.0, ff_velocity_scale: 1.0}
      elbow_joint: {p: 10.0, ff_velocity_scale: 1.0}
      wrist_1_joint: {p: 10.0, ff_velocity_scale: 1.0}
      wrist_2_joint: {p: 10.0, ff_velocity_scale: 1.0}
      wrist_3_joint: {p: 10.0, ff_velocity_scale: 1.0}

/**/dls_servo:
  ros__parameters:
    output: trajectory
    rate: 500.0  # the controller manager's `update_rate`
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
