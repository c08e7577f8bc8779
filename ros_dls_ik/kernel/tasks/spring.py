"""A target with a finite stiffness gives way to the measured wrench. For the force, and likewise for the torque:

    velocity = the target's + (force + stiffness * error) / damping

The damping is the contact's, so the tool slows down where it would ring. With no stiffness, the target comes along.
"""

import math

from ..maths.spatial import inner, plus, scaled, store, triple
from ..runtime.compiler import kernel
from ..touch.contact import LEAST_DAMPING, LEVER, across
from ..tuning import Tuning
from .tip import Tip, mask


@kernel
def is_springy(tuning: Tuning) -> bool:
    return min(tuning.stiffness, tuning.turning_stiffness) < math.inf


@kernel
def give_way(tip: Tip, tuning: Tuning) -> None:
    """Change a target's task that is filled, in the base's axes."""
    task = tip.task
    for part in range(2):
        contact, start, scale = tip.touch.contacts[part], 3 * part, 1.0 / LEVER if part else 1.0
        stiffness = tuning.turning_stiffness / LEVER**2 if part else tuning.stiffness
        if stiffness < math.inf:
            unhindered = max(LEAST_DAMPING, stiffness / task.closing_rate)
            damping = max(LEAST_DAMPING, contact.damping + stiffness / task.closing_rate)
            pull = plus(
                scaled(scale * contact.felt, triple(contact.force, 0)), scaled(stiffness, triple(task.error, start))
            )
            velocity = plus(scaled(1.0 / damping, pull), scaled(scale, triple(contact.slip, 0)))
            store(task.error, start, scaled(1.0 / task.closing_rate, velocity))
            feed, normal = triple(task.feed, start), triple(contact.normal, 0)
            if contact.felt and inner(feed, normal) > 0.0:  # or the damping would add to the force
                feed = plus(across(feed, normal), scaled(inner(feed, normal) * unhindered / damping, normal))
            store(task.feed, start, feed)
            store(tip.requested, start, plus(feed, velocity))
        if stiffness == 0.0:
            for index in range(3 if part else 1):
                for row in range(3):
                    tip.target[row, index if part else 3] = tip.pose[row, index if part else 3]
    mask(task.error, tip)
    mask(tip.requested, tip)
