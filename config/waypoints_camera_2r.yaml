# To and fro through the tank of camera_2r.yaml. The servo leads the arm round it.
version: 1
speed: 0.4
waypoints:
  - {name: near, position: [1.4, 0.6, 0.0]}
  - {name: left, position: [1.61, 0.6, 0.0]}
  - {name: right, position: [1.61, -0.6, 0.0]}
  - {name: back, position: [1.61, 0.6, 0.0]}
