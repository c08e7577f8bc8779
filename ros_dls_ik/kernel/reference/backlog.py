"""The motion of a stream that has arrived and is yet to be played: a queue of velocities, each with its time."""

from typing import Annotated

from ..maths.linear import add, fill, put
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Spatial, Struct, struct

_ROOM = 256
_SHORTEST = 0.004  # s; in a long queue, shorter pieces are merged
_SHORT_QUEUE = 32


@struct
class Backlog(Struct):
    velocity: Annotated[Floats, _ROOM, 6]  # a ring, as is the next
    seconds: Annotated[Floats, _ROOM]
    first: int
    count: int
    time: float  # of them all
    motion: Spatial  # likewise


@kernel
def empty(backlog: Backlog) -> None:
    backlog.first, backlog.count, backlog.time = 0, 0, 0.0
    fill(backlog.motion, 0.0)


@kernel
def append(backlog: Backlog, step: Floats, seconds: float) -> None:
    last = (backlog.first + backlog.count - 1) % _ROOM
    if backlog.count == _ROOM or (backlog.count > _SHORT_QUEUE and backlog.seconds[last] < _SHORTEST):
        total = backlog.seconds[last] + seconds
        put(backlog.velocity[last], backlog.seconds[last] / total, backlog.velocity[last])
        add(backlog.velocity[last], 1.0 / total, step)
        backlog.seconds[last] = total
    else:
        last, backlog.count = (last + 1) % _ROOM, backlog.count + 1
        put(backlog.velocity[last], 1.0 / seconds, step)
        backlog.seconds[last] = seconds
    backlog.time += seconds
    add(backlog.motion, 1.0, step)


@kernel
def play(out: Floats, backlog: Backlog, seconds: float) -> None:
    """Take the motion of so many s off the front, or all there is."""
    fill(out, 0.0)
    while backlog.count > 0 and seconds > 0.0:
        first = backlog.first
        is_spent = backlog.seconds[first] <= seconds + 1e-12
        taken = backlog.seconds[first] if is_spent else seconds
        add(out, taken, backlog.velocity[first])
        backlog.seconds[first] -= taken
        backlog.time -= taken
        seconds -= taken
        if is_spent:
            backlog.first, backlog.count = (first + 1) % _ROOM, backlog.count - 1
    add(backlog.motion, -1.0, out)
    if backlog.count == 0:
        empty(backlog)
