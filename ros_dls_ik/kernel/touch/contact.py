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
_LEARNING = 8.0  # delays in which a surface's slope is learnt
SLIDING = 0.005  # m/s from which a tool is
_LEAST_DRAG = 200.0  # N s/m with which a robot that takes velocities pushes back
_ANOTHER = 0.3  # the cosine between a force and the normal, below which it comes from another surface


@struct
class Contact(Struct):
    """In the base's axes."""

    force: Vector  # on the tool
    band: float  # within which that may be noise
    felt: float  # 0 within the band, and 1 from twice that
    normal: Vector  # into the surface. Friction turns the force, but not this
    velocity: Vector  # of the tool as it was sent, about one delay ago
    behind: Vector  # m or rad by which the force keeps the tool from where it is steered
    slip: Vector  # of that, what a robot that takes velocities spends on the force, and not on moving

    steady: Vector  # the force, less all that may be noise
    gained: float  # N, for so many m `pressed`
    pressed: float
    damping: float = LEAST_DAMPING

    # A commanded force; see `tasks/press.py`.
    wanted: Vector  # in its own frame
    is_pressing: bool
    way: Vector  # its direction
    slope: Vector  # times a velocity across that, the speed along it that follows the surface
    gone: float  # m along it with nothing to press on
    is_made: bool

    # The limit; see `limit.py`.
    ceiling: float  # N: the limit, or what an impact has left over that
    over_for: float  # delays since the force was under the limit
    lean: Vector  # of its row
    bound: float
    runaway: float  # N by which a large force has risen, while the tool went with it
    rise: float  # N of `steady`, on this tick


@kernel
def across(vector: Triple, way: Triple) -> Triple:
    return minus(vector, scaled(inner(vector, way), way))


@kernel
def learn_slope(slope: Triple, contact: Contact, way: Triple, missing: float, delays: float) -> Triple:
    """A force that is `missing` while the tool slides shows that the surface falls away. So many delays have passed."""
    sliding = across(triple(contact.velocity, 0), way)
    gain = missing / contact.damping * delays / _LEARNING / (inner(sliding, sliding) + SLIDING**2)
    slope = across(plus(slope, scaled(gain, sliding)), way)
    return scaled(1.0 / max(length(slope), 1.0), slope)


@kernel
def _learn_stiffness(contact: Contact, change: Triple, delay: float, elapsed: float) -> None:
    """A force that falls under a tool that is sent in is a bounce, and no sign of softness."""
    way = triple(contact.way if contact.is_pressing else contact.normal, 0)
    force, velocity = triple(contact.force, 0), minus(triple(contact.velocity, 0), triple(contact.slip, 0))
    if not contact.is_pressing and length(across(force, way)) > -GRIP * inner(force, way):
        way = unit_across(scaled(-1.0, force), ZERO)
    speed = inner(minus(way, triple(contact.slope if contact.is_pressing else contact.lean, 0)), velocity)
    stiffness = contact.gained / (contact.pressed + _LEAST_TRAVEL)
    # Slower travel is the answer to noise, which would look stiff.
    weight = clamp(abs(speed) * max(contact.damping, _SOFT) / contact.band - 0.5, 0.0, 1.0) * (contact.felt > 0.0)
    travel, gained = weight * abs(speed) * elapsed, max(-math.copysign(weight, speed) * inner(way, change), 0.0)
    kept = math.exp(-travel * (1.0 / _TRAVEL_MEMORY + stiffness / _FORCE_MEMORY))
    faded = math.exp((contact.felt - 1.0) * elapsed / (_FADING * delay))
    contact.pressed = kept * faded * contact.pressed + travel
    contact.gained = min(kept * faded * faded * contact.gained + gained, _STIFFEST * (contact.pressed + _LEAST_TRAVEL))
    contact.damping = max(_SETTLING * delay * contact.gained / (contact.pressed + _LEAST_TRAVEL), LEAST_DAMPING)


@kernel
def feel(contact: Contact, force: Triple, noise: float, missed: Triple, delay: float, elapsed: float) -> None:
    """`velocity` is set. The robot is seen to have `missed` so much of the velocity that was due."""
    size, was_felt, velocity = length(force), contact.felt, triple(contact.velocity, 0)
    store(contact.force, 0, force)
    contact.band = max(FAINT, _NOISES * noise)
    contact.felt = clamp(size / contact.band - 1.0, 0.0, 1.0)
    change = minus(force, triple(contact.steady, 0))
    change = scaled(max(1.0 - contact.band / (length(change) + 1e-300), 0.0), change)
    contact.rise = inner(change, force) / (size + 1e-300)
    store(contact.steady, 0, plus(triple(contact.steady, 0), change))
    inward, normal = unit_across(scaled(-1.0, force), ZERO), triple(contact.normal, 0)
    is_landing = length(across(velocity, normal)) < SLIDING and inner(velocity, inward) > 0.5 * length(velocity)
    if contact.felt and (was_felt < 1.0 or is_landing or inner(inward, normal) < _ANOTHER):
        store(contact.normal, 0, inward)
        store(contact.lean, 0, ZERO)
    way = triple(contact.way if contact.is_pressing else contact.normal, 0)
    store(contact.slip, 0, scaled(contact.felt * clamp(inner(missed, way), 0.0, size / _LEAST_DRAG), way))
    _learn_stiffness(contact, change, delay, elapsed)
