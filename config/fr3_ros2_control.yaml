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
    more_state_topics: [franka_gripper/joint_states]  # the fingers, which the arm's states lack
    # A command that is n cycles late is a jerk of (n + 1) * acceleration / 1 ms, and the arm faults above 5,000 rad/s^3.
    acceleration_scale: 0.09  # for up to four
    wrench_reversed: true  # its external wrench is positive for what the arm exerts
    # With Franka's hand, for joint commands to work it:
    # gripper_actions: [fr3_finger_joint1 franka_gripper/gripper_action]
    # gripper_effort: 20.0
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
