"""Thousands of copies of an object and of the structs that it holds, each in a row of two blocks of memory.

An ordinary copy makes a Python object for every array. A row has none until Python looks into it.
"""

import ctypes
import functools
import io
import math
import pickle
import weakref
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernel.batch import LINE
from ...kernel.runtime.pointers import FIELDS
from ...kernel.runtime.quads import WIDTH
from ...kernel.runtime.struct import Struct
from .pages import WORD, Words, shared_rows, zero_rows

_LARGE = 1024  # bytes, from which on an array is a ring, a table or a constant, and a tick writes little of it
_DENSE, _SPARSE = range(2)  # the blocks: one for all else, and one for those arrays, whose pages the rows share
Part = Struct | NDArray[Any] | tuple[Struct, ...]
Changes = list[tuple[Words, Words]]  # for each block: some columns, and what the rows have there


class _Place(NamedTuple):
    part: Part
    block: int
    words: slice  # in a row of it
    members: dict[Any, Part]  # as they were attached when it was laid out


def _members_of(part: Part) -> dict[Any, Part]:
    """What a part points at, by a field's name or a list's index."""
    if not isinstance(part, Struct):
        return dict(enumerate(part)) if isinstance(part, tuple) else {}
    return {name: each for name in part.fields if isinstance(each := getattr(part, name), Struct | np.ndarray | tuple)}


def _words_of(part: Part) -> Words:
    if isinstance(part, tuple):
        return np.array([len(part), *[0] * len(part)], np.int64)
    if isinstance(part, Struct):
        return np.frombuffer(bytes(part) + bytes(-ctypes.sizeof(part) % WORD), np.int64)
    return part.reshape(-1).view(np.int64)


def _runs(mask: NDArray[np.bool_]) -> list[slice]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return [slice(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True)]


@functools.cache
def _view_type(kind: type[Struct]) -> Any:
    """A struct that lies in a row, and finds its members when they are first asked for. Its copy is an ordinary one."""

    def find(view: Any, slot: str) -> Any:
        if slot != "_addresses" and slot[1:] not in view.members_in_row:
            raise AttributeError(f"{kind.__name__} has no attribute {slot!r}")
        setattr(view, slot, value := {} if slot == "_addresses" else view.in_row.view(view.members_in_row[slot[1:]]))
        return value

    def reduce(view: Any) -> tuple[Any, ...]:
        blank, _, state = kind.__reduce__(view)
        return blank, (kind,), state

    members = {"__slots__": ("in_row", "members_in_row", "__weakref__"), "__getattr__": find, "__reduce__": reduce}
    return type(kind)(kind.__name__, (kind,), members)  # type: ignore[misc]


class _Row:
    def __init__(self, places: dict[int, _Place], words: Sequence[Words]) -> None:
        self._places, self._words = places, words
        self._structs: weakref.WeakValueDictionary[int, Struct] = weakref.WeakValueDictionary()

    def view(self, part: Part) -> Any:
        """This row's copy of a part of the original."""
        if isinstance(part, tuple):
            return tuple(map(self.view, part))
        place = self._places[id(part)]
        words = self._words[place.block][place.words]
        if isinstance(part, np.ndarray):
            return np.ndarray(part.shape, part.dtype, words)
        if (view := self._structs.get(id(part))) is None:
            view = self._structs[id(part)] = _view_type(type(part)).from_buffer(words)
            view.in_row, view.members_in_row = self, place.members
        return view


