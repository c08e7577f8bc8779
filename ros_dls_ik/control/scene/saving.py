"""A scene's state as JSON, and back. The bulk of meshes and lists stays outside, and is known by its digest."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .marks import Mark
from .moveit.matrix import ContactMatrix
from .moveit.things import Thing
from .moveit.update import Piece
from .moveit.world import World
from .recipes import Blob, Recipe

_TUPLES = {kind.__name__: kind for kind in (Mark, Recipe, World, Thing, Piece, ContactMatrix)}


def to_plain(value: Any, blobs: set[Blob]) -> Any:
    """Adds to the `blobs` those that it names."""
    if isinstance(value, tuple):
        items = [each if isinstance(each, float | int | str) else to_plain(each, blobs) for each in value]
        return items if type(value) is tuple else {type(value).__name__: items}
    if isinstance(value, dict):
        return {"dict": [to_plain(item, blobs) for item in value.items()]}
    if isinstance(value, Blob):
        blobs.add(value)
        return {"Blob": [value.digest, value.dtype]}
    return value


def from_plain(value: Any, load: Callable[[str], np.ndarray | None]) -> Any:
    """`load` gives the data for a digest."""
    if isinstance(value, list):
        return tuple(from_plain(each, load) for each in value)
    if not isinstance(value, dict):
        return value
    ((kind, items),) = value.items()
    if kind == "Blob":
        return Blob(items[0], items[1], load(items[0]))
    return (dict if kind == "dict" else _TUPLES[kind]._make)(from_plain(items, load))
