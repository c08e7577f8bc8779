"""Drives a simulated arm along one line toward a singularity, once under each method.

The methods act alone. The servo's limits and its braking at the edge would hide how they differ.
"""

from typing import NamedTuple

import numpy as np

from ..control.formula import dls
from ..control.settings import METHODS, Settings
from ..model.poses import Matrix
from ..model.robot import Robot
from .reach import Reach, Station

DURATION = 2.5  # s of each run
_ARRIVAL = 0.6  # share of that after which the request has come to the edge
_APPROACH = 4.0  # times the threshold: the sigma_min at which a run starts
_LEAST_APPROACH = 0.2  # of the greatest sigma_min on the way
_SINGULAR = 0.01  # of the starting sigma_min; from there an undamped arm would only thrash
_PERIOD = 0.005  # s
_STRIDE = 0.002  # rad on one step, at most, so that a steep rise is resolved
_MOST_STEPS = 3000


class Run(NamedTuple):
    """A row for each step."""

    times: Matrix
    q: Matrix
    sigma_min: Matrix
    joint_speed: Matrix  # of the fastest joint
    residual: Matrix  # as a share of the request


class Comparison(NamedTuple):
    tip: str
    speed: float  # m/s that the tip is asked for
    damping: float
    threshold: float
    runs: dict[str, Run]  # by method


def _drive(reach: Reach, start: Station, speed: float, method: str, settings: Settings) -> Run:
    q, time, wanted, steps = start.q, 0.0, reach.velocity(speed), []
    for _ in range(_MOST_STEPS):
        jacobian = reach.linearise(q, start.radius)[0]
        result = dls(jacobian, wanted, method, settings.damping, settings.threshold)
        fastest = float(np.abs(result.velocity).max())
        steps.append((time, q, result.sigma_min, fastest, np.linalg.norm(wanted - jacobian @ result.velocity) / speed))
        if time >= DURATION or result.sigma_min < _SINGULAR * start.sigma_min:
            break
        seconds = _STRIDE / max(fastest, _STRIDE / _PERIOD)
        q, time = q + seconds * result.velocity, time + seconds
    return Run(*map(np.array, zip(*steps, strict=True)))


def compare_methods(robot: Robot, tip: str, settings: Settings) -> Comparison:
    reach = Reach(robot, settings.rotation_weight, tip)
    stations = reach.walk()
    best = max(station.sigma_min for station in stations)
    far = min(max(_APPROACH * settings.threshold, _LEAST_APPROACH * best), best)
    start = [station for station in stations if station.sigma_min >= far][-1]
    speed = max(stations[-1].radius - start.radius, 1e-3 * reach.radius) / (_ARRIVAL * DURATION)
    runs = {method: _drive(reach, start, speed, method, settings) for method in METHODS}
    return Comparison(tip, speed, settings.damping, settings.threshold, runs)
