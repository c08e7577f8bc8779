"""Every scenario for this law, against its bars."""

import numpy as np

from benchmarks import scenarios
from benchmarks.robots import corpus_robot, panda, vendor_ur5e
from benchmarks.table import print_table
from ros_dls_ik import Servo

SEEDS = range(5)
_SEEDED = ("reach", "hold", "line", "lagging_line", "lagging_hold", "targets")


def _over_seeds(name: str) -> scenarios.Figures:
    """Shares are the mean of the seeds; every other figure is its worst."""
    results = [getattr(scenarios, name)(Servo, seed) for seed in SEEDS]
    return {key: (np.mean if key.endswith("%") else np.max)([r[key] for r in results]) for key in results[0]}


def main() -> None:
    measured, wanted, missed = {}, {}, []
    for name, bars in scenarios.BARS.items():
        figures = _over_seeds(name) if name in _SEEDED else getattr(scenarios, name)(Servo)
        missed += [f"{name}: {figure}" for figure in scenarios.missed_bars(name, figures)]
        title = name.replace("_", " ").capitalize()
        measured |= {f"{title}: {key}": value for key, value in figures.items()}
        wanted |= {f"{title}: {key}": f">= {low}" if low > 0 else f"<= {high}" for key, (low, high) in bars.items()}
    print_table({"Measured": measured, "To reach": wanted})
    print(f"\nBars missed: {', '.join(missed) or 'none'}")
    robots = {"Panda": panda(), "UR5e": vendor_ur5e(), "SO-101": corpus_robot("so101.urdf")}
    print_table({name: scenarios.gentle_line(robot, 0) for name, robot in robots.items()})