class Clones:
    """Room for `count` copies of the `original`. They share what it holds of the `constant` types.

    The first `busy_words` of a `dense` row have its first struct and all under that, but for the fields used `seldom`.
    """

    def __init__(self, original: Any, count: int, constant: tuple[type, ...], seldom: Collection[str]) -> None:
        self._original, self._constant = original, constant
        self._places: dict[int, _Place] = {}  # by a part's id
        self._ends = [0, 1]  # no block is empty
        first, *others = self._pickle()
        self._lay_out(first, seldom)
        self.busy_words = self._ends[_DENSE]
        for part in (first, *others):
            self._lay_out(part, ())
        self._pointers, self._pointed_blocks, self._pointed_words = np.array(list(self._find_pointers())).T
        # Rows of an odd number of lines do not all compete for the same places in the cache.
        self.dense = zero_rows(count, (math.ceil(self._ends[_DENSE] / LINE) | 1) * LINE)
        self._image = np.zeros(self.dense.shape[1], np.int64), np.zeros(self._ends[_SPARSE], np.int64)
        self.look_again()
        self._blocks = self.dense, shared_rows(count, self._image[_SPARSE])
        self._rows: dict[int, _Row] = {}
        self._spans: dict[int, list[list[slice]]] = {}

    def _pickle(self) -> list[Struct]:
        """Keep the original's Python objects as a recipe. Returns the structs that they hold."""
        held: list[Any] = []

        def leave_out(value: Any) -> int | None:
            if not isinstance(value, (Struct, *self._constant)):
                return None
            held.append(value)
            return len(held) - 1

        recipe = io.BytesIO()
        pickler = pickle.Pickler(recipe, pickle.HIGHEST_PROTOCOL)
        pickler.persistent_id = leave_out  # type: ignore[method-assign, assignment]
        pickler.dump(self._original)
        self._recipe, self._held = recipe.getvalue(), held
        return [value for value in held if isinstance(value, Struct)]

    def _lay_out(self, part: Part, skipped: Collection[str]) -> None:
        """Give a place to a part and to all under it that has none, but for the `skipped` fields."""
        if id(part) not in self._places:
            size = len(_words_of(part))
            block = _SPARSE if isinstance(part, np.ndarray) and part.nbytes >= _LARGE else _DENSE
            start = self._ends[block] + -self._ends[block] % (1 if size % WIDTH else WIDTH)
            self._places[id(part)] = _Place(part, block, slice(start, start + size), _members_of(part))
            self._ends[block] = start + size
        members = self._places[id(part)].members
        # A struct's own arrays come straight after it.
        for name in sorted(members, key=lambda name: not isinstance(members[name], np.ndarray)):
            if name not in skipped:
                self._lay_out(members[name], skipped)

    def _find_pointers(self) -> Iterator[tuple[int, int, int]]:
        """Each one's word in the dense block, and the block and word that it names."""
        for part, _, words, members in self._places.values():
            for name, member in members.items():
                word = 1 + name if isinstance(name, int) else FIELDS[type(part).__name__][name].offset // WORD
                place = self._places[id(member)]
                yield words.start + word, place.block, place.words.start

    def look_again(self) -> None:
        """After a change to the original that attached nothing: for `copy`, `restore` and `changes`."""
        self._pickle()
        for part, block, words, _ in self._places.values():
            self._image[block][words] = _words_of(part)

    def fill(self, rows: Words, changes: Changes | None = None) -> None:
        """Make rows that were never used copies of the original, with these changes. Call before `look_again`."""
        for row in rows.tolist():
            starts = np.array([block[row].ctypes.data for block in self._blocks])
            self.dense[row] = self._image[_DENSE]
            self.dense[row, self._pointers] = starts[self._pointed_blocks] + WORD * self._pointed_words
        for block, (columns, values) in zip(self._blocks, changes or (), strict=False):
            for row, changed in zip(rows.tolist(), values, strict=True):
                block[row, columns] = changed

    def view(self, row: int, part: Struct) -> Any:
        """A row's copy of one of the original's structs. It keeps the memory alive."""
        if row not in self._rows:
            self._rows[row] = _Row(self._places, [block[row] for block in self._blocks])
        return self._rows[row].view(part)

    def copy(self, row: int) -> Any:
        """A copy of the original's Python objects, whose structs are those of a row."""

        def find(number: int) -> Any:
            value = self._held[number]
            return self.view(row, value) if isinstance(value, Struct) else value

        unpickler = pickle.Unpickler(io.BytesIO(self._recipe))
        unpickler.persistent_load = find  # type: ignore[method-assign, assignment]
        return unpickler.load()

    def restore(self, rows: Words, part: Struct, keep: Collection[str]) -> None:
        """As `Struct.copy_from`, from a struct of the original to its copies. `keep` must never change."""
        if id(part) not in self._spans:
            masks = [np.zeros(image.nbytes, bool) for image in self._image]
            self._mark(masks, part, keep)
            self._spans[id(part)] = [_runs(mask) for mask in masks]
        for block, image, runs in zip(self._blocks, self._image, self._spans[id(part)], strict=True):
            ours, theirs = block.view(np.uint8), image.view(np.uint8)
            for run in runs:
                ours[rows, run] = theirs[run]

    def _mark(self, masks: Sequence[NDArray[np.bool_]], part: Part, keep: Collection[str]) -> None:
        place = self._places[id(part)]
        mask = masks[place.block][WORD * place.words.start : WORD * place.words.stop]
        if isinstance(part, np.ndarray):
            mask[:] = True
        elif isinstance(part, tuple):
            for item in part:
                self._mark(masks, item, keep)
        else:
            for name in part.fields.keys() - keep:
                if name in place.members:
                    self._mark(masks, place.members[name], keep)
                else:
                    offset = FIELDS[type(part).__name__][name].offset
                    mask[offset : offset + (1 if part.fields[name].kind is bool else WORD)] = True

    def changes(self, rows: Words) -> Changes:
        """What these rows have that new ones would not, but for their addresses."""
        changes = []
        for number, (block, image) in enumerate(zip(self._blocks, self._image, strict=True)):
            differs = np.zeros(len(image), bool)
            for row in rows:
                differs |= block[row] != image
            if number == _DENSE:
                differs[self._pointers] = False
            columns = np.flatnonzero(differs)
            changes.append((columns, block[np.ix_(rows, columns)]))
        return changes
