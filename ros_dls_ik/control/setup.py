"""Writes a robot and its settings into the kernel's memory."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import SettingError, unknown
from ..kernel.maths.tree import Tree
from ..kernel.runtime.compiler import kernel_file as kernel_file
from ..kernel.solve.damping import METHODS
from ..kernel.state import Arm
from ..kernel.tuning import Tuning
from ..model.robot import Robot
from ..model.robot_model import weakest_gains
from .result import record_size
from .settings import AXES, Settings, split_axes
from .tools import tools_in_tips, write_axes

_ARM_SIZED = 0.15  # m: the weakest linear gain of the arms that the defaults were tuned on
_LEAST_SCALE = 0.02
_ROWS_A_TIP = 32  # of constraints other than joint limits and contacts
_LEAST_TILT = 0.001  # rad; with no room at all, rounding would stop every motion
_FIRST_BRAKING = 1.0  # m/s^2 that a tip is taken to have until it has moved
# Stand-ins for "no limit" that keep the kernel's products finite.
_ANY_SPEED, _ANY_ACCELERATION, _ANY_JERK = 1e6, 1e12, 1e24


def sizes_of(robot: Robot) -> dict[str, int]:
    """The dimensions of the kernel's structs, without collision shapes."""
    kinematics, joints, tips = robot.model.kinematics, len(robot.joint_names), len(robot.tips)
    counts = {"joints": joints, "tips": tips, "channels": tips + 1, "tasks": tips, "rows": 6 * tips, "levels": 2 * tips}
    counts |= {"nodes": len(kinematics.nodes), "sources": len(kinematics.sources)}
    counts |= dict.fromkeys(("shapes", "corners", "edges", "pairs", "groups", "knots"), 0)
    return counts | {"inequalities": 2 * joints + _ROWS_A_TIP * tips, "record": record_size(joints, tips)}


def fill_tree(tree: Tree, robot: Robot) -> None:
    kinematics = robot.model.kinematics
    for name in kinematics.nodes[0]._fields:
        getattr(tree, name)[:] = [getattr(node, name) for node in kinematics.nodes]
    tree.node_in_base[:] = np.eye(4)
    tree.position[:] = kinematics.neutral
    tree.placed = kinematics.chain_nodes


def new_arm(robot: Robot, period: float) -> Arm:
    arm = Arm(**sizes_of(robot))
    for name in ("tuning", "tree", "joints"):
        arm.attach(name, getattr(arm.problem, name))
    for tip, task in zip(arm.tips, arm.problem.tasks, strict=True):
        tip.attach("task", task)
    arm.tip_count = len(arm.tips)
    fill_tree(arm.tree, robot)
    fill_tree(arm.bounds.outlook.tree, robot)
    for tip, name in zip(arm.tips, robot.tips, strict=True):
        tip.node, tip.tip_in_node[:] = robot.model.kinematics.attachments[name]
        tip.target[:] = tip.incoming_pose[:] = tip.task.curvature.axes[:] = np.eye(4)
        tip.stream.prediction.age, tip.incoming_stamp, tip.braking = math.inf, math.nan, _FIRST_BRAKING
    joints = arm.joints
    timing = joints.timing
    timing.period = timing.given = timing.elapsed = timing.gap = period
    timing.share = timing.mean_share = timing.delivered = 1.0
    deceleration, offset = robot.model.taper
    joints.taper[:], joints.taper_time[:] = deceleration, offset / deceleration
    barred = 0.5 * offset**2 / deceleration  # the last stretch, in which a falling speed limit is zero
    joints.lower[:], joints.upper[:] = robot.limits.lower + barred, robot.limits.upper - barred
    joints.wraps[:] = robot.model.wraps
    arm.observer.estimate[:] = arm.observer.reckoned[:] = arm.problem.posture.rest[:] = robot.home
    arm.observer.screen.speed[:], arm.observer.screen.is_fresh = np.minimum(robot.limits.velocity, _ANY_SPEED), True
    arm.setpoint.position[:] = arm.setpoint.held[:] = math.nan
    arm.setpoint.steered[:], arm.setpoint.left_at[:], arm.setpoint.is_released = robot.home, math.inf, True
    arm.dropout.dip[:] = arm.dropout.earlier_dip[:] = math.inf
    arm.problem.posture.is_rest_known = robot.model.given_home is not None
    arm.observer.history.quiet_for = arm.observer.lag.undisturbed_for = math.inf
    arm.observer.encoders.unsettled, arm.observer.lag.briskness = len(robot.home), 1.0
    arm.resting = True
    arm.contacts.distance, arm.contacts.nearest_pair = math.inf, -1
    return arm


