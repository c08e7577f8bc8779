"""Writes a robot and its settings into the kernel's memory."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import SettingError, unknown
from ..kernel.arm import Arm
from ..kernel.maths.tree import Tree
from ..kernel.reference.points import LEAST_ROOM
from ..kernel.runtime.compiler import kernel_file as kernel_file
from ..kernel.solve.methods import METHODS
from ..kernel.tuning import Tuning
from ..model.robot import Robot
from ..model.robot_model import weakest_gains
from .base import add_base, apply_to_base
from .result import record_size
from .settings import AXES, Settings, split_axes
from .tools import tools_in_tips, write_axes

_ARM_SIZED = 0.15  # m: the weakest linear gain of the arms that the defaults were tuned on
_LEAST_SCALE = 0.02
_SLOW, _MOST_SLOWNESS = 2.0, 10.0  # times the base's time for a metre
_ROWS_A_TIP = 64  # of constraints other than joint limits and contacts
# Stand-ins for "no limit" that keep the kernel's products finite.
_ANY_SPEED, _ANY_ACCELERATION, _ANY_JERK = 1e6, 1e12, 1e24


def sizes_of(robot: Robot) -> dict[str, int]:
    """The dimensions of the kernel's structs, without collision shapes."""
    kinematics, joints, tips = robot.model.kinematics, len(robot.joint_names), len(robot.tips)
    empty = ("shapes", "hulls", "reports", "changes", "change", "corners", "edges", "pairs", "groups", "rates")
    return dict.fromkeys(empty, 0) | {
        "joints": joints,
        "tips": tips,
        "channels": 2 * tips + 1,
        "tasks": tips,
        "rows": 6 * tips,
        "levels": 2 * tips,
        "nodes": len(kinematics.nodes),
        "sources": len(kinematics.sources),
        "points": LEAST_ROOM,
        "bounds": _ROWS_A_TIP * tips,
        "inequalities": 3 * joints + _ROWS_A_TIP * tips,
        "record": record_size(joints, tips),
    }


def fill_tree(tree: Tree, robot: Robot) -> None:
    kinematics = robot.model.kinematics
    for name in kinematics.nodes[0]._fields:
        getattr(tree, name)[:] = [getattr(node, name) for node in kinematics.nodes]
    tree.node_in_base[:] = np.eye(4)
    tree.position[:] = kinematics.neutral
    tree.placed, tree.base_count = kinematics.chain_nodes, robot.model.base_count


def new_arm(robot: Robot, period: float) -> Arm:
    arm = Arm(**sizes_of(robot))
    for owner in (arm.problem, arm.context, arm.estimator):
        for name in owner.fields.keys() & {"tuning", "tree", "joints", "state"}:
            owner.attach(name, getattr(arm, name))
    arm.stop.attach("rows", arm.problem.rows)
    for tree in (arm.tree, *(probe.tree for probe in arm.stop.probes)):
        fill_tree(tree, robot)
    arm.tip_count = len(arm.tips)
    for tip, task, name in zip(arm.tips, arm.problem.tasks, robot.tips, strict=True):
        tip.attach("task", task)
        tip.node, tip.tip_in_node[:] = robot.model.kinematics.attachments[name]
        tip.target[:] = tip.order.sample.pose[:] = task.curvature.axes[:] = np.eye(4)
    joints = arm.joints
    joints.timing.period = joints.timing.given = joints.timing.elapsed = joints.timing.gap = period
    deceleration, offset = robot.model.taper
    joints.taper[:], joints.taper_time[:] = deceleration, offset / deceleration
    barred = 0.5 * offset**2 / deceleration  # the last stretch, in which a falling speed limit is zero
    joints.lower[:], joints.upper[:] = robot.limits.lower + barred, robot.limits.upper - barred
    joints.wraps[:] = robot.model.wraps
    arm.state.estimate[:] = arm.state.reckoned[:] = arm.problem.posture.rest[:] = robot.home
    arm.problem.posture.is_rest_known = robot.model.given_home is not None
    arm.estimator.screen.speed[:] = np.minimum(robot.limits.velocity, _ANY_SPEED)
    if robot.mobile:
        drive = add_base(arm, robot, sizes_of(robot)).drive
        for stance in (drive.stance, drive.need.trial):
            fill_tree(stance.tree, robot)
    return arm


def _spare_slow_slides(robot: Robot) -> dict[str, Any]:
    """A lifting torso that is far slower than the base would hold the whole arm back."""
    slowness = np.clip(robot.limits.velocity[0] / robot.limits.velocity, 1.0, _MOST_SLOWNESS) ** robot.model.slides
    return {"joint_weights": np.round(slowness**2, 2).tolist()} if robot.mobile and slowness.max() > _SLOW else {}


def robot_defaults(robot: Robot) -> dict[str, Any]:
    """Defaults that suit this robot: its preset's, and less damping for a mechanism of a finger's size."""
    typical = float(np.quantile(weakest_gains(robot.model.samples[1][:, :, :3, robot.model.base_count :]), 0.9))
    scale = round(min(1.0, max(typical / _ARM_SIZED, _LEAST_SCALE)), 2)
    lengths = {
        name: round(scale * getattr(Settings, name), 6)
        for name in ("damping", "threshold", "error_damping", "passing_tube")
    }
    return lengths | _spare_slow_slides(robot) | robot.model.preset.get("settings", {})


