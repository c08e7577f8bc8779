/dls_servo:
  ros__parameters:
    acceleration_scale: 0.25
    allowed_contacts: []
    axes:
    - x
    - y
    axes_frame: base
    axis_weights: []
    base: ''
    clearance: 0.02
    command_timeout: 0.5
    cpu_affinity: []
    damping: 0.05
    diagnostics_rate: 100.0
    error_damping: 0.1
    escape_speed: 0.5
    floor: -.inf
    following_timeout: 0.4
    gain: 20.0
    home:
    - 0.0
    - 1.5
    joint_weights: []
    joints:
    - joint2
    - joint1
    limit_margin: 0.01
    limits: joint_limits.yaml
    line_weight: 300.0
    lock_memory: false
    locked_joints: []
    max_angular_speed: 1.0
    max_linear_speed: .inf
    max_tilt: .inf
    method: adaptive
    obstacles:
      post:
        length: 0.8
        position:
        - -0.3
        - 0.0
        - 0.0
        radius: 0.04
        rpy:
        - 0.0
        - 0.1
        - 0.0
        type: capsule
    orientation_tolerance: 0.001
    output: position
    passing_tube: 0.01
    position_tolerance: 0.0001
    posture_gain: 1.0
    priority: auto
    rate: 200.0
    realtime_priority: 0
    robot: 2r
    robot_description: ''
    robot_lag: -1.0
    rotation_weight: 0.3
    self_collision: true
    speed_scale: 0.5
    srdf: ''
    start_type_description_service: true
    state_timeout: 0.1
    stream_prediction: false
    stream_smoothing: -1.0
    target_timeout: 2.0
    threshold: 0.05
    tilt_axis:
    - 0.0
    - 0.0
    - -1.0
    tip:
    - tip
    tip_axes: []
    tip_ranks: []
    tip_weights: []
    tool_offset: []
    use_sim_time: false
    workspace: []
    xacro_args: []

/dls_sim:
  ros__parameters:
    backlash: 0.0
    base: ''
    delay: 0.0
    ff_velocity_scale: 1.0
    home: []
    interface: position
    interpolate_from_desired_state: true
    joints:
    - joint2
    - joint1
    lag: 0.0
    limits: ''
    noise: 0.0
    output: position
    p_gain: 10.0
    rate: 200.0
    resolution: 0.0
    robot: 2r
    robot_description: ''
    servos:
    - dls_servo
    srdf: ''
    start: []
    start_type_description_service: true
    stops_when_deactivated: false
    tip: []
    use_sim_time: false
    xacro_args: []

/dls_watchdog:
  ros__parameters:
    servo: dls_servo
    start_type_description_service: true
    use_sim_time: false

/dls_teleop:
  ros__parameters:
    joy_timeout: 0.25
    mapping: ./teleop_xbox.yaml
    rumble: 1.0
    servo: dls_servo
    start_type_description_service: true
    use_sim_time: false

/dls_planner:
  ros__parameters:
    acceleration_scale: 0.25
    clearance: 0.02
    detours: 4
    floor: -.inf
    orientation_tolerance: 0.005
    position_tolerance: 0.0005
    repeat: true
    resumable: false
    self_collision: true
    servo: dls_servo
    start_type_description_service: true
    use_sim_time: false
    waypoints: waypoints_2r.yaml

/dls_viewer:
  ros__parameters:
    commanding: false
    host: 127.0.0.1
    is_demo: false
    port: 18422
    servo:
    - dls_servo
    start_type_description_service: true
    use_sim_time: false

/dls_pad:
  ros__parameters:
    device_name: ''
    start_type_description_service: true
    use_sim_time: false

