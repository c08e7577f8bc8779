"""Whether the base drives. It sets off when the arm is about to run out, and parks when the tips have no use for it."""

from typing import Annotated

from ..maths.linear import copy
from ..maths.spatial import Triple, apart, length, plus, relate, scaled, triple
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Pose, Struct, struct
from ..tasks.tip import Context, Tip
from .aims import Aims, leads_the_base
from .plane import YAW, X, Y, size_of, turned, write_pose
from .stance import Stance, is_within_reach
from .wheels import CRAWL, Wheels, is_under_way

_SMALL, _SMALL_TURN = 0.12, 0.6  # m and rad from where a tip was when the base last stood, that are the arm's alone
# m from its stance at which it sets off: for an arm that is held up, that is about to run out, and that only roams
_STRAINED, _NEEDED, _ROAMING = 0.03, 0.15, 0.3
_FORESIGHT = 1.2  # s of the tips' course that count as made already
_SPARE_REACH = 0.12  # m that the arm is to have beyond that
_HELD_UP = 0.1  # s without progress
_PARKING = 0.3  # s for which it must have stood, to be on the leash again
_THERE, _SPARED = 0.005, 5e-4  # m from their targets, and m/s of the base's help, at which tips are left to the arm


@struct
class Need(Struct):
    is_driving: bool
    parked_for: float  # s
    has_anchors: bool
    anchors: Annotated[Floats, "tips", 4, 4]  # the tips in the base's link, when it last stood
    trial: Stance  # scratch, as is the rest
    shifted: Annotated[Floats, "tips", 4, 4]
    frame: Pose
    pose: Pose


@kernel
def _has_gone_far(need: Need, aims: Aims, tips: list[Tip], soon: float) -> bool:
    has_gone = False
    for index in range(len(need.anchors)):
        relate(need.pose, need.frame, aims.poses[index])
        shift, turn = apart(need.pose, need.anchors[index])
        has_gone |= leads_the_base(tips[index]) and (shift + soon > _SMALL or turn > _SMALL_TURN)
    return has_gone


@kernel
def _runs_out(need: Need, aims: Aims, tips: list[Tip], context: Context, base: Triple, way: Triple) -> bool:
    """Whether the arm alone would fail of aims that lie a little further on."""
    outward = turned(base[YAW], (way[X], way[Y], 0.0))
    shift = plus(
        scaled(_SPARE_REACH / max(length(outward), _NEEDED), outward), scaled(_FORESIGHT, triple(aims.course, 0))
    )
    for index in range(len(need.shifted)):
        for row in range(3):
            copy(need.shifted[index, row], aims.poses[index, row])
            need.shifted[index, row, 3] += shift[row]
    return not is_within_reach(need.trial, need.shifted, tips, context.joints, context.state.steered, base)


@kernel
def decide(
    need: Need, aims: Aims, tips: list[Tip], context: Context, wheels: Wheels, way: Triple, lack: float, may_help: bool
) -> None:
    """`way` is to the stance, and `lack` the m/s that the arm lacks. It `may_help` one that is held up by itself."""
    is_standing = need.is_driving and size_of(triple(wheels.wanted, 0)) < CRAWL and not aims.is_far
    need.parked_for = need.parked_for + wheels.joints.timing.elapsed if is_standing else 0.0
    is_there, is_held_up = aims.is_final and aims.error < _THERE and lack < _SPARED, False
    write_pose(need.frame, triple(wheels.place, 0))
    for index in range(len(need.anchors)):
        if need.is_driving or (is_there and is_under_way(wheels)) or not need.has_anchors:
            relate(need.anchors[index], need.frame, tips[index].pose)
        is_held_up |= leads_the_base(tips[index]) and tips[index].progress.stalled_for > _HELD_UP
    need.has_anchors, was_driving = True, need.is_driving
    need.is_driving &= need.parked_for < _PARKING and not is_there
    need.is_driving |= may_help and is_held_up and size_of(way) > _STRAINED
    soon = _FORESIGHT * length(triple(aims.course, 0))
    if not (need.is_driving or is_there) and size_of(way) + soon > _NEEDED and _has_gone_far(need, aims, tips, soon):
        is_roaming = size_of(way) + soon > _ROAMING and not aims.is_final
        need.is_driving = is_roaming or _runs_out(need, aims, tips, context, triple(wheels.final, 0), way)
    aims.is_far &= need.is_driving or not (was_driving or is_there)
