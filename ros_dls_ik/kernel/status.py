"""Status bits, as plain numbers for compiled code. `control.status.Status` documents them."""

DAMPED = 1 << 0
JOINT_LIMIT = 1 << 1
SPEED_LIMIT = 1 << 2
ACCELERATION_LIMIT = 1 << 3
COLLISION = 1 << 4
BLOCKED = 1 << 5
NOT_FOLLOWING = 1 << 6
REACHED = 1 << 7
IDLE = 1 << 8
PAUSED = 1 << 9
STALE_STATE = 1 << 10
BAD_INPUT = 1 << 11
UNPROTECTED = 1 << 12
OVERLOADED = 1 << 13
WORKSPACE_LIMIT = 1 << 14
FORCE_LIMIT = 1 << 15

HELD = JOINT_LIMIT | COLLISION | WORKSPACE_LIMIT | FORCE_LIMIT  # by a constraint
