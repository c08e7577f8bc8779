"""MoveIt's allowed collision matrix."""

from collections.abc import Iterable
from typing import NamedTuple


class ContactMatrix(NamedTuple):
    """`places` gives each name's row and column. A row has "1" where the two may touch."""

    places: dict[str, int]
    rows: tuple[str, ...]
    defaults: dict[str, bool]

    def allows(self, first: str, second: str) -> bool:
        """MoveIt reads only above the diagonal. Of two defaults, both must agree."""
        if first in self.places and second in self.places:
            row, column = sorted((self.places[first], self.places[second]))
            return self.rows[row][column] == "1"
        defaults = [self.defaults[name] for name in (first, second) if name in self.defaults]
        return bool(defaults) and all(defaults)

    def without(self, names: Iterable[str]) -> "ContactMatrix":
        """As when objects are removed. Their defaults stay."""
        if not (gone := self.places.keys() & names):
            return self
        return self._replace(places={name: place for name, place in self.places.items() if name not in gone})


EMPTY = ContactMatrix({}, (), {})
