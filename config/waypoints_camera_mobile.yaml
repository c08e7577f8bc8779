# Up to the table of camera_mobile.yaml, then to and fro through its drum. The servo leads the arm round it.
version: 1
speed: 0.2
waypoints:
  - {name: above, position: [1.45, 0.27, 0.85]}
  - {name: left, position: [1.45, 0.27, 0.73]}
  - {name: right, position: [1.45, -0.27, 0.73]}
  - {name: back, position: [1.45, 0.27, 0.73]}
