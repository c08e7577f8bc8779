# A six-axis mouse through spacenav_node, whose topic is spacenav/joy. It has two buttons, so one speed and one frame.
version: 1
dead_zone: 0.05
curve: 1.5
linear_speed: 0.25
angular_speed: 1.0
speed_steps: [1.0]
frame: base
repeats_when_unplugged: true  # so only a change shows that it is still there
motion:
  x: {axis: 0}
  y: {axis: 1}
  z: {axis: 2}
  rx: {axis: 3}
  ry: {axis: 4}
  rz: {axis: 5}
actions:
  dead_man: {button: 0}  # left
  home: {button: 1}      # right
