# The servo of `dls_ik demo --touch`, in urdf/touch_cell.xml.
/**/dls_servo:
  ros__parameters:
    rate: 200.0
    output: position
    max_linear_speed: 0.3
    stiffness: 1000.0
    payload: [0.2, 0.0, 0.0, -0.05]
    allowed_contacts:
      - peg board
      - peg socket
