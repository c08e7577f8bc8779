"""The public `Servo`."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import CommandError, SettingError, brief, real_array, real_vector, unknown
from ..kernel.commands import ACCEPTED, REFUSED, accept
from ..kernel.compiler import compiled
from ..kernel.state import JOG, MOVE, POSE, POSITION, STOP, TWIST
from ..kernel.tick import BEGIN, RESUME, tick
from ..model.obstacles import Obstacle, check_obstacles
from ..model.poses import Matrix, as_pose
from ..model.robot import Robot
from ..spec import Spec
from .guard import Guard
from .layout import Layouts, apply_layout
from .result import StepResult
from .settings import Settings, changed
from .setup import apply_settings, check_lengths, new_arm, robot_defaults

_DOUBLE = np.dtype(np.float64)
_PERIOD = Spec(float, "", "s", 1e-5, 1.0)
_JOINTS = -1  # in place of a tip's index


class Servo:
    """Turns commands and measured joints into joint velocities, one `step` every `period` seconds.

    Keywords are the fields of `Settings`. A command stands until another replaces it or a fault ends it;
    a refused one raises and changes nothing. Use a servo from one thread.
    """

    def __init__(self, robot: Robot, period: float = 0.001, settings: Settings | None = None, **fields: Any) -> None:
        if not isinstance(robot, Robot) or not isinstance(settings, Settings | None):
            raise SettingError("Servo takes a Robot, from Robot.load, then a period and optionally Settings")
        self.robot, self.period = robot, _PERIOD.check("period", period)
        self._arm = arm = new_arm(robot, self.period)
        self._guard: Guard | None = None
        self._reported: set[int] = set(range(len(robot.joint_names)))
        self._apply(Settings(**robot_defaults(robot) | changed(settings or Settings()) | fields))
        self._tick, self._accept = compiled(tick), compiled(accept)
        self._result = StepResult(arm, robot.tips, robot.joint_names, lambda pair: self._guarded().name_pair(pair))
        self._measured, self._shape = arm.observer.measured, arm.velocity.shape
        self._tips: dict[str | None, tuple[int, Matrix, Matrix]] = {
            name: (index, tip.incoming_pose, tip.incoming_twist)
            for index, (name, tip) in enumerate(zip(robot.tips, arm.tips, strict=True))
        }
        if len(robot.tips) == 1:
            self._tips[None] = self._tips[robot.tips[0]]

    @property
    def settings(self) -> Settings:
        return self._settings

    def configure(self, **fields: Any) -> None:
        """Change settings while running. The motion stays within the limits."""
        self._apply(dataclasses.replace(self._settings, **fields))

    def step(self, q: ArrayLike) -> StepResult:
        """Advance one period from the measured joints. Bad numbers brake the arm and set `BAD_INPUT`."""
        if type(q) is np.ndarray and q.dtype is _DOUBLE and q.shape == self._shape:
            self._measured[...] = q
        else:
            try:
                self._measured[...] = self.robot._joint_vector(q, "q")
            except CommandError:
                self._measured[...] = math.nan
        if self._tick(self._arm, BEGIN):
            self._guarded().answer()
            self._tick(self._arm, RESUME)
        return self._result

    def command_twist(self, twist: ArrayLike, frame: str | None = None, tip: str | None = None) -> None:
        """Move the tip's origin along a line: `[vx vy vz wx wy wz]`, in the axes of the base or of a link."""
        index, _, incoming = self._tip(tip)
        attachment = self._attachment(frame) if frame else None
        plain = type(twist) is np.ndarray and twist.dtype is _DOUBLE and twist.shape == (6,)
        incoming[...] = twist if plain else real_vector(twist, 6, "a twist")
        outcome = self._accept(self._arm, index, TWIST)
        if outcome == REFUSED:
            raise CommandError(f"a twist must be finite and below 1e12, got {brief(incoming)}")
        if attachment is not None:
            self._arm.tips[index].frame_node, self._arm.tips[index].frame_in_node[...] = attachment
            self._arm.tree.placed = max(self._arm.tree.placed, attachment[0] + 1)
        if outcome != ACCEPTED:
            self._arrange()

    def command_pose(self, pose: ArrayLike, tip: str | None = None, frame: str | None = None) -> None:
        """Go to a 4x4 pose, or to a position with the orientation free. Frequent calls make a stream.

        With `frame`, the target is given in that link as it stood at the last step.
        """
        index, incoming, _ = self._tip(tip)
        outcome = REFUSED
        if not frame and type(pose) is np.ndarray and pose.dtype is _DOUBLE and pose.shape == (4, 4):
            incoming[...] = pose
            outcome = self._accept(self._arm, index, POSE)
        if outcome == REFUSED:
            target, oriented = as_pose(pose, "a pose")
            incoming[...] = self._frame_in_base(frame) @ target if frame else target
            if not oriented:
                if not self._arm.tips[index].metric[:3].any():
                    raise CommandError("a position was given, but this tip controls none of x, y and z")
                incoming[:3, :3] = np.eye(3)
            outcome = self._accept(self._arm, index, POSE if oriented else POSITION)
        if outcome != ACCEPTED:
            self._arrange()

    def command_joint_velocities(self, qdot: ArrayLike) -> None:
        self._command_joints(JOG, qdot, "joint velocities")

    def command_joint_positions(self, q: ArrayLike) -> None:
        """Move there on a straight line in joint space, stopping short at any limit."""
        self._command_joints(MOVE, q, "joint positions")

    def stop(self) -> None:
        """End every command: brake within the limits, then return exactly zero."""
        self._arm.scratch.vector.fill(0.0)
        self._accept(self._arm, _JOINTS, STOP)

    def set_other_joints(self, positions: Mapping[str, float]) -> None:
        """Report joints off the chain, which place frames and shapes. The chain's own are ignored."""
        if not isinstance(positions, Mapping):
            raise CommandError(f"other joints must map names to positions, got {brief(positions)}")
        sources, updates = self.robot._kinematics._source_index, {}
        for name, value in positions.items():
            if name not in self.robot._description.joints:
                raise CommandError(unknown("joint", name, list(sources)[self._shape[0] :]))
            if sources.get(name, -1) >= self._shape[0]:
                updates[sources[name]] = real_array([value], f"joint {brief(name)}").reshape(-1)[0]
        self._place_others(list(updates), list(updates.values()))

    def set_obstacles(self, obstacles: Mapping[str, Obstacle]) -> None:
        """Replace all obstacles. Passing an unchanged obstacle again costs nothing."""
        check_obstacles(obstacles)
        if obstacles or self._guard:
            self._guarded().set_obstacles(obstacles)

    def _abort(self, flags: int, holdoff: float = 0.0) -> None:
        """End every command, and keep saying why."""
        self.stop()
        self._arm.lasting, self._arm.holdoff = flags, holdoff

    def _assume_rest(self) -> None:
        """Forget the last velocity: something else has stopped the arm."""
        self._arm.joints.velocity.fill(0.0)
        self._arm.joints.acceleration.fill(0.0)
        self._arm.resting = True

    def _place_others(self, sources: list[int], positions: ArrayLike) -> None:
        self._reported.update(sources)
        for owner in (self._arm, *self._arm.surveys):
            owner.tree.position[sources] = positions

    def _guarded(self) -> Guard:
        """The guard, built on first use: reading meshes is slow."""
        if self._guard is None:
            self._guard = Guard(self.robot, self._arm)
        return self._guard

    def _apply(self, settings: Settings, layouts: Layouts | None = None) -> None:
        check_lengths(self.robot, settings)
        if self._guard or settings.self_collision or math.isfinite(settings.floor):
            self._guarded().configure(settings.self_collision, settings.floor)
        self._settings, self._layouts = settings, layouts or Layouts(self.robot, settings)
        apply_settings(self._arm, self.robot, settings)
        self._arrange()

    def _arrange(self) -> None:
        apply_layout(self._arm, self._layouts.for_kinds(self._kinds()))

    def _kinds(self) -> tuple[int, ...]:
        """What each tip is told; while none is, sigma_min is reported as for a pose on every tip."""
        kinds = tuple(tip.kind for tip in self._arm.tips)
        return kinds if any(kinds) else (POSE,) * len(kinds)

    def _tip(self, name: str | None) -> tuple[int, Matrix, Matrix]:
        try:
            return self._tips[name]
        except (KeyError, TypeError):
            return self._tips[self.robot.tips[self.robot._tip_index(name)]]

    def _command_joints(self, mode: int, values: ArrayLike, what: str) -> None:
        self._arm.scratch.vector[...] = self.robot._joint_vector(values, what)
        if self._accept(self._arm, _JOINTS, mode) == REFUSED:
            raise CommandError(f"{what} must be below 1e12, got {brief(values)}")

    def _attachment(self, frame: str) -> tuple[int, Matrix]:
        """The node that carries a link, and the link in it, once every joint that places it is known."""
        kinematics = self.robot._kinematics
        if not isinstance(frame, str) or frame not in kinematics.attachments:
            raise CommandError(unknown("frame", frame, kinematics.attachments))
        missing = [kinematics.sources[source] for source in kinematics.sources_moving(frame) - self._reported]
        missing += kinematics.unplaced.get(frame, [])
        if missing:
            raise CommandError(f"frame {brief(frame)} depends on joint {brief(missing[0])}, which was not reported")
        return kinematics.attachments[frame]

    def _frame_in_base(self, frame: str) -> Matrix:
        node, frame_in_node = self._attachment(frame)
        if node == 0:
            return frame_in_node
        if not self._arm.observer.started:
            raise CommandError(f"frame {brief(frame)} moves with the joints, and no step has reported them yet")
        return self.robot._kinematics.poses(self._arm.tree.position, [frame])[0]
