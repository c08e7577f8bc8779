"""Commands as messages bring them: with a stamp, in any frame, from senders that may fall silent."""

import math
from collections.abc import Sequence

import numpy as np
import pinocchio as pin

from ...errors import CommandError, brief, unknown
from ...model.poses import Matrix, rigid, turned
from ..camera.parts import Moment
from ..servo import LATEST_STAMP, Servo
from ..timed_path import rigids
from .dead_man import DeadMan
from .errand import Errand
from .expiry import Expiry
from .frames import Frames, Place
from .goal_grippers import GoalGrippers
from .gripper import Gripper
from .stamps import Clock, OldCommand, Stamps
from .streams import Streams
from .timeouts import Timeouts

ABSURD = 100.0  # m, m/s, rad or rad/s: a fault in the sender, not a wish to go as fast as possible
_FURTHEST = 1e5  # m that a mobile robot may be from the origin of a frame
_ABSURD_WRENCH = 1e4  # N or N m
_JOINTS = ""  # in place of a tip's name
_LATEST_START = 5.0  # s from now, of a trajectory's stamp
_KEPT_STAMPS = 256  # before those that no feedback speaks of any more are dropped
_BASE = Place(None, None)
_REPLACED = "another command replaced it"


def _check(values: Sequence[float], what: str, most: float = ABSURD) -> None:
    if not math.hypot(*values) <= most:
        raise CommandError(f"{what} must be finite and at most {most:g} in size, got {brief(values)}")


def _check_all(values: Matrix, what: str, most: float = ABSURD) -> None:
    for row in values[~(np.abs(values).max(axis=1) <= 0.4 * most)]:
        _check(row.tolist(), what, most)


def wheels_place(servo: Servo) -> dict[str, float]:
    """x and y of a mobile base, by its joints' names. What is `ABSURD` counts from there."""
    if not servo.robot.mobile:
        return {}
    return dict(zip(servo.robot.joint_names[:2], servo.core.estimate().tolist(), strict=False))


