"""What `Servo.plan` finds."""

from dataclasses import dataclass

import numpy as np

from ..model.poses import Matrix


@dataclass(frozen=True, eq=False)
class Route:
    """A timed path of the joints, from rest to rest, for `Servo.command_route`. It is true if it was `found`.

    `reason` says why there is none, or why it ends short of a posture; otherwise it is empty. `times` are in seconds
    from its start, and `positions` and `velocities` have a row for each.
    """

    found: bool
    reason: str
    times: Matrix
    positions: Matrix
    velocities: Matrix

    def __bool__(self) -> bool:
        return self.found

    def __repr__(self) -> str:
        return f"<Route of {self.times[-1]:.2f} s>" if self.found else f"<No route: {self.reason}>"


def no_route(reason: str, joints: int) -> Route:
    return Route(False, reason, np.empty(0), np.empty((0, joints)), np.empty((0, joints)))
