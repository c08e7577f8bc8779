# A Panda under ros2_control. Give this file to the spawner or the manager and, as `params_file`, to the servo.
/**/controller_manager:
  ros__parameters:
    update_rate: 1000
    forward_velocity_controller:
      type: forward_command_controller/ForwardCommandController

/**/forward_velocity_controller:
  ros__parameters:
    type: forward_command_controller/ForwardCommandController
    interface_name: velocity
    joints: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7]

/**/dls_servo:
  ros__parameters:
    robot: panda  # the preset has Franka's names, and its acceleration and jerk limits
    rate: 1000.0
    joints: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7]
