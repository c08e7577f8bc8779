"""The 2R arm as it straightens, asked for 10 mm/s along its first link: damping trades joint speed for residual."""

import argparse

import numpy as np

from ...control.formula import dls
from ...model.robot import Robot
from .findings import Findings, Progress, Row

SUMMARY = "joint speed against residual as the 2R arm straightens"
_VELOCITY = (0.01, 0.0)  # m/s
_TABULATED = (30.0, 10.0, 1.0, 0.1, 0.0)  # degrees


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--damping", nargs="+", type=float, default=[0.01, 0.05, 0.2], metavar="M", help="default: %(default)s"
    )


def run(given: argparse.Namespace, progress: Progress) -> Findings:
    robot, rows = Robot.load("2r"), list[Row]()
    laws = {"pinv": ("pinv", 0.0)} | {f"fixed {damping:g}": ("fixed", damping) for damping in given.damping}
    elbows = sorted({*np.geomspace(90.0, 0.01, 100).tolist(), *_TABULATED}, reverse=True)
    for elbow in progress(elbows):
        jacobian = robot.jacobian((0.0, np.radians(elbow)))[:2]
        for name, law in (laws | {"adaptive": ()}).items():
            result = dls(jacobian, _VELOCITY, *law)
            rows.append(
                {
                    "law": name,
                    "elbow_deg": elbow,
                    "sigma_min": result.sigma_min,
                    "joint_speed_rad_s": float(np.linalg.norm(result.velocity)),
                    "residual_percent": round(100 * float(np.linalg.norm(result.residual)) / _VELOCITY[0], 9),
                }
            )
    return Findings(
        title="The 2R arm as it straightens, asked for 10 mm/s outward",
        summary=[row for row in rows if row["elbow_deg"] in _TABULATED],
        rows=rows,
        x=("elbow_deg", "elbow angle (degrees)"),
        panels={
            "joint_speed_rad_s": ("joint speed (rad/s)", 0.0),
            "residual_percent": ("residual (%)", 0.01),
        },
        falling=True,
    )
