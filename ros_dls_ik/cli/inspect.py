"""`dls_ik inspect`: what the servo would make of a description."""

import argparse
import math
from collections.abc import Iterator

from ..control.settings import Settings
from ..errors import DescriptionError, brief, unknown
from ..model.chain import chain_joints, likely_tips
from ..model.collision import collision_model
from ..model.description import Description
from ..model.packages import HOW_TO_POINT
from ..model.robot import Robot, open_source
from ..model.robot_model import RobotModel
from ..model.self_pairs import SelfPair
from ..model.srdf import read_srdf
from .options import ROBOT_HELP, add_robot_options, robot_parameters
from .starter import write_starter
from .text import printable, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("robot", metavar="FILE", help=ROBOT_HELP)
    parser.add_argument("--write", metavar="YAML", help="write a starter parameter file for dls_servo")
    parser.add_argument("--force", action="store_true", help="let --write replace an existing file")
    add_robot_options(parser)


def _chain_row(description: Description, base: str, tip: str) -> tuple[object, ...]:
    try:
        joints = chain_joints(description, base, [tip])
    except DescriptionError as error:
        return tip, None, str(error)
    return tip, len(joints), " ... ".join(dict.fromkeys((joints[0], joints[-1])))


def _limits_table(robot: Robot) -> str:
    limits, joints = robot.limits, robot.model.description.joints
    columns = (limits.lower, limits.upper, limits.velocity, limits.acceleration, limits.jerk, robot.home)
    rows = [
        (name, joints[name].type, *(value if math.isfinite(value) else None for value in values))
        for name, *values in zip(robot.joint_names, *columns, strict=True)
    ]
    return table(("joint", "type", "lower", "upper", "speed", "acceleration", "jerk", "home"), rows)


def _doubts(robot: Robot) -> Iterator[str]:
    yield from robot.model.doubts
    description = robot.model.description
    on_chain = {joint.name: joint for tip in robot.tips for joint in description.path(robot.base, tip)}
    for name, joint in on_chain.items():
        if joint.mimics:
            yield f"joint {brief(name)} mimics {brief(joint.mimics.leader)}, so it gets no command of its own"
    if len(robot.joint_names) < 6 and "axes" not in robot.model.preset.get("settings", {}):
        yield f"{len(robot.joint_names)} joints cannot serve all six axes: position comes before orientation"
    if robot.model.given_home is None:
        yield "no home was given: the one shown is a guess far from singularities, and `~/home` is refused"


def _close_pairs(robot: Robot) -> list[tuple[str, str, str, str]]:
    """Two links, the least clearance among their shapes, and why it is under the default."""
    model, rows = collision_model(robot), []
    by_links: dict[tuple[str, str], list[SelfPair]] = {}
    for pair in model.surveyed:
        if pair.why_unchecked or pair.most_clearance < Settings.clearance:
            by_links.setdefault((pair.second.shape.link, pair.first.shape.link), []).append(pair)
    checked = {(model.solids[b].name, model.solids[a].name) for a, b in model.self_pairs}
    for links, pairs in by_links.items():
        if kept := [pair.most_clearance for pair in pairs if not pair.why_unchecked]:
            rows.append((*links, f"{1e3 * min(kept):.1f} mm", "built close together"))
        for reason in dict.fromkeys(pair.why_unchecked for pair in pairs if pair.why_unchecked):
            rows.append((*links, "none for some parts" if links in checked else "none", reason))
    return rows


def _collision_lines(robot: Robot) -> Iterator[str]:
    model = collision_model(robot)
    left_out = "the SRDF's pairs" if robot.model.srdf else "adjacent links"
    if not model.has_self_pairs:
        yield f"Self-collision cannot be checked: {len(model.whole_solids)} shapes are too many."
    yield f"With `self_collision` on, {len(model.self_pairs)} pairs of shapes are checked; {left_out} are not."
    if rows := _close_pairs(robot):
        yield f"These get less than the default clearance of {1e3 * Settings.clearance:g} mm:"
        yield table(("link", "link", "clearance", "why"), rows)
    if bare := dict.fromkeys(solid.name for solid in model.stand_ins):
        yield printable(f"These links have no collision shape, and get a stand-in: {', '.join(bare)}")
    if not model.has_shapes:
        yield "With no collision shapes at all, self-collision cannot be checked."
    if model.lost:
        yield "These shapes cannot be read. The arm does not move while a check needs them, as the node's default does:"
        yield from (f"- {printable(why)}" for why in model.lost.values())
    if any("package://" in why for why in model.lost.values()):
        yield f"For a package to be found, {HOW_TO_POINT}."


def _report(robot: Robot) -> str:
    others = [name for name in robot.model.kinematics.sources if name not in robot.joint_names]
    lines = [printable(f"Servoed: {', '.join(robot.tips)} in {robot.base}"), _limits_table(robot)]
    if robot.mobile:
        wheeled = printable(robot.model.wheeled_link)
        lines.append(f"Mobile base: {robot.mobile}. The first three joints are the place of {wheeled} in {robot.base}.")
    if others:
        lines.append(printable(f"Not moved: {', '.join(others)}"))
    doubts = [f"- {printable(doubt)}" for doubt in _doubts(robot)]
    return "\n".join([*lines, "", *_collision_lines(robot), "", "Doubts:" if doubts else "No doubts.", *doubts])


def run(given: argparse.Namespace) -> int:
    description, preset = open_source(given.robot, dict(given.xacro_arg))
    base = given.base or preset.get("base", description.root)
    if base not in description.links:
        raise DescriptionError(unknown("base link", base, description.links))
    likely = likely_tips(description, base)
    # Several likely tips are a finding here, unless a file is to name one.
    undecided = len(likely) > 1 and not (given.tip or "tip" in preset or given.write)
    chain = (given.tip, given.base, given.home, given.limits, given.srdf, dict(given.xacro_arg), given.mobile)
    robot = None if undecided else Robot(RobotModel(description, preset, *chain))
    if undecided and given.srdf:
        read_srdf(given.srdf, dict(given.xacro_arg))  # a bad one is refused all the same
    if robot and given.write:
        write_starter(given.write, robot, robot_parameters(given), replace=given.force)

    counts = f"{len(description.links)} links, {len(description.couplings)} movable joints"
    print(printable(f"Robot {description.name}: {counts}, root {description.root}"))
    print(f"\nLikely tips, and their chains from {printable(base)}:")
    print(table(("tip", "joints", "chain"), (_chain_row(description, base, tip) for tip in likely)), end="\n\n")
    print(_report(robot) if robot else "No tip is obvious. Choose with --tip to see its limits and doubts.")
    if given.write:
        print(f"\nWrote {brief(given.write)}: pass it to servo.launch.py as params_file.")
    return 0
