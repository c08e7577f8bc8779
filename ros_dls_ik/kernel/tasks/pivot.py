"""A tool that is only to turn is tied to its place, as a grip is to its link: `ties.py` then keeps it there."""

from ..maths.linear import dot
from ..maths.spatial import length, triple
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from .tip import FREE, POSE, TWIST, Tip

_IN_PLACE = 0.002  # m
_STILL = 1e-6  # m/s or rad/s
_TURNING = 0.01  # rad of error


@kernel
def tie_pivot(tip: Tip, overstated: Floats) -> None:
    """For a task that is filled, in the base's axes. A tip whose command has ended stays tied while the arm stops."""
    task = tip.task
    is_fed = length(triple(task.feed, 3)) > _STILL
    if tip.kind != FREE:
        stays = length(triple(task.feed, 0)) <= _STILL and length(triple(task.error, 0)) < _IN_PLACE
        turns = tip.pivots or is_fed or (tip.kind == POSE and length(triple(task.error, 3)) > _TURNING)
        tip.pivots = stays and turns and (tip.kind == TWIST or tip.kind == POSE)
    if not tip.pivots:
        return
    task.tie.rows, task.tie.node, task.tie.other_node = 3, tip.node, 0
    task.tie.may_slow = tip.kind == POSE and not is_fed  # a speed that was asked for is kept
    for axis in range(3 if tip.kind == POSE else 0):
        task.error[axis] += dot(tip.jacobian[axis], overstated)
