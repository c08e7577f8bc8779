# To and fro through the drum of camera_panda.yaml. The servo leads the arm round it.
version: 1
speed: 0.2
waypoints:
  - {name: above, position: [0.5, 0.34, 0.45]}
  - {name: left, position: [0.5, 0.34, 0.34]}
  - {name: right, position: [0.5, -0.34, 0.34]}
  - {name: back, position: [0.5, 0.34, 0.34]}
