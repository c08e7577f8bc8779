"""Learns how coarse each encoder is: the largest step of which all its changes are multiples."""

from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct

COARSEST = 0.0065  # rad or m: 1024 steps a turn
FINE = 1e-5  # rad or m; a smaller step is as good as none
PLAY = 0.03  # rad or m that cheap gears may swallow
_ROUNDING = 0.1  # of a step, by which a change may miss a multiple


@struct
class Encoders(Struct):
    step: PerJoint  # 0 until the joint has moved
    usual: float  # the last that was learnt, which stands in for those
    unsettled: int  # how many are not known to be fine


@kernel
def learn_steps(encoders: Encoders, moved: Floats) -> None:
    encoders.unsettled = 0
    for joint in range(len(moved)):
        step, rest = encoders.step[joint], abs(moved[joint])
        if rest > 0.0 and not 0.0 < step < FINE:
            while step >= FINE and rest > _ROUNDING * step:  # Euclid's
                step, rest = rest, abs(step - rest * round(step / rest))
            encoders.step[joint] = encoders.usual = step if step > 0.0 else rest
        encoders.unsettled += not 0.0 < encoders.step[joint] < FINE


@kernel
def step_of(encoders: Encoders, joint: int) -> float:
    """0 for a fine encoder."""
    step = encoders.step[joint] if encoders.step[joint] > 0.0 else encoders.usual
    return step if FINE <= step <= COARSEST else 0.0
