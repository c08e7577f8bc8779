"""All that a tip knows of the wrench on its tool."""

from typing import Annotated

from ..estimate.estimator import Estimator
from ..estimate.history import sent_lately
from ..maths.linear import add, copy, dot, put
from ..maths.spatial import ZERO, Triple, scaled, store, triple
from ..maths.tree import Tree
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Pose, Spatial, Struct, struct
from ..timing import Timing
from ..tuning import Tuning
from .contact import LEVER, RATTLE, Contact, feel, is_hindering
from .sensor import FILTER, Sensor, find_wrench, noise_left

_SENSOR_DELAY = 0.02  # s by which a reading may be late
_SOONEST = 0.005  # s from a command to its effect in a reading
_LEAST_DRAG = 50.0  # N m s/rad with which a joint keeps to its command


@struct
class Touch(Struct):
    sensor: Sensor
    parts: Annotated[list[Contact], 2]  # the force, and the torque
    delay: float = _SENSOR_DELAY  # s from a command to its effect in the wrench

    # A commanded wrench.
    incoming: Spatial
    is_pressing: bool
    node: int  # that carries the link in whose axes it is; negative for the base
    link_in_node: Pose

    row: PerJoint  # scratch
    spare: PerJoint
    short: PerJoint


@kernel
def _motion(jacobian: Floats, part: int, velocity: Floats) -> Triple:
    rows = jacobian[3 * part], jacobian[3 * part + 1], jacobian[3 * part + 2]
    return scaled(LEVER if part else 1.0, (dot(rows[0], velocity), dot(rows[1], velocity), dot(rows[2], velocity)))


@kernel
def sense(
    touch: Touch,
    tree: Tree,
    node: int,
    pose: Floats,
    jacobian: Floats,
    estimator: Estimator,
    timing: Timing,
    tuning: Tuning,
) -> None:
    """For a tip that has a good reading. Adds to the intent's `give`."""
    sensor, response = touch.sensor, estimator.response
    find_wrench(sensor, tree, node, pose, triple(tuning.gravity, 0), timing.elapsed)
    touch.delay = _SENSOR_DELAY + FILTER + estimator.state.lag + 0.5 * sensor.interval + timing.gap
    touch.delay *= max(touch.parts[0].caution, touch.parts[1].caution)
    soonest, longest = _SOONEST + 0.5 * estimator.state.lag, _SOONEST + touch.delay
    sent_lately(touch.row, estimator.history, longest)
    sent_lately(touch.spare, estimator.history, soonest)
    add(touch.row, -1.0, touch.spare)
    put(touch.row, 1.0 / (longest - soonest), touch.row)
    copy(touch.spare, response.due_velocity)
    add(touch.spare, -1.0, response.shown_velocity)
    copy(touch.short, estimator.state.ahead)
    add(touch.short, -estimator.state.lag, response.shown_velocity)
    for part in range(2):
        contact, scale = touch.parts[part], 1.0 / LEVER if part else 1.0
        store(contact.velocity, 0, _motion(jacobian, part, touch.row))
        store(contact.behind, 0, scaled(scale, _motion(jacobian, part, touch.short)))
        missed = ZERO if estimator.is_spring else _motion(jacobian, part, touch.spare)
        force, noise = scaled(scale, triple(sensor.wrench, 3 * part)), scale * noise_left(sensor, part, timing.period)
        feel(contact, force, noise, missed, touch.delay, timing.elapsed)
    sensor.is_loaded = min(touch.parts[0].lost_for, touch.parts[1].lost_for) < RATTLE
    estimator.intent.is_touching |= is_hindering(touch.parts[0]) or is_hindering(touch.parts[1])
    for axis in range(6 if touch.parts[0].felt or touch.parts[1].felt else 0):
        add(estimator.intent.give, sensor.wrench[axis] / _LEAST_DRAG, jacobian[axis])
