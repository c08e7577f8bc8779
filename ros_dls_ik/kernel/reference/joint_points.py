"""Timed postures, with a cubic q(s) from each to the next, and how fast the joints can follow them.

A clock s that runs at the rate r gives the velocity q' r, and the acceleration q'' r^2 + q' (r^2)' / 2. That is linear
in r^2, so one pass from the end finds the rates from which the arm can brake in time for all that lies ahead.
"""

import math
from typing import Annotated

from ..maths.linear import clamp
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Struct, struct

LONGEST_RAMP = 0.03  # s. The rates change the acceleration in steps, so it must be one that the jerk reaches so soon


@struct
class JointPoints(Struct):
    first: int
    last: int
    time: Annotated[Floats, "points"]
    position: Annotated[Floats, "points", "joints"]
    velocity: Annotated[Floats, "points", "joints"]
    steps: int  # into which each piece is cut for the rates
    square: Annotated[Floats, "rates"]  # r^2, at most


@kernel
def cubic(points: JointPoints, point: int, joint: int, done: float) -> tuple[float, float, float]:
    """q, q' and q'', at a share of the way from this point to the next."""
    span, left = points.time[point + 1] - points.time[point], 1.0 - done
    chord = (points.position[point + 1, joint] - points.position[point, joint]) / span
    start, end = points.velocity[point, joint] - chord, points.velocity[point + 1, joint] - chord
    return (
        points.position[point, joint] + span * done * (chord + left * (start * left - end * done)),
        chord + start * left * (1.0 - 3.0 * done) + end * done * (1.0 - 3.0 * left),
        (start * (6.0 * done - 4.0) + end * (6.0 * done - 2.0)) / span,
    )


@kernel
def sample(position: Floats, velocity: Floats, points: JointPoints, point: int, time: float) -> tuple[int, float]:
    """q and q' at a time after this point. Returns the point before that time, and the most r there."""
    while point + 1 < points.last and points.time[point + 1] <= time:
        point += 1
    done = clamp((time - points.time[point]) / (points.time[point + 1] - points.time[point]), 0.0, 1.0)
    for joint in range(len(position)):
        position[joint], velocity[joint], _ = cubic(points, point, joint, done)
    step = min(int(done * points.steps), points.steps - 1)
    before, after = points.square[point * points.steps + step], points.square[point * points.steps + step + 1]
    return point, math.sqrt(max(before + (done * points.steps - step) * (after - before), 0.0))


@kernel
def estimate_velocities(points: JointPoints) -> None:
    """Of all but the ends. No joint then leaves the range between two points (Hyman, 1983)."""
    for point in range(points.first + 1, points.last):
        early, late = points.time[point] - points.time[point - 1], points.time[point + 1] - points.time[point]
        for joint in range(points.position.shape[1]):
            before = (points.position[point, joint] - points.position[point - 1, joint]) / early
            after = (points.position[point + 1, joint] - points.position[point, joint]) / late
            most = 3.0 * min(abs(before), abs(after)) * (before * after > 0.0)
            points.velocity[point, joint] = clamp((before * late + after * early) / (early + late), -most, most)


@kernel
def usable_acceleration(out: Floats, share: float, acceleration: Floats, jerk: Floats) -> None:
    for joint in range(len(out)):
        out[joint] = share * min(acceleration[joint], LONGEST_RAMP * jerk[joint])


@kernel
def hold_to_limits(points: JointPoints, speed: Floats, acceleration: Floats) -> None:
    """Lower each rate to one that the joints can keep up there."""
    for index in range(points.first * points.steps, points.last * points.steps):
        point, step = divmod(index, points.steps)
        for end in range(2):
            most = points.square[index + end]
            for joint in range(len(speed)):
                _, slope, bend = cubic(points, point, joint, (step + end) / points.steps)
                most = min(most, (speed[joint] / slope) ** 2, acceleration[joint] / abs(bend))
            points.square[index + end] = most


@kernel
def _most_for(factor: float, rest: float, limit: float) -> float:
    """The greatest x for which |factor x + rest| <= limit."""
    return max(limit - math.copysign(1.0, factor) * rest, 1e-12 * limit) / abs(factor)


@kernel
def ramp_rates(points: JointPoints, acceleration: Floats, is_braking: bool) -> None:
    """Lower each rate to one from which the joints can brake to the next, or that they can reach from the last."""
    start, count = points.first * points.steps, (points.last - points.first) * points.steps
    free = 0 if is_braking else 1  # the end of a step whose rate is sought
    for turn in range(count):
        index = start + (count - 1 - turn if is_braking else turn)
        point, step = divmod(index, points.steps)
        given, most = points.square[index + 1 - free], math.inf
        change = (1 - 2 * free) * 0.5 * points.steps / (points.time[point + 1] - points.time[point])
        for joint in range(len(acceleration)):
            _, slope, bend = cubic(points, point, joint, (step + free) / points.steps)
            most = min(most, _most_for(bend - slope * change, slope * change * given, acceleration[joint]))
            _, slope, bend = cubic(points, point, joint, (step + 1 - free) / points.steps)
            most = min(most, _most_for(-slope * change, (bend + slope * change) * given, acceleration[joint]))
        points.square[index + free] = min(points.square[index + free], max(most, given))
