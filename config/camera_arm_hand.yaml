# The scene of `dls_ik demo --camera --robot arm_hand`. Only the camera is told of it. The tour cuts through the drum.
/**/dls_sim_camera:
  ros__parameters:
    position: [1.25, 0.0, 1.0]
    looks_at: [0.68, 0.0, 0.4]
    obstacles:
      table: {type: box, size: [0.4, 0.8, 0.04], position: [0.7, 0.0, 0.33]}
      drum: {type: cylinder, radius: 0.15, length: 0.3, position: [0.7, 0.0, 0.35], rpy: [0.0, 1.5708, 0.0]}
