"""The public `Servo`."""

import copy
import dataclasses
import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import CommandError, SettingError, brief, real_array, real_vector, unknown
from ..kernel.commands import FOLLOW, JOG, MOVE, WRENCH
from ..kernel.entries import entries
from ..kernel.tasks.kinds import KINDS
from ..kernel.tasks.tip import Order
from ..model.allowed import read_contacts
from ..model.obstacles import Obstacle, check_obstacles
from ..model.poses import Matrix, as_pose, turned
from ..model.robot import Robot
from ..spec import Spec
from .core import JOINTS, Core
from .grips import check_grip
from .joint_path import joint_points_of
from .preview import Previewer
from .result import KeptResult, StepResult, step_result
from .route import Route
from .settings import Settings
from .setup import check_fit, robot_defaults
from .timed_path import checked_times, points_of

LATEST_STAMP = 1.0  # s from now
_LONGEST_DELTA = 100.0  # m and rad
_TWIST, _POSE, _PATH, _DELTA, _GRIP = map(KINDS.index, ("twist", "pose", "path", "delta", "grip"))
_IDENTITY = np.eye(4)
_NO_PLACE = "a position was given, but this tip controls none of x, y and z"
_PERIOD = Spec(float, "", "s", 1e-5, 1.0)
_TIMEOUT = Spec(float, "", "s", 0.0)
_AT_START = 0.05  # rad or m, within which the arm may begin a route
_OUTPUT = Spec(str, "", choices=("velocity", "position"))


