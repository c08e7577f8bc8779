# Out through the edge of the workspace, where the elbow straightens, then a diamond and back to the start.
version: 1
speed: 0.5
turn_speed: 1.5
waypoints:
  - {name: beyond reach, position: [1.3, 0.0, 0.5], rpy: [!degrees 180, !degrees -80, 0]}
  - {name: back inside, position: [0.5, 0.0, 0.5], rpy: [!degrees 180, !degrees -30, 0]}
  - {name: left, position: [0.45, 0.35, 0.4], rpy: [!degrees 180, 0, !degrees 30]}
  - {name: low, position: [0.55, 0.0, 0.15], rpy: [!degrees 180, 0, 0]}
  - {name: right, position: [0.45, -0.35, 0.4], rpy: [!degrees 180, 0, !degrees -30]}
  - {name: start, offset: [0, 0, 0], rpy: [!degrees 180, 0, 0]}
