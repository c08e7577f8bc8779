# To and fro through the drum of camera_dual_arm.yaml. The servo leads the arm round it.
version: 1
speed: 0.15
waypoints:
  - {name: above, offset: [0.0, 0.17, -0.05]}
  - {name: left, offset: [0.0, 0.17, -0.14]}
  - {name: right, offset: [0.0, -0.17, -0.14]}
  - {name: back, offset: [0.0, 0.17, -0.14]}
