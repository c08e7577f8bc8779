# The scene of `dls_ik demo --camera --robot 2r`. Only the camera is told of it. The tour cuts through the tank.
/**/dls_sim_camera:
  ros__parameters:
    position: [0.7, 0.0, 0.8]
    looks_at: [1.8, 0.0, 0.0]
    obstacles:
      tank: {type: cylinder, radius: 0.47, length: 0.4, position: [2.1, 0.0, 0.0]}
