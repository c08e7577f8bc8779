"""This servo, with its defaults, against its peers, on the same Panda with the same limits and through the same runs.

The peers are Drake's differential IK, placo, RoboPlan's OInK, pink and mink, in the versions that `requirements/` pins.
Adaptive DLS (Nakamura and Hanafusa) and J-PARSE (arXiv 2505.00306) are those bare gains, with a posture task and
limiters. Drake and placo scale a whole twist, and so keep its direction; the others do not try to keep a line.

`laws` defines the scenarios. Here Line has 40 runs, Hold 10, Step 6 and Far targets 100, at 500 Hz. Stream is at 1 kHz.
A detour is the tip's greatest distance from the straight way to its target. "Broken" counts runs that broke a position,
speed or acceleration limit; only this servo is also faulted for jerk. The rows "any acceleration" free Drake and placo
from the acceleration limit.

Each peer has its own settings for each scenario. A sweep tries each value of each setting in turn, and keeps what does
better: first by limits broken, then by the scenario's figures. Line, Hold and Far targets are tried on 8, 3 and 24 runs
of another seed, at 200 Hz. Step is tried on its own steps at 200 Hz, and Stream on its final run. The sweep is coarse,
so a better combination may exist. One setting is whose acceleration limit is used: the peer's own, or a limiter added
after it. The second table has the settings that the sweep changed. The classes in `benchmarks/peers/` have their
meanings and starting values.
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.table import print_table

ROOT = Path(__file__).parents[2]
PLACO_PYTHON = ROOT / ".venv-placo" / "bin" / "python"  # it pins its own Pinocchio


def _in_own_process(name: str) -> dict[str, Any]:
    python = PLACO_PYTHON if name == "placo" else sys.executable
    printed = subprocess.check_output([python, "-m", "benchmarks.peers.sweep", name], cwd=ROOT, text=True)
    return json.loads(printed.splitlines()[-1])


def main() -> None:
    from benchmarks.peers.sweep import CONTESTS, PEERS, finals
    from ros_dls_ik import Servo

    with ThreadPoolExecutor(2) as pool:
        results = dict(zip(PEERS, pool.map(_in_own_process, PEERS), strict=True))
    ours = finals(dict.fromkeys(CONTESTS, Servo))
    print_table({"ros_dls_ik": ours} | {name: result["figures"] for name, result in results.items()})
    print_table(
        {
            contest: {
                name: ", ".join(f"{key} {value}" for key, value in result["settings"][contest].items())
                for name, result in results.items()
            }
            for contest in CONTESTS
        }
    )
