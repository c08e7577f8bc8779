"""The kernel's memory of how obstacles and the joints off the chain move. It outlasts a table of pairs."""

import math

from ..kernel.guard.shapes.movers import Movers, Reports


def new_movers(sources: int) -> Movers:
    movers = Movers(sources=sources, reports=1)
    movers.attach("joints", Reports(reports=sources))
    return movers


def make_room(movers: Movers, slots: int) -> None:
    """For so many obstacles, which are all new."""
    larger = Movers(sources=0, reports=slots)
    movers.attach("slots", larger.slots)
    for name in ("first_pose", "field", "last_velocity", "marks"):
        movers.point_at(name, getattr(larger, name))


def forget_estimates(movers: Movers, now: float) -> None:
    """The next change of each thing is a jump, and no motion. Velocities that were given start anew."""
    for reports in (movers.slots, movers.joints):
        reports.until[reports.until < math.inf] = reports.began[:] = -math.inf
        reports.since[:] = now
