"""Every scenario for this law and its peers, in one table."""

import numpy as np

from benchmarks import scenarios
from benchmarks.peers import JParse, Mink, Pink, PlainDls
from benchmarks.table import print_table
from ros_dls_ik import Servo

SEEDS = range(5)
PEERS = {"Adaptive DLS": PlainDls, "J-PARSE": JParse, "pink": Pink, "mink": Mink}
# The peers are up to twenty times slower, so they get the first third of the first seed's runs.
PEER_RUNS = {"reach": 10, "hold": 10, "line": 20, "lagging_line": 20, "lagging_hold": 10, "targets": 67}


def _over_seeds(name: str) -> scenarios.Figures:
    """Shares are the mean of the seeds; every other figure is its worst."""
    results = [getattr(scenarios, name)(Servo, seed) for seed in SEEDS]
    return {key: (np.mean if key.endswith("%") else np.max)([r[key] for r in results]) for key in results[0]}


def main() -> None:
    columns: dict[str, dict[str, object]] = {name: {} for name in ("To reach", "ros_dls_ik", *PEERS)}
    missed = []
    for name, bars in scenarios.BARS.items():
        scenario, seeded = getattr(scenarios, name), name in PEER_RUNS
        ours = _over_seeds(name) if seeded else scenario(Servo)
        missed += [f"{name}: {figure}" for figure in scenarios.missed_bars(name, ours)]
        results = {"ros_dls_ik": ours}
        peers = {} if name in ("predicted_stream", "any_wrist") else PEERS
        results |= {peer: scenario(law, 0, PEER_RUNS[name]) if seeded else scenario(law) for peer, law in peers.items()}
        results["To reach"] = {key: f">= {low}" if low > 0 else f"<= {high}" for key, (low, high) in bars.items()}
        for law, figures in results.items():
            columns[law] |= {f"{name.replace('_', ' ').capitalize()}: {key}": value for key, value in figures.items()}
    print_table({"ros_dls_ik": columns.pop("ros_dls_ik")} | columns)
    print(f"\nBars missed: {', '.join(missed) or 'none'}")
