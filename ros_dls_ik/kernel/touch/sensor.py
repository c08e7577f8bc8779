"""A force sensor: whether it is to be believed, and the wrench on the tool that its reading stands for.

    wrench = the reading - its tare, moved to the tip and into the base's axes, - the payload's weight

A wrench is a force in N and then a torque in N m. Each of these is a `part`.
"""

import math
from typing import Annotated

from ..maths.linear import add, copy, dot, fill, norm
from ..maths.spatial import (
    Triple,
    column,
    compose,
    cross,
    into,
    length,
    minus,
    out_of,
    plus,
    rotate,
    scaled,
    set_identity,
    store,
    triple,
)
from ..maths.tree import Tree
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Pose, Spatial, Struct, struct
from ..status import BAD_INPUT, STALE_STATE

FILTER = 0.005  # s over which readings are averaged
_ABSURD = 1e6  # N or N m
_NOISE_SAMPLES = 300.0  # readings over which the noise is learnt
_TARE_SAMPLES = 100.0  # readings, at most, whose mean is the tare
_NOISES = 5.0  # times the noise: a change that is none
_USUAL_NOISE = 0.1  # N, from which it is learnt
_MEDIAN = 3.77  # the length of a second difference, for three numbers with a noise of 1
_HELD = 0.08  # s; a reading that changes after so long is an exact sensor's
_NOISY_FROM = 20.0  # changes of a reading, from which it can be told to be noisy
_ZIGZAG = 0.15  # share of them that turn back, likewise


@struct
class Sensor(Struct):
    incoming: Spatial
    mount: int = -1  # the node that carries the frame of the readings; negative for the tip's origin in the base's axes
    frame_in_node: Pose
    mass: float  # kg of the payload
    centre: Annotated[Floats, 3]  # of that, in the tip's node

    is_used: bool
    fault: int  # as last judged
    is_bad: bool  # the last reading was not finite
    is_reversed: bool  # the force has risen far, as the tool went with it
    is_heard: bool  # since the last tick
    has_changed: bool
    reading: Spatial  # the last good one
    age: float  # s since one came
    unchanged_for: float  # s
    interval: float  # s between two that differ, beyond a period

    # A real sensor is noisy, so one that stops being so is frozen. A simulated one may be exact.
    change: Spatial  # the last
    changes: float
    zigzag: float
    noise: Annotated[Floats, 2]  # of one number of each part
    is_loaded: bool  # a contact's rattle is no noise
    has_read_nothing: bool  # exactly zero for long, and not for being frozen

    mean: Spatial  # of the readings since the last that was not noise
    mean_count: float
    tare: Spatial  # in the frame of the readings
    is_taring: bool  # that still includes the payload's weight

    wrench: Annotated[Floats, 6, math.nan]  # what the world exerts, at the tip in the base's axes
    lever: float  # m from there to the readings' frame
    frame: Pose  # scratch
    gap: Spatial


@kernel
def _learn_noise(sensor: Sensor) -> None:
    """By the median of second differences, which a steady rise or a knock leaves alone. `gap` is the newest change."""
    sensor.changes = min(sensor.changes + 1.0, _NOISE_SAMPLES)
    sensor.zigzag += ((dot(sensor.gap, sensor.change) < 0.0) - sensor.zigzag) / sensor.changes
    factor = 1.0 + 2.0 / (sensor.changes + 3.0)
    for part in range(2 if sensor.changes < _NOISY_FROM or not sensor.is_loaded else 0):
        size = length(minus(triple(sensor.gap, 3 * part), triple(sensor.change, 3 * part))) / _MEDIAN
        sensor.noise[part] = max(sensor.noise[part] * (factor if size > sensor.noise[part] else 1.0 / factor), 1e-5)
    copy(sensor.change, sensor.gap)


@kernel
def hear(sensor: Sensor) -> None:
    """Take the `incoming` reading."""
    sensor.is_bad, sensor.age = not norm(sensor.incoming) < _ABSURD, 0.0
    copy(sensor.gap, sensor.incoming)
    add(sensor.gap, -1.0, sensor.reading)
    if not sensor.is_bad and (norm(sensor.gap) > 0.0 or not sensor.mean_count):
        if sensor.mean_count and sensor.unchanged_for < _HELD:
            _learn_noise(sensor)
        else:
            sensor.changes, sensor.noise[0], sensor.noise[1] = 0.0, _USUAL_NOISE, 0.03 * _USUAL_NOISE
        sensor.interval += 0.1 * (min(sensor.unchanged_for, 2.0 * sensor.interval + FILTER) - sensor.interval)
        copy(sensor.reading, sensor.incoming)
        sensor.has_changed = True
        sensor.unchanged_for, sensor.mean_count = 0.0, min(sensor.mean_count + 1.0, _TARE_SAMPLES)
        for part in range(2):
            off = length(minus(triple(sensor.reading, 3 * part), triple(sensor.mean, 3 * part)))
            sensor.mean_count = 1.0 if off > _NOISES * sensor.noise[part] else sensor.mean_count
        for axis in range(6):
            sensor.mean[axis] += (sensor.reading[axis] - sensor.mean[axis]) / sensor.mean_count
    sensor.is_used = sensor.is_heard = True


