# An Xbox pad through joy_node. Left and up are positive.
version: 1
dead_zone: 0.1
curve: 2.0
linear_speed: 0.25
angular_speed: 1.0
speed_steps: [0.1, 0.25, 0.5, 1.0]
first_speed: 0.5
frame: base
motion:
  x: {axis: 1}                                    # left stick, up
  y: {axis: 0}                                    # left stick, left
  z:
    - {axis: 5, rest: 1, pressed: -1}             # right trigger
    - {axis: 2, rest: 1, pressed: -1, scale: -1}  # left trigger
  rx: {axis: 6, scale: -1}                        # D-pad, right
  ry: {axis: 4}                                   # right stick, up
  rz: {axis: 3}                                   # right stick, left
actions:
  dead_man: {button: 4}                           # left shoulder
  home: {button: 7}                               # start
  faster: {axis: 7}                               # D-pad, up
  slower: {axis: 7, scale: -1}                    # D-pad, down
  next_frame: {button: 3}                         # Y