class Orders:
    """Each command raises if it is bad. Set `stamp` to its message's first, in ns; `stamps` has them by number.

    `arrived` is when the last good command came, by the clock's `now`.
    `unmeasured` names a tip that was told to press and has no sensor. `errand` is the one that stands.
    """

    def __init__(
        self,
        servo: Servo,
        clock: Clock,
        timeouts: Timeouts,
        gripper: Gripper | None = None,
        frames: Frames | None = None,
        goal_grippers: GoalGrippers | None = None,
    ) -> None:
        self.grippers = [each for each in (gripper, goal_grippers) if each and each.names]
        self._servo, self._clock, self._times = servo, clock, Stamps(servo, clock)
        self.frames, self._expiry = frames or Frames(servo.robot), Expiry()
        self._is_mobile = bool(servo.robot.mobile)
        self._furthest = _FURTHEST if self._is_mobile else ABSURD  # of a position, from its frame's origin
        self.dead_man = DeadMan(lambda: self.end_all("the operator took or released the dead-man"))
        self.errand: Errand | None = None
        self._streams, self.timeouts = Streams(), timeouts
        self.expiring = self._expiry.standing  # twists by tip, or a jog
        self._wrenches, self.unmeasured = Expiry(), ""
        self.arrived, self.stamp = -math.inf, 0
        self.stamps: dict[int, int] = {}

    @property
    def any_expires(self) -> bool:
        """Whether a command stands that its sender has to repeat."""
        return bool(self.expiring or self._wrenches.standing)

    def twist(self, tip: str, twist: Sequence[float], frame: str | None = None) -> None:
        self._times.check(self.stamp)
        _check(twist, "a twist")
        self._took(self._servo.command_twist(*self._in_a_link(twist, frame), tip), tip, expires=any(twist))

    def wrench(self, tip: str, wrench: Sequence[float], frame: str | None = None) -> None:
        """It stands beside the tip's other command, and expires by itself."""
        self._times.check(self.stamp)
        _check(wrench, "a wrench", _ABSURD_WRENCH)
        if self.errand and not any(wrench):
            return  # there is none to end, and the feedback goes on speaking of the errand
        self._record(self._servo.command_wrench(*self._in_a_link(wrench, frame), tip))
        self.arrived = self._clock.now
        self._wrenches.standing.pop(tip, None)
        if any(wrench):
            self.end_errand(_REPLACED)
            self._drop(_JOINTS)
            self._wrenches.renew(tip, self.arrived)
            if not self._servo.core.wrenches.is_measured(self._servo.robot.tips.index(tip)):
                self.unmeasured = brief(tip)

    def pose(self, tip: str, values: Sequence[float], frame: str | None = None, twist: Matrix | None = None) -> None:
        """A position, then a quaternion: x y z w."""
        link, frame_in_link = self._place_as_seen(frame, self.stamp)
        is_fixed = link is None or self._servo.core.links.is_fixed(link)
        stamp = self._times.of_a_pose(self.stamp, any_clock=is_fixed and self.timeouts.foreign_stamps)
        _check(values[:3], "a position", self._furthest)
        pose = rigid(values[:3], values[3:])
        if frame_in_link is not None:
            pose, twist = frame_in_link @ pose, None if twist is None else turned(frame_in_link, twist)
            _check(pose[:3, 3].tolist(), f"a position from frame {brief(frame)}", self._furthest)
        if self._is_mobile:
            self._check_from_wheels(pose[None], is_fixed)
        self._took(self._servo.command_pose(pose, tip, link, stamp=stamp, twist=twist), tip, target=values)

    def delta(self, tip: str, values: Sequence[float], frame: str | None = None) -> None:
        """As for `pose`. Each counts in full, so their sum is a single target, which no silence ends."""
        self._times.check(self.stamp)
        _check(values[:3], "a delta")
        link, frame_in_link, *_ = self._place(frame, self.stamp)
        delta = np.r_[values[:3], pin.log3(rigid(values[:3], values[3:])[:3, :3])]
        self._took(
            self._servo.command_delta(delta if frame_in_link is None else turned(frame_in_link, delta), tip, link), tip
        )

    def relative_pose(self, tip: str, values: Sequence[float], link: str) -> None:
        """As `pose`, but held in a link of the robot as that moves."""
        self._times.check(self.stamp)
        _check(values[:3], "a position")
        pose = rigid(values[:3], values[3:])
        self._took(self._servo.command_pose(pose, tip, relative_to=self.frames.link_of(link)), tip, target=values)

    def trajectory(self, tip: str, times: Matrix, values: Matrix, twists: Matrix | None, frame: str | None) -> None:
        """Times from the stamp, and for each what `pose` takes. A single point at the stamp is a pose."""
        if twists is not None:
            _check_all(twists, "a twist")
        if len(times) == 1 and times[0] == 0.0:
            return self.pose(tip, values[0].tolist(), frame, None if twists is None else twists[0])
        self._times.check(self.stamp, lasting=times.max())
        self._times.refuse_future(self.stamp, _LATEST_START)
        _check_all(values[:, :3], "a position", self._furthest)
        start, is_past = self._times.on_servo_clock(self.stamp), self._times.age(self.stamp) > 0.0
        link, frame_in_link = self._place_as_seen(frame, self.stamp if is_past else 0)
        poses = rigids(values)
        if frame_in_link is not None:
            poses, twists = frame_in_link @ poses, None if twists is None else turned(frame_in_link, twists)
        if self._is_mobile:
            self._check_from_wheels(poses, link is None or self._servo.core.links.is_fixed(link))
        stamp = start if is_past else None
        number = self._servo.command_trajectory(start + times, poses, tip, link, stamp=stamp, twists=twists)
        self._took(number, tip)

    def joints(self, names: Sequence[str], positions: Sequence[float], velocities: Sequence[float]) -> None:
        """Go to the positions, or else jog. No names means the whole chain.

        If any joint of the chain is named, the others stay. The gripper's joints go their own way.
        """
        self._times.check(self.stamp)
        servo, chain = self._servo, self._servo.robot.joint_names
        names, values = names or chain, positions or velocities
        if len(values) != len(names) or len(set(names)) < len(names):
            raise CommandError(f"a joint command has {len(values)} values for {len(set(names))} different joints")
        origin = wheels_place(servo) if positions else {}
        _check([value - origin.get(name, 0.0) for name, value in zip(names, values, strict=True)], "a joint command")
        command, others = servo.core.estimate() if positions else np.zeros(len(chain)), {}
        valid = chain + [name for gripper in self.grippers for name in gripper.names]
        for name, value in zip(names, values, strict=True):
            if name not in valid:
                raise CommandError(unknown("joint", name, valid))
            if name in chain:
                command[chain.index(name)] = value
            else:
                others[name] = value
        for gripper in self.grippers:
            gripper.command({name: others[name] for name in gripper.names if name in others}, bool(positions))
        if len(others) == len(names):
            if servo.core.arm.latch.is_refusing and (positions or any(values)):
                servo.core.overhear()  # a fault holds the gripper too
            return
        number = (servo.command_joint_positions if positions else servo.command_joint_velocities)(command)
        self._took(number, _JOINTS, expires=not positions and bool(command.any()), target=positions)

    def begin(self, errand: Errand) -> None:
        """It has just commanded the joints."""
        self._took(errand.number, _JOINTS)
        self.errand = errand

    def end_errand(self, cause: str) -> None:
        errand, self.errand = self.errand, None
        if errand and not errand.is_over:
            errand.end(cause)

    def end_all(self, cause: str) -> None:
        self._servo.core.end()
        self.end_errand(cause)
        self.forget()
        for gripper in self.grippers:
            gripper.stop()

    def forget(self) -> None:
        """No command stands, so none can expire."""
        self.expiring.clear()
        self._wrenches.standing.clear()
        self._streams.standing.clear()

    def note_refusal(self) -> None:
        """So that the feedback names the command that `BAD_INPUT` is about."""
        self._record(self._servo.core.count_refusal())
        self.end_errand("a command was refused")

    def pose_in_base(self, values: Sequence[float], frame: str, stamp: int) -> Matrix:
        """What `pose` takes, as a place that stays."""
        self._times.check(stamp)
        self._times.refuse_future(stamp, LATEST_STAMP)
        _check(values[:3], "a position", self._furthest)
        pose = self.frame_in_base(frame, stamp) @ rigid(values[:3], values[3:])
        _check(pose[:3, 3].tolist(), f"a position from frame {brief(frame)}", self._furthest)
        if self._is_mobile:
            self._check_from_wheels(pose[None], True)
        return pose

    def start_of(self, lasting: float) -> float:
        """The `stamp` of a joint trajectory, on the servo's clock."""
        if (over := self._times.age(self.stamp) - lasting) > 0.0:
            raise OldCommand(f"dropped a trajectory that ended {over:.3g} s ago, by its stamp")
        self._times.refuse_future(self.stamp, _LATEST_START)
        return self._times.on_servo_clock(self.stamp)

    def frame_in_base(self, frame: str, stamp: int) -> Matrix:
        """As it stood at the stamp."""
        return self._in_base(*self._place_as_seen(frame, stamp), self._times.roughly(stamp))

    def moment_at(self, frame: str, stamp: int) -> Moment:
        """For a cloud. Its time is on the servo's clock, which is never set back."""
        self._times.refuse_unrelated(stamp)
        pose, time = self.frame_in_base(frame, stamp), self._times.roughly(stamp)
        positions, floor = self._servo.core.links.positions_at(time), self._servo.settings.floor
        return Moment(self._servo.time if time is None else time, pose, positions, floor)

    def frame_in_link(self, frame: str) -> tuple[str | None, Matrix]:
        """The moving link that a frame is mounted on, and the frame in it; or None, and in the base."""
        link, frame_in_link, age, is_mounted = self.frames.place(
            frame, 1e-9 * self._clock.stamp(), trusts_repeats=False
        )
        kinematics = self._servo.robot.model.kinematics
        if link and is_mounted and kinematics.attachments[link][0] > 0 and not kinematics.unplaced.get(link):
            return link, np.eye(4) if frame_in_link is None else frame_in_link
        return None, self._in_base(link, frame_in_link, self._servo.time - age if age else None)

    def expire(self) -> str:
        """Stop what has not been repeated in time, and say what. A stream that is nearly done may finish."""
        core, now = self._servo.core, self._clock.now
        expired = self._expiry.take_expired(now, self.timeouts) if self.expiring else []
        for name in expired:
            if name == _JOINTS:
                core.end()
            else:
                core.expire(name)
        silent = self._streams.take_silent(now, self.timeouts) if self._streams.standing else []
        cause = "commands stopped: braking" if expired else ""
        if self._wrenches.standing:
            cause = self._expire_wrenches(expired, silent) or cause
        if silent and not all(core.is_nearly_there(name or None) for name in silent):
            core.give_up(0)
            return "commands stopped: braking"
        return cause

    def _expire_wrenches(self, expired: list[str], silent: list[str]) -> str:
        """Also ends the `silent` streams of tips that press, and takes them off that list.

        Their last target may lie inside the surface, and the tool would go there once the wrench has ended.
        """
        servo, pressing = self._servo, self._wrenches.standing
        halted = [tip for tip in (*expired, *silent) if tip in pressing]
        for tip in pressing.keys() & silent:
            silent.remove(tip)
            if servo.core.arm.tips[servo.robot.tips.index(tip)].touch.is_pressing:
                servo.command_twist(np.zeros(6), tip=tip)
        ended = self._wrenches.take_expired(self._clock.now, self.timeouts)
        for tip in ended:
            servo.core.wrenches.expire(servo.robot.tips.index(tip))
        if ended:
            return "commanded wrenches stopped: no longer pressing"
        return "commands to move stopped: the tool stays, and presses while its wrench is repeated" if halted else ""

    def _check_from_wheels(self, poses: Matrix, are_in_the_world: bool) -> None:
        """A mobile robot would drive all the way to a position that is in millimetres."""
        place = (*wheels_place(self._servo).values(), 0.0) if are_in_the_world else 0.0
        _check_all(poses[:, :3, 3] - place, "the way from the robot to a position")

    def _in_a_link(self, values: Sequence[float], frame: str | None) -> tuple[Matrix, str | None]:
        """A twist or a wrench in the axes of the link that is nearest to its frame, and that link."""
        link, frame_in_link, *_ = self._place(frame, self.stamp)
        return np.array(values) if frame_in_link is None else turned(frame_in_link, np.array(values)), link

    def _place(self, frame: str | None, stamp: int) -> Place:
        return self.frames.place(frame, 1e-9 * stamp) if frame else _BASE

    def _place_as_seen(self, frame: str | None, stamp: int) -> tuple[str | None, Matrix | None]:
        """What a wrist camera last saw, such as a tag, goes with the wrist as it stood then."""
        link, frame_in_link, age, _ = self._place(frame, stamp)
        if link is None or frame_in_link is None or age == 0.0:
            return link, frame_in_link
        seen_at = self._servo.time - self._times.age(stamp) - age
        return None, self._in_base(link, frame_in_link, seen_at)

    def _in_base(self, link: str | None, frame_in_link: Matrix | None, time: float | None) -> Matrix:
        link_in_base = self._servo.core.links.in_base(link or self._servo.robot.base, time)
        return link_in_base if frame_in_link is None else link_in_base @ frame_in_link

    def _record(self, number: int) -> None:
        if len(self.stamps) >= _KEPT_STAMPS:
            for old in self.stamps.keys() - self._servo.core.commands_in_use():
                del self.stamps[old]
        self.stamps[number] = self.stamp

    def _drop(self, name: str) -> None:
        self.expiring.pop(name, None)
        self._streams.standing.pop(name, None)

    def _took(self, number: int, name: str, expires: bool = False, target: Sequence[float] = ()) -> None:
        """`target` is the message's own numbers, by which a repeat is known."""
        self._record(number)
        self.arrived = self._clock.now
        if self.errand:
            self.end_errand(_REPLACED)
        if name == _JOINTS:
            self.forget()
        self._drop(_JOINTS)
        self._drop(name)
        if expires:
            self._expiry.renew(name, self.arrived)
        elif len(target):
            self._streams.hear(name, tuple(target), self.arrived, self.timeouts)
