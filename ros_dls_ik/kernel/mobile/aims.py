"""What the tips' tasks mean for the base: where they are to be, and how they move over the floor. All is in odom."""

import math
from typing import Annotated

from ..maths.linear import clamp, copy, fill
from ..maths.spatial import (
    ZERO,
    column,
    copy_pose,
    displace,
    inner,
    plus,
    scaled,
    size_by,
    store,
    triple,
    turn_out,
)
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Spatial, Struct, struct
from ..tasks.tip import Tip
from .plane import X, Y

_BRIEFLY, _LATELY = 0.3, 1.2  # s over which velocities are averaged
_LEAP, _FAR, _VERY_FAR = 0.05, 0.25, 0.6  # m over the floor
_WANDERING, _STEADY = 0.7, 0.9  # of the feed, that the course has


@struct
class Aims(Struct):
    poses: Annotated[Floats, "tips", 4, 4]
    error: float  # m by the metric, of the worst tip
    distance: float  # m over the floor, likewise
    is_far: bool  # an aim has leapt far away, or has run further yet; the caller ends that
    is_final: bool  # all are targets that stay
    is_oriented: bool  # any has a heading
    asked: float  # m/s, of the fastest
    centre: Annotated[Floats, 3]  # of the tips

    # The tips' mean velocity.
    feed: Annotated[Floats, 3]
    made: Annotated[Floats, 3]  # what the solve has made of it
    course: Annotated[Floats, 3]  # the feed, over a longer time
    gap: Spatial  # scratch


@kernel
def leads_the_base(tip: Tip) -> bool:
    return tip.is_commanded and tip.grip.node == 0


@kernel
def forget_aims(aims: Aims) -> None:
    aims.distance, aims.asked, aims.is_far = 0.0, 0.0, False
    for mean in (aims.feed, aims.made, aims.course):
        fill(mean, 0.0)


@kernel
def _in_odom(out: Floats, of_task: Floats, tip: Tip) -> None:
    copy(out, of_task)
    if tip.axes.are_own:
        turn_out(out, tip.pose)


@kernel
def read_aims(aims: Aims, tips: list[Tip], seconds: float) -> None:
    feed = made = centre = ZERO
    count, before = 0, aims.distance
    aims.error = aims.distance = aims.asked = 0.0
    aims.is_final, aims.is_oriented = True, False
    for index in range(len(aims.poses)):
        tip = tips[index]
        if leads_the_base(tip):
            _in_odom(aims.gap, tip.task.error, tip)
            copy_pose(aims.poses[index], tip.pose)
            displace(aims.poses[index], aims.gap, 1.0)
            aims.distance = max(aims.distance, math.hypot(aims.gap[X], aims.gap[Y]))
            aims.error = max(aims.error, size_by(tip.task.metric, tip.task.error))
            aims.asked = max(aims.asked, 0.0 if tip.has_landed else size_by(tip.task.metric, tip.requested))
            aims.is_final &= tip.task.is_final
            aims.is_oriented |= tip.is_oriented and tip.axes.spin == 0 and tip.task.metric[5] > 0.0
            _in_odom(aims.gap, tip.task.feed, tip)
            feed, count = plus(feed, (aims.gap[X], aims.gap[Y], 0.0)), count + 1
            centre = plus(centre, column(tip.pose, 3))
            made = plus(made, (tip.solved[X], tip.solved[Y], 0.0))
    store(aims.centre, 0, scaled(1.0 / max(count, 1), centre))
    aims.is_far |= aims.distance > (_FAR if aims.distance > before + _LEAP else _VERY_FAR)
    for mean, total, memory in ((aims.feed, feed, _BRIEFLY), (aims.made, made, _BRIEFLY), (aims.course, feed, _LATELY)):
        for way in range(len(mean)):
            mean[way] += seconds / (memory + seconds) * (total[way] / max(count, 1) - mean[way])


@kernel
def persistence(aims: Aims) -> float:
    """From 0 for tips that wander to and fro, or have just set off, to 1 for tips that keep their course."""
    feed, course = triple(aims.feed, 0), triple(aims.course, 0)
    return clamp((inner(feed, course) / (inner(feed, feed) + 1e-300) - _WANDERING) / (_STEADY - _WANDERING), 0.0, 1.0)
