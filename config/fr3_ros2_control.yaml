# A Franka Research 3 under franka_ros2, which publishes the URDF. Give this file to the spawner and, as
# `params_file`, to the servo, together with `limits:=fr3_joint_limits.yaml` and `state_topic:=franka/joint_states`.
/**/forward_velocity_controller:
  ros__parameters:
    type: forward_command_controller/ForwardCommandController
    interface_name: velocity
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]

/**/dls_servo:
  ros__parameters:
    base: fr3_link0
    tip: fr3_link8  # the flange; with Franka's hand, fr3_hand_tcp
    rate: 1000.0
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
