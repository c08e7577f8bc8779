"""Forward kinematics and its derivatives, on a tree that `model.kinematics` derives from Pinocchio's.

Node 0 is the base. Every other node turns about, or slides along, its own z axis by
`multiplier * position[source] + offset`. Parents come before children, and the chain's nodes first.
"""

import math
from typing import Annotated

from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Ints, Struct, struct
from .linear import fill
from .spatial import Triple, column, compose, cross, inner, minus, plus, scaled, triple


@struct
class Tree(Struct):
    parent: Annotated[Ints, "nodes"]
    source: Annotated[Ints, "nodes"]  # sources below the number of joints are the chain's
    slides: Annotated[Ints, "nodes"]
    multiplier: Annotated[Floats, "nodes"]
    offset: Annotated[Floats, "nodes"]
    node_in_parent: Annotated[Floats, "nodes", 4, 4]
    node_in_base: Annotated[Floats, "nodes", 4, 4]
    position: Annotated[Floats, "sources"]
    placed: int  # how many nodes `place` covers: the chain's, or all
    base_count: int  # so many nodes after the first are a mobile base's


@kernel
def place(tree: Tree, q: Floats) -> None:
    """Update `node_in_base` for the chain's joint positions q."""
    for joint in range(len(q)):
        tree.position[joint] = q[joint]
    for node in range(1, tree.placed):
        pose = tree.node_in_base[node]
        compose(pose, tree.node_in_base[tree.parent[node]], tree.node_in_parent[node])
        value = tree.multiplier[node] * tree.position[tree.source[node]] + tree.offset[node]
        if tree.slides[node]:
            for i in range(3):
                pose[i, 3] += value * pose[i, 2]
        else:
            sine, cosine = math.sin(value), math.cos(value)
            for i in range(3):
                x, y = pose[i, 0], pose[i, 1]
                pose[i, 0], pose[i, 1] = cosine * x + sine * y, cosine * y - sine * x


@kernel
def node_motion(tree: Tree, node: int, point: Triple) -> tuple[Triple, Triple]:
    """The velocity of `point` and the angular velocity, for unit speed of the node's source."""
    pose = tree.node_in_base[node]
    axis = scaled(tree.multiplier[node], column(pose, 2))
    if tree.slides[node]:
        return axis, (0.0, 0.0, 0.0)
    return cross(axis, minus(point, column(pose, 3))), axis


@kernel
def point_jacobian(out: Floats, tree: Tree, node: int, point: Triple) -> None:
    """The 6 x joints Jacobian of a point that is fixed to `node`."""
    for row in range(6):
        fill(out[row], 0.0)
    while node > 0:
        joint = tree.source[node]
        if joint < out.shape[1]:
            linear, angular = node_motion(tree, node, point)
            for i in range(3):
                out[i, joint] += linear[i]
                out[3 + i, joint] += angular[i]
        node = tree.parent[node]


@kernel
def add_drift(out: Floats, factor: float, tree: Tree, node: int, point: Triple, velocity: Floats) -> None:
    """Add `factor` times the six-vector acceleration that a point on `node` has while the joints keep a velocity."""
    moving = turning = (0.0, 0.0, 0.0)  # by the joints between the node at hand and the point
    while node > 0:
        if tree.source[node] < len(velocity):
            rate, (linear, angular) = velocity[tree.source[node]], node_motion(tree, node, point)
            swung, own, tilted = cross(angular, moving), cross(angular, linear), cross(angular, turning)
            for i in range(3):
                out[i] += factor * rate * (2.0 * swung[i] + rate * own[i])
                out[3 + i] += factor * rate * tilted[i]
            moving, turning = plus(moving, scaled(rate, linear)), plus(turning, scaled(rate, angular))
        node = tree.parent[node]


@kernel
def add_curvature(out: Floats, tree: Tree, node: int, point: Triple, wrench: Floats) -> None:
    """Add the Hessian, over the chain's joints, of the point's displacement along a six-vector."""
    force, moment = triple(wrench, 0), triple(wrench, 3)
    while node > 0:
        linear, angular = node_motion(tree, node, point)
        lever, ancestor = plus(cross(linear, force), scaled(0.5, cross(angular, moment))), node
        while ancestor > 0:
            turning = 0.0 if tree.slides[ancestor] else tree.multiplier[ancestor]
            value = turning * inner(column(tree.node_in_base[ancestor], 2), lever)
            out[tree.source[ancestor], tree.source[node]] += value
            if ancestor != node:
                out[tree.source[node], tree.source[ancestor]] += value
            ancestor = tree.parent[ancestor]
        node = tree.parent[node]
