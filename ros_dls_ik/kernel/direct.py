"""A single servo's usual calls, which read the caller's own arrays."""

from .arm import Arm
from .commands import accept
from .runtime.calls import calling
from .runtime.given import Given, take
from .tasks.kinds import TWIST
from .tick import tick

_accept, _tick = calling(accept), calling(tick)


def accept_array(arm: Arm, index: int, kind: int, values: Given) -> int:
    """As `accept`, for a twist or a 4x4 pose. Also 0 if that is no ordinary array."""
    sample = arm.tips[index].order.sample
    is_taken = take(sample.twist, values) if kind == TWIST else take(sample.pose, values)
    return _accept((arm, index, kind)) if is_taken else 0


def tick_at(arm: Arm, q: Given) -> bool:
    """False, with nothing done, if q is no ordinary array."""
    if not take(arm.state.measured, q):
        return False
    _tick((arm,))
    return True
