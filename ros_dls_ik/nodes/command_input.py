"""The command topics: decoding, order of arrival, and expiry."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState, MultiDOFJointState

from ..control.servo import Servo
from ..errors import CommandError, brief, unknown
from ..model.poses import rigid
from . import wire
from .clock import Clock
from .handles import EitherInbox, Inbox, best_effort

_OLDEST = 1.0  # s
_ABSURD = 100.0  # m, m/s, rad or rad/s: a fault in the sender, not a wish to go as fast as possible
_SWEEP = 0.0035  # s between looks at the topics that are not in use; each look costs as much as a solve
_JOINTS = ""  # in place of a tip's name


class OldCommand(Exception):
    pass


def _check(values: Sequence[float], what: str) -> None:
    if not math.hypot(*values) <= _ABSURD:
        raise CommandError(f"{what} must be finite and at most {_ABSURD:g} in size, got {brief(values)}")


class CommandInput:
    def __init__(self, node: Node, servo: Servo, clock: Clock) -> None:
        self._servo, self._clock, self._tip = servo, clock, servo.robot.tips[0]
        self._expiring: dict[str, float] = {}  # twists by tip, or a jog, with their arrival
        self.arrived = -math.inf
        # Only the newest command counts, except that each tip's may come in a message of its own.
        self._inputs: list[tuple[Inbox | EitherInbox, Callable[[bytes], None]]] = [
            (Inbox(node, TwistStamped, "~/delta_twist_cmds", best_effort(1)), self._twist_stamped),
            (Inbox(node, Twist, "~/cmd_vel", best_effort(1)), self._twist),
            (EitherInbox(node, PoseStamped, "~/pose_target_cmds", 1), self._pose),
            (EitherInbox(node, MultiDOFJointState, "~/tip_targets", len(servo.robot.tips)), self._tip_targets),
            (EitherInbox(node, JointState, "~/joint_cmds", 1), self._joints),
        ]
        self._busy, self._sweep_at = self._inputs[0], 0.0

    def take(self, now: float) -> list[tuple[int, bytes, Callable[[bytes], None]]]:
        """Waiting commands in order of arrival, each with the function that obeys it or raises."""
        inbox, obey = self._busy
        waiting = [(arrival, data, obey) for data, arrival in inbox.take()]
        if waiting or now >= self._sweep_at:
            self._sweep_at = now + _SWEEP
            for source in self._inputs:
                if source[0] is not inbox and (messages := source[0].take()):
                    waiting += [(arrival, data, source[1]) for data, arrival in messages]
                    self._busy = source
        if len(waiting) > 1:
            waiting.sort(key=lambda command: command[0])
        return waiting

    def expire(self, timeout: float) -> bool:
        """Stop what has not been repeated in time. True if anything was."""
        expired = [name for name, arrival in self._expiring.items() if self._clock.now - arrival > timeout]
        for name in expired:
            del self._expiring[name]
            if name == _JOINTS:
                self._servo.stop()
            else:
                self._servo.command_twist(np.zeros(6), tip=name)
        return bool(expired)

    @property
    def has_expiring(self) -> bool:
        return bool(self._expiring)

    def forget(self) -> None:
        self._expiring.clear()

    def go_home(self) -> None:
        self._servo.command_joint_positions(self._servo.robot.home)
        self._took(_JOINTS, expires=False)

    def _took(self, name: str, expires: bool) -> None:
        self.arrived = self._clock.now
        if name == _JOINTS:
            self._expiring.clear()
        self._expiring.pop(_JOINTS, None)
        self._expiring.pop(name, None)
        if expires:
            self._expiring[name] = self.arrived

    def _check_stamp(self, stamp: float) -> None:
        age = 1e-9 * self._clock.stamp() - stamp
        if stamp and age > _OLDEST:
            raise OldCommand(f"dropped a command stamped {age:.1f} s ago; do the clocks, and use_sim_time, match?")

    def _open(self, data: bytes) -> tuple[wire.Reader, str | None]:
        reader = wire.Reader(data)
        stamp, frame = reader.header()
        self._check_stamp(stamp)
        frame = frame if frame in self._servo.robot._description.links else frame.removeprefix("/") or frame
        return reader, None if frame in ("", self._servo.robot.base) else frame

    def _command_twist(self, tip: str, twist: Sequence[float], frame: str | None) -> None:
        _check(twist, "a twist")
        self._servo.command_twist(np.array(twist), frame, tip)
        self._took(tip, expires=any(twist))

    def _command_pose(self, tip: str, values: Sequence[float], frame: str | None) -> None:
        _check(values[:3], "a position")
        self._servo.command_pose(rigid(values[:3], values[3:]), tip, frame)
        self._took(tip, expires=False)

    def _twist(self, data: bytes) -> None:
        self._command_twist(self._tip, wire.Reader(data).doubles(6), None)

    def _twist_stamped(self, data: bytes) -> None:
        reader, frame = self._open(data)
        self._command_twist(self._tip, reader.doubles(6), frame)

    def _pose(self, data: bytes) -> None:
        reader, frame = self._open(data)
        self._command_pose(self._tip, reader.doubles(7), frame)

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
                self._command_twist(tip, twists[index], frame)
            else:
                self._command_pose(tip, poses[index], frame)

    def _joints(self, data: bytes) -> None:
        stamp, names, positions, velocities = wire.read_joint_state(data)
        self._check_stamp(stamp)
        servo, chain = self._servo, self._servo.robot.joint_names
        names, values = names or chain, positions or velocities
        if len(values) != len(names) or len(set(names)) < len(names):
            raise CommandError(f"joint_cmds has {len(values)} values for {len(set(names))} different joints")
        _check(values, "a joint command")
        # Joints that are not named stay where they are.
        command = servo._arm.observer.estimate.copy() if positions else np.zeros(len(chain))
        for name, value in zip(names, values, strict=True):
            if name not in chain:
                raise CommandError(unknown("joint", name, chain))
            command[chain.index(name)] = value
        (servo.command_joint_positions if positions else servo.command_joint_velocities)(command)
        self._took(_JOINTS, expires=not positions and any(values))
