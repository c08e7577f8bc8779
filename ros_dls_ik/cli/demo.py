"""`dls_ik demo`: its options. What needs ROS is in `session.py`, so that the help works without."""

import argparse
import math

from ..errors import DlsError
from ..spec import Spec
from .options import ROBOT_HELP, add_robot_options

_RANGES = {
    "duration": Spec(float, "", "s", 0.0),
    "domain": Spec(int, "", "", 0, 232),
    "port": Spec(int, "", "", 0, 65535),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--robot", help=f"{ROBOT_HELP}; default: panda")
    shows = parser.add_mutually_exclusive_group()
    shows.add_argument("--pick", action="store_true", help="the Panda picks a cube and carries it up to a wall")
    shows.add_argument("--camera", action="store_true", help="the arm slides along what a simulated depth camera sees")
    shows.add_argument("--touch", action="store_true", help="in MuJoCo, an arm wipes a tilted board and inserts a peg")
    parser.add_argument("--headless", action="store_true", help="no live view and no game pad")
    parser.add_argument("--no-physics", action="store_true", help="run an MJCF with ideal joints, not in MuJoCo")
    parser.add_argument(
        "--duration", type=float, default=math.inf, metavar="SECONDS", help="counted from ready; default: until Ctrl-C"
    )
    parser.add_argument("--domain", type=int, metavar="ID", help="the ROS domain; default: an unused one")
    parser.add_argument("--port", type=int, default=0, help="of the live view; default: any free one")
    parser.add_argument("--params-file", default="", metavar="YAML", help="ROS parameters, as for demo.launch.py")
    add_robot_options(parser)


def run(given: argparse.Namespace) -> int:
    for name, spec in _RANGES.items():
        if getattr(given, name) is not None:
            spec.check(f"--{name}", getattr(given, name))
    if given.pick and (given.robot not in (None, "panda") or given.tip or given.base or given.mobile):
        raise DlsError("--pick is for the Panda, with its own base and tip")
    try:
        import rclpy  # noqa: F401
    except ImportError as error:
        raise DlsError(f"the demo needs ROS 2 ({error}): source it, or pip install 'ros_dls_ik[ros]'") from None
    from .session import run_demo

    return run_demo(given)
