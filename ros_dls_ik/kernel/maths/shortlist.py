"""The few items with the lowest scores among many, in a heap whose root is the worst that is kept."""

from typing import Annotated

from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Ints, Struct, struct

LONGEST = 64


@struct
class Shortlist(Struct):
    item: Annotated[Ints, LONGEST]
    score: Annotated[Floats, LONGEST]
    count: int
    room: int
    bar: float  # only a score below this is worth offering


@kernel
def begin(shortlist: Shortlist, room: int) -> None:
    shortlist.count, shortlist.room, shortlist.bar = 0, room, 1e300


@kernel
def _sink(shortlist: Shortlist, item: int, score: float, count: int) -> None:
    """Replace the root of the first `count` places."""
    place = 0
    while 2 * place + 1 < count:
        child = 2 * place + 1
        child += child + 1 < count and shortlist.score[child + 1] > shortlist.score[child]
        if shortlist.score[child] <= score:
            break
        shortlist.item[place], shortlist.score[place] = shortlist.item[child], shortlist.score[child]
        place = child
    shortlist.item[place], shortlist.score[place] = item, score


@kernel
def offer(shortlist: Shortlist, item: int, score: float) -> None:
    if shortlist.count < shortlist.room:
        place = shortlist.count
        shortlist.count += 1
        while place > 0 and shortlist.score[(place - 1) // 2] < score:
            parent = (place - 1) // 2
            shortlist.item[place], shortlist.score[place] = shortlist.item[parent], shortlist.score[parent]
            place = parent
        shortlist.item[place], shortlist.score[place] = item, score
    elif score < shortlist.score[0]:
        _sink(shortlist, item, score, shortlist.count)
    if shortlist.count == shortlist.room:
        shortlist.bar = shortlist.score[0]


@kernel
def rank(shortlist: Shortlist) -> None:
    """Sort the items, the lowest score first. Nothing may be offered after this."""
    for last in range(shortlist.count - 1, 0, -1):
        item, score = shortlist.item[last], shortlist.score[last]
        shortlist.item[last], shortlist.score[last] = shortlist.item[0], shortlist.score[0]
        _sink(shortlist, item, score, last)
