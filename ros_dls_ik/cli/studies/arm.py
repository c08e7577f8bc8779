"""The arm of the closed-loop studies, and its loop."""

import argparse

from ...errors import DlsError
from ...model.robot import Robot
from ..options import ROBOT_HELP, add_robot_options, load_robot

PERIOD = 0.002  # s
GAIN = 10.0  # 1/s


def add_robot(parser: argparse.ArgumentParser, default: str | None) -> None:
    parser.add_argument("--robot", default=default, help=ROBOT_HELP)
    add_robot_options(parser)


def load_arm(given: argparse.Namespace) -> Robot:
    robot = load_robot(given)
    if robot.mobile:
        raise DlsError("a study is of an arm on a fixed base, and this robot is mobile")
    if len(robot.tips) > 1:
        raise DlsError(f"a study follows one tip: choose with --tip among {', '.join(robot.tips)}")
    return robot
