"""Holds back motion that would raise a tool's force or torque past its limit. With n the normal into the surface:

    (n - lean) . velocity of the point of contact <= max(limit - force, 0) / damping

Standing still keeps the row, so the arm never backs off unasked, and what an impact has overshot stays. Sliding is
free. If it raises the force, the surface is not where n says, and the row leans until the tool must lift to go on.
A force that is further from n than friction can turn it is a corner's, and gets a row too. One that is larger than
friction can make it shows that n is wrong: the tool may then go only ways that leave the surface.
"""

import math

from ..maths.inequalities import Inequalities, add_row
from ..maths.linear import clamp
from ..maths.spatial import ZERO, Triple, cross, inner, length, minus, plus, scaled, store, triple, unit_across
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from ..status import FORCE_LIMIT
from ..tuning import Tuning
from .contact import LEVER, SLIDING, Contact, across, is_in_cone, learn_slope
from .touch import Touch

_FULLY_FROM = 0.2  # of the limit; less holds back less, as it may be the tool's own inertia
_SUSPECT, _RUNAWAY = 0.5, 0.75  # of the limit: from which a force is watched for its sign, and may then rise
_IMPACT = 3.0  # delays that an impact lasts
_SQUARE = 0.1  # a cosine
_EASING = 3.0  # delays in which the ceiling comes down to the force
_CONE = 0.2  # the tangent of the least angle at which a jammed tool may leave
_RUBBING, _JAMMED = 1.15, 1.3  # times the ceiling: what friction may make of a force, and what it cannot
_LED = 2.5  # likewise, for a tool that is meant to go with it
_LONGEST_LEVER = 0.5  # m from the tip to a contact


@kernel
def _add(rows: Inequalities, touch: Touch, jacobian: Floats, part: int, lever: Triple, way: Triple) -> None:
    """A force acts at this lever from the tip."""
    moving, turning = (ZERO, scaled(LEVER, way)) if part else (way, cross(lever, way))
    for joint in range(len(touch.row)):
        touch.row[joint] = 0.0
        for axis in range(3):
            touch.row[joint] += moving[axis] * jacobian[axis, joint] + turning[axis] * jacobian[3 + axis, joint]
    add_row(rows, touch.row, touch.parts[part].bound, FORCE_LIMIT)


@kernel
def _leaning_normal(contact: Contact, limit: float, room: float, delays: float) -> Triple:
    """Friction raises the force of a tool that starts to slide, so only the part along the normal can be too much."""
    normal, velocity = triple(contact.normal, 0), triple(contact.velocity, 0)
    pressing, sliding, inward = (
        -inner(triple(contact.force, 0), normal),
        across(velocity, normal),
        inner(velocity, normal),
    )
    contact.over_for = contact.over_for + delays if length(triple(contact.force, 0)) > limit else 0.0
    is_landing = inward > length(sliding) and contact.over_for < _IMPACT
    eased = min(pressing + contact.band - contact.ceiling, 0.0) * min(delays / _EASING, 1.0)  # a dip is no relief
    contact.ceiling = max(limit, contact.ceiling + eased, pressing * is_landing)
    if contact.still_for > _IMPACT and pressing > contact.ceiling:  # it is none of the arm's doing
        contact.ceiling = min(pressing, contact.ceiling + max(contact.rise, 0.0) + contact.band * (contact.rise > 0.0))
    excess = max(pressing - contact.ceiling - contact.band, 0.0)
    is_held = inward - inner(triple(contact.lean, 0), velocity) > 0.8 * contact.bound - 0.1 * SLIDING
    lean = learn_slope(triple(contact.lean, 0), contact, normal, room * is_held - excess, delays)
    store(contact.lean, 0, lean)
    lift = min(excess / contact.damping / max(length(sliding), SLIDING), 1.0) / max(length(sliding), SLIDING)
    return plus(minus(normal, lean), scaled(lift, sliding))


@kernel
def _square_up(contact: Contact, asked: Triple) -> None:
    """A soft arm shears its tool as it lands. If it is then slid square to its heading, that heading is the normal."""
    heading = triple(contact.heading, 0)
    if abs(inner(asked, heading)) < _SQUARE * length(asked) and is_in_cone(triple(contact.force, 0), heading):
        store(contact.normal, 0, heading)


@kernel
def _runs_away(contact: Contact, limit: float, stiffness: float) -> bool:
    """With a sensor of the wrong sign, pushing in looks like backing off, and nothing else here would hold it."""
    force = triple(contact.force, 0)
    if length(force) < _SUSPECT * limit:
        contact.runaway = 0.0
    elif inner(triple(contact.velocity, 0), force) > 0.0 or contact.rise < 0.0:
        contact.runaway = max(contact.runaway + contact.rise, 0.0)
    return contact.runaway > (_RUNAWAY if stiffness == math.inf else _LED) * limit


@kernel
def keep_force_limits(
    rows: Inequalities, touch: Touch, jacobian: Floats, asked: Floats, tuning: Tuning, elapsed: float
) -> int:
    """Returns status flags: a wrench that is over its limit shows that even at rest."""
    force, torque = triple(touch.sensor.wrench, 0), triple(touch.sensor.wrench, 3)
    lever = scaled(1.0 / (inner(force, force) + touch.parts[0].band ** 2), cross(force, torque))
    lever = scaled(_LONGEST_LEVER / max(length(lever), _LONGEST_LEVER), lever)
    spare = tuning.max_force - length(force), (tuning.max_torque - length(torque)) / LEVER
    touch.sensor.is_reversed = _runs_away(touch.parts[0], tuning.max_force, tuning.stiffness)
    touch.sensor.is_reversed |= _runs_away(touch.parts[1], tuning.max_torque / LEVER, tuning.turning_stiffness)
    for part in range(2):
        contact, limit = touch.parts[part], tuning.max_torque / LEVER if part else tuning.max_force
        # A force off the tip makes a torque too.
        room = max(spare[1] if part else min(spare[0], spare[1] * LEVER / (length(lever) + 1e-9)), 0.0)
        on_tool = triple(contact.force, 0)
        strength = (
            contact.felt * clamp(length(on_tool) / (_FULLY_FROM * min(limit, length(on_tool) + room)), 0.0, 1.0) ** 2
        )
        if not (strength > 0.0 and room < 1e9):
            continue
        _square_up(contact, triple(asked, 3 * part))
        way, normal = _leaning_normal(contact, limit, room, elapsed / touch.delay), triple(contact.normal, 0)
        slip = max(inner(triple(contact.slip, 0), normal), 0.0) * min(limit / length(on_tool), 1.0) ** 2
        contact.bound = room / (contact.damping * strength) + slip
        _add(rows, touch, jacobian, part, lever, way)
        jammed = clamp((length(on_tool) / contact.ceiling - _RUBBING) / (_JAMMED - _RUBBING), 0.0, 1.0)
        inward = scaled(-1.0 / length(on_tool), on_tool)
        if not is_in_cone(on_tool, normal):
            _add(rows, touch, jacobian, part, lever, inward)
        aside = unit_across(ZERO, inward)
        for _ in range(4 if jammed > 0.0 else 0):
            aside = cross(inward, aside)
            edge = plus(inward, scaled(_CONE, aside))
            _add(rows, touch, jacobian, part, lever, plus(scaled(1.0 - jammed, way), scaled(jammed, edge)))
    return FORCE_LIMIT if min(spare) < 0.0 else 0
