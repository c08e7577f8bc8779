"""A target with a finite stiffness gives way to the measured wrench. For the force, and likewise for the torque:

    velocity = the target's + (force + stiffness * error) / damping

The damping is the contact's, so the tool slows down where it would ring. With no stiffness, the target comes along.
"""

import math

from ..maths.spatial import column, inner, length, plus, scaled, store, triple
from ..runtime.compiler import kernel
from ..touch.contact import LEAST_DAMPING, LEVER, across
from ..tuning import Tuning
from .tip import Tip, mask

_ASIDE = 0.33  # of the damping, along a surface: a tool that sticks there is as stiff, but soon slips
_RUBBING = 0.4  # the sine of the angle by which friction usually turns a force


@kernel
def is_springy(tuning: Tuning) -> bool:
    return min(tuning.stiffness, tuning.turning_stiffness) < math.inf


@kernel
def _yield(tip: Tip, part: int, stiffness: float) -> None:
    task, contact, start, scale = tip.task, tip.touch.parts[part], 3 * part, 1.0 / LEVER if part else 1.0
    error = plus(triple(task.error, start), scaled(contact.felt, triple(contact.behind, 0)))  # the tool's own
    normal = triple(contact.normal, 0)
    pull = plus(scaled(scale * contact.felt, triple(contact.force, 0)), scaled(stiffness, error))
    damping = unhindered = max(LEAST_DAMPING, stiffness / task.closing_rate)
    if contact.felt or inner(pull, normal) > 0.0:
        damping += contact.damping - LEAST_DAMPING
    aside = max(unhindered, _ASIDE * damping)
    velocity = plus(scaled(inner(pull, normal) / damping, normal), scaled(1.0 / aside, across(pull, normal)))
    feed = triple(task.feed, start)
    # Into the surface, the damping would add to the spring's force. Sliding only seems to go there, by friction.
    inward = max(inner(feed, normal) - _RUBBING * length(feed), 0.0) / (1.0 - _RUBBING)
    feed = plus(feed, scaled(inward * (unhindered / damping - 1.0), normal))
    store(tip.requested, start, plus(feed, velocity))
    store(task.feed, start, plus(feed, scaled(scale, triple(contact.slip, 0))))
    store(task.error, start, scaled(1.0 / task.closing_rate, velocity))


@kernel
def give_way(tip: Tip, tuning: Tuning) -> None:
    """Change a target's task that is filled, in the base's axes."""
    for part in range(2):
        stiffness = tuning.turning_stiffness / LEVER**2 if part else tuning.stiffness
        if stiffness < math.inf:
            _yield(tip, part, stiffness)
        if stiffness == 0.0:
            for index in range(0 if part else 3, 3 if part else 4):
                tip.target[0, index], tip.target[1, index], tip.target[2, index] = column(tip.pose, index)
    mask(tip.task.error, tip)
    mask(tip.requested, tip)
