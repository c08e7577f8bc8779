"""The bounds that hold for every tip, commanded or not. Each is a file with `keep(stop, tuning)`, named in `BOUNDS`."""

import math
from typing import Annotated

from ..maths.linear import fill
from ..maths.spatial import column, compose
from ..maths.tree import Tree, point_jacobian
from ..runtime.compiler import kernel
from ..runtime.registry import by_number
from ..runtime.struct import Floats, Ints, Struct, struct
from ..status import WORKSPACE_LIMIT
from ..tuning import Tuning
from .stop import PROBES, Stop

BOUNDS = ("workspace", "tilt")

_COUNT = len(BOUNDS)
_keep = by_number(__package__, BOUNDS, "keep")


@struct
class Bounds(Struct):
    any_is_set: bool  # or may be, after a change of settings
    node: Annotated[Ints, "tips"]
    tip_in_node: Annotated[Floats, "tips", 4, 4]


@kernel
def locate_tip(stop: Stop, bounds: Bounds, tree: Tree, tip: int) -> None:
    """Fill the stop's `pose` and `jacobian`, on a tree that is placed."""
    compose(stop.pose, tree.node_in_base[bounds.node[tip]], bounds.tip_in_node[tip])
    point_jacobian(stop.jacobian, tree, bounds.node[tip], column(stop.pose, 3))


@kernel
def keep_bounds(stop: Stop, bounds: Bounds, tuning: Tuning, is_resting: bool) -> int:
    """The probes are placed. Returns status flags: a tip that is outside shows it even at rest."""
    stop.is_outside = False
    if is_resting:  # something else may have moved it
        fill(stop.best_margin, -math.inf)
    for index in range(PROBES):
        if not stop.probes[index].is_used:
            continue
        tree, stop.probe, stop.slot = stop.probes[index].tree, index, 0
        for tip in range(len(bounds.node)):
            locate_tip(stop, bounds, tree, tip)
            for number in range(_COUNT):
                _keep(number, stop, tuning)
    bounds.any_is_set = stop.slot > 0
    return WORKSPACE_LIMIT if stop.is_outside else 0
