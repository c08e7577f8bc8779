"""The control law in closed loop at 1 kHz, with the library's settings, on the Panda unless another robot is named.

These terms hold for all benchmarks.

- Motion is judged on the plant's joints. The ideal plant integrates its commands. The lagging plant has 5 ms of delay,
  a lag of 20 ms and 2e-5 rad of noise.
- The library's settings are the defaults of `Servo`. The node's settings have half of the speed limits and a quarter of
  the acceleration limits, and the tip moves at up to 0.25 m/s and 1 rad/s.
- "Broken" counts runs that broke a position, speed, acceleration or jerk limit.
- "Faults" counts runs that showed `NOT_FOLLOWING` or `BAD_INPUT`.

The scenarios use the ideal plant, unless their name says "lagging".

- Reach, 30 runs: the target goes out along the ray from the shoulder to 0.7 to 1.5 m, and back, in 1.5 to 6 s. Then it
  rests for 2 s. A run is lost if it ends over 0.1 mm, or 0.01 rad of the joints, from its start.
- Hold, 30 runs: the target lies 1 to 2 m from the shoulder for 4 s, and then at the start for 5 s. Shake is the
  greatest commanded joint acceleration in the hold's last 0.5 s; on any plant but the ideal one it is taken between
  means over 20 ticks. An arm has returned if it ends within 1 mm.
- Line, 60 runs: a random translation of 0.05 to 0.25 m/s, or rotation of 0.3 to 1 rad/s, lasts 5 s and is then reversed
  for 2 s. The distances from the line are percentiles of each run's worst. Progress is the median share of the
  commanded way that is made, in the first 0.5 s out and in the 2 s back.
- Straight: the 2R arm starts exactly straight. It gets a twist of 0.1 m/s inward for 3 s, or a pose 0.5 m inward.
- Step: six steps of 0.2 m, both ways along each axis. The tip has settled once it stays within 1 mm.
- Targets: the poses of 200 random joint vectors, each to be reached in 5 s, to 1 mm and 0.5 degrees. The vectors lie
  within 1 rad of the start, or anywhere in the joints' full range. The latter are the far targets.
- Stream: bare poses draw a circle of radius 0.1 m at 0.25 m/s for 5 s, and the last 3.5 s are judged. The figures are
  the greatest distance from where the circle is at that instant, and the greatest joint acceleration. Then the 30 Hz
  stream halts, and the tip may pass its last pose by an allowance: the braking distance plus one sample. "Predicted" is
  with `stream_prediction`.
- Wrist: a UR5, limited to 15 rad/s^2, follows a path of 4 s that misses its wrist singularity by 0, 0.01 or 0.1 rad, as
  poses and as a twist.
- Any wrist: that twist for 41 misses from -0.1 to 0.1 rad, each turned in at the singularity and at the start.

Reach, Hold, Line and Targets are run with five seeds. Their shares are the mean of the seeds, and their other figures
the worst. The column "To reach" has the bars, and no run may break a limit.

The second table is how far the tip gets off its line with the node's settings, in 60 translations of 0.05 to 0.25 m/s
for 8 s, at 250 Hz. It has the Panda, the UR5e and the SO-101.
"""

import numpy as np

from benchmarks import scenarios
from benchmarks.robots import corpus_robot, panda, vendor_ur5e
from benchmarks.table import print_table
from ros_dls_ik import Servo

SEEDS = range(5)
_SEEDED = ("reach", "hold", "line", "lagging_line", "lagging_hold", "targets")


def _over_seeds(name: str) -> scenarios.Figures:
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