class Servo:
    """Turns commands and measured joints into joint velocities, one `step` every `period` seconds.

    With `output="position"` the robot takes setpoints: send it each result's `position`. Other keywords are fields of
    `Settings`. They override those given in `settings`, which override the robot's own defaults.

    A command stands until another replaces it or a fault ends it. A refused one raises, and changes nothing.
    Each command returns a rising number. A result's `command` shows that number once its `status` is about the command.

    `robot` and `period` are attributes too; `core` is not public. Use a servo from one thread.
    A copy or a pickle is independent, and goes on exactly as the original would.
    """

    def __init__(
        self,
        robot: Robot,
        period: float = 0.001,
        settings: Settings | None = None,
        *,
        output: str = "velocity",
        **fields: Any,
    ) -> None:
        if not isinstance(robot, Robot) or not isinstance(settings, Settings | None):
            raise SettingError("Servo takes a Robot, from Robot.load, then a period and optionally Settings")
        period = _PERIOD.check("period", period)
        chosen = Settings(**robot_defaults(robot) | (settings.given() if settings else {}) | fields)
        check_fit(robot, chosen)
        self.__setstate__(Core(robot, period, chosen, _OUTPUT.check("output", output)))

    def __getstate__(self) -> Core:
        return self.core

    def __copy__(self) -> "Servo":
        return copy.deepcopy(self)

    def __setstate__(self, core: Core) -> None:
        self.core, self.robot, self.period = core, core.robot, core.period
        # Looked up once: each attribute of the kernel's memory costs a hundredth of a step.
        self._arm, self._accept, self._record = core.arm, core.accept, core.arm.record
        self._tick_at, self._accept_array = entries().tick_at, entries().accept_array
        self._elapsed: float | None = float("nan")  # the very object that was last given
        self._shape = core.measured.shape
        self._tips: dict[str | None, tuple[int, Matrix, Matrix]] = {
            name: (index, tip.order.sample.pose, tip.order.sample.twist)
            for index, (name, tip) in enumerate(zip(core.robot.tips, core.arm.tips, strict=True))
        }
        self._only_tip = self._tips[core.robot.tips[0]] if len(core.robot.tips) == 1 else None
        if self._only_tip:
            self._tips[None] = self._only_tip

    def __repr__(self) -> str:
        return f"<Servo of {self.robot!r}, every {self.period:g} s>"

    @property
    def settings(self) -> Settings:
        """The settings in force, with the robot's own defaults filled in."""
        return self.core.settings

    @property
    def time(self) -> float:
        """The seconds that all steps so far have covered. Stamps and paths are on this clock."""
        return self.core.timing.time

    def configure(self, **fields: Any) -> None:
        """Change fields of `Settings` while running. The motion stays within the limits."""
        self.core.apply(self.core.prepare(dataclasses.replace(self.core.settings, **fields)))

    def step(self, q: ArrayLike, elapsed: float | None = None) -> StepResult:
        """Advance from the measured joints, in the order of `robot.joint_names`.

        `elapsed` is the seconds since the last step, if that was not one period.
        Send the result's `velocity`, or with that output its `position`, to the robot.
        Bad numbers never raise; they brake the arm and set `BAD_INPUT`.
        """
        if elapsed is not self._elapsed:
            self._elapsed = elapsed
            is_number = isinstance(elapsed, (float, Real))  # `Real` alone takes 0.4 us over a float
            self.core.timing.given = self.period if elapsed is None else elapsed if is_number else math.nan
        core, tick_at = self.core, self._tick_at
        if not tick_at(self._arm, q):
            try:
                core.measured[:] = self.robot.model.joint_vector(q, "q")
            except CommandError:
                core.measured[:] = math.nan
            core.tick(self._arm)
        return step_result(self._record.copy(), core.names, core.guard.nearest_pair() if core.guard else None)

    def command_twist(self, twist: ArrayLike, frame: str | None = None, tip: str | None = None) -> int:
        """Move the tip's origin along a line: `[vx vy vz wx wy wz]` in m/s and rad/s.

        They are in the axes of the base, or of the link `frame`. With several tips, `tip` says which.
        """
        index, _, incoming = self._tip(tip)
        if frame:
            attachment, order = self.core.links.attachment(frame), self._arm.tips[index].order
        elif number := self._accept_array(self._arm, index, _TWIST, twist):
            return number if number > 0 else self.core.arranged(number)
        incoming[...] = real_vector(twist, 6, "a twist")
        if frame:
            order.node, order.link_in_node[...] = attachment
        if not (number := self._accept(index, _TWIST)):
            raise CommandError(f"a twist must be finite and below 1e12, got {brief(twist)}")
        return number

    def command_pose(
        self,
        pose: ArrayLike,
        tip: str | None = None,
        frame: str | None = None,
        *,
        stamp: float | None = None,
        twist: ArrayLike | None = None,
        relative_to: str | None = None,
    ) -> int:
        """Go to a 4x4 pose, or to a position with the orientation free. Frequent calls make a stream.

        `stamp` is the `time` at which the pose was true. The pose is in the base, or in the link `frame` as that stood
        then; without a stamp, at the last step. `twist` is its velocity in the same axes, for a stream to feed forward.

        With `relative_to` the pose is in that link, and is held there as the link moves, before all other commands.
        """
        index, incoming, incoming_twist = self._only_tip if tip is None and self._only_tip else self._tip(tip)
        if relative_to is not None:
            if (frame and frame != relative_to) or twist is not None:
                raise CommandError("a pose that is `relative_to` a link is given in that link, and takes no twist")
            return self._command_grip(index, pose, relative_to, stamp)
        if not frame and stamp is None and twist is None:
            accept = self._accept_array
            if number := accept(self._arm, index, _POSE, pose):
                return number if number > 0 else self.core.arranged(number)
        target, oriented = as_pose(pose, "a pose")
        stamp = self._checked(stamp)
        frame_in_base = self.core.links.in_base(frame, stamp) if frame else _IDENTITY
        velocity = 0.0 if twist is None else turned(frame_in_base, real_vector(twist, 6, "a pose's twist"))
        sample = self._order(index, oriented).sample
        incoming[...], incoming_twist[...] = frame_in_base @ target, velocity
        if not oriented:
            incoming[:3, :3] = np.eye(3)
        sample.stamp, sample.has_twist = math.nan if stamp is None else stamp, twist is not None
        if not (number := self._accept(index, _POSE)):
            raise CommandError(f"a pose must lie within 1e6 m of the base, and its twist be below 1e12: {brief(pose)}")
        return number

    def command_delta(self, delta: ArrayLike, tip: str | None = None, frame: str | None = None) -> int:
        """Shift the target in force, or else the present pose, by a translation and a rotation vector, in m and rad.

        They are in the axes of the base, or of the link `frame`. The arm travels the whole sum of the deltas, however
        fast they come. It drops what an obstacle or a limit denies, and any turning that it still owes beyond 3 rad.
        """
        index, _, incoming = self._tip(tip)
        values = real_vector(delta, 6, "a delta")
        if not np.abs(values).max() <= _LONGEST_DELTA:
            raise CommandError(f"a delta must be at most {_LONGEST_DELTA:g} m and rad, got {brief(delta)}")
        incoming[...] = turned(self.core.links.in_base(frame), values) if frame else values
        if not (number := self._accept(index, _DELTA)):
            raise CommandError(_NO_PLACE)
        return number

    def command_trajectory(
        self,
        times: ArrayLike,
        poses: ArrayLike,
        tip: str | None = None,
        frame: str | None = None,
        *,
        stamp: float | None = None,
        twists: ArrayLike | None = None,
    ) -> int:
        """Pass through 4x4s or positions at rising `times`, which are on the clock `time`, and hold the last.

        What is past is skipped. An arm that cannot keep up stays on the path, and falls behind. `twists` are the
        velocities at the poses; `frame` and `stamp` are as for `command_pose`.
        """
        index = self._tip(tip)[0]
        stamp = self._checked(stamp)
        frame_in_base = self.core.links.in_base(frame, stamp) if frame else None
        points, oriented = points_of(times, poses, twists, frame_in_base, self.time)
        self._order(index, oriented)
        self.core.arm.tips[index].stream.follower.attach("points", points)
        return self._accept(index, _PATH)

    def command_wrench(self, wrench: ArrayLike, frame: str | None = None, tip: str | None = None) -> int:
        """Have the tool exert `[fx fy fz tx ty tz]`, in N and N m, in the axes of the base or of the link `frame`.

        A pose, a twist or a path keeps the other directions; without one, they hold still.
        With nothing to press on, the tool approaches slowly, for 0.1 m at most. A zero wrench ends the pressing.
        """
        index = self._tip(tip)[0]
        self.core.wrenches.order(index, wrench, self.core.links.attachment(frame) if frame else None)
        return self._accept(index, WRENCH)

    def set_wrench(self, wrench: ArrayLike | None, frame: str | None = None, tip: str | None = None) -> None:
        """Report what the world exerts on the tool: at the tip in the base's axes, or at and in the link `frame`.

        From the first one on, `max_force` and `max_torque` hold. One that then stops coming, freezes or is not finite
        brakes the arm. None takes the sensor out of use.
        """
        if wrench is None:
            self.core.wrenches.forget(self._tip(tip)[0])
        else:
            self.core.wrenches.measure(self._tip(tip)[0], wrench, self.core.links.attachment(frame) if frame else None)

    def tare(self, tip: str | None = None) -> None:
        """Zero the sensor of a tip, or of every tip. The tool must touch nothing; the `payload` is allowed for."""
        for index in range(len(self.robot.tips)) if tip is None else [self._tip(tip)[0]]:
            self.core.wrenches.tare(index)

    def command_joint_velocities(self, qdot: ArrayLike) -> int:
        """Jog the joints at these rad/s or m/s, within the same limits and clearances. It replaces every command."""
        return self._command_joints(JOG, qdot, "joint velocities")

    def command_joint_positions(self, q: ArrayLike) -> int:
        """Move the joints to `q`, on a straight line in joint space. It replaces every command.

        If a limit stops the arm before that, it is `BLOCKED`.
        """
        return self._command_joints(MOVE, q, "joint positions")

    def command_joint_trajectory(
        self, times: ArrayLike, positions: ArrayLike, *, velocities: ArrayLike | None = None
    ) -> int:
        """Pass through postures at rising `times`, which are on the clock `time`. It replaces every command.

        What is past is skipped, and a first posture in the future is joined from where the arm is. An arm that cannot
        keep up stays on the path, and falls behind; short of an obstacle or a limit it is `BLOCKED`.
        """
        return self._follow(times, positions, velocities, math.inf)

    def plan(
        self,
        target: ArrayLike | Mapping[str, ArrayLike] | None = None,
        tip: str | None = None,
        timeout: float = 1.0,
        *,
        joints: ArrayLike | None = None,
    ) -> Route:
        """Find a route from the last step's joints to a 4x4 pose, a position or `{tip: either}`; or else to `joints`.

        It keeps the servo's clearances, bounds and limits, and moves nothing. The same input gives the same route.
        If there is none, or none is found in `timeout` seconds, the result has the `reason`.
        """
        return self.core.search(target, tip, joints).run(_TIMEOUT.check("timeout", timeout))

    def command_route(self, route: Route) -> int:
        """Follow what `plan` found, from now on. The arm must still be at its start."""
        if not isinstance(route, Route):
            raise CommandError(f"a route must come from `plan`, got {brief(route)}")
        if not route.found:
            raise CommandError(f"there is no route to follow: {route.reason}")
        start = self.robot.model.joint_vector(route.positions[0], "a route's start")
        off = np.abs(self.robot.model.way_to(start, self.core.estimate())).max()
        if self.core.has_joints and off > _AT_START:
            raise CommandError(f"a joint is {off:.2g} rad or m from the route's start; plan again")
        return self._follow(self.time + route.times, route.positions, route.velocities, _AT_START)

    def stop(self) -> int:
        """End every command, and brake within the limits to exactly zero.

        An arm that sags goes on getting the velocity that holds it, so keep stepping and sending.
        """
        return self._command_joints(JOG, np.zeros(self._shape), "a stop")

    def reset(self) -> None:
        """Begin a new episode: forget commands, motion, faults and the measured lag.

        The arm is taken to be at rest, wherever the next step finds it. Settings, obstacles, allowed contacts, the tare
        and the joints off the chain stay. `time` and the commands' numbers go on.
        """
        self.core.reset()

    def preview(self, twist: ArrayLike, frame: str | None = None, tip: str | None = None) -> KeptResult:
        """What `command_twist` would achieve where the arm is now, once it is up to speed. It changes nothing.

        The result has `requested`, `sent`, `achieved`, `residual`, `velocity`, `sigma_min` and `status`.
        It assumes that the robot obeys, and that other commanded tips hold still or keep their grip.
        It takes as long as some hundred steps.
        """
        return self._previewer.preview(twist, frame, tip)

    @functools.cached_property
    def _previewer(self) -> Previewer:
        return Previewer(self)

    def set_other_joints(self, positions: Mapping[str, float]) -> None:
        """Report joints off the chain by name, which place frames and shapes. The chain's own are ignored.

        Until it is reported, a joint may be anywhere in its range.
        """
        if not isinstance(positions, Mapping):
            raise CommandError(f"other joints must map names to positions, got {brief(positions)}")
        sources, updates = self.robot.model.kinematics.source_index, {}
        for name, value in positions.items():
            if name not in self.robot.model.description.joints:
                raise CommandError(unknown("joint", name, list(sources)[self._shape[0] :]))
            if sources.get(name, -1) >= self._shape[0]:
                position = real_array(value, f"joint {brief(name)}")
                if position.ndim:
                    raise CommandError(f"joint {brief(name)} must be one number, got {brief(value)}")
                updates[sources[name]] = position
        self.core.links.place_others(list(updates), list(updates.values()))

    def set_obstacles(self, obstacles: Mapping[str, Obstacle]) -> None:
        """Replace all obstacles by these, each with a name. Passing an unchanged one again costs nothing."""
        check_obstacles(obstacles, self.robot)
        if obstacles or self.core.guard:
            self.core.guarded().set_obstacles(obstacles)

    def set_allowed_contacts(self, pairs: Iterable[Sequence[str]]) -> None:
        """Replace the pairs that may touch by these. Each is two names, of links or of the obstacles that are set.

        A pair stays allowed when its obstacle is removed, and applies to the next obstacle of that name.
        """
        guard = self.core.guard
        known = [*guard.obstacles, *(name for pair in guard.allowed for name in pair)] if guard else []
        allowed = read_contacts(pairs, self.robot, known)
        if allowed or guard:
            self.core.guarded().allow(allowed)

    def _tip(self, name: str | None) -> tuple[int, Matrix, Matrix]:
        try:
            return self._tips[name]
        except (KeyError, TypeError):
            return self._tips[self.robot.tips[self.robot.model.tip_index(name)]]

    def _order(self, index: int, oriented: bool) -> Order:
        """The tip's next command, which must then be given."""
        if not (oriented or self.core.arm.tips[index].task.metric[:3].any()):
            raise CommandError(_NO_PLACE)
        order = self.core.arm.tips[index].order
        order.is_oriented = oriented
        return order

    def _checked(self, stamp: Any) -> float | None:
        if stamp is None:
            return None
        if not (isinstance(stamp, int | float | np.integer | np.floating) and -1e300 < stamp < 1e300):
            raise CommandError(f"a stamp must be a finite number of seconds, got {brief(stamp)}")
        if (early := float(stamp) - self.time) > LATEST_STAMP:
            raise CommandError(f"a stamp lies {early:.1f} s in the future; is it on another clock than `servo.time`?")
        return float(stamp)

    def _command_grip(self, index: int, pose: ArrayLike, link: str, stamp: float | None) -> int:
        name, arm, (node, link_in_node) = self.robot.tips[index], self.core.arm, self.core.links.attachment(link)
        if node == 0:
            return self.command_pose(pose, name, link, stamp=stamp)
        state = arm.tips[index]
        if not state.is_commanded or state.grip.node != node:
            check_grip(self.robot, name, link, {tip: held_in for tip, (held_in, _) in self.core.grips().items()})
        target, oriented = as_pose(pose, "a pose")
        order = self._order(index, oriented)
        order.sample.pose[...], order.node, order.link_in_node[...] = target, node, link_in_node
        return self._accept(index, _GRIP)

    def _follow(self, times: ArrayLike, positions: ArrayLike, velocities: ArrayLike | None, furthest: float) -> int:
        times, follower = checked_times(times, self.time), self.core.arm.joint_task.follower
        if len(times) > 1 and (age := self.time - times[-1]) > 0.0:
            raise CommandError(f"a trajectory ended {age:.3g} s ago; are its times on the clock `servo.time`?")
        points = joint_points_of(self.robot, times, positions, velocities)
        follower.attach("points", points)
        follower.start, follower.has_velocities, follower.furthest_start = times[0], velocities is not None, furthest
        return self._command_joints(FOLLOW, points.position[points.last], "a trajectory's positions")

    def _command_joints(self, kind: int, values: ArrayLike, what: str) -> int:
        self.core.arm.joint_task.incoming[...] = self.robot.model.joint_vector(values, what)
        if not (number := self._accept(JOINTS, kind)):
            raise CommandError(f"{what} must be below 1e12, got {brief(values)}")
        return number
