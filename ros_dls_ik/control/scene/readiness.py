"""What stands in for compounds while the worker makes them.

They are made in rounds. A round has all that were wanted when it began, and stands until the next has ended.
So a stream that is faster than the worker skips messages, but is never starved.
"""

import math
from collections.abc import Generator, Iterator, Mapping

from .builds import Builds
from .parts import Parts
from .recipes import Recipe

_LATELY = 1.0  # s in which what was deleted may be sent again


def _recipes(parts: Parts) -> list[Recipe]:
    return [part.recipe for part in parts if part.recipe]


def _namespace(name: str) -> str:
    return name.rpartition("/")[0] or name


class Readiness:
    """`standing` are the obstacles that can be placed, and `missing` the names that nothing stands in for.

    `owed_since` is when the oldest news came that is not among them yet.
    """

    def __init__(self, builds: Builds) -> None:
        self._builds = builds
        self.standing: dict[str, Parts] = {}
        self.missing: list[str] = []
        self._compounds: dict[str, Parts] = {}  # among the standing
        self._round: dict[str, Parts] = {}
        self._deleted: dict[str, Parts] = {}  # the last compounds to go
        self.owed_since = self._round_since = self._next_since = math.inf
        self._deleted_at = -math.inf

    def update(self, wanted: dict[str, Parts], compounds: dict[str, Parts], since: float) -> Iterator[None]:
        """`compounds` are those of the wanted that have any. They are as they have been `since` then."""
        if self._deleted and since > self._deleted_at + _LATELY:
            self._deleted = {}
            yield from self._forget()
        while self._builds.has_news:
            self._builds.collect()
            yield
        unready = yield from self._find_unready(compounds)
        ended = {} if (yield from self._find_unready(self._round)) else self._round
        if ended:
            self._round, self._round_since, self._next_since = {}, self._next_since, math.inf
        if unready:
            yield from self._order(unready, compounds, since)
            self._stand_in(wanted, compounds, unready, ended)
        else:
            if gone := {name: parts for name, parts in (ended or self._compounds).items() if name not in wanted}:
                self._deleted, self._deleted_at = gone, since
            self.standing, self._compounds, self.missing = wanted, compounds, []
            self._round_since = self._round_since if self._round else math.inf
        self.owed_since = self._round_since if unready else math.inf
        yield from self._forget()

    def _forget(self) -> Iterator[None]:
        needed = set()
        for group in (self._compounds, self._round, self._deleted):
            for parts in group.values():
                needed.update(_recipes(parts))
                yield
        self._builds.keep_only(needed)

    def _find_unready(self, compounds: Mapping[str, Parts]) -> Generator[None, None, dict[str, Parts]]:
        unready = {}
        for name, parts in compounds.items():
            if not all(recipe in self._builds for recipe in _recipes(parts)):
                unready[name] = parts
            yield
        return unready

    def _order(self, unready: dict[str, Parts], compounds: dict[str, Parts], since: float) -> Iterator[None]:
        self._round_since = min(self._round_since, since)
        if not self._round:
            self._round = compounds
            for parts in unready.values():
                for recipe in _recipes(parts):
                    self._builds.start(recipe)
                yield
        elif not unready.items() <= self._round.items():
            self._next_since = min(self._next_since, since)

    def _stand_in(
        self, wanted: dict[str, Parts], compounds: dict[str, Parts], unready: dict[str, Parts], ended: dict[str, Parts]
    ) -> None:
        """A list may come under a new name each time, so any of its namespace stands in for it."""
        namespaces = set(map(_namespace, unready))
        older = ended or self._deleted | self._compounds
        kept = {name: parts for name, parts in older.items() if name not in wanted and _namespace(name) in namespaces}
        sources = self._deleted | self.standing | ended
        kept |= {name: sources[name] for name in unready if name in sources}
        streams = {_namespace(name) for name, parts in (kept | self._compounds).items() if _is_list(parts)}
        self.missing = [
            name
            for name, parts in unready.items()
            if name not in kept and not (_is_list(parts) and _namespace(name) in streams)
        ]
        self.standing = {name: parts for name, parts in wanted.items() if name not in unready} | kept
        self._compounds = {name: parts for name, parts in compounds.items() if name not in unready} | kept


def _is_list(parts: Parts) -> bool:
    return any(recipe.is_list for recipe in _recipes(parts))
