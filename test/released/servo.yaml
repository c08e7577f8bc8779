/**/dls_servo:
  ros__parameters:
    robot: 2r
    limits: joint_limits.yaml
    tip: tip
    home: [0, 1.5]
    joints: [joint2, joint1]
    xacro_args: []
    output: position
    rate: 200
    axes: [x, y]
    max_linear_speed: .inf
    command_timeout: 0.5
    obstacles:
      post: {type: capsule, radius: 0.04, length: 0.8, position: [-0.3, 0.0, 0], rpy: [0.0, 0.1, 0.0]}
