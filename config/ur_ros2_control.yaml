# A UR e-Series arm under ros2_control. Give this file to the controller manager and, as `params_file`, to the
# servo, which reads the URDF from the driver's `robot_description`. A CB3 arm runs at 125 Hz, not 500.
controller_manager:
  ros__parameters:
    update_rate: 500
    forward_velocity_controller:
      type: forward_command_controller/ForwardCommandController

forward_velocity_controller:
  ros__parameters:
    interface_name: velocity
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]

dls_servo:
  ros__parameters:
    base: base_link
    tip: tool0
    rate: 500.0
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
