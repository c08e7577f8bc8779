"""One part of what a tool feels: its force, or its torque. Whatever acts on it moves the tool at

    speed = the force that is missing / damping,   damping = 3 * stiffness * delay

so that the force takes three delays to settle, and does not ring. The stiffness is the force gained for the travel
sent, so the arm's own give counts too. A torque is divided by `LEVER` and a turn multiplied by it: all is in N and m.
"""

import math
from typing import Annotated

from ..maths.linear import clamp
from ..maths.spatial import ZERO, Triple, inner, length, minus, plus, scaled, store, triple, unit_across
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Struct, struct

Vector = Annotated[Floats, 3]

LEVER = 0.15  # m
LEAST_DAMPING = 80.0  # N s/m, which is what a person feels who leads the arm
FAINT = 1.0  # N; less is a sensor's drift
GRIP = 0.8  # the most friction, as a share of the normal force
_NOISES = 4.5  # times the noise of one number, that a force of three hardly ever reaches
_SETTLING = 3.0  # delays
_STIFFEST = 2e5  # N/m
_LEAST_TRAVEL = 5e-5  # m over which a stiffness is judged
_TRAVEL_MEMORY, _FORCE_MEMORY = 0.005, 15.0  # m, or N that they should have made, after which it is judged anew
_FADING = 6.0  # delays in which that is forgotten, once nothing is felt
_SOFT = 800.0  # N s/m; with less damping, noise still counts for no more speed
RATTLE = 0.5  # s for which a tool may be off its surface, and find the same one again
_LANDING, _LANDED = 2.0, 5.0  # delays; later, the depth is mostly the error of what has been summed
_LASTING = 1.5  # times the force over the depth: the most stiffness that is believed after those
_CALMING = 0.03  # s over which the force of a sliding tool is averaged, as it rattles
_FIRM = 8.0  # times the band of noise
_BOUNCE = 15.0  # delays, at most, between the two contacts of a bounce
_MORE_CAUTION, _MOST_CAUTION = 1.6, 5.0
_LEARNING = 8.0  # delays in which a surface's slope is learnt
SLIDING = 0.005  # m/s from which a tool counts as sliding
_STILL = 2e-5  # m/s
_LEAST_DRAG = 200.0  # N s/m with which a robot that takes velocities pushes back
_SLIP_ERROR = 0.3  # of the slip, as it is estimated
_HEAD_ON = 0.95  # the cosine between a force and the tool's velocity, from which it is not sliding
_ANOTHER = 0.3  # the cosine between a force and the normal, below which it comes from another surface


@struct
class Contact(Struct):
    """In the base's axes."""

    force: Vector  # on the tool
    band: float  # within which that may be noise
    felt: float  # 0 within the band, and 1 from twice that
    lost_for: float = math.inf  # s since that was 1
    on_for: float  # s since it landed
    normal: Vector  # into the surface. Friction turns the force, but not this
    heading: Vector  # in which the tool landed
    velocity: Vector  # of the tool as it was sent, about one delay ago
    behind: Vector  # m or rad by which the force keeps the tool from where it is steered
    slip: Vector  # of that, what a robot that takes velocities spends on the force, and not on moving

    steady: Vector  # the force, less all that may be noise
    gained: float  # N, for so many m `pressed`
    pressed: float
    depth: float  # m sent since it landed; NaN once it has slid
    damping: float = LEAST_DAMPING
    free_for: float = math.inf  # delays since a firm force was felt
    caution: float = 1.0  # times the delay

    # A commanded force; see `tasks/press.py`.
    wanted: Vector  # in its own frame
    is_pressing: bool
    way: Vector  # its direction
    slope: Vector  # times a velocity across that, the speed along it that follows the surface
    gone: float  # m along it with nothing that hinders it
    is_made: bool

    # The limit; see `limit.py`.
    ceiling: float  # N: the limit, or what an impact has left over that
    over_for: float  # delays since the force was under the limit
    still_for: float = math.inf  # delays since the tool was sent anywhere
    lean: Vector  # of its row
    bound: float
    runaway: float  # N by which a large force has risen, while the tool went with it
    rise: float  # N of `steady`, on this tick


@kernel
def across(vector: Triple, way: Triple) -> Triple:
    return minus(vector, scaled(inner(vector, way), way))


@kernel
def is_in_cone(force: Triple, normal: Triple) -> bool:
    """Whether friction can have turned the force of a surface so far."""
    return length(across(force, normal)) <= -GRIP * inner(force, normal)


@kernel
def is_hindering(contact: Contact) -> bool:
    """Whether the force has answered the tool's travel, as a sensor's offset or a weight does not."""
    return contact.felt > 0.0 and contact.damping > LEAST_DAMPING


@kernel
def learn_slope(slope: Triple, contact: Contact, way: Triple, missing: float, delays: float) -> Triple:
    """A force that is `missing` while the tool slides shows that the surface falls away. So many delays have passed."""
    sliding = across(triple(contact.velocity, 0), way)
    share = clamp(length(sliding) / SLIDING - 1.0, 0.0, 1.0)  # what only creeps would teach itself to creep on
    gain = share * missing / contact.damping * delays / _LEARNING / (inner(sliding, sliding) + SLIDING**2)
    slope = across(plus(slope, scaled(gain, sliding)), way)
    return scaled(1.0 / max(length(slope), 1.0), slope)


