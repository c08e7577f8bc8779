"""The colours that the scene and the panel share."""

Colour = tuple[int, int, int]

REQUESTED: Colour = (245, 105, 0)
ACHIEVED: Colour = (10, 150, 75)
ELLIPSOID: Colour = (40, 120, 235)
DAMPING: Colour = (130, 80, 220)
OBSTACLE: Colour = (205, 175, 130)
NEAREST: Colour = (190, 60, 150)
WARNING: Colour = (215, 130, 0)
FAULT: Colour = (220, 50, 50)
QUIET: Colour = (110, 120, 135)
SHELL: Colour = (225, 227, 232)
