"""Where the joints' path really runs, which the estimate of a late robot knows only roughly.

A lag that is predicted too long or too short, by caution or by error, shifts the estimate along the velocity that was
sent one lag ago. On a curved path that is off the path, by millimetres at the tool. The course therefore goes by what
was sent, and follows the readings only in what their timing cannot explain:

    d(course)/dt = the velocity sent + bandwidth * (reckoned - course - a share of the travel sent about one lag ago)
"""

from ..maths.linear import add, clamp, dot
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from .history import SPACING, History, sent_lately

_DOUBT = 0.25  # of the lag, by which the timing may be wrong either way


@struct
class Course(Struct):
    overstated: PerJoint  # the estimate less the course

    # Scratch.
    travel: PerJoint
    gap: PerJoint


@kernel
def follow_course(
    course: Course, history: History, reckoned: Floats, estimate: Floats, lag: float, follow: float
) -> None:
    """The caller has added the estimate's own correction to `overstated`. `follow` is the bandwidth times the tick."""
    travel, gap, doubt = course.travel, course.gap, _DOUBT * lag + SPACING
    sent_lately(travel, history, lag + doubt)
    sent_lately(gap, history, max(lag - doubt, 0.0))
    add(travel, -1.0, gap)
    for joint in range(len(gap)):
        gap[joint] = reckoned[joint] - estimate[joint] + course.overstated[joint]
    add(gap, -clamp(dot(gap, travel) / (dot(travel, travel) + 1e-300), -0.5, 0.5), travel)
    add(course.overstated, -follow, gap)
