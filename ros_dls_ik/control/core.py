"""The door to one servo's kernel. Nothing outside `control` reads or writes the kernel's memory."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..angles import RADIAN
from ..errors import DescriptionError, brief
from ..kernel import commands
from ..kernel.arm import JOINTS as MOVES_JOINTS
from ..kernel.arm import Arm
from ..kernel.entries import entries
from ..kernel.tasks.kinds import KINDS
from ..kernel.tasks.tip import Tip
from ..model.poses import Matrix
from ..model.robot import Robot
from .guard import Guard
from .layout import Layouts
from .links import Links
from .motion import forget_estimates, new_movers
from .pair_table import PairTable
from .result import Names, StepResult, step_result
from .search import Search
from .settings import Settings
from .setup import apply_settings, check_fit, new_arm
from .status import Status
from .wrenches import Wrenches

OUTPUTS = ("velocity", "position", "trajectory")
JOINTS = -1  # in place of a tip's index
_PATH = KINDS.index("path")
_AGREEMENT = 1e-9  # between Pinocchio and the compiled tree, relative to the robot's size; rounding is 1e-15
_NEAR = 0.015  # m from a target
_TRAILING = 0.1  # s by which an arm that keeps up may still be behind a stream that has ended
_NOT_COPIED = {"tick", "_accept", "_intervene", "measured"}
OUTLIVES_RESET = {"tree", "rows", "contacts", "guards_collisions", "points", "time", "given", "command"}
OUTLIVES_RESET |= {"tare", "is_taring", "frame_in_node", "mount"}
_pristine = functools.lru_cache(maxsize=16)(new_arm)  # only read, so the arms of a batch share one


def _is_on_path(tip: Tip) -> bool:
    return tip.is_commanded and tip.kind == _PATH and tip.stream.follower.is_playing


class Core:
    """`Servo` checks what users give it and passes it on here. The supervisor uses the rest."""

    def __init__(self, robot: Robot, period: float, settings: Settings, output: str) -> None:
        self.robot, self.period, self.settings = robot, period, settings
        self.arm = arm = new_arm(robot, period)
        self.timing = arm.joints.timing
        self.guard: Guard | None = None
        self._hindrance = ""
        self._imposed = (0, False, False)
        self._movers = new_movers(len(robot.model.kinematics.sources))
        self.links = Links(robot, arm, self._movers, self._on_reported)
        self.wrenches = Wrenches(robot, arm)
        self._connect()
        self._check_against_pinocchio()
        self.apply(Layouts(robot, settings))
        self.use_output(output)

    def _connect(self) -> None:
        """Look up the machine code and the memory that every step needs. A copy must look up its own."""
        self.tick, self._accept, self._intervene = entries()[:3]
        self.measured: Matrix = self.arm.state.measured  # the next step's q

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _NOT_COPIED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._connect()

    def use_output(self, output: str, awaits_caller: bool = False) -> None:
        """Before the first step. A caller that does not send every setpoint tells when, by `engage` and `release`."""
        self.output, estimator = output, self.arm.estimator
        estimator.setpoint.is_trajectory, estimator.setpoint.awaits_caller = output == "trajectory", awaits_caller
        estimator.is_spring = estimator.screen.is_wary = output != "velocity"
        self.names = Names.of(self.robot.tips, self.robot.joint_names, output != "velocity", bool(self.robot.mobile))

    @property
    def result(self) -> StepResult:
        """Of the last step."""
        return step_result(self.arm.record.copy(), self.names, self.nearest_pair())

    def live_result(self) -> StepResult:
        """One that every step overwrites, and that names no pair."""
        return step_result(self.arm.record, self.names, None)

    def nearest_pair(self) -> tuple[str, str] | None:
        return self.guard.nearest_pair() if self.guard else None

    @property
    def unprotected(self) -> str:
        """Why collisions cannot be checked as asked, and the way out."""
        return self._hindrance or (self.guard.doubt_of_links() if self.guard else "")

    def _check_against_pinocchio(self) -> None:
        """The tick runs on a compiled copy of Pinocchio's tree. Compare the two on this very robot."""
        arm, model = self.arm, self.robot.model
        placed, arm.tree.placed = arm.tree.placed, len(arm.tree.parent)
        nodes, links_in_nodes = zip(*model.kinematics.attachments.values(), strict=True)
        for q, poses, jacobians in model.references:
            self.measured[:] = q
            self._intervene(arm, commands.LOCATE, 0)
            links = arm.tree.node_in_base[list(nodes)] @ links_in_nodes
            errors = dict(zip(model.kinematics.attachments, np.abs(links - poses).max(axis=(1, 2)), strict=True))
            for name, tip, jacobian in zip(model.tips, arm.tips, jacobians, strict=True):
                pose = poses[list(errors).index(name)]
                errors[name] = np.abs(np.r_[(tip.jacobian - jacobian).ravel(), (tip.pose - pose).ravel()]).max()
            size = max(1.0, np.abs(poses).max(), np.abs(jacobians).max())
            for link, error in errors.items():
                if not error <= _AGREEMENT * size:
                    raise DescriptionError(
                        f"the compiled kinematics differ from Pinocchio's by {error:.2g} at link {brief(link)}; "
                        "please report this, with the description"
                    )
        arm.tree.placed = placed

    def apply(self, layouts: Layouts) -> None:
        """Take on the settings that the layouts were planned for."""
        settings = layouts.settings
        if self.guard or settings.self_collision or math.isfinite(settings.floor):
            self.guarded().configure(settings)
        self.settings, self._layouts = settings, layouts
        for index, (name, tool_in_tip) in enumerate(layouts.tools.in_tips.items()):
            self._change_tool(index, self.robot.model.kinematics.attachments[name][1] @ tool_in_tip)
            self.arm.tips[index].is_offset = not np.array_equal(tool_in_tip, np.eye(4))
        apply_settings(self.arm, self.robot, settings)
        layouts.arrange_idle(self.arm)
        layouts.arrange(self.arm)

    def _change_tool(self, index: int, tool_in_node: Matrix) -> None:
        """A target moves with the point, so that the change alone moves nothing. A timed path is ended."""
        tip = self.arm.tips[index]
        if np.array_equal(tip.tip_in_node, tool_in_node):
            return
        new_in_old = np.linalg.inv(tip.tip_in_node) @ tool_in_node
        if _is_on_path(tip):
            self.end()
        if not tip.is_oriented:
            shift = tip.pose[:3, :3] @ new_in_old[:3, 3]
            tip.target[:3, 3] += shift
            tip.grip.target[:3, 3] += shift @ self.arm.tree.node_in_base[tip.grip.node, :3, :3]
        else:
            tip.target[:], tip.grip.target[:] = tip.target @ new_in_old, tip.grip.target @ new_in_old
        tip.tip_in_node[:], tip.pose[:], tip.line.has_point = tool_in_node, tip.pose @ new_in_old, False
        self._intervene(self.arm, commands.FORGET_STREAM, index)

    def prepare(self, settings: Settings) -> Layouts:
        """Check settings, and do the slow part of taking them on. Any thread may call this."""
        check_fit(self.robot, settings)
        if self.guard:
            self.guard.prepare(settings)
        layouts = Layouts(self.robot, settings)
        layouts.plan_for(self.arm)
        return layouts

    def guarded(self, first_table: Callable[..., PairTable] = PairTable) -> Guard:
        """The guard, built on first use: reading meshes is slow."""
        if self.guard is None:
            unreported = self.links.unreported
            self.guard = Guard(self.robot, self.arm, self.settings, self._movers, unreported, self._hinder, first_table)
        return self.guard

    def _on_reported(self) -> None:
        if self.guard:
            self.guard.set_unreported(self.links.unreported)

    def _hinder(self, why: str) -> None:
        self._hindrance = why
        self.impose(*self._imposed)

    def step(self, q: Matrix, elapsed: float) -> None:
        """As `Servo.step`, for a caller that gives the right types and reads the kernel's memory itself."""
        self.measured[...], self.timing.given = q, elapsed
        self.tick(self.arm)

    def accept(self, index: int, kind: int) -> int:
        """Put the incoming command of a tip, or of the `JOINTS`, in force. Returns its number, or 0 if it is bad."""
        number = self._accept(self.arm, index, kind)
        return number if number >= 0 else self.arranged(number)

    def arranged(self, number: int) -> int:
        """Complete a command to which the kernel has given a negative number."""
        self._layouts.arrange(self.arm)
        return -number

    def arrange(self, arm: Arm) -> None:
        """After a negative number from the kernel's `accept`, for this arm or another with the same settings."""
        self._layouts.arrange(arm)

    def count_refusal(self) -> int:
        """Give a number to a command that was refused, so that the status can speak of it."""
        self._intervene(self.arm, commands.NUMBER, 0)
        return self.arm.command

    def commands_in_use(self) -> set[int]:
        """The numbers that feedback does or may yet speak of."""
        return {number for owner in (self.arm, *self.arm.tips) for number in (owner.command, owner.answered)}

    def reset(self) -> None:
        """Be as new, but for the settings, the scene, the time and the commands' count."""
        self.arm.copy_from(_pristine(self.robot, self.period), OUTLIVES_RESET)
        self.use_output(self.output)
        self.apply(self._layouts)
        forget_estimates(self._movers, self.timing.time)
        if self.guard:
            self.guard.forget_distances()

    def target(self) -> Matrix | None:
        """The first tip's, if it has one. A position gets the tip's own orientation."""
        tip = self.arm.tips[0]
        if not (tip.is_commanded and tip.task.is_target):
            return None
        return tip.target if tip.is_oriented else np.c_[tip.pose[:, :3], tip.target[:, 3]]

    def path(self, most: int) -> Matrix | None:
        """4x4s: what is left of the first tip's timed path, if it has one, thinned to so many."""
        tip, follower = self.arm.tips[0], self.arm.tips[0].stream.follower
        if not _is_on_path(tip) or tip.pacing.is_new or follower.point == follower.points.last:
            return None
        ahead = follower.points.pose[follower.point + 1 : follower.points.last + 1]
        chosen = np.linspace(0, len(ahead) - 1, min(len(ahead), most - 1)).round().astype(int)
        return np.concatenate([follower.pose[None], ahead[chosen]])

    def search(self, target: Any = None, tip: str | None = None, joints: Any = None) -> Search:
        """For a route from the last step's joints, in the scene as it is now."""
        return Search(self, target, tip, joints)

    def joint_reference(self) -> tuple[float, Matrix, Matrix] | None:
        """Where the joints' timed path has got to, if one is in force: its own time, the positions and velocities."""
        task, follower = self.arm.joint_task, self.arm.joint_task.follower
        if self.arm.mode != MOVES_JOINTS or not task.has_path or follower.is_new:
            return None
        velocities = follower.rate * follower.is_playing * follower.heading
        return follower.start + follower.clock, follower.position.copy(), velocities

    def grips(self) -> dict[str, tuple[str, Tip]]:
        """For each tip that is held in a link: a link that moves as that one does, and the tip's memory."""
        link_on, tips = self.robot.model.kinematics.link_on, zip(self.robot.tips, self.arm.tips, strict=True)
        return {name: (link_on(tip.grip.node), tip) for name, tip in tips if tip.grip.node and tip.is_commanded}

    def is_nearly_there(self, tip: str | None) -> bool:
        """Whether a tip, or else the joints, would have to brake for the target about now in any case."""
        arm = self.arm
        if tip is None:
            remaining, speed = RADIAN * np.linalg.norm([arm.joint_task.remaining, arm.joints.velocity], axis=1)
        else:
            state = arm.tips[self.robot.tips.index(tip)]
            remaining, speed = np.linalg.norm(state.task.metric * [state.pose_error, state.achieved], axis=1)
        stopping_time = (np.abs(arm.joints.velocity) / arm.joints.max_acceleration).max()
        return bool(remaining <= _NEAR + speed * (_TRAILING + arm.state.lag + 0.5 * stopping_time))

    def give_up(self, outcome: int) -> None:
        """End the commands. Grips that hold stay, or the next command for one hand would open them."""
        grips = self.grips().values()
        if grips and all(tip.grip.holds for _, tip in grips):
            self._intervene(self.arm, commands.GIVE_UP, outcome)
            self._layouts.arrange(self.arm)
        else:
            self.end(outcome)

    def set_freshness(self, is_fresh: bool) -> None:
        """For the steps to come: whether their q is a new reading."""
        seen = self.arm.estimator
        seen.knows_freshness, seen.screen.is_wary, seen.screen.is_fresh = True, True, is_fresh

    def set_odometry_age(self, age: float | None) -> None:
        """For the next step's first joints: the s since their stamp, or None if they are the last reading again."""
        wheels = self.arm.bases[0].wheels
        wheels.estimator.knows_freshness, wheels.estimator.screen.is_fresh, wheels.age = (
            True,
            age is not None,
            age or 0.0,
        )

    def end_targets_when_reached(self) -> None:
        self.arm.ends_when_reached = True

    def impose(self, flags: int, is_blind: bool = False, is_deaf: bool = False) -> None:
        """End every command for as long as any of these flags stands, and show them.

        Meanwhile the steps' q may be no reading, and senders may be out of reach.
        """
        self._imposed, self.arm.estimator.is_blind = (flags, is_blind, is_deaf), is_blind
        flags |= int(Status.UNPROTECTED) if self._hindrance else 0
        self._intervene(self.arm, commands.IMPOSE_DEAF if is_deaf else commands.IMPOSE, flags)

    def overhear(self, may_start: bool = False) -> None:
        """A command was not obeyed, but its stream goes on. A fault can hold one that it `may_start`."""
        self._intervene(self.arm, commands.OVERHEAR, int(may_start))

    def end(self, flags: int = 0) -> None:
        """End every command, and keep saying why. Unlike a sender's stop, this releases no fault."""
        self._intervene(self.arm, commands.END, flags)

    def tell_held(self, positions: Matrix | None) -> None:
        """Before a step that may start a motion: the setpoint that the controller holds, if that is known."""
        self.arm.estimator.setpoint.held[:] = math.nan if positions is None else positions

    def engage(self) -> None:
        """From the last step on, the setpoints are sent."""
        self.arm.estimator.setpoint.is_released = False
        self.tell_held(None)

    def release(self, is_kept: bool) -> None:
        """They no longer are. Whether the controller keeps the last decides where the next motion starts."""
        self._intervene(self.arm, commands.RELEASE, is_kept)

    def expire(self, tip: str) -> None:
        """Make a tip's twist zero. Likewise, this is not its sender letting go."""
        self._intervene(self.arm, commands.EXPIRE, self.robot.tips.index(tip))

    def assume_rest(self) -> None:
        """End every command, and forget the last velocity: something else has stopped the arm."""
        self._intervene(self.arm, commands.ASSUME_REST, 0)

    def go_blind(self) -> None:
        """From now on only brake, with no joint states and no distances."""
        self.impose(int(Status.STALE_STATE), is_blind=True)
        self.arm.guards_collisions = False

    @property
    def has_joints(self) -> bool:
        """Whether any step has had a good q."""
        return self.arm.state.has_started

    def estimate(self) -> Matrix:
        """The joints that the tasks steer."""
        q = self.arm.state.steered.copy()
        for base in self.arm.bases:
            q[: len(base.wheels.final)] = base.wheels.final
        return q
