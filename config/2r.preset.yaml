urdf: 2r.urdf
tip: tip
settings:
  axes: [x, y]
home:
  joint1: -0.7
  joint2: 1.4
limits:
  joint1: {max_acceleration: 10}
  joint2: {max_acceleration: 10}
