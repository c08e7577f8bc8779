# The cell of `dls_ik demo --pick`. The wall is so low that the hand would pass over it; the cube in the hand does not.
/**/dls_servo:
  ros__parameters:
    max_linear_speed: 0.25
    joints: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7,
             panda_finger_joint1]
    obstacles:
      table: {type: box, size: [0.5, 0.6, 0.2], position: [0.55, 0.0, 0.1]}
      wall: {type: box, size: [0.02, 0.6, 0.055], position: [0.63, 0.0, 0.2275]}
    allowed_contacts:
      - panda_leftfinger cube/0
      - panda_rightfinger cube/0
      - panda_leftfinger table
      - panda_rightfinger table
      - cube/0 table
