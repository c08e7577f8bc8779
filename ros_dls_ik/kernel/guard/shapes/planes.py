"""Bounds a pair's distance from below, by a plane that parts its shapes. The plane is kept for the next search."""

import math

from ...maths.convex import Parting, separate
from ...maths.linear import dot
from ...maths.spatial import Triple, column, into, minus, out_of, rotate, store, triple
from ...runtime.compiler import kernel
from ...runtime.struct import Floats
from ..stop import Stop
from .contacts import approach_row
from .pairs import PRECISION, UNSEEN, Contacts, Survey

_ROOMY = 1.25  # times its clearance, within which a pair is coal's to measure
_UNHURRIED = 0.5  # of the closing speed that its row allows, likewise


@kernel
def _part(contacts: Contacts, survey: Survey, pair: int) -> Parting:
    """As `separate`, starting from the pair's last plane."""
    crowd, first, second = contacts.crowd, contacts.pairs[pair, 0], contacts.pairs[pair, 1]
    a, b = survey.shape_in_base[first], survey.shape_in_base[second]
    guess = rotate(b, triple(crowd.normal[pair], 0))
    if crowd.drift[pair] >= UNSEEN:
        guess = minus(column(b, 3), column(a, 3))
    return separate(contacts.solids, survey.shape_in_base, first, second, guess)


@kernel
def _keep(contacts: Contacts, survey: Survey, pair: int, normal: Triple, point: Triple) -> None:
    """Both are in the base."""
    a, b = survey.shape_in_base[contacts.pairs[pair, 0]], survey.shape_in_base[contacts.pairs[pair, 1]]
    store(contacts.crowd.normal[pair], 0, into(b, normal))
    store(contacts.crowd.point[pair], 0, into(a, minus(point, column(a, 3))))
    contacts.crowd.drift[pair] = 0.0


@kernel
def renew_plane(contacts: Contacts, survey: Survey, pair: int) -> None:
    """Raise a pair's bound by a new plane."""
    bound, _, normal, point = _part(contacts, survey, pair)
    survey.at_least[pair] = max(survey.at_least[pair], bound)
    _keep(contacts, survey, pair, normal, point)


@kernel
def keep_answer(contacts: Contacts, survey: Survey, slot: int) -> None:
    """An answered question is a new plane too."""
    pair = survey.asked[slot]
    b = survey.shape_in_base[contacts.pairs[pair, 1]]
    _keep(contacts, survey, pair, rotate(b, triple(survey.normal[slot], 0)), out_of(b, triple(survey.point[slot], 0)))


@kernel
def _answer(survey: Survey, slot: int, second: Floats, parting: Parting) -> None:
    """`second` is the pose of the pair's second shape."""
    survey.distance[slot], survey.doubt[slot], normal, point = parting
    store(survey.normal[slot], 0, into(second, normal))
    store(survey.point[slot], 0, into(second, minus(point, column(second, 3))))


@kernel
def spare_coal(contacts: Contacts, survey: Survey, stop: Stop, clearance: float) -> None:
    """Answer by planes for the pairs that are only passing by: their rows will not hold the arm back.

    A call to coal costs as much as the rest of a tick.
    """
    for slot in range(survey.for_coal - 1, -1, -1):
        pair = survey.asked[slot]
        first, second = contacts.pairs[pair, 0], contacts.pairs[pair, 1]
        kept = min(clearance, contacts.most_clearance[pair])
        if survey.at_most[pair] < _ROOMY * kept:
            continue
        bound, doubt, normal, point = parting = _part(contacts, survey, pair)
        _keep(contacts, survey, pair, normal, point)
        approach_row(stop.row, survey.probe.tree, contacts.node[first], contacts.node[second], point, normal)
        is_passing = bound > _ROOMY * kept and dot(stop.row, stop.velocity) * stop.delay < _UNHURRIED * (bound - kept)
        if is_passing and (doubt < 0.5 * PRECISION or survey.probe.lead > 0.0):
            survey.for_coal -= 1
            survey.asked[slot], survey.asked[survey.for_coal] = survey.asked[survey.for_coal], pair
            _answer(survey, survey.for_coal, survey.shape_in_base[second], parting)


@kernel
def answer_by_planes(contacts: Contacts, survey: Survey) -> None:
    """Lower bounds, for the questions that a crowd leaves no time to ask coal."""
    for slot in range(survey.for_coal, survey.asked_count):
        pair = survey.asked[slot]
        _answer(survey, slot, survey.shape_in_base[contacts.pairs[pair, 1]], _part(contacts, survey, pair))
        survey.doubt[slot] = math.inf  # among many, upper bounds are not kept
