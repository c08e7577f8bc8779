# The hand goes round a room, far beyond the arm's reach, and the base follows. Only the dip is the arm's alone.
version: 1
speed: 0.4
turn_speed: 0.8
waypoints:
  - {name: dip, position: [0.62, 0.0, 0.6], rpy: [0, !degrees 160, 0]}
  - {name: far shelf, position: [2.2, 0.0, 0.8], rpy: [0, !degrees 140, 0]}
  - {name: low on the left, position: [2.2, 1.6, 0.4], rpy: [0, !degrees 160, !degrees 90]}
  - {name: behind, position: [0.0, 1.6, 0.85], rpy: [0, !degrees 130, !degrees 180]}
  - {name: corner, position: [-0.8, 0.0, 0.7], rpy: [0, !degrees 140, !degrees -90]}
  - {name: start, offset: [0, 0, 0], rpy: [0, 2.5, 0]}
