"""The travel that was sent to the joints and the travel that they showed, over the last second or so."""

import math
from typing import Annotated

from ..maths.linear import add, fill, put
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct

SPACING = 0.004  # s between two entries
ENTRIES = 512  # a power of two


@struct
class History(Struct):
    """Travel is summed from the start, in rad or m. The entries are rings."""

    sent: PerJoint
    shown: PerJoint
    sent_entries: Annotated[Floats, ENTRIES, "joints"]
    shown_entries: Annotated[Floats, ENTRIES, "joints"]
    count: int  # of entries ever made
    since: float  # s since the last
    quiet_for: float = math.inf  # s since any travel was sent


@kernel
def record(history: History, velocity: Floats, moved: Floats, elapsed: float) -> None:
    """The joints were sent `velocity` for `elapsed` s, and their readings have `moved`."""
    is_quiet = True
    for joint in range(len(velocity)):
        history.sent[joint] += velocity[joint] * elapsed
        history.shown[joint] += moved[joint]
        is_quiet &= velocity[joint] == 0.0
    history.quiet_for = history.quiet_for + elapsed if is_quiet else 0.0
    history.since = min(history.since + elapsed, ENTRIES * SPACING)
    while history.since >= SPACING:
        history.since -= SPACING
        history.count += 1
        sent = history.sent_entries[history.count % ENTRIES]
        shown = history.shown_entries[history.count % ENTRIES]
        for joint in range(len(velocity)):
            sent[joint] = history.sent[joint] - velocity[joint] * history.since
            shown[joint] = history.shown[joint] - moved[joint] * history.since / elapsed


@kernel
def sent_lately(out: Floats, history: History, seconds: float) -> None:
    """The travel that was sent in the last so many s."""
    if seconds == 0.0:
        fill(out, 0.0)
        return
    if seconds <= history.since:
        later, earlier = history.sent, history.sent_entries[history.count % ENTRIES]
        share = seconds / history.since
    else:
        back = min((seconds - history.since) / SPACING, ENTRIES - 2.0)
        entry, share = history.count - int(back), back - int(back)
        later, earlier = history.sent_entries[entry % ENTRIES], history.sent_entries[(entry - 1) % ENTRIES]
    for joint in range(len(out)):
        out[joint] = history.sent[joint] - later[joint] + share * (later[joint] - earlier[joint])


@kernel
def held_back(out: Floats, history: History, delay: float, smoothing: float) -> None:
    """out = the travel sent that is past the delay, and that a first-order lag has yet to pass on. Both are in s."""
    fill(out, 0.0)
    kept, newest = smoothing / (smoothing + SPACING), history.count - round((delay - history.since) / SPACING)
    for entry in range(max(history.count - ENTRIES + 1, 0), min(newest, history.count)):
        add(out, 1.0, history.sent_entries[(entry + 1) % ENTRIES])
        add(out, -1.0, history.sent_entries[entry % ENTRIES])
        put(out, kept, out)
