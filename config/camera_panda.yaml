# The scene of `dls_ik demo --camera`. Only the camera is told of it. The tour's straight lines cut through the drum.
/**/dls_sim_camera:
  ros__parameters:
    position: [1.15, 0.0, 0.95]
    looks_at: [0.5, 0.0, 0.2]
    field_of_view: 1.2
    obstacles:
      table: {type: box, size: [0.55, 1.1, 0.2], position: [0.6, 0.0, 0.1]}
      drum: {type: cylinder, radius: 0.18, length: 0.34, position: [0.55, 0.0, 0.181], rpy: [0.0, 1.5708, 0.0]}
      crate: {type: box, size: [0.1, 0.14, 0.1], position: [0.78, 0.34, 0.25], rpy: [0.0, 0.0, 0.4]}
      ball: {type: sphere, radius: 0.06, position: [0.78, -0.32, 0.26]}
