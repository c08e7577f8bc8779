"""Where the joints' path really runs, which the estimate of a late robot knows only roughly.

A lag that is predicted too long or too short, by caution or by error, shifts the estimate along the velocity that was
sent one lag ago. On a curved path that is off the path, by millimetres at the tool. The course, which is the estimate
less `overstated`, therefore goes by what was sent, and follows the readings only in what their timing cannot explain:

    d(course)/dt = the velocity sent + bandwidth * (reckoned - course - a share of the travel sent about one lag ago)
"""

from ..maths.linear import add, clamp, dot
from ..runtime.compiler import kernel
from ..runtime.struct import PerJoint, Struct, struct
from .history import SPACING, History, sent_lately
from .response import Response
from .state import State

_DOUBT = 0.25  # of the lag, by which the timing may be wrong either way


@struct
class CourseScratch(Struct):
    travel: PerJoint
    gap: PerJoint


@kernel
def follow_course(work: CourseScratch, history: History, response: Response, state: State, follow: float) -> None:
    """The observer has added its own correction to `overstated`. `follow` is the bandwidth times the tick."""
    travel, gap, doubt = work.travel, work.gap, _DOUBT * response.delay + SPACING
    sent_lately(travel, history, response.delay + doubt)
    sent_lately(gap, history, max(response.delay - doubt, 0.0))
    add(travel, -1.0, gap)
    add(travel, 2.0 * _DOUBT, state.backlog)
    for joint in range(len(gap)):
        gap[joint] = state.reckoned[joint] - state.estimate[joint] + state.overstated[joint]
    add(gap, -clamp(dot(gap, travel) / (dot(travel, travel) + 1e-300), -0.5, 0.5), travel)
    add(state.overstated, -follow, gap)
