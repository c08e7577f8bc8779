"""`dls_touch`, which `dls_ik demo --touch` runs: it wipes a tilted board at 10 N, and puts a peg into a hole.

It knows neither the board's tilt nor just where the hole is, and uses only the servo's documented topics.
`urdf/touch_cell.xml` has the cell, and `config/demo_touch.yaml` the `stiffness` by which the peg finds its way.
"""

import math
import sys
from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import PoseStamped, WrenchStamped

from ..control.feedback import Feedback
from ..model.poses import Matrix, pose_from_rpy
from ..ros.handles import RELIABLE
from ..ros.process import Process, run
from .script import SERVO, Script

_TIP, _DOWN = "tip", (0.0, np.pi, 0.0)
_BOARD = np.array([0.42, -0.1, 0.105])  # m in the base, 5 mm over its middle
_HOLE = np.array([0.421, 0.151, 0.1])  # likewise of its mouth, which is 1.4 mm from there
_CLEAR, _DEPTH = 0.135, 0.02  # m: a height over both, and of the peg in the hole
_RADIUS, _LAP = 0.03, 6.0  # m and s of the circle that is wiped
_PRESS = 10.0  # N
_TRAVEL, _INSERTING = 0.15, 0.01  # m/s on average
_THERE, _SETTLING = 0.003, 0.3  # m, s


def _eased(share: float) -> float:
    return 0.5 - 0.5 * math.cos(math.pi * share)


class Toucher(Script):
    def __init__(self, process: Process) -> None:
        super().__init__(process)
        self._wrenches = process.node.create_publisher(WrenchStamped, f"{SERVO}/wrench_cmds", RELIABLE)

    def _work(self) -> None:
        while True:
            self._wipe()
            self._insert()

    def _wipe(self) -> None:
        def circle(share: float) -> Matrix:
            angle = 2.0 * math.pi * share
            return _BOARD + _RADIUS * np.array([math.cos(angle), math.sin(angle), 0.0])

        self._go_over(circle(0.0))
        self._repeat(lambda stamp: self._send(circle(0.0), _PRESS, stamp), lambda now: now.wrench[2] > 0.9 * _PRESS)
        force = self._follow(circle, _LAP, _PRESS)[:, 2].mean()
        self._process.log.info(f"wiped the board at {force:.1f} N on average")

    def _insert(self) -> None:
        self._go_over(_HOLE)
        bottom = _HOLE - (0.0, 0.0, _DEPTH)  # not awaited: a peg that jams is to be reported, and pulled out
        forces = np.vstack([self._lead(bottom, _INSERTING), self._follow(lambda _: bottom, _SETTLING, 0.0)])
        force = np.linalg.norm(forces, axis=1).max()
        depth = _HOLE[2] - self._position()[2]
        self._process.log.info(f"put the peg {1e3 * depth:.0f} mm into the hole, with {force:.1f} N at most")

    def _go_over(self, place: Matrix) -> None:
        """Straight up first, as the peg may be in the hole."""
        for corner in ((*self._position()[:2], _CLEAR), (*place[:2], _CLEAR), place):
            self._go(np.array(corner))

    def _go(self, place: Matrix) -> None:
        self._lead(place, _TRAVEL)
        self._repeat(lambda stamp: self._send(place, 0.0, stamp), lambda _: math.dist(self._position(), place) < _THERE)

    def _lead(self, end: Matrix, speed: float) -> Matrix:
        start = self._position()
        return self._follow(lambda share: start + _eased(share) * (end - start), math.dist(start, end) / speed, 0.0)

    def _follow(self, path: Callable[[float], Matrix], seconds: float, press: float) -> Matrix:
        """Stream the places of a path, from share 0 to 1. Returns the forces that the servo reported meanwhile."""
        stamps, forces, span = [], [], max(1e9 * seconds, 1.0)

        def send(stamp: int) -> None:
            stamps.append(stamp)
            self._send(path(min((stamp - stamps[0]) / span, 1.0)), press, stamp)

        def is_done(feedback: Feedback) -> bool:
            forces.append(feedback.wrench[:3])
            return stamps[-1] - stamps[0] >= span

        self._repeat(send, is_done)
        return np.array(forces)

    def _send(self, place: Matrix, press: float, stamp: int) -> None:
        """The press is downward, and governs the height unless it is zero."""
        wrench = WrenchStamped()
        wrench.wrench.force.z = -press
        self._wrenches.publish(wrench)
        self._client.send_targets({_TIP: pose_from_rpy(place, _DOWN)}, stamp)

    def _position(self) -> Matrix:
        position = self._newest[PoseStamped].pose.position
        return np.array([position.x, position.y, position.z])


def main() -> int:
    return run("dls_touch", lambda process: Toucher(process).run())


if __name__ == "__main__":
    sys.exit(main())
