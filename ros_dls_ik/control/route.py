"""What `Servo.plan` finds."""

from dataclasses import dataclass

import numpy as np

from ..model.poses import Matrix


@dataclass(frozen=True, eq=False)
class Route:
    """A timed way through the joints, from rest to rest, for `Servo.command_route`. It is true if it was `found`."""

    found: bool
    reason: str  # why there is none, or why it ends short of a posture; else empty
    times: Matrix  # s from its start
    positions: Matrix  # a row for each time
    velocities: Matrix

    def __bool__(self) -> bool:
        return self.found

    def __repr__(self) -> str:
        return f"<Route of {self.times[-1]:.2f} s>" if self.found else f"<No route: {self.reason}>"


def no_route(reason: str, joints: int) -> Route:
    return Route(False, reason, np.empty(0), np.empty((0, joints)), np.empty((0, joints)))
