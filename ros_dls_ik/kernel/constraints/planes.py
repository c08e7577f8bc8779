"""Bounds a pair's distance from below, by a plane that parts its shapes. The plane is kept for the next search."""

from ..maths.convex import separate
from ..maths.spatial import Triple, column, into, minus, out_of, rotate, store, triple
from ..runtime.compiler import kernel
from .pairs import UNSEEN, Contacts, Survey


@kernel
def _part(contacts: Contacts, survey: Survey, pair: int) -> tuple[float, Triple, Triple]:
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
    bound, normal, point = _part(contacts, survey, pair)
    survey.at_least[pair] = max(survey.at_least[pair], bound)
    _keep(contacts, survey, pair, normal, point)


@kernel
def keep_answer(contacts: Contacts, survey: Survey, slot: int) -> None:
    """An answered question is a new plane too."""
    pair = survey.asked[slot]
    b = survey.shape_in_base[contacts.pairs[pair, 1]]
    _keep(contacts, survey, pair, rotate(b, triple(survey.normal[slot], 0)), out_of(b, triple(survey.point[slot], 0)))


@kernel
def answer_by_planes(contacts: Contacts, survey: Survey) -> None:
    """Lower bounds, for the questions that are not for coal."""
    for slot in range(survey.for_coal, survey.asked_count):
        pair = survey.asked[slot]
        b = survey.shape_in_base[contacts.pairs[pair, 1]]
        survey.distance[slot], normal, point = _part(contacts, survey, pair)
        store(survey.normal[slot], 0, into(b, normal))
        store(survey.point[slot], 0, into(b, minus(point, column(b, 3))))
