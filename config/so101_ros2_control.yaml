# An SO-101, or with other names any small arm whose servos take positions. Give this file to the spawner and, as
# `params_file`, to the servo. The gripper is left to a controller of its own.
/**/forward_position_controller:
  ros__parameters:
    type: forward_command_controller/ForwardCommandController
    interface_name: position
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]

/**/dls_servo:
  ros__parameters:
    base: base_link
    tip: gripper_frame_link
    output: position
    rate: 50.0  # the controller manager's `update_rate`
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]
    gain: 4.0  # for servos that answer up to 0.12 s late
    max_linear_speed: 0.1
    state_timeout: 0.2
