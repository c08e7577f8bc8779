# Out through the edge of the workspace, a circle of 2 m, then a diamond and back to the start.
version: 1
speed: 0.5
waypoints:
  - {name: beyond reach, position: [2.4, 0.0, 0.0]}
  - {name: left, position: [1.4, 0.7, 0.0]}
  - {name: near, position: [0.8, 0.0, 0.0]}
  - {name: right, position: [1.4, -0.7, 0.0]}
  - {name: start, offset: [0, 0, 0]}
