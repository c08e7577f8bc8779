"""A command that the node looks after to its end: a goal, or an action's trajectory. One stands at a time."""

from typing import Protocol

from ...errors import brief
from ...kernel.status import COLLISION, FORCE_LIMIT, WORKSPACE_LIMIT
from ..servo import Servo


class Errand(Protocol):
    number: int  # of its newest command to the servo
    is_over: bool

    def attend(self, status: int) -> None:
        """Before each step, with the last one's flags. They speak of that command, and show no fault."""

    def end(self, cause: str) -> None:
        """Something else has ended it, and has dealt with the arm."""


def what_blocks(servo: Servo, status: int) -> str:
    """In words, after a step that was `BLOCKED`."""
    out = servo.core.result
    if status & FORCE_LIMIT:
        return "blocked by max_force or max_torque"
    if status & COLLISION and out.nearest_pair:
        return f"blocked, as {brief(out.nearest_pair[0])} is near {brief(out.nearest_pair[1])}"
    if status & WORKSPACE_LIMIT:
        return "blocked by workspace or max_tilt"
    if out.joints_at_limit:
        return f"blocked by the limit of {', '.join(out.joints_at_limit)}"
    return "blocked: the arm makes no progress"
