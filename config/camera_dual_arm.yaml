# The scene of `dls_ik demo --camera --robot dual_arm`. Only the camera is told of it. Each tour cuts through a drum.
/**/dls_sim_camera:
  ros__parameters:
    position: [1.2, 0.0, 1.4]
    looks_at: [0.55, 0.0, 0.72]
    field_of_view: 1.2
    obstacles:
      table: {type: box, size: [0.4, 1.1, 0.04], position: [0.6, 0.0, 0.66]}
      left_drum: {type: cylinder, radius: 0.12, length: 0.3, position: [0.58, 0.29, 0.68], rpy: [0.0, 1.5708, 0.0]}
      right_drum: {type: cylinder, radius: 0.12, length: 0.3, position: [0.58, -0.29, 0.68], rpy: [0.0, 1.5708, 0.0]}
