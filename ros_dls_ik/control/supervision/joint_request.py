"""What a FollowJointTrajectory goal asks for, checked and in arrays. That is slow, so it is not the tick's work."""

import enum
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import CommandError, brief, real_array, unknown
from ...model.poses import Matrix
from ..timed_path import check_length
from .orders import ABSURD

_ERASED = -1.0  # a tolerance that allows anything; 0 leaves the default
_STOPPED = 0.01  # rad/s or m/s: the default tolerance of the final velocity, as in ros2_controllers

Tolerance = tuple[str, float, float]  # a joint, of its position, of its velocity


class Code(enum.IntEnum):
    """The action's `error_code`."""

    SUCCESSFUL = 0
    INVALID_GOAL = -1
    INVALID_JOINTS = -2
    OLD_HEADER_TIMESTAMP = -3
    PATH_TOLERANCE_VIOLATED = -4
    GOAL_TOLERANCE_VIOLATED = -5


class WrongJoints(CommandError):
    """The goal's names are not those of the chain."""


class JointRequest(NamedTuple):
    """Columns are the joints that it names, in its order. Tolerances have a row of positions, then of velocities."""

    stamp: int  # ns
    columns: list[int]  # the place of each in the chain
    times: Matrix  # s from the stamp
    positions: Matrix
    velocities: Matrix | None
    path_tolerance: Matrix
    goal_tolerance: Matrix  # NaN for a position that has none, and so must be `REACHED`
    goal_time_tolerance: float


def _tolerance(value: float, default: float) -> float:
    if not (value >= 0.0 or value == _ERASED):
        raise CommandError(f"a tolerance must be positive, 0 for the default or -1 for none, got {value:g}")
    return math.inf if value == _ERASED else value or default


def _tolerances(given: Sequence[Tolerance], names: Sequence[str], defaults: tuple[float, float]) -> Matrix:
    table = np.repeat(np.array(defaults)[:, None], len(names), axis=1)
    for name, *values in given:
        if name not in names:
            raise WrongJoints(f"there is a tolerance for {brief(name)}, which the trajectory does not name")
        table[:, names.index(name)] = [_tolerance(*each) for each in zip(values, defaults, strict=True)]
    return table


def _table(rows: Sequence[Sequence[float]], width: int, what: str, origin: Sequence[float] | float = 0.0) -> Matrix:
    for index, row in enumerate(rows):
        if len(row) != width:
            raise CommandError(f"point {index} of a trajectory has {len(row)} {what} for {width} joints")
    table = real_array(rows, f"a trajectory's {what}")
    if (size := np.abs(table - origin).max()) > ABSURD:
        raise CommandError(f"a trajectory's {what} must be at most {ABSURD:g} in size, got {size:g}")
    return table


def joint_request(
    chain: Sequence[str],
    names: Sequence[str],
    times: Sequence[float],
    positions: Sequence[Sequence[float]],
    velocities: Sequence[Sequence[float]] = (),
    stamp: int = 0,
    path_tolerance: Sequence[Tolerance] = (),
    goal_tolerance: Sequence[Tolerance] = (),
    goal_time_tolerance: float = 0.0,
    origin: Mapping[str, float] | None = None,
) -> JointRequest:
    """Raises if it is bad. The velocities may be empty in every point. `origin` is as `wheels_place` gives it."""
    if not names or len(set(names)) < len(names):
        raise WrongJoints(f"a trajectory must name its joints, each once, got {brief(list(names))}")
    for name in names:
        if name not in chain:
            raise WrongJoints(unknown("joint", name, chain))
    check_length(len(times))
    if times[0] < 0.0:
        raise CommandError(f"a trajectory's time_from_start must not be negative, got {times[0]:g}")
    return JointRequest(
        stamp,
        [chain.index(name) for name in names],
        np.array(times, dtype=float),
        _table(positions, len(names), "positions", [(origin or {}).get(name, 0.0) for name in names]),
        _table(velocities, len(names), "velocities") if any(map(len, velocities)) else None,
        _tolerances(path_tolerance, names, (math.inf, math.inf)),
        _tolerances(goal_tolerance, names, (math.nan, _STOPPED)),
        _tolerance(goal_time_tolerance, math.inf),
    )
