"""Out to the edge and back: where plain DLS collapses, across damping and posture gain, beside the full law."""

import argparse
import math
from collections.abc import Callable

import numpy as np

from ...apps.reach import Reach
from ...control.formula import dls
from ...control.servo import Servo
from ...control.settings import Settings
from ...errors import DlsError
from ...model.limits import limits_table
from ...model.poses import Matrix
from ...model.robot import Robot
from ...spec import Spec
from ..options import robot_parameters
from .arm import GAIN, PERIOD, add_robot, load_arm
from .findings import Findings, Progress, Row

SUMMARY = "the collapse of plain DLS across damping and posture gain, beside the full law"
_DURATION = 6.0  # s
_BEYOND = 1.03  # times the edge's radius
_RADIUS = Spec(float, "", "m", 1e-3, 100.0)
_PANDA_RADIUS = 0.71  # m
_PANDA_HOME = np.array([0, 0, 0, -2, 0, 2, -1]) * np.pi / 4
_PANDA_TOOL = (
    '<link name="tool"/><joint name="tool_joint" type="fixed"><parent link="panda_hand"/><child link="tool"/>'
    '<origin xyz="0 0 0.1"/></joint></robot>'
)

Law = Callable[[Matrix, float], tuple[Matrix, float, bool]]  # q, radius -> the next q, the error, at a limit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    lists = {"nargs": "+", "type": float, "help": "default: %(default)s"}
    parser.add_argument("--damping", default=[1e-4, 1e-3, 1e-2, 5e-2, 0.2], metavar="M", **lists)  # type: ignore[arg-type]
    parser.add_argument("--posture-gain", default=[0.0, 1.0, 5.0], metavar="GAIN", **lists)  # type: ignore[arg-type]
    parser.add_argument("--radius", type=float, metavar="M", help="from the first joint; default: just past the edge")
    add_robot(parser, None)


def _collapsing_panda() -> Robot:
    panda = Robot.load("panda")
    urdf = panda.model.description.text.removesuffix("</robot>") + _PANDA_TOOL
    return Robot.load(urdf, "tool", home=_PANDA_HOME, limits=limits_table(panda.joint_names, panda.limits))


def _plain_law(reach: Reach, damping: float, posture_gain: float) -> Law:
    """qdot = DLS(gain e), plus a pull to home through the damped null space; then the joints are clipped."""
    home, limits = reach.robot.home, reach.robot.limits

    def step(q: Matrix, radius: float) -> tuple[Matrix, float, bool]:
        jacobian, error, distance = reach.linearise(q, radius)
        pull = posture_gain * (home - q)
        free = q + PERIOD * (pull + dls(jacobian, GAIN * error - jacobian @ pull, "fixed", damping).velocity)
        held = np.clip(free, limits.lower, limits.upper)
        return held, distance, bool((held != free).any())

    return step


def _full_law(reach: Reach, damping: float) -> Law:
    servo = Servo(reach.robot, PERIOD, damping=damping)

    def step(q: Matrix, radius: float) -> tuple[Matrix, float, bool]:
        target = reach.target(radius)
        servo.command_pose(target if max(reach.rows) > 2 else target[:3, 3])
        out = servo.step(q)
        return (
            q + PERIOD * out.velocity,
            math.dist(reach.robot.pose(q)[:3, 3], target[:3, 3]),
            bool(out.joints_at_limit),
        )

    return step


def _out_and_back(reach: Reach, radius: float, law: Law) -> Row:
    q, errors, first_limit = reach.robot.home, [], None
    for step, phase in enumerate(np.linspace(0.0, 2 * np.pi, round(_DURATION / PERIOD))):
        q, error, at_limit = law(q, reach.radius + (radius - reach.radius) * (0.5 - 0.5 * math.cos(phase)))
        errors.append(1e3 * error)
        if at_limit and first_limit is None:
            first_limit = step
    return {
        "final_error_mm": errors[-1],
        "rms_error_mm": float(np.sqrt(np.mean(np.square(errors)))),
        "posture_drift_rad": math.dist(q, reach.robot.home),
        "first_step_at_limit": first_limit,
    }


def run(given: argparse.Namespace, progress: Progress) -> Findings:
    dampings = sorted({Settings(damping=damping).damping for damping in given.damping})
    gains = sorted({Settings(posture_gain=gain).posture_gain for gain in given.posture_gain})
    radius = None if given.radius is None else _RADIUS.check("radius", given.radius)
    if robot_parameters(given) and not given.robot:
        raise DlsError("options that describe a robot need --robot")
    reach = Reach(load_arm(given) if given.robot else _collapsing_panda(), rotation_weight=1.0)
    radius = radius or (_BEYOND * reach.edge() if given.robot else _PANDA_RADIUS)
    rows = []
    for gain, damping in progress([(gain, damping) for gain in (*gains, None) for damping in dampings]):
        law = _full_law(reach, damping) if gain is None else _plain_law(reach, damping, gain)
        name = "full law" if gain is None else f"plain, posture gain {gain:g}"
        rows.append({"law": name, "damping": damping, **_out_and_back(reach, radius, law)})
    return Findings(
        title=f"{reach.robot.name}: from {reach.radius:.2f} to {radius:.2f} m and back in {_DURATION:g} s",
        summary=rows,
        rows=rows,
        x=("damping", "damping (m)"),
        panels={
            "final_error_mm": ("final error (mm)", 1e-3),
            "rms_error_mm": ("RMS error (mm)", 1e-3),
            "posture_drift_rad": ("posture drift (rad)", 1e-4),
        },
    )
