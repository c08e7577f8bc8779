"""A servo's shapes and pairs at one moment, for the search for a route."""

import numpy as np

from ..kernel.route.world import ENTRY, LINKS, SIZES, WAITING, World
from .index import new_pieces, point_at_index
from .pair_table import PairTable

_QUEUED, _QUEUED_A_PAIR = 2**17, 16  # checks in doubt along one curve; memory that is not reached is not taken
_COPIED = ("shape_in_node", "compound")
_SHARED = ("node", "pairs", "most_clearance")  # these never change in a table
_COPIED_OF_SOLIDS = ("kind", "half_size", "padding", "radius", "last_corner")
_SHARED_OF_SOLIDS = ("corner", "edges", "neighbour")


class Snapshot:
    """Of a table, or of nothing."""

    def __init__(self, table: PairTable | None) -> None:
        self._arrays = {"member": np.empty(0, np.int64), "lower": np.empty(0)}
        self._of_solids, self._solids, self._compounds, self._first_slot = {}, [], [], 0
        if table:
            contacts, solids = table.contacts, table.contacts.solids
            self._arrays = {"member": table.members, "lower": contacts.lower[: contacts.pair_count].copy()}
            self._arrays |= {name: getattr(contacts, name) for name in _SHARED}
            self._arrays |= {name: getattr(contacts, name).copy() for name in _COPIED}
            self._of_solids = {name: getattr(solids, name) for name in _SHARED_OF_SOLIDS}
            self._of_solids |= {name: getattr(solids, name).copy() for name in _COPIED_OF_SOLIDS}
            self._solids, self._compounds, self._first_slot = table.solids.copy(), table.indices(), table.first_slot

    def write(self, world: World) -> None:
        pairs, shapes = len(self._arrays["lower"]), len(self._solids)
        scratch = {
            "links": np.empty((2 * pairs, LINKS), np.int64),
            "sizes": np.empty((2 * pairs, SIZES)),
            "bundles": np.empty((pairs, ENTRY), np.int64),
            "bundle_of": np.empty(shapes, np.int64),
            "waiting": np.empty((WAITING + shapes, 3), np.int64),
        }
        if world.queues.shape[1] < (queued := _QUEUED + _QUEUED_A_PAIR * pairs):
            scratch["queues"] = np.empty((2, queued, ENTRY), np.int64)
        for name, array in (self._arrays | scratch).items():
            world.point_at(name, array)
        for name, array in self._of_solids.items():
            world.solids.point_at(name, array)
        compounds = tuple(new_pieces() for _ in self._compounds)
        for pieces, index in zip(compounds, self._compounds, strict=True):
            point_at_index(pieces, index)
        world.attach("compounds", compounds)
        world.first_slot, world.tree.placed = self._first_slot, len(world.tree.parent)

    def names(self, pair: int) -> list[str]:
        return [solid.name for shape in self._arrays["pairs"][pair] if (solid := self._solids[shape])]
