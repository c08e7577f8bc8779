# Any pad that SDL knows, through game_controller_node or dls_pad. Left and up are positive.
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
    - {axis: 5, rest: 0, pressed: -1}             # right trigger
    - {axis: 4, rest: 0, pressed: -1, scale: -1}  # left trigger
  rx:
    - {button: 14}                                # D-pad, right
    - {button: 13, scale: -1}                     # D-pad, left
  ry: {axis: 3}                                   # right stick, up
  rz: {axis: 2}                                   # right stick, left
actions:
  dead_man: {button: 9}                           # left shoulder
  home: {button: 6}                               # start
  faster: {button: 11}                            # D-pad, up
  slower: {button: 12}                            # D-pad, down
  next_frame: {button: 3}                         # Y
