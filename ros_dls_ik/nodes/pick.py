"""What `dls_ik demo --pick` runs: a Panda picks a cube, carries it up to a wall, and puts it down.

It uses only the servo's documented topics and parameters. `config/demo_pick.yaml` has the table and the wall.
"""

import itertools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.time import Time
from sensor_msgs.msg import JointState
from visualization_msgs.msg import MarkerArray

from ..apps.faults import fault_in
from ..control.feedback import Feedback
from ..control.status import Status
from ..model.obstacles import Box
from ..model.poses import pose_from_rpy
from ..ros.client import ServoClient
from ..ros.handles import LATCHED, RELIABLE, best_effort
from ..ros.handover import Handover
from ..ros.joint_states import JointStates
from ..ros.markers import known_obstacles, marker_of
from ..ros.process import Process, run

_SERVO, _BASE, _TIP, _FINGER = "dls_servo", "panda_link0", "panda_hand_tcp", "panda_finger_joint1"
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


class _Ended(Exception):
    pass


class Picker:
    """Each step repeats its command on every report of the servo's, until it is done."""

    def __init__(self, process: Process) -> None:
        self._process, node = process, process.node
        self._client, self._finger = ServoClient(node, _SERVO), JointStates(node, "joint_states", [_FINGER], 1)
        self._twists = node.create_publisher(TwistStamped, f"{_SERVO}/delta_twist_cmds", RELIABLE)
        self._joints = node.create_publisher(JointState, f"{_SERVO}/joint_cmds", RELIABLE)
        self._markers = node.create_publisher(MarkerArray, f"{_SERVO}/obstacles", RELIABLE)
        self._handover = Handover(process, is_resumable=True)
        self._newest: dict[type, Any] = {}
        for kind, topic, qos in (
            (DiagnosticArray, f"{_SERVO}/diagnostics", best_effort(1)),
            (PoseStamped, f"{_SERVO}/tip_pose", best_effort(1)),
            (MarkerArray, f"{_SERVO}/known_obstacles", LATCHED),
        ):
            node.create_subscription(kind, topic, lambda message: self._newest.update({type(message): message}), qos)

    def run(self) -> None:
        process = self._process
        process.spin(until=lambda: {PoseStamped, MarkerArray} <= self._newest.keys())
        process.ready = True
        process.log.info("ready")
        while self._handover.await_return():
            try:
                self._work()
            except _Ended as ended:
                process.log.info("interrupted" if process.stopping else str(ended))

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

        feedback = self._repeat(push, Status.BLOCKED | Status.COLLISION)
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
        self._repeat(lambda stamp: self._client.send_targets({_TIP: target}, stamp), Status.REACHED)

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

    def _repeat(self, send: Callable[[int], None], until: Status) -> Feedback:
        stamp, feedback = self._next_report()
        while fault_in(feedback.status_now):
            stamp, feedback = self._next_report()
        first = stamp
        while True:
            send(stamp)
            stamp, feedback = self._next_report()
            if fault := fault_in(feedback.status_now):
                self._handover.give_way()
                raise _Ended(f"summary: gave up on {fault.name}")
            if feedback.command_stamp >= first and until in feedback.status_now:
                return feedback

    def _next_report(self) -> tuple[int, Feedback]:
        self._newest.pop(DiagnosticArray, None)
        self._process.spin(until=lambda: DiagnosticArray in self._newest or self._handover.has_yielded)
        if self._process.stopping or self._handover.has_yielded:
            raise _Ended("the operator took over")
        message = self._newest[DiagnosticArray]
        return Time.from_msg(message.header.stamp).nanoseconds, Feedback.from_message(message)


if __name__ == "__main__":
    sys.exit(run("dls_pick", lambda process: Picker(process).run()))
