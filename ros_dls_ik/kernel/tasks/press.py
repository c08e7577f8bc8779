"""A commanded wrench. It takes the direction of its force, and the axis of its torque, from the tip's other command:

    speed along it = (wanted - measured) / damping + what follows the surface as the tool slides

With nothing to press on, the tool goes slowly, and not far.
"""

from ..maths.linear import clamp, fill
from ..maths.spatial import ZERO, compose, displace, inner, length, plus, rotate, scaled, store, triple, unit_across
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from ..status import BLOCKED
from ..touch.contact import LEVER, RATTLE, Contact, across, is_hindering, learn_slope
from ..touch.touch import Touch
from .tip import Context, Tip

_OVERRUN = 8e-4  # m that an approach may travel in one delay, and so into a surface
_SLOWEST, _FASTEST = 0.008, 0.015  # m/s of an approach
_FURTHEST = 0.1  # m of it
_RELEASING = 5.0  # times that speed, at which too much force is let off
_SAME_WAY = 0.5  # a cosine
_MADE = 0.1  # of the wanted force, within which it is made


@kernel
def take_wrench(touch: Touch) -> None:
    for part in range(2):
        contact, wanted = touch.parts[part], scaled(1.0 / LEVER if part else 1.0, triple(touch.incoming, 3 * part))
        before = triple(contact.wanted, 0)
        if not inner(before, wanted) > _SAME_WAY * length(before) * length(wanted):
            contact.gone = 0.0
            contact.pressed *= contact.lost_for < RATTLE  # it may land on anything
            contact.gained *= contact.lost_for < RATTLE
            store(contact.slope, 0, ZERO)
        store(contact.wanted, 0, wanted)
        contact.is_pressing = length(wanted) > 0.0
    touch.is_pressing = touch.parts[0].is_pressing or touch.parts[1].is_pressing


@kernel
def end_wrench(touch: Touch) -> None:
    touch.is_pressing = touch.parts[0].is_pressing = touch.parts[1].is_pressing = False


@kernel
def forget_approach(touch: Touch) -> None:
    """For another command. Without one, a wrench that had only expired goes on with its approach."""
    for part in range(0 if touch.is_pressing else 2):
        store(touch.parts[part].wanted, 0, ZERO)


@kernel
def turn_wrench(tip: Tip, context: Context) -> None:
    """Turn the commanded wrench into the base's axes, before the other command is aimed."""
    touch = tip.touch
    if touch.node >= 0:
        compose(tip.frame, context.tree.node_in_base[touch.node], touch.link_in_node)
    for part in range(2):
        way = unit_across(triple(touch.parts[part].wanted, 0), ZERO)
        store(touch.parts[part].way, 0, rotate(tip.frame, way) if touch.node >= 0 else way)


@kernel
def _speed(contact: Contact, delay: float, elapsed: float) -> tuple[float, float]:
    """Along its way: what the tool is to be sent, apart from following the surface, and what it is asked for."""
    way, wanted = triple(contact.way, 0), length(triple(contact.wanted, 0))
    missing, approach = wanted + inner(triple(contact.force, 0), way), clamp(_OVERRUN / delay, _SLOWEST, _FASTEST)
    speed = clamp(missing / contact.damping, -_RELEASING * approach, approach)
    contact.is_made = abs(missing) < max(_MADE * wanted, contact.band)
    is_too_far = abs(contact.gone) > _FURTHEST and speed * contact.gone > 0.0
    contact.gone = 0.0 if is_hindering(contact) else contact.gone + speed * elapsed * (not is_too_far)
    if contact.lost_for < RATTLE:
        slope = learn_slope(triple(contact.slope, 0), contact, way, speed * contact.damping, elapsed / delay)
        store(contact.slope, 0, slope)
    sent = 0.0 if is_too_far else speed + inner(triple(contact.slip, 0), way)
    return sent, 0.0 if contact.is_made else speed


@kernel
def _replace(vector: Floats, part: int, contact: Contact, speed: float) -> None:
    way = triple(contact.way, 0)
    store(vector, 3 * part, plus(across(triple(vector, 3 * part), way), scaled(speed, way)))


@kernel
def press(tip: Tip, context: Context) -> int:
    """Change a task that is filled, in the base's axes. Returns status flags."""
    task, touch, flags = tip.task, tip.touch, 0
    for part in range(2):
        contact, scale = touch.parts[part], 1.0 / LEVER if part else 1.0
        if contact.is_pressing:
            sent, asked = _speed(contact, touch.delay, context.joints.timing.elapsed)
            following = (contact.lost_for < RATTLE) * inner(triple(contact.slope, 0), triple(tip.sent, 3 * part))
            if not task.is_target:  # a twist's line comes along
                fill(tip.gap, 0.0)
                store(tip.gap, 3 * part, triple(contact.way, 0))
                displace(tip.line.point, tip.gap, -inner(triple(task.error, 3 * part), triple(contact.way, 0)))
            _replace(task.feed, part, contact, scale * sent + following)
            _replace(task.error, part, contact, 0.0)
            _replace(tip.requested, part, contact, scale * asked + following)
            task.most_speed += task.metric[3 * part] * abs(scale * sent + following)
            task.is_final &= contact.is_made
            flags |= BLOCKED if abs(contact.gone) > _FURTHEST else 0
    task.line_rows = 0  # to keep the force, the tool must be free to slow down across it
    return flags
