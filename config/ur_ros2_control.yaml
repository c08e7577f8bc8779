# A UR e-Series arm under its ROS 2 driver, which loads `forward_velocity_controller` and publishes the URDF.
# Start the driver with the arm's calibration; that URDF then has it, so give the servo no `robot` of its own.
# Give this file to the servo as `params_file`. A CB3 arm runs at 125 Hz, not 500.
/**/dls_servo:
  ros__parameters:
    base: base_link
    tip: tool0
    rate: 500.0
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]

# For a controller manager that lacks the controller: give this file to it, or to the spawner.
/**/controller_manager:
  ros__parameters:
    update_rate: 500
    forward_velocity_controller:
      type: forward_command_controller/ForwardCommandController

/**/forward_velocity_controller:
  ros__parameters:
    type: forward_command_controller/ForwardCommandController
    interface_name: velocity
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
