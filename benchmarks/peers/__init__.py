"""This law against its peers, each at its best settings, on the same runs."""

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
