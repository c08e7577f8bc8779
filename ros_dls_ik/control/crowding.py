"""Writes what the kernel needs to bound distances by itself: the solids' forms, and the groups of pairs."""

import itertools
from collections.abc import Sequence

import numpy as np

from ..kernel.guard.shapes.pairs import Crowd
from ..kernel.maths.convex import BOX, CYLINDER, HALF_SPACE, HULL, Solids
from ..model.solids import Solid

_KINDS = {"box": BOX, "cylinder": CYLINDER, "hull": HULL, "half space": HALF_SPACE}


def hull_sizes(solids: Sequence[Solid]) -> dict[str, int]:
    forms = [solid.form for solid in solids]
    return {"corners": sum(len(form.corners) for form in forms), "edges": sum(len(form.edges) for form in forms)}


def write_forms(out: Solids, shapes: np.ndarray, solids: Sequence[Solid]) -> None:
    """All but a hull's corners."""
    out.kind[shapes] = [_KINDS[solid.form.kind] for solid in solids]
    out.half_size[shapes] = np.reshape([solid.form.half_size for solid in solids], (-1, 3))
    out.padding[shapes] = [solid.form.padding for solid in solids]


def write_solids(out: Solids, solids: Sequence[Solid]) -> None:
    write_forms(out, np.arange(len(solids)), solids)
    corner = edge = 0
    for shape, solid in enumerate(solids):
        corners, edges = solid.form.corners, solid.form.edges
        ends = edge + np.searchsorted(edges[:, 0], np.arange(len(corners) + 1))
        out.corner[corner : corner + len(corners)] = corners
        out.edges[corner : corner + len(corners)] = np.c_[ends[:-1], ends[1:]]
        out.neighbour[edge : edge + len(edges)] = corner + edges[:, 1]
        out.last_corner[shape] = corner
        corner, edge = corner + len(corners), edge + len(edges)


def own_groups(pairs: Sequence[tuple[int, int]], nodes: Sequence[int]) -> list[list[int]]:
    """The pairs' numbers, by the first shape and the second's node."""
    groups: dict[tuple[int, int], list[int]] = {}
    for number, (first, second) in enumerate(pairs):
        groups.setdefault((first, nodes[second]), []).append(number)
    return list(groups.values())


def write_groups(out: Crowd, groups: Sequence[Sequence[int]]) -> None:
    out.member[:] = list(itertools.chain(*groups))
    out.size[:] = [len(group) for group in groups]
    out.start[:] = np.cumsum(out.size) - out.size
    out.group_of[out.member] = np.repeat(np.arange(len(groups)), out.size)
    out.closest[:], out.pressing[:] = out.member[out.start], -1
