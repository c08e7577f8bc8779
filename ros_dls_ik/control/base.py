"""Writes a mobile base into the kernel's memory, and reads where it is and was."""

import cmath
import math

import numpy as np

from ..kernel.arm import Arm
from ..kernel.guard.shapes.pairs import MOST_MEASURED
from ..kernel.guard.stop import PROBES
from ..kernel.mobile.base import Base
from ..kernel.mobile.plane import COUNT, YAW, X, Y
from ..kernel.mobile.wheels import Wheels
from ..model.poses import Matrix
from ..model.robot import Robot
from .history import shown_lately

_ARC = 0.1  # s of the base's travel that are taken for one
_LIMITS = ("set_speed", "set_acceleration", "set_jerk")


def add_base(arm: Arm, robot: Robot, sizes: dict[str, int]) -> Base:
    """Its stances' trees are left to fill."""
    base = Base(**sizes)
    wheels = Wheels(
        **sizes | {"joints": COUNT, "rows": COUNT, "inequalities": PROBES * MOST_MEASURED + sizes["bounds"]}
    )
    for name in ("context", "estimator", "problem", "commanded", "stop", "tips"):
        base.attach(name, getattr(arm, name))
    base.attach("wheels", wheels)
    base.first_in_base[:] = arm.tree.node_in_parent[1]
    wheels.estimator.attach("state", wheels.state)
    wheels.is_differential, wheels.estimator.may_leak = robot.mobile == "differential", False
    wheels.tuning.robot_lag = -1.0  # a base's is always measured
    wheels.qp.basis[:], wheels.qp.size, wheels.qp.null_cost = np.eye(COUNT), COUNT, 1.0
    joints, timing = wheels.joints, wheels.joints.timing
    timing.period = timing.given = timing.elapsed = timing.gap = arm.joints.timing.period
    joints.lower[:], joints.upper[:], joints.taper[:], joints.most_strides = -math.inf, math.inf, math.inf, 1
    wheels.estimator.screen.speed[:] = 1e6  # jumps are taken out before it sees them
    arm.attach("bases", (base,))
    arm.is_mobile, arm.joints.base_count = True, COUNT
    return base


def apply_to_base(arm: Arm) -> None:
    """After the arm's settings: take over its first joints' limits and locks."""
    wheels, joints = arm.bases[0].wheels, arm.joints
    for name in _LIMITS:
        getattr(wheels.joints, name)[:] = getattr(joints, name)[:COUNT]
    wheels.joints.is_locked[:] = joints.is_locked[:COUNT]
    wheels.joints.is_locked[Y] |= wheels.is_differential
    arm.bases[0].sharing.usual_freedom[:] = arm.solver.qp.freedom
    wheels.qp.freedom[:] = 1 - wheels.joints.is_locked
    wheels.joints.is_changing = wheels.joints.any_is_locked = joints.any_is_locked = True
    wheels.tuning.following_timeout, joints.is_locked[:COUNT] = arm.tuning.following_timeout, 1


def place_of(arm: Arm, age: float) -> Matrix:
    """x, y and yaw in odom, so many s before the last step."""
    wheels = arm.bases[0].wheels
    ages = np.linspace(0.0, age, 1 + math.ceil(age / _ARC))
    arcs = np.diff([shown_lately(wheels.estimator.history, each) for each in ages], axis=0).reshape(-1, COUNT)
    headings = wheels.place[YAW] - arcs[:, YAW].cumsum() + 0.5 * arcs[:, YAW]
    way = ((arcs[:, X] + 1j * arcs[:, Y]) * np.exp(1j * headings)).sum()
    return wheels.place - (way.real, way.imag, arcs[:, YAW].sum())


def base_for(robot: Robot, q: Matrix, tip: str, target: Matrix, is_oriented: bool) -> Matrix:
    """q, with the base where it has the tip over the target. Without an orientation, the tip leads the way there."""
    pose, seed = robot.pose(q, tip), q.copy()
    base, reach, aim = complex(*q[:2]), complex(*(pose[:2, 3] - q[:2])), complex(*target[:2, 3])
    turn = target[:3, :3] @ pose[:3, :3].T
    angle = math.atan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1])
    angle = angle if is_oriented else cmath.phase((aim - base) * reach.conjugate())
    place = aim - cmath.rect(1.0, angle) * reach
    seed[:COUNT] = place.real, place.imag, q[YAW] + angle
    return seed
