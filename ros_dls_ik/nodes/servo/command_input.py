"""The command topics: decoding, and the order of arrival."""

import contextlib
import functools
import time
from collections.abc import Callable

from geometry_msgs.msg import PoseStamped, Twist, TwistStamped, WrenchStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState, MultiDOFJointState
from std_msgs.msg import Bool
from trajectory_msgs.msg import MultiDOFJointTrajectory

from ...control.supervision.orders import Orders
from ...control.supervision.routes import Routes
from ...errors import CommandError
from ...model.robot import Robot
from ...ros import wire
from ...ros.handles import EitherInbox, Inbox, best_effort
from ...ros.paths import read_trajectory

_SWEEP = 0.0035  # s between looks at the topics that are not in use; each look costs as much as a solve
_BURST = 32  # poses that may wait for one tick: a hand's, after a hold-up of 0.3 s
_MOST_POSES = 8  # of them that are obeyed, evenly chosen, so that a flood cannot hold the tick
_DELTAS = 256  # that may wait for one tick; each is obeyed
_JOINT_SENDERS = 4  # messages on one tick, so that a gripper's does not displace the arm's

Source = tuple[Inbox | EitherInbox, Callable[[bytes], None]]


def _thinned(messages: list[tuple[bytes, int]]) -> list[tuple[bytes, int]]:
    return messages[:: -(1 + (len(messages) - 1) // _MOST_POSES)][::-1]


class CommandInput:
    def __init__(
        self, node: Node, robot: Robot, orders: Orders, routes: Routes, monotonic: Callable[[], float]
    ) -> None:
        self._routes, self._monotonic = routes, monotonic
        self._orders, self._tip, tips = orders, robot.tips[0], len(robot.tips)
        self._poses = EitherInbox(node, PoseStamped, "~/pose_target_cmds", _BURST)
        self._operator: list[Source] = [
            (Inbox(node, TwistStamped, "~/operator_cmds", best_effort(1)), self._twist_stamped),
            (Inbox(node, JointState, "~/operator_joint_cmds", best_effort(1)), self._joints),
        ]
        self._holds = Inbox(node, Bool, "~/operator_holds", best_effort(1))
        self._wrenches = Inbox(node, WrenchStamped, "~/wrench_cmds", best_effort(1))
        # Of most others only the newest counts, except that each tip's may come in a message of its own.
        self._inputs: list[Source] = [
            (Inbox(node, TwistStamped, "~/delta_twist_cmds", best_effort(1)), self._twist_stamped),
            (Inbox(node, Twist, "~/cmd_vel", best_effort(1)), self._twist),
            (self._poses, self._pose),
            (EitherInbox(node, PoseStamped, "~/goal_pose", 1), self._goal),
            (EitherInbox(node, PoseStamped, "~/delta_pose_cmds", _DELTAS), self._delta),
            (EitherInbox(node, MultiDOFJointState, "~/tip_targets", max(tips, _MOST_POSES)), self._tip_targets),
            (EitherInbox(node, MultiDOFJointTrajectory, "~/trajectory_cmds", tips), self._trajectory),
            (EitherInbox(node, JointState, "~/joint_cmds", _JOINT_SENDERS), self._joints),
            (EitherInbox(node, MultiDOFJointState, "~/relative_targets", tips), self._relative_targets),
            (self._wrenches, self._wrench),
        ]
        with contextlib.suppress(ImportError):
            from control_msgs.msg import JointJog

            self._inputs.append((Inbox(node, JointJog, "~/delta_joint_cmds", best_effort(1)), self._jog))
        self._busy, self._sweep_at = self._inputs[0], 0.0

    def take(self) -> list[Callable[[], None]]:
        """Waiting commands in order of arrival, each as a call that obeys it or raises."""
        dead_man, now, busy = self._orders.dead_man, self._monotonic(), self._busy
        messages, was_held = busy[0].take(), dead_man.is_held
        if not (messages or was_held or now >= self._sweep_at):
            return []
        waiting = self._to_obey(busy, messages)
        if waiting or now >= self._sweep_at:
            self._sweep_at = now + _SWEEP
            for source in self._inputs:
                if source is not busy and (messages := source[0].take()):
                    waiting += self._to_obey(source, messages)
                    if source[0] is not self._wrenches:  # which come beside a stream, and must not delay it
                        self._busy = source
            for data, _ in self._holds.take():
                dead_man.hear(wire.read_boolean(data), now)
            dead_man.check(now)
        if was_held or dead_man.is_held:
            self.drop_repairs()
            waiting = [command for source in self._operator for command in self._to_obey(source, source[0].take())]
            if not (was_held and dead_man.is_held):
                return []  # those are from another hold, or have just lost theirs
        if len(waiting) > 1:
            waiting.sort(key=lambda command: command[0])
        return [functools.partial(obey, data) for _, data, obey in waiting]

    def _to_obey(
        self, source: Source, messages: list[tuple[bytes, int]]
    ) -> list[tuple[int, bytes, Callable[[bytes], None]]]:
        inbox, obey = source
        if len(messages) > _MOST_POSES and inbox is self._poses:
            messages = _thinned(messages)
        return [(arrival, data, obey) for data, arrival in messages]

    def drop_repairs(self) -> None:
        """While commands are ignored. One that is sent into a cut must not move the arm when it is delivered later."""
        for inbox, _ in self._inputs:
            if isinstance(inbox, EitherInbox):
                inbox.repairs_from = time.time_ns()  # the middleware stamps by the system's clock

    def _open(self, data: bytes) -> tuple[wire.Reader, str]:
        reader = wire.Reader(data)
        self._orders.stamp, frame = reader.header()
        return reader, frame

    def _twist(self, data: bytes) -> None:
        self._orders.twist(self._tip, wire.Reader(data).doubles(6), None)

    def _twist_stamped(self, data: bytes) -> None:
        reader, frame = self._open(data)
        self._orders.twist(self._tip, reader.doubles(6), frame)

    def _wrench(self, data: bytes) -> None:
        reader, frame = self._open(data)
        self._orders.wrench(self._tip, reader.doubles(6), frame)

    def _pose(self, data: bytes) -> None:
        reader, frame = self._open(data)
        self._orders.pose(self._tip, reader.doubles(7), frame)

    def _goal(self, data: bytes) -> None:
        reader, frame = self._open(data)
        self._routes.go_to(reader.doubles(7), frame)

    def _delta(self, data: bytes) -> None:
        reader, frame = self._open(data)
        self._orders.delta(self._tip, reader.doubles(7), frame)

    def _tip_targets(self, data: bytes) -> None:
        reader, frame = self._open(data)
        tips = reader.texts()
        poses = [reader.doubles(7) for _ in range(reader.count())]
        twists = [reader.doubles(6) for _ in range(reader.count())]
        wrenches = [reader.doubles(6) for _ in range(reader.count())]
        if not (poses or twists or wrenches) or {len(poses), len(twists), len(wrenches)} - {0, len(tips)}:
            counts = f"{len(tips)} names, {len(poses)} transforms and {len(twists)} twists"
            raise CommandError(f"tip_targets has {counts}" + f", with {len(wrenches)} wrenches" * bool(wrenches))
        for index, tip in enumerate(tips):
            # With both lists, a tip whose twist is zero takes its transform.
            if twists and (not poses or any(twists[index])):
                self._orders.twist(tip, twists[index], frame)
            elif poses:
                self._orders.pose(tip, poses[index], frame)
            if wrenches:
                self._orders.wrench(tip, wrenches[index], frame)

    def _relative_targets(self, data: bytes) -> None:
        reader, link = self._open(data)
        tips = reader.texts()
        poses = [reader.doubles(7) for _ in range(reader.count())]
        if not poses or len(poses) != len(tips):
            raise CommandError(f"relative_targets has {len(tips)} names and {len(poses)} transforms")
        for tip, pose in zip(tips, poses, strict=True):
            self._orders.relative_pose(tip, pose, link)

    def _trajectory(self, data: bytes) -> None:
        reader, frame = self._open(data)
        names, times, poses, twists = read_trajectory(reader, data)
        for index, tip in enumerate(names or [self._tip]):
            self._orders.trajectory(tip, times, poses[:, index], None if twists is None else twists[:, index], frame)

    def _joints(self, data: bytes) -> None:
        self._orders.stamp, names, positions, velocities = wire.read_joint_state(data)
        self._orders.joints(names, positions, velocities)

    def _jog(self, data: bytes) -> None:
        self._orders.stamp, names, displacements, velocities = wire.read_joint_state(data)
        if any(displacements):
            raise CommandError("a JointJog's displacements are not taken: send velocities, or positions on joint_cmds")
        self._orders.joints(names, (), velocities)