@kernel
def _learn_stiffness(contact: Contact, change: Triple, share: float, delay: float, elapsed: float) -> None:
    """`share` is how much this tick counts. A force that falls as the tool goes in is a bounce, and not softness."""
    way = triple(contact.way if contact.is_pressing else contact.normal, 0)
    force, velocity = triple(contact.force, 0), minus(triple(contact.velocity, 0), triple(contact.slip, 0))
    if not contact.is_pressing and not is_in_cone(force, way):
        way = unit_across(scaled(-1.0, force), ZERO)
    speed = inner(minus(way, triple(contact.slope if contact.is_pressing else contact.lean, 0)), velocity)
    stiffness = contact.gained / (contact.pressed + _LEAST_TRAVEL)
    # Slower travel is the answer to noise, which would look stiff.
    weight = (
        clamp(abs(speed) * max(contact.damping, _SOFT) / contact.band - 0.5, 0.0, 1.0) * share * (contact.felt > 0.0)
    )
    # What may be an error of the slip would look soft.
    travel = weight * max(abs(speed) - _SLIP_ERROR * abs(inner(triple(contact.slip, 0), way)), 0.0) * elapsed
    gained = max(-math.copysign(weight, speed) * inner(way, change), 0.0)
    kept = math.exp(-travel * (1.0 / _TRAVEL_MEMORY + stiffness / _FORCE_MEMORY))
    faded = 1.0 if contact.is_pressing else math.exp((contact.felt - 1.0) * elapsed / (_FADING * delay))
    contact.pressed = kept * faded * contact.pressed + travel
    contact.gained = min(kept * faded * faded * contact.gained + gained, _STIFFEST * (contact.pressed + _LEAST_TRAVEL))
    contact.depth = 0.0 if contact.on_for == 0.0 else contact.depth + speed * elapsed if share > 0.5 else math.nan
    if contact.felt == 1.0 and _LANDING < contact.on_for / delay < _LANDED and contact.depth > 0.0:  # after the blow
        lasting = _LASTING * length(force) / contact.depth
        contact.gained = min(contact.gained, lasting * (contact.pressed + _LEAST_TRAVEL))
    contact.damping = max(_SETTLING * delay * contact.gained / (contact.pressed + _LEAST_TRAVEL), LEAST_DAMPING)


@kernel
def _watch_for_bounces(contact: Contact, delays: float) -> None:
    """A tool that loses a firm contact and soon finds it again is later than was thought."""
    if length(triple(contact.force, 0)) > _FIRM * contact.band:
        if 1.0 < contact.free_for < _BOUNCE:
            contact.caution = min(_MORE_CAUTION * contact.caution, _MOST_CAUTION)
        contact.free_for = 0.0
    elif not contact.felt:
        contact.free_for += delays
        contact.caution = 1.0 if contact.free_for > _BOUNCE else contact.caution


@kernel
def _find_normal(contact: Contact, delay: float) -> None:
    """It is the force's own direction on landing. A tool that only rattles over a surface keeps the one that it had."""
    force, velocity, normal = triple(contact.force, 0), triple(contact.velocity, 0), triple(contact.normal, 0)
    inward, way = unit_across(scaled(-1.0, force), ZERO), triple(contact.way, 0)
    # An offset may have set it. Friction turns a force too, but not so near to the way that the tool goes.
    is_head_on = inner(velocity, inward) > _HEAD_ON * length(velocity) > inner(velocity, normal)
    is_landing = is_head_on and contact.rise > 0.0 and length(velocity) > 2.0 * SLIDING
    is_new = contact.on_for < 0.5 * delay or (contact.lost_for > 0.0 and not is_in_cone(force, normal))
    if is_new or is_landing or inner(inward, normal) < _ANOTHER:
        store(contact.normal, 0, way if contact.is_pressing and is_in_cone(force, way) else inward)
        store(contact.lean, 0, ZERO)
        store(contact.heading, 0, scaled(1.0 / (length(velocity) + 1e-300), velocity))


@kernel
def feel(contact: Contact, force: Triple, noise: float, missed: Triple, delay: float, elapsed: float) -> None:
    """`velocity` is set. The robot is seen to have `missed` so much of the velocity that was due."""
    velocity, normal = triple(contact.velocity, 0), triple(contact.normal, 0)
    # Once a tool has landed and slides, its force rattles, and tells of the surface's shape more than of its stiffness.
    contact.on_for = contact.on_for + elapsed if contact.lost_for < RATTLE else 0.0
    sliding = clamp(length(across(velocity, normal)) / (abs(inner(velocity, normal)) + SLIDING) - 1.0, 0.0, 1.0)
    sliding *= contact.on_for > _LANDING * delay or (contact.is_pressing and contact.pressed > _LEAST_TRAVEL)
    calming = _CALMING * sliding
    force = plus(force, scaled(calming / (calming + elapsed), minus(triple(contact.force, 0), force)))
    size, change = length(force), minus(force, triple(contact.steady, 0))
    store(contact.force, 0, force)
    contact.band = max(FAINT, _NOISES * noise)
    contact.felt = clamp(size / contact.band - 1.0, 0.0, 1.0)
    change = scaled(max(1.0 - contact.band / (length(change) + 1e-300), 0.0), change)
    contact.rise = inner(change, force) / (size + 1e-300)
    store(contact.steady, 0, plus(triple(contact.steady, 0), change))
    contact.still_for = contact.still_for + elapsed / delay if length(velocity) < _STILL else 0.0
    if contact.felt:
        _find_normal(contact, delay)
    contact.lost_for = 0.0 if contact.felt == 1.0 else contact.lost_for + elapsed
    most = contact.felt * size / _LEAST_DRAG * (inner(missed, force) < 0.0)
    store(contact.slip, 0, scaled(most / max(length(missed), most, 1e-300), missed))
    _learn_stiffness(contact, change, 1.0 - sliding, delay, elapsed)
    _watch_for_bounces(contact, elapsed / delay)