def robot_defaults(robot: Robot) -> dict[str, Any]:
    """Defaults that suit this robot: its preset's, and less damping for a mechanism of a finger's size."""
    typical = float(np.quantile(weakest_gains(robot.model.samples[1][:, :, :3]), 0.9))
    scale = round(min(1.0, max(typical / _ARM_SIZED, _LEAST_SCALE)), 2)
    lengths = {
        name: round(scale * getattr(Settings, name), 6)
        for name in ("damping", "threshold", "error_damping", "passing_tube")
    }
    return lengths | robot.model.preset.get("settings", {})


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
    for name, (count, each) in wanted.items():
        given = len(getattr(settings, name))
        if given not in (0, count):
            raise SettingError(f"{name} must have {count} entries, one for each {each}, got {given}")


def tip_metrics(robot: Robot, settings: Settings) -> np.ndarray:
    """tips x 6: 1 on controlled linear axes, `rotation_weight` on controlled angular ones, else 0."""
    chosen = [split_axes("tip_axes", [axes]) for axes in settings.tip_axes] or [tuple(settings.axes)] * len(robot.tips)
    controlled = np.array([[axis in axes for axis in AXES] for axes in chosen])
    return controlled * np.repeat([1.0, settings.rotation_weight], 3)


def _apply_bounds(arm: Arm, settings: Settings) -> None:
    bounds = arm.bounds
    bounds.any_is_set = bool(settings.workspace) or settings.max_tilt < math.pi
    bounds.box[:] = settings.workspace or np.repeat([-math.inf, math.inf], 3)
    bounds.max_tilt = max(settings.max_tilt, _LEAST_TILT)
    bounds.tilt_axis[:] = np.divide(settings.tilt_axis, math.hypot(*settings.tilt_axis))
    bounds.had_of_box[:] = bounds.had_of_tilt[:] = -math.inf
    bounds.node[:], bounds.tip_in_node[:] = [tip.node for tip in arm.tips], [tip.tip_in_node for tip in arm.tips]


def apply_settings(arm: Arm, robot: Robot, settings: Settings) -> None:
    for name in Tuning.fields:
        setattr(arm.tuning, name, getattr(settings, name))
    joints, limits, rule = arm.joints, robot.limits, arm.problem.rule
    arm.problem.caps.linear, arm.problem.caps.angular = settings.max_linear_speed, settings.max_angular_speed
    arm.tuning.gain = min(settings.gain, 1.0 / joints.timing.period)
    arm.observer.lag.fixed = settings.robot_lag
    rule.method, rule.damping, rule.threshold = METHODS.index(settings.method), settings.damping, settings.threshold

    speed, jerk = np.minimum(limits.velocity, _ANY_SPEED), np.minimum(limits.jerk, _ANY_JERK)
    reachable = np.minimum(np.sqrt(2.0 * speed * jerk), _ANY_ACCELERATION)
    joints.set_speed[:] = settings.speed_scale * speed
    joints.set_acceleration[:] = settings.acceleration_scale * np.minimum(limits.acceleration, reachable)
    joints.set_jerk[:], joints.is_changing = settings.acceleration_scale * jerk, True
    step_of_jerk = (jerk * joints.timing.period / joints.set_acceleration).min()
    joints.most_strides = int(min(settings.acceleration_scale**-0.5, step_of_jerk) + 1e-9)
    margin = settings.limit_margin * np.where(robot.model.slides, 0.1, 1.0)
    joints.margin[:] = np.minimum(margin, (limits.upper - limits.lower) / 4)
    arm.solver.qp.freedom[:] = np.power(settings.joint_weights or 1.0, -0.5)
    joints.is_locked[:], joints.any_is_locked = locked_mask(robot, settings.locked_joints), bool(settings.locked_joints)
    _apply_bounds(arm, settings)

    tip_weights = settings.tip_weights or [1.0] * len(arm.tips)
    for tip, metric, weight in zip(arm.tips, tip_metrics(robot, settings), tip_weights, strict=True):
        write_axes(tip.axes, metric > 0.0, settings.axes_frame)
        if tip.axes.are_own:  # streams measure in the base's axes, of which any may then count
            metric = np.repeat(metric.reshape(2, 3).max(axis=1), 3)
        else:
            tip.task.curvature.axes[:] = np.eye(4)
        tip.task.metric[:], tip.may_prefer = metric, settings.priority != "equal"
        tip.task.weight[:] = metric * weight * np.array(settings.axis_weights or 1.0)