@kernel
def tare(sensor: Sensor) -> None:
    """What it reads now is the payload's weight alone. Without a reading yet, the first one is."""
    copy(sensor.tare, sensor.mean)
    sensor.is_taring = True
    if not sensor.mean_count:
        fill(sensor.tare, math.nan)


@kernel
def forget(sensor: Sensor) -> None:
    sensor.is_used, sensor.is_reversed, sensor.mean_count, sensor.changes = False, False, 0.0, 0.0
    sensor.fault = 0
    fill(sensor.wrench, math.nan)


@kernel
def is_frozen(sensor: Sensor, timeout: float) -> bool:
    is_noisy = sensor.changes >= _NOISY_FROM and sensor.zigzag > _ZIGZAG and norm(sensor.noise) > 1e-4
    return sensor.unchanged_for > timeout and is_noisy and not (sensor.has_read_nothing and norm(sensor.reading) == 0.0)


@kernel
def judge(sensor: Sensor, elapsed: float, timeout: float) -> int:
    """At the start of a tick. Returns the flags of a fault, which ends with its cause."""
    sensor.age += 0.0 if sensor.is_heard else elapsed
    sensor.unchanged_for += 0.0 if sensor.has_changed else elapsed
    sensor.is_heard = sensor.has_changed = False
    is_stale = sensor.age > timeout or is_frozen(sensor, timeout)
    sensor.fault = BAD_INPUT if sensor.is_bad or sensor.is_reversed else STALE_STATE if is_stale else 0
    sensor.has_read_nothing |= sensor.changes < 2.0 and sensor.unchanged_for > 0.0 and norm(sensor.reading) == 0.0
    return sensor.fault


@kernel
def find_wrench(sensor: Sensor, tree: Tree, tip_node: int, tip: Floats, gravity: Triple, elapsed: float) -> None:
    """For a tip at this pose. A reading has come."""
    if sensor.mount >= 0:
        compose(sensor.frame, tree.node_in_base[sensor.mount], sensor.frame_in_node)
    else:
        set_identity(sensor.frame)
        sensor.frame[0, 3], sensor.frame[1, 3], sensor.frame[2, 3] = column(tip, 3)
    frame, weight = sensor.frame, scaled(sensor.mass, gravity)
    lever = minus(out_of(tree.node_in_base[tip_node], triple(sensor.centre, 0)), column(frame, 3))
    store(sensor.gap, 0, into(frame, weight))
    store(sensor.gap, 3, into(frame, cross(lever, weight)))
    if sensor.is_taring:
        if math.isnan(sensor.tare[0]):
            copy(sensor.tare, sensor.reading)
        add(sensor.tare, -1.0, sensor.gap)
    for axis in range(6):
        sensor.gap[axis] = sensor.reading[axis] - sensor.tare[axis] - sensor.gap[axis]
    force = rotate(frame, triple(sensor.gap, 0))
    store(
        sensor.gap, 3, plus(rotate(frame, triple(sensor.gap, 3)), cross(minus(column(frame, 3), column(tip, 3)), force))
    )
    store(sensor.gap, 0, force)
    sensor.lever = length(minus(column(frame, 3), column(tip, 3)))
    if sensor.is_taring or math.isnan(sensor.wrench[0]):
        copy(sensor.wrench, sensor.gap)
    sensor.is_taring = False
    for axis in range(6):
        sensor.wrench[axis] += min(elapsed / FILTER, 1.0) * (sensor.gap[axis] - sensor.wrench[axis])


@kernel
def noise_left(sensor: Sensor, part: int, period: float) -> float:
    """Of one number of the `wrench`, once it is averaged."""
    share = min((sensor.interval + period) / FILTER, 1.0)
    return math.hypot(sensor.noise[part], part * sensor.lever * sensor.noise[0]) * math.sqrt(share / (2.0 - share))
