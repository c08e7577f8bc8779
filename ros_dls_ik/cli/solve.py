"""`dls_ik solve`: position IK. Exits 0 if it converged, and 1 with the best effort if not."""

import argparse
import json
from collections.abc import Sequence

import numpy as np

from ..control.ik import IkOptions, solve_ik
from ..errors import CommandError, brief, real_array
from ..model.poses import Matrix, pose_from_quaternion, pose_from_rpy, quaternion_of
from .options import ROBOT_HELP, add_robot_options, add_settings, given_settings, load_robot
from .text import table

_FORM = "[TIP] X Y Z, then nothing, ROLL PITCH YAW or QX QY QZ QW"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("robot", help=ROBOT_HELP)
    parser.add_argument(
        "--target", action="append", nargs="+", required=True, metavar="X", help=f"{_FORM}; repeat for several tips"
    )
    parser.add_argument("--seed", nargs="+", type=float, metavar="Q", help="where the search starts; default: home")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_robot_options(parser)
    add_settings(parser, "the search", IkOptions)


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def _read_target(words: Sequence[str]) -> tuple[str | None, Matrix]:
    tip, rest = (None, words) if _is_number(words[0]) else (words[0], words[1:])
    if len(rest) not in (3, 6, 7) or not all(map(_is_number, rest)):
        raise CommandError(f"a target is {_FORM}; got {brief(' '.join(words))}")
    position, turn = np.split(real_array([float(word) for word in rest], "a target"), [3])
    if not len(turn):
        return tip, position
    return tip, pose_from_rpy(position, turn) if len(turn) == 3 else pose_from_quaternion(position, turn)


def run(given: argparse.Namespace) -> int:
    targets = dict(map(_read_target, given.target))
    if len(targets) < len(given.target) or (None in targets and len(targets) > 1):
        raise CommandError("with several targets, each must start with the name of a different tip")
    options = given_settings(given, IkOptions)
    IkOptions(**options)  # a bad one is refused before the robot's warnings
    named = {tip: target for tip, target in targets.items() if tip is not None}
    robot = load_robot(given, list(named) or None)
    result = solve_ik(robot, named or targets[None], given.seed, **options)
    poses = {tip: robot.pose(result.q, tip) for tip in robot.tips}
    if given.json:
        tips = {
            tip: {"position": pose[:3, 3].tolist(), "quaternion": quaternion_of(pose)} for tip, pose in poses.items()
        }
        print(json.dumps(result._asdict() | {"q": result.q.tolist(), "joint_names": robot.joint_names, "tips": tips}))
    else:
        print(f"{'converged' if result.converged else 'NOT converged'} after {result.iterations} iterations")
        print(f"residual {result.residual:.3g} m", end="; ")
        print(f"worst tip off by {result.position_error:.3g} m and {result.orientation_error:.3g} rad\n")
        print(table(("joint", "position"), zip(robot.joint_names, map("{: .6f}".format, result.q), strict=True)))
        places = [(tip, *pose[:3, 3].round(6)) for tip, pose in poses.items()]
        print(f"\n{table(('tip', 'x', 'y', 'z'), places)}")
    return 0 if result.converged else 1
