"""The colours that the scene and the panel share."""

Colour = tuple[int, int, int]

HANDLE: Colour = (255, 190, 0)
REQUESTED: Colour = (245, 105, 0)
ACHIEVED: Colour = (10, 150, 75)
ELLIPSOID: Colour = (40, 120, 235)
DAMPING: Colour = (130, 80, 220)
OBSTACLE: Colour = (205, 175, 130)
CLOUD: Colour = (75, 35, 25)
CLOUD_TOP: Colour = (255, 185, 120)
CARRIED: Colour = (20, 165, 175)
NEAREST: Colour = (190, 60, 150)
FORCE: Colour = (225, 20, 95)
TORQUE: Colour = (70, 60, 190)
TOOL: Colour = (45, 50, 60)
WARNING: Colour = (215, 130, 0)
FAULT: Colour = (220, 50, 50)
QUIET: Colour = (110, 120, 135)
SHELL: Colour = (225, 227, 232)
BOX, BACKDROP, PATH, LAG = QUIET, QUIET, DAMPING, FAULT

METHODS = {"adaptive": ACHIEVED, "fixed": ELLIPSOID, "truncated": WARNING, "pinv": FAULT, "jparse": DAMPING}


def css(colour: Colour, alpha: float = 1.0) -> str:
    return f"rgba({colour[0]},{colour[1]},{colour[2]},{alpha})"
