"""Slows the arm for the pairs that may be near, but have no rows on this tick.

With d the lower bound on such a pair's distance, n and p the normal and the point of the plane that last parted it,
and velocities taken in the base, relative to the second shape, the solved velocity is scaled down until

    n . (velocity of p)                  <= approach_speed(d - 0.9 * clearance)
    speed of any point of the first shape <= approach_speed(d - 0.5 * clearance)

The first keeps the clearance, and never hinders backing away. The second needs no direction, so it holds however
the path curves or the shape turns, and at the clearance it still leaves some speed.
"""

import math

from ...maths.linear import norm
from ...maths.shortlist import begin, offer
from ...maths.spatial import Triple, cross, inner, minus, out_of, rotate, triple
from ...runtime.compiler import kernel
from ...runtime.struct import Floats
from ...status import OVERLOADED
from ..stop import Stop, check
from .groups import FAR, PUT_OFF, group_motion, move_nodes
from .pairs import PRESSING, Contacts, Survey

_APPROACHED = 0.9  # of the clearance; less than the rows keep, so that pairs beside a measured one do not stop a slide
_RISKED = 0.5  # of the clearance, for motion in any direction
_IN_HAND = 0.3  # of the stop's duration that this does without; a steady stop could do without half
_OVERSPEED = 1.4  # times the allowed speed, which uses that up: the arm then brakes at once
_CRAWL = 0.005  # m/s at which a pair with no room at all may still part
_STALE = 0.02  # m of drift after which a plane says nothing of direction
_ROUNDING = 1e-6  # m/s of approach that are none


@kernel
def _closing_speed(contacts: Contacts, survey: Survey, pair: int, linear: Triple, angular: Triple) -> float:
    point = out_of(survey.shape_in_base[contacts.pairs[pair, 0]], triple(contacts.crowd.point[pair], 0))
    normal = rotate(survey.shape_in_base[contacts.pairs[pair, 1]], triple(contacts.crowd.normal[pair], 0))
    return inner(normal, minus(linear, cross(point, angular)))


@kernel
def _speeds_allowed(
    contacts: Contacts, survey: Survey, group: int, toward: float, anyhow: float
) -> tuple[float, float, float]:
    """For a group's shape: the speed that is wanted, and the most by the first rule and by the second.

    `toward` and `anyhow` are the rules' m/s for each m of room.
    """
    crowd, (linear, angular, speed) = contacts.crowd, group_motion(contacts, survey, group)
    if crowd.state[group] == PUT_OFF:  # the first rule stays as at the last visit, unless there is room for more
        bound, held = crowd.least[group] - crowd.travel[group], contacts.held[crowd.closest[group]]
        cleared = max(toward * (bound - _APPROACHED * held), crowd.cleared[group])
        return speed, cleared, max(anyhow * (bound - _RISKED * held), _CRAWL)
    cleared, allowed = speed, math.inf
    for index in range(crowd.listed[group, 0], crowd.listed[group, 1]):
        pair = crowd.candidate[index]
        if crowd.asked_on[pair] == crowd.tick:
            continue
        bound, held, has_plane = survey.at_least[pair], contacts.held[pair], crowd.drift[pair] < _STALE
        allowed = min(allowed, max(anyhow * (bound - _RISKED * held), _CRAWL * has_plane))
        approach = toward * max(bound - _APPROACHED * held, 0.0)
        if speed > approach and not has_plane:
            cleared = min(cleared, approach)
        elif speed > approach:
            closing = _closing_speed(contacts, survey, pair, linear, angular) - _ROUNDING
            if closing > approach:
                cleared = min(cleared, speed * approach / closing)
                offer(crowd.shortlist, pair, (approach + _ROUNDING) / closing)  # with no room, the fastest is worst
    crowd.cleared[group] = cleared
    return speed, cleared, allowed


@kernel
def unmeasured_scale(velocity: Floats, contacts: Contacts, survey: Survey, stop: Stop) -> float:
    """The factor up to 1 on the velocity. The pair that presses most is measured from now on."""
    crowd, scale = contacts.crowd, 1.0
    toward, anyhow = 1.0 / stop.delay, 1.0 / (stop.delay - _IN_HAND * stop.duration)
    move_nodes(crowd.motion, survey.probe.tree, velocity)
    begin(crowd.shortlist, 1)
    for group in range(crowd.first_group, len(crowd.start)):
        if crowd.state[group] != FAR:
            speed, cleared, allowed = _speeds_allowed(contacts, survey, group, toward, anyhow)
            check(stop, _OVERSPEED * allowed + _CRAWL, crowd.speed[group], OVERLOADED)
            if scale * speed > min(allowed, cleared):
                scale = min(allowed, cleared) / speed
    if crowd.shortlist.count > 0:
        crowd.pressing[crowd.next_pressing] = crowd.shortlist.item[0]
        crowd.next_pressing = (crowd.next_pressing + 1) % PRESSING
    return scale if norm(velocity) > _ROUNDING else 1.0
