import argparse
import importlib
import logging

from benchmarks.robots import MissingRobot

USUAL = ("speed", "node", "laws", "peers", "violence", "dynamics", "position_ik", "planner")
USUAL += ("collisions", "shapes", "crowd", "late", "starved", "senders", "jobs", "obedience", "operators", "press")
USUAL += ("turning", "approach", "clutter", "cloud", "cloud_node", "scene_node", "force", "peg", "routes", "route_node")
USUAL += ("drive", "many", "meshes")
EXTRA = ("soak", "network", "frames", "first_start")

parser = argparse.ArgumentParser(
    prog="python -m benchmarks",
    description="Print each benchmark's method and its tables. docs/benchmarks.md has a summary.",
)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(USUAL)} (the default); {', '.join(EXTRA)}")
names = parser.parse_args().names or USUAL
if set(names) - {*USUAL, *EXTRA}:
    parser.error(f"choose from {', '.join(USUAL + EXTRA)}")
logging.disable(logging.WARNING)  # about guessed limits, and pink's on every step beyond one
for name in names:
    print(f"\n## {name}", flush=True)
    try:
        module = importlib.import_module(f".{name}", __package__)
        print(f"\n{module.__doc__.strip()}", flush=True)
        module.main()
    except MissingRobot as reason:
        print(f"skipped: {reason}")
