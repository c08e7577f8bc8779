# To and fro through the drum of camera_arm_hand.yaml. The servo leads the arm round it.
version: 1
speed: 0.15
waypoints:
  - {name: above, tip: middle_tip, position: [0.68, 0.25, 0.58]}
  - {name: left, tip: middle_tip, position: [0.68, 0.25, 0.48]}
  - {name: right, tip: middle_tip, position: [0.68, -0.25, 0.48]}
  - {name: back, tip: middle_tip, position: [0.68, 0.25, 0.48]}
