"""How the joints between a group's two nodes move its shapes against each other."""

from ...maths.linear import fill
from ...maths.spatial import Triple, column, cross, inner, length, out_of, plus, rotate, scaled
from ...maths.tree import Tree, node_motion
from ...runtime.compiler import kernel
from ...runtime.struct import Floats
from .movers import Movers, travel_of
from .pairs import Group

_PARALLEL = 2e-3  # rad between an axis and a normal, within which the joint only slides one shape past the other


@kernel
def step_inward(tree: Tree, first: int, second: int) -> tuple[int, float, int, int]:
    """The next node on the way between two, the sign of its motion for the first, and the two that are then left."""
    if first > second:
        return first, 1.0, tree.parent[first], second
    return second, -1.0, first, tree.parent[second]


@kernel
def approach_row(
    out: Floats, others: Floats, tree: Tree, group: Group, point: Triple, normal: Triple
) -> tuple[int, bool]:
    """The speed at which a pair closes, for unit speed of each joint. The point and normal are in the second node.

    Returns how many of the arm's joints lie between its nodes, and whether any can change the distance.
    """
    first, second, joints, can_close = group.first_node, group.second_node, 0, False
    point, normal = out_of(tree.node_in_base[second], point), rotate(tree.node_in_base[second], normal)
    fill(out, 0.0)
    for source in range(len(out), len(others)):
        others[source] = 0.0
    while first != second:  # their common ancestors move both alike
        node, sign, first, second = step_inward(tree, first, second)
        closing = sign * inner(normal, node_motion(tree, node, point)[0])
        if tree.source[node] < len(out):
            out[tree.source[node]] += closing
            axis = column(tree.node_in_base[node], 2)
            can_close |= (abs(inner(axis, normal)) if tree.slides[node] else length(cross(axis, normal))) > _PARALLEL
            joints += node > tree.base_count
        else:
            others[tree.source[node]] += closing
    return joints, can_close


@kernel
def speed_of(group: Group, tree: Tree, velocity: Floats) -> float:
    """That no point of the group's first shapes exceeds, seen from the second node."""
    first, second, origin = group.first_node, group.second_node, column(tree.node_in_base[group.first_node], 3)
    moving = turning = (0.0, 0.0, 0.0)
    while first != second:
        node, sign, first, second = step_inward(tree, first, second)
        if tree.source[node] < len(velocity):
            rate, (linear, angular) = sign * velocity[tree.source[node]], node_motion(tree, node, origin)
            moving, turning = plus(moving, scaled(rate, linear)), plus(turning, scaled(rate, angular))
    return length(moving) + group.radius * length(turning)


@kernel
def drift_of(group: Group, tree: Tree, movers: Movers) -> float:
    """The m that the joints off the chain may move any such point."""
    first, second, origin = group.first_node, group.second_node, column(tree.node_in_base[group.first_node], 3)
    drift = 0.0
    while first != second:
        node, _, first, second = step_inward(tree, first, second)
        travel = abs(travel_of(movers.joints, tree.source[node])) + movers.lookout[tree.source[node]]
        if travel > 0.0:
            linear, angular = node_motion(tree, node, origin)
            drift += travel * (length(linear) + group.radius * length(angular))
    return drift
