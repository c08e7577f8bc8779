"""The bounds that hold for every tip, commanded or not: the box and the tilt."""

import math
from typing import Annotated

from ..joints import Joints
from ..maths.inequalities import Inequalities
from ..maths.linear import fill
from ..maths.spatial import column, compose
from ..maths.tree import point_jacobian
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Ints, Struct, struct
from ..status import WORKSPACE_LIMIT
from .outlook import Outlook, look
from .tilt import keep_upright
from .workspace import keep_in_box


@struct
class Bounds(Struct):
    any_is_set: bool
    node: Annotated[Ints, "tips"]
    tip_in_node: Annotated[Floats, "tips", 4, 4]
    box: Annotated[Floats, 6]  # m in the base: x y z least, then greatest; may be infinite
    max_tilt: float
    tilt_axis: Annotated[Floats, 3]
    # For each bound: how much of its margin each tip has had since it came to lack it. Negative outside.
    had_of_box: Annotated[Floats, "tips", 6]
    had_of_tilt: Annotated[Floats, "tips", 1]
    outlook: Outlook  # scratch


@kernel
def keep_bounds(
    rows: Inequalities, bounds: Bounds, joints: Joints, q: Floats, overstated: Floats, is_resting: bool
) -> int:
    """Returns status flags: a tip that is outside shows it even at rest."""
    outlook, flags = bounds.outlook, 0
    for share in (0.0, 0.5, 1.0):
        look(outlook, joints, q, overstated, share)
        for index in range(len(bounds.node)):
            node, of_box, of_tilt = bounds.node[index], bounds.had_of_box[index], bounds.had_of_tilt[index]
            if is_resting:  # something else may have moved it
                fill(of_box, -math.inf)
                fill(of_tilt, -math.inf)
            compose(outlook.pose, outlook.tree.node_in_base[node], bounds.tip_in_node[index])
            point_jacobian(outlook.jacobian, outlook.tree, node, column(outlook.pose, 3))
            is_outside = keep_in_box(rows, outlook, bounds.box, of_box)
            if bounds.max_tilt < math.pi:
                is_outside |= keep_upright(rows, outlook, bounds.tilt_axis, bounds.max_tilt, of_tilt)
            flags |= WORKSPACE_LIMIT if is_outside and share == 0.0 else 0
        if is_resting:
            break
    return flags
