# The settings that a real robot most often needs, at their defaults. Copy this file, or let
# `dls_ik inspect FILE --write my_robot.yaml` add your robot to it, and pass it as `params_file`.
/**/dls_servo:
  ros__parameters:
    # What the controller takes: velocity, position or trajectory.
    output: velocity
    rate: 1000.0  # Hz; match the controller's

    # Gentle to begin with. Raise these once the arm behaves.
    speed_scale: 0.5
    acceleration_scale: 0.25
    max_linear_speed: 0.25  # m/s
    max_angular_speed: 1.0  # rad/s

    # The arm stops once commands, or joint states, are this many seconds old.
    # Left unset, the first is 0.1, or up to 0.3 for a sender that is slower than that.
    # command_timeout: 0.1
    state_timeout: 0.1
