"""Learns how good the readings are.

An encoder's step is the largest of which all its changes are multiples. Noise is what turns a reading back and forth
faster than it was told to move: slow readings climb in stairs, but they only climb.
"""

from ..maths.linear import clamp, largest
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct

COARSEST = 0.0065  # rad or m: 1024 steps a turn
PLAY = 0.03  # rad or m that cheap gears may swallow
MOST_SLACK = PLAY + COARSEST
DEAD_BAND = 1.2  # steps by which a coarse reading may differ from the joint
_FINE = 1e-5  # rad or m; a smaller step is as good as none
_CHEAP = 1e-3  # rad or m: 4096 steps a turn are, 8192 are not
_ROUNDING = 0.1  # of a step, by which a change may miss a multiple
_NOISE_CHANGE = 1.1  # the most by which one turn changes the noise, which makes that a median


@struct
class Encoders(Struct):
    step: PerJoint  # 0 for a fine encoder
    noise: float
    last_change: PerJoint

    common: PerJoint  # to all changes; 0 until the joint has moved
    usual: float  # the last that was learnt, which stands in for those
    has_stood: PerJoint  # 1 once the reading has stood still in a motion, after it had moved
    any_is_fine: bool
    all_are_fine: bool


@kernel
def _common_step(step: float, change: float) -> float:
    """By Euclid's algorithm. A change that is a multiple leaves the step as it is, so that it cannot drift."""
    while step >= _FINE:
        multiple = round(change / step)
        rest = abs(change - multiple * step)
        if multiple > 0 and rest <= _ROUNDING * step:
            break
        step, change = rest, step
    return step


@kernel
def learn_steps(encoders: Encoders, moved: Floats) -> None:
    """Call while the arm moves. Steady motion looks coarse too, so beside a fine encoder it takes more evidence."""
    encoders.all_are_fine = True
    for joint in range(len(moved)):
        common, change = encoders.common[joint], abs(moved[joint])
        if change > 0.0 and not 0.0 < common < _FINE:
            encoders.common[joint] = encoders.usual = _common_step(common, change) if common > 0.0 else change
        elif common > 0.0 and change == 0.0:
            encoders.has_stood[joint] = 1.0
        is_fine = 0.0 < encoders.common[joint] < _FINE
        encoders.any_is_fine |= is_fine
        encoders.all_are_fine &= is_fine
    for joint in range(len(moved)):
        step = encoders.common[joint] if encoders.common[joint] > 0.0 else encoders.usual
        is_coarse = _FINE <= step <= COARSEST and (encoders.has_stood[joint] > 0.0 or not encoders.any_is_fine)
        encoders.step[joint] = step if is_coarse else 0.0


@kernel
def learn_noise(encoders: Encoders, moved: Floats, due: Floats, elapsed: float) -> None:
    """`due` is the velocity that the joints should have."""
    for joint in range(len(moved)):
        change, last = moved[joint], encoders.last_change[joint]
        if change * last < 0.0:
            size = min(abs(change), abs(last)) - abs(due[joint]) * elapsed
            encoders.noise = clamp(size, encoders.noise / _NOISE_CHANGE, encoders.noise * _NOISE_CHANGE + _FINE)
        encoders.last_change[joint] = change if change != 0.0 else last


@kernel
def are_cheap(encoders: Encoders) -> bool:
    """Such an arm has loose gears and weak motors. A better one would press hard while its play was sought."""
    return largest(encoders.step) > _CHEAP
