"""RRT-Connect (Kuffner and LaValle, 2000): one tree grows from the start, and one from the goals, until they meet.

The smaller tree is the one that is hemmed in, so it gets the turn. A posture that was trapped answers only to samples
near it (Yershova et al., 2005), or the rim of a shelf would take all the tries.
"""

import math
from typing import Annotated

from ..maths.linear import copy
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Ints, PerJoint, Struct, struct
from .space import ADVANCED, ARRIVED, TRAPPED, Space, stride, uniform

FROM_START, FROM_GOALS = range(2)
ROOM = 4096  # postures in a tree; then both begin anew
_STRIDE = 1.5  # rad or m
_SHORTEST = 0.25  # of that
_DOMAIN = 4.0  # rad or m round a posture that was trapped
_SAMPLES = 20  # that are tried for one within a domain


@struct
class Trees(Struct):
    posture: Annotated[Floats, 2, ROOM, "joints"]
    parent: Annotated[Ints, 2, ROOM]  # -1 for a root
    domain: Annotated[Floats, 2, ROOM]
    count: Annotated[Ints, 2]
    aim: PerJoint


@kernel
def _add(trees: Trees, tree: int, parent: int) -> int:
    """The posture that is already in the next place."""
    index = trees.count[tree]
    trees.parent[tree, index], trees.domain[tree, index], trees.count[tree] = parent, math.inf, index + 1
    return index


@kernel
def plant(trees: Trees, tree: int, q: Floats) -> None:
    copy(trees.posture[tree, trees.count[tree]], q)
    _add(trees, tree, -1)


@kernel
def is_full(trees: Trees) -> bool:
    return max(trees.count[0], trees.count[1]) >= ROOM - 1


@kernel
def _nearest(trees: Trees, space: Space, tree: int, q: Floats) -> tuple[int, float]:
    best, least, postures = 0, math.inf, trees.posture[tree]
    for index in range(trees.count[tree]):
        square = 0.0
        for joint in range(len(q)):
            square += (postures[index, joint] - q[joint]) ** 2
        if square < least:
            best, least = index, square
    space.world.work += trees.count[tree] // 4
    return best, math.sqrt(least)


@kernel
def _trace(out: Floats, trees: Trees, early: int, late: int) -> int:
    """The postures from the start to one of its tree, and on from the same one of the other. 0 if they do not fit."""
    count, index = 0, early
    while index >= 0:
        count, index = count + 1, trees.parent[FROM_START, index]
    if count > len(out):
        return 0
    for place in range(count):
        copy(out[count - 1 - place], trees.posture[FROM_START, early])
        early = trees.parent[FROM_START, early]
    while trees.parent[FROM_GOALS, late] >= 0:
        if count == len(out):
            return 0
        late = trees.parent[FROM_GOALS, late]
        copy(out[count], trees.posture[FROM_GOALS, late])
        count += 1
    return count


@kernel
def grow(out: Floats, trees: Trees, space: Space) -> int:
    """One turn, while they are not full. Returns how many postures of `out` are a way, or 0."""
    tree, near = int(trees.count[FROM_GOALS] < trees.count[FROM_START]), 0
    tree = 1 - tree if uniform(space) < 0.1 else tree
    for _ in range(_SAMPLES):
        for joint in range(len(trees.aim)):
            trees.aim[joint] = space.lower[joint] + uniform(space) * (space.upper[joint] - space.lower[joint])
        near, way = _nearest(trees, space, tree, trees.aim)
        if way < trees.domain[tree, near]:
            break
    new, longest = trees.posture[tree, trees.count[tree]], _STRIDE * _SHORTEST ** uniform(space)
    if stride(new, space, trees.posture[tree, near], trees.aim, longest) == TRAPPED:
        trees.domain[tree, near] = _DOMAIN
        return 0
    added, other, outcome = _add(trees, tree, near), 1 - tree, ADVANCED
    if space.is_differential and trees.count[tree] < ROOM:  # it has only turned, most likely
        further = trees.posture[tree, trees.count[tree]]
        if stride(further, space, new, trees.aim, longest) != TRAPPED:
            new, added = further, _add(trees, tree, added)
    near = _nearest(trees, space, other, new)[0]
    while outcome == ADVANCED and trees.count[other] < ROOM:
        outcome = stride(trees.posture[other, trees.count[other]], space, trees.posture[other, near], new, _STRIDE)
        near = near if outcome == TRAPPED else _add(trees, other, near)
    if outcome != ARRIVED:
        return 0
    return _trace(out, trees, near, added) if tree == FROM_GOALS else _trace(out, trees, added, near)
