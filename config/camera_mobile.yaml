# The scene of `dls_ik demo --camera --robot mobile`. Only the camera is told of it. The tour cuts through the drum.
/**/dls_sim_camera:
  ros__parameters:
    position: [2.1, 0.0, 1.4]
    looks_at: [1.4, 0.0, 0.6]
    field_of_view: 1.2
    obstacles:
      table: {type: box, size: [0.4, 0.9, 0.04], position: [1.5, 0.0, 0.58]}
      leg: {type: cylinder, radius: 0.04, length: 0.56, position: [1.55, 0.0, 0.28]}
      drum: {type: cylinder, radius: 0.15, length: 0.3, position: [1.48, 0.0, 0.6], rpy: [0.0, 1.5708, 0.0]}
