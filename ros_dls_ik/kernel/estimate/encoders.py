"""Learns how coarse each encoder is: the largest step of which all its changes are multiples."""

from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct

COARSEST = 0.0065  # rad or m: 1024 steps a turn
FINE = 1e-5  # rad or m; a smaller step is as good as none
PLAY = 0.03  # rad or m that cheap gears may swallow
_CHEAP = 1e-3  # rad or m: 4096 steps a turn are, 8192 are not
_ROUNDING = 0.1  # of a step, by which a change may miss a multiple


@struct
class Encoders(Struct):
    step: PerJoint  # 0 until the joint has moved
    usual: float  # the last that was learnt, which stands in for those
    any_is_fine: bool
    has_stood: PerJoint  # 1 once the reading has stood still in a motion, after it had moved
    unsettled: int  # how many are not known to be fine


@kernel
def _common_step(step: float, change: float) -> float:
    """By Euclid's algorithm. A change that is a multiple leaves the step as it is, so that it cannot drift."""
    while step >= FINE:
        multiple = round(change / step)
        rest = abs(change - multiple * step)
        if multiple > 0 and rest <= _ROUNDING * step:
            break
        step, change = rest, step
    return step


@kernel
def learn_steps(encoders: Encoders, moved: Floats) -> None:
    encoders.unsettled = 0
    for joint in range(len(moved)):
        step, rest = encoders.step[joint], abs(moved[joint])
        if rest > 0.0 and not 0.0 < step < FINE:
            encoders.step[joint] = encoders.usual = _common_step(step, rest) if step > 0.0 else rest
        elif step > 0.0:
            encoders.has_stood[joint] = 1.0
        is_fine = 0.0 < encoders.step[joint] < FINE
        encoders.any_is_fine |= is_fine
        encoders.unsettled += not is_fine


@kernel
def step_of(encoders: Encoders, joint: int) -> float:
    """0 for a fine encoder. Steady motion looks coarse too, so beside a fine one it takes more evidence."""
    if encoders.any_is_fine and not encoders.has_stood[joint]:
        return 0.0
    step = encoders.step[joint] if encoders.step[joint] > 0.0 else encoders.usual
    return step if FINE <= step <= COARSEST else 0.0


@kernel
def are_cheap(encoders: Encoders) -> bool:
    """Such an arm has loose gears and weak motors. A better one would press hard while its play was sought."""
    is_cheap = False
    for joint in range(len(encoders.step)):
        is_cheap |= step_of(encoders, joint) > _CHEAP
    return is_cheap
