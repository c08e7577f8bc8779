"""The compounds that have been made, and those that the worker still owes."""

from collections.abc import Callable, Iterable, Set
from concurrent.futures import Future
from pathlib import Path

from ...errors import CommandError
from ...model.shapes import Shape
from .recipes import Recipe, build

Submit = Callable[..., Future]  # takes a function and its arguments; jobs end in their order
_MOST_ITEMS = 10_000_000  # of all compounds together


def _count(result: Shape | str | None) -> int:
    return len(result.index.items) if isinstance(result, Shape) and result.index else 0


class Builds:
    def __init__(self, submit: Submit, folder: Path | None) -> None:
        self._submit, self._folder = submit, folder
        self._results: dict[Recipe, Shape | str] = {}  # or why there is none
        self._owed: dict[Recipe, Future] = {}
        self._items = 0

    def __contains__(self, recipe: Recipe) -> bool:
        return recipe in self._results

    def result(self, recipe: Recipe) -> Shape:
        if isinstance(result := self._results[recipe], str):
            raise CommandError(result)
        return result

    @property
    def has_news(self) -> bool:
        return bool(self._owed) and next(iter(self._owed.values())).done()

    def start(self, recipe: Recipe) -> None:
        if recipe not in self._owed and not isinstance(self._results.get(recipe), Shape):
            self._owed[recipe] = self._submit(build, recipe, self._folder)

    def retry(self, recipes: Iterable[Recipe]) -> None:
        """Those that failed, as a file may have been mended. Their refusals stand meanwhile."""
        for recipe in recipes:
            if recipe in self._results:
                self.start(recipe)

    def collect(self) -> None:
        """Take in the oldest result. Call only while it `has_news`."""
        recipe = next(iter(self._owed))
        future = self._owed.pop(recipe)
        result = str(error) if (error := future.exception()) else future.result()
        if self._items + _count(result) > _MOST_ITEMS:
            result = f"{_MOST_ITEMS:,} points and triangles are the most, of all obstacles together"
        self._results[recipe] = result
        self._items += _count(result)

    def keep_only(self, recipes: Set[Recipe]) -> None:
        for recipe in self._results.keys() - recipes:
            self._items -= _count(self._results.pop(recipe))
