"""The five methods, bare and without limits, as an arm follows a line outward to a singularity and just beyond."""

import argparse

import numpy as np

from ...apps.reach import Reach
from ...control.formula import dls
from ...control.settings import METHODS, Settings
from ...control.setup import robot_defaults
from .arm import GAIN, PERIOD, add_robot, load_arm
from .findings import Findings, Progress, Row

SUMMARY = "joint speed and tracking error against sigma_min, for the five methods"
_STEPS = 2000
_BEYOND = 0.02  # share of the edge's radius


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name in ("damping", "threshold"):
        parser.add_argument(f"--{name}", type=float, metavar="M", help="default: the servo's for this robot")
    add_robot(parser, "2r")


def _follow(reach: Reach, end: float, method: str, settings: Settings) -> list[Row]:
    q, rows, speed = reach.robot.home, [], (end - reach.radius) / (_STEPS * PERIOD)
    for step in range(_STEPS):
        jacobian, error, distance = reach.linearise(q, reach.radius + speed * step * PERIOD)
        result = dls(jacobian, reach.velocity(speed) + GAIN * error, method, settings.damping, settings.threshold)
        q += PERIOD * result.velocity
        rows.append(
            {
                "method": method,
                "time_s": round(step * PERIOD, 6),
                "sigma_min": result.sigma_min,
                "joint_speed_rad_s": float(np.linalg.norm(result.velocity)),
                "error_mm": 1e3 * distance,
            }
        )
    return rows


def _way_in(rows: list[Row]) -> list[Row]:
    """The steps that come nearer than any before. Past the edge, some methods leap back and forth."""
    sigmas = np.array([row["sigma_min"] for row in rows])
    first, lowest = int(np.argmax(sigmas[: len(rows) // 2])), sigmas.max()
    nearer = sigmas[first:] <= np.minimum.accumulate(sigmas[first:])
    return [row for row, keep in zip(rows[first:], nearer, strict=True) if keep and row["sigma_min"] > 1e-3 * lowest]


def run(given: argparse.Namespace, progress: Progress) -> Findings:
    robot = load_arm(given)
    chosen = {name: value for name in ("damping", "threshold") if (value := getattr(given, name)) is not None}
    settings = Settings(**robot_defaults(robot) | chosen)
    reach = Reach(robot, settings.rotation_weight)
    end = (1 + _BEYOND) * reach.edge()
    runs = {method: _follow(reach, end, method, settings) for method in progress(METHODS)}
    summary = [
        {
            "method": method,
            "lowest_sigma_min": min(row["sigma_min"] for row in rows),
            "peak_joint_speed_rad_s": max(row["joint_speed_rad_s"] for row in rows),
            "halfway_error_mm": rows[_STEPS // 2]["error_mm"],
            "worst_error_mm": max(row["error_mm"] for row in rows),
        }
        for method, rows in runs.items()
    ]
    return Findings(
        title=f"{robot.name}: outward from {reach.radius:.2f} to {end:.2f} m in {_STEPS * PERIOD:g} s; "
        f"damping {settings.damping:g}, threshold {settings.threshold:g}",
        summary=summary,
        rows=[row for rows in runs.values() for row in rows],
        x=("sigma_min", "sigma_min (m)"),
        panels={
            "joint_speed_rad_s": ("joint speed (rad/s)", 0.01),
            "error_mm": ("error (mm)", 1e-3),
        },
        falling=True,
        plotted=[row for rows in runs.values() for row in _way_in(rows)],
    )
