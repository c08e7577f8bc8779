"""A tool that is only to turn is tied to its place, as a grip is to its link: `ties.py` then keeps it there."""

from ..estimate.state import State
from ..maths.spatial import length, triple
from ..runtime.compiler import kernel
from .tip import Tip

_IN_PLACE = 0.002  # m
_STILL = 1e-6  # m/s or rad/s
_TURNING = 0.01  # rad of error


@kernel
def tie_pivot(tip: Tip, state: State) -> None:
    """For a task that is filled, in the base's axes. A tip whose command has ended stays tied while the arm stops."""
    task = tip.task
    is_fed = length(triple(task.feed, 3)) > _STILL
    if tip.is_commanded:
        stays = length(triple(task.feed, 0)) <= _STILL and length(triple(task.error, 0)) < _IN_PLACE
        turns = tip.pivots or is_fed or (task.is_target and length(triple(task.error, 3)) > _TURNING)
        tip.pivots = stays and turns and tip.is_oriented
    if not tip.pivots or state.is_coarse:  # backlash is far larger than what tying would gain
        return
    task.tie.rows, task.tie.node, task.tie.other_node = 3, tip.node, 0
    task.tie.may_slow = tip.is_commanded and task.is_target and not is_fed  # a speed that was asked for is kept
