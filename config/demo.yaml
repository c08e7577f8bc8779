# What `dls_ik demo` and demo.launch.py change. A simulated arm has no reflexes to trip, so it may be brisk.
/**/dls_servo:
  ros__parameters:
    speed_scale: 1.0
    acceleration_scale: 1.0
    max_linear_speed: 0.8
    max_angular_speed: 2.0
