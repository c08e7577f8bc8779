"""Options that several commands share."""

import argparse
from collections.abc import Sequence
from typing import Any

from ..errors import brief
from ..model.mobile import KINDS
from ..model.robot import PRESETS, Robot
from ..spec import specs

ROBOT_HELP = f"a URDF, xacro or MJCF file, or a preset: {', '.join(PRESETS)}"


def _assignment(text: str) -> tuple[str, str]:
    name, separator, value = text.partition(":=")
    if not (name and separator):
        raise argparse.ArgumentTypeError(f"must be name:=value, got {brief(text)}")
    return name, value


def add_robot_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the robot")
    group.add_argument("--tip", action="append", metavar="LINK", help="repeat for several; default: the obvious one")
    group.add_argument("--base", metavar="LINK", help="default: the root link")
    group.add_argument("--mobile", choices=KINDS, help="put the base link on wheels; poses then refer to odom")
    group.add_argument("--home", nargs="+", type=float, metavar="Q", help="the rest posture, in the chain's order")
    group.add_argument("--limits", metavar="FILE", help="MoveIt's joint_limits.yaml")
    group.add_argument("--srdf", metavar="FILE", help="links that need no self-collision check")
    group.add_argument(
        "--xacro-arg", action="append", default=[], type=_assignment, metavar="NAME:=VALUE", help="repeat for several"
    )


def load_robot(given: argparse.Namespace, tips: Sequence[str] | None = None) -> Robot:
    chain = (given.tip or tips, given.base, given.home, given.limits)
    return Robot.load(given.robot, *chain, srdf=given.srdf, xacro_args=dict(given.xacro_arg), mobile=given.mobile)


def robot_parameters(given: argparse.Namespace) -> dict[str, Any]:
    """The robot options that were given, as the nodes' parameters."""
    values = {name: getattr(given, name) for name in ("robot", "tip", "base", "mobile", "home", "limits", "srdf")}
    values["xacro_args"] = [":=".join(pair) for pair in given.xacro_arg]
    return {name: value for name, value in values.items() if value}


def add_settings(parser: argparse.ArgumentParser, title: str, cls: Any) -> None:
    """An option for each of a class's settings."""
    group = parser.add_argument_group(title)
    for name, spec in specs(cls).items():
        default, many = getattr(cls, name), isinstance(spec.kind, list)
        how: dict[str, Any] = {"type": spec.kind[0], "nargs": "+"} if many else {"type": spec.kind}
        how = {"action": argparse.BooleanOptionalAction} if spec.kind is bool else how | {"metavar": "VALUE"}
        text = f"{spec.text} Default: {' '.join(default) if many else default} {spec.unit}"
        group.add_argument(f"--{name.replace('_', '-')}", help=text, **how)


def given_settings(given: argparse.Namespace, cls: Any) -> dict[str, Any]:
    return {name: getattr(given, name) for name in specs(cls) if getattr(given, name) is not None}
