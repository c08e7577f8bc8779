"""What `dls_ik demo --pick` runs: a Panda picks a cube, carries it up to a wall, and puts it down.

It uses only the servo's documented topics and parameters. `config/demo_pick.yaml` has the table and the wall.
"""

import itertools
import sys

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.time import Time
from sensor_msgs.msg import JointState
from visualization_msgs.msg import MarkerArray

from ..control.status import Status
from ..model.obstacles import Box
from ..model.poses import pose_from_rpy
from ..ros.handles import LATCHED, RELIABLE
from ..ros.joint_states import JointStates
from ..ros.markers import known_obstacles, marker_of
from ..ros.process import Process, run
from .script import SERVO, Script

_BASE, _TIP, _FINGER = "panda_link0", "panda_hand_tcp", "panda_finger_joint1"
_CUBE = "cube/0"  # as the servo names the marker
_SIDE = 0.04  # m
_START, _ON_TABLE = (0.4, 0.0), 0.22  # m in the base, of the cube's centre
_GRASP = 0.005  # m by which the tip is above that, so that the palm keeps its clearance
_LIFT, _HOVER = 0.03, 0.12  # m
_CARRYING = 0.1  # m/s
# A stall can leave the cube just inside the clearance, and the servo never leads back to such a place.
_FROM_WALL = 0.03  # m at which it is put down
_FINGER_THERE = 5e-4  # m
_DOWN = (np.pi, 0.0, 0.0)


class Picker(Script):
    def __init__(self, process: Process) -> None:
        super().__init__(process)
        node = process.node
        self._finger = JointStates(node, "joint_states", [_FINGER], 1)
        self._twists = node.create_publisher(TwistStamped, f"{SERVO}/delta_twist_cmds", RELIABLE)
        self._joints = node.create_publisher(JointState, f"{SERVO}/joint_cmds", RELIABLE)
        self._markers = node.create_publisher(MarkerArray, f"{SERVO}/obstacles", RELIABLE)
        self._listen(MarkerArray, "known_obstacles", LATCHED)

    def _work(self) -> None:
        place = _START
        self._go(place, _HOVER)  # first, so that the cube does not appear inside the arm
        self._show(Box((_SIDE,) * 3, (*place, _ON_TABLE)))
        for is_outward in itertools.cycle((True, False)):
            self._pick(place)
            place = self._carry_to_the_wall() if is_outward else _START
            self._put_down(place)

    def _pick(self, place: tuple[float, float]) -> None:
        self._go(place, _HOVER)
        self._set_fingers(_SIDE)
        self._go(place, 0.0)
        self._set_fingers(0.5 * _SIDE)
        self._show(Box((_SIDE,) * 3, (0.0, 0.0, _GRASP), link=_TIP))
        self._process.log.info("picked the cube")
        self._go(place, _LIFT)

    def _carry_to_the_wall(self) -> tuple[float, float]:
        twist = TwistStamped()
        twist.twist.linear.x = _CARRYING

        def push(stamp: int) -> None:
            twist.header.stamp = Time(nanoseconds=stamp).to_msg()
            self._twists.publish(twist)

        feedback = self._repeat(push, lambda report: Status.BLOCKED | Status.COLLISION in report.status_now)
        first, second = feedback.nearest_pair
        self._process.log.info(f"stopped with {first} {1e3 * feedback.distance:.0f} mm from {second}")
        position = self._newest[PoseStamped].pose.position
        return position.x + feedback.distance - _FROM_WALL, position.y

    def _put_down(self, place: tuple[float, float]) -> None:
        self._go(place, _LIFT)
        self._go(place, 0.0)
        self._show(Box((_SIDE,) * 3, (*place, _ON_TABLE)))
        self._set_fingers(_SIDE)
        self._go(place, _HOVER)
        self._process.log.info("put the cube down")

    def _go(self, place: tuple[float, float], height: float) -> None:
        target = pose_from_rpy((*place, _ON_TABLE + _GRASP + height), _DOWN)
        self._repeat(
            lambda stamp: self._client.send_targets({_TIP: target}, stamp),
            lambda report: Status.REACHED in report.status_now,
        )

    def _set_fingers(self, position: float) -> None:
        while not abs(self._finger.positions[0] - position) < _FINGER_THERE:
            self._joints.publish(JointState(name=[_FINGER], position=[position]))
            self._next_report()
            self._finger.take(0.0)

    def _show(self, cube: Box) -> None:
        """On the table, or in the hand."""
        while not self._knows(cube):
            self._markers.publish(MarkerArray(markers=[marker_of("cube", cube, _BASE)]))
            self._next_report()

    def _knows(self, cube: Box) -> bool:
        known = known_obstacles(self._newest[MarkerArray]).get(_CUBE)
        if known is None or known.link != cube.link:
            return False
        return np.allclose(known.shape.shape_in_link, cube.shape.shape_in_link)


if __name__ == "__main__":
    sys.exit(run("dls_pick", lambda process: Picker(process).run()))