def locked_mask(robot: Robot, names: Sequence[str]) -> np.ndarray:
    for name in names:
        if name not in robot.joint_names:
            raise SettingError(f"locked_joints: {unknown('joint', name, robot.joint_names)}")
    return np.array([name in names for name in robot.joint_names])


def check_fit(robot: Robot, settings: Settings) -> None:
    """That the settings' lists and names are this robot's."""
    tools_in_tips(robot, settings.tool_offset)
    locked_mask(robot, settings.locked_joints)
    tips, joints = len(robot.tips), len(robot.joint_names)
    wanted: Mapping[str, tuple[int, str]] = {
        "axis_weights": (6, "axis"),
        "joint_weights": (joints, "joint"),
        **dict.fromkeys(("tip_axes", "tip_weights", "tip_ranks"), (tips, "tip")),
    }
    if len(settings.payload) not in (0, 4 * tips):
        raise SettingError(
            f"payload must have {4 * tips} entries, a mass and a centre for each tip, got {len(settings.payload)}"
        )
    for name, (count, each) in wanted.items():
        given = len(getattr(settings, name))
        if given not in (0, count):
            raise SettingError(f"{name} must have {count} entries, one for each {each}, got {given}")


def tip_metrics(robot: Robot, settings: Settings) -> np.ndarray:
    """tips x 6: 1 on controlled linear axes, `rotation_weight` on controlled angular ones, else 0."""
    chosen = [split_axes("tip_axes", [axes]) for axes in settings.tip_axes] or [tuple(settings.axes)] * len(robot.tips)
    controlled = np.array([[axis in axes for axis in AXES] for axes in chosen])
    return controlled * np.repeat([1.0, settings.rotation_weight], 3)


def _apply_bounds(arm: Arm) -> None:
    bounds = arm.bounds
    bounds.any_is_set, arm.stop.best_margin[:] = True, -math.inf
    bounds.node[:], bounds.tip_in_node[:] = [tip.node for tip in arm.tips], [tip.tip_in_node for tip in arm.tips]


def _apply_payloads(arm: Arm, robot: Robot, payload: Sequence[float]) -> None:
    loads = np.reshape(payload or [0.0] * 4 * len(arm.tips), (-1, 4))
    for tip, name, (mass, *centre) in zip(arm.tips, robot.tips, loads, strict=True):
        link_in_node = robot.model.kinematics.attachments[name][1]
        tip.touch.sensor.mass, tip.touch.sensor.centre[:] = mass, link_in_node[:3] @ [*centre, 1.0]


def write_tuning(tuning: Tuning, settings: Settings) -> None:
    for name, field in Tuning.fields.items():
        if field.shape:
            getattr(tuning, name)[:] = getattr(settings, name) or math.nan
        else:
            setattr(tuning, name, getattr(settings, name))


def apply_settings(arm: Arm, robot: Robot, settings: Settings) -> None:
    write_tuning(arm.tuning, settings)
    joints, limits, rule = arm.joints, robot.limits, arm.problem.rule
    arm.problem.is_capped = min(settings.max_linear_speed, settings.max_angular_speed) < math.inf
    arm.tuning.gain = min(settings.gain, 1.0 / joints.timing.period)
    rule.method, rule.damping, rule.threshold = METHODS.index(settings.method), settings.damping, settings.threshold

    speed, jerk = np.minimum(limits.velocity, _ANY_SPEED), np.minimum(limits.jerk, _ANY_JERK)
    reachable = np.minimum(np.sqrt(2.0 * speed * jerk), _ANY_ACCELERATION)
    joints.set_speed[:] = settings.speed_scale * speed
    joints.set_acceleration[:] = settings.acceleration_scale * np.minimum(limits.acceleration, reachable)
    joints.set_jerk[:], joints.is_changing = settings.acceleration_scale * jerk, True
    arm.joint_task.follower.is_paced = False
    step_of_jerk = (jerk * joints.timing.period / joints.set_acceleration).min()
    joints.most_strides = int(min(settings.acceleration_scale**-0.5, step_of_jerk) + 1e-9)
    margin = settings.limit_margin * np.where(robot.model.slides, 0.1, 1.0)
    joints.margin[:] = np.minimum(margin, (limits.upper - limits.lower) / 4)
    arm.solver.qp.freedom[:] = np.power(settings.joint_weights or 1.0, -0.5)
    joints.is_locked[:], joints.any_is_locked = locked_mask(robot, settings.locked_joints), bool(settings.locked_joints)
    if robot.mobile:
        apply_to_base(arm)
    _apply_bounds(arm)
    _apply_payloads(arm, robot, settings.payload)

    tip_weights = settings.tip_weights or [1.0] * len(arm.tips)
    for tip, metric, weight in zip(arm.tips, tip_metrics(robot, settings), tip_weights, strict=True):
        write_axes(tip.axes, metric > 0.0, settings.axes_frame)
        if tip.axes.are_own:  # streams measure in the base's axes, of which any may then count
            metric = np.repeat(metric.reshape(2, 3).max(axis=1), 3)
        else:
            tip.task.curvature.axes[:] = np.eye(4)
        tip.task.metric[:], tip.may_prefer = metric, settings.priority != "equal"
        tip.task.weight[:] = metric * weight * np.array(settings.axis_weights or 1.0)
