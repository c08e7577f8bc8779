"""The command topics: decoding, and the order of arrival."""

import functools
import time
from collections.abc import Callable

from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState, MultiDOFJointState

from ...control.orders import Orders
from ...control.supervisor import OldCommand
from ...errors import CommandError
from ...model.robot import Robot
from ...ros import wire
from ...ros.handles import EitherInbox, Inbox, best_effort
from .clock import Clock

_OLDEST = 1.0  # s
_SWEEP = 0.0035  # s between looks at the topics that are not in use; each look costs as much as a solve


class CommandInput:
    def __init__(self, node: Node, robot: Robot, orders: Orders, clock: Clock) -> None:
        self._robot, self._orders, self._clock, self._tip = robot, orders, clock, robot.tips[0]
        # Only the newest command counts, except that each tip's may come in a message of its own.
        self._inputs: list[tuple[Inbox | EitherInbox, Callable[[bytes], None]]] = [
            (Inbox(node, TwistStamped, "~/delta_twist_cmds", best_effort(1)), self._twist_stamped),
            (Inbox(node, Twist, "~/cmd_vel", best_effort(1)), self._twist),
            (EitherInbox(node, PoseStamped, "~/pose_target_cmds", 1), self._pose),
            (EitherInbox(node, MultiDOFJointState, "~/tip_targets", len(robot.tips)), self._tip_targets),
            (EitherInbox(node, JointState, "~/joint_cmds", 1), self._joints),
        ]
        self._busy, self._sweep_at = self._inputs[0], 0.0

    def take(self) -> list[Callable[[], None]]:
        """Waiting commands in order of arrival, each as a call that obeys it or raises."""
        (inbox, obey), now = self._busy, time.monotonic()
        waiting = [(arrival, data, obey) for data, arrival in inbox.take()]
        if waiting or now >= self._sweep_at:
            self._sweep_at = now + _SWEEP
            for source in self._inputs:
                if source[0] is not inbox and (messages := source[0].take()):
                    waiting += [(arrival, data, source[1]) for data, arrival in messages]
                    self._busy = source
        if len(waiting) > 1:
            waiting.sort(key=lambda command: command[0])
        return [functools.partial(obey, data) for _, data, obey in waiting]

    def drop_repairs(self) -> None:
        """While commands are ignored. One that is sent into a cut must not move the arm when it is delivered later."""
        for inbox, _ in self._inputs:
            if isinstance(inbox, EitherInbox):
                inbox.repairs_from = time.time_ns()

    def _check_stamp(self, stamp: float) -> None:
        age = 1e-9 * self._clock.stamp() - stamp
        if stamp and age > _OLDEST:
            raise OldCommand(f"dropped a command stamped {age:.1f} s ago; do the clocks, and use_sim_time, match?")

    def _open(self, data: bytes) -> tuple[wire.Reader, str | None]:
        reader = wire.Reader(data)
        stamp, frame = reader.header()
        self._check_stamp(stamp)
        frame = frame if frame in self._robot.model.description.links else frame.removeprefix("/") or frame
        return reader, None if frame in ("", self._robot.base) else frame

    def _twist(self, data: bytes) -> None:
        self._orders.twist(self._tip, wire.Reader(data).doubles(6), None)

    def _twist_stamped(self, data: bytes) -> None:
        reader, frame = self._open(data)
        self._orders.twist(self._tip, reader.doubles(6), frame)

    def _pose(self, data: bytes) -> None:
        reader, frame = self._open(data)
        self._orders.pose(self._tip, reader.doubles(7), frame)

    def _tip_targets(self, data: bytes) -> None:
        reader, frame = self._open(data)
        tips = reader.texts()
        poses = [reader.doubles(7) for _ in range(reader.count())]
        twists = [reader.doubles(6) for _ in range(reader.count())]
        if not (poses or twists) or {len(poses), len(twists)} - {0, len(tips)}:
            raise CommandError(f"tip_targets has {len(tips)} names, {len(poses)} transforms and {len(twists)} twists")
        for index, tip in enumerate(tips):
            # With both lists, a tip whose twist is zero takes its transform.
            if twists and (not poses or any(twists[index])):
                self._orders.twist(tip, twists[index], frame)
            else:
                self._orders.pose(tip, poses[index], frame)

    def _joints(self, data: bytes) -> None:
        stamp, names, positions, velocities = wire.read_joint_state(data)
        self._check_stamp(stamp)
        self._orders.joints(names, positions, velocities)
