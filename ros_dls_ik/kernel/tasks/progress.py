"""Whether a command gains ground, and so whether it is `BLOCKED`."""

from typing import Annotated

from ..maths.linear import fill
from ..maths.spatial import inner_by, size_by
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Struct, struct
from ..status import BLOCKED

_AVERAGING = 0.05  # s, so that trembling is no progress
_LASTING = 0.2  # s without progress; turning round takes less
_CRAWL = 0.005  # m/s or rad/s; anything faster is progress, however much was asked
_TWIST_SHARE = 0.1  # of the request, below which a slow twist makes no progress
_TARGET_SHARE = 0.01  # likewise for a target, whose request is the gain times the error
_SAME_WAY = 0.5  # a cosine


@struct
class Progress(Struct):
    speed: Annotated[Floats, 2]  # averaged; a split tip has one figure for position and one for orientation
    stalled_for: float  # s


@kernel
def forget_progress(progress: Progress) -> None:
    fill(progress.speed, 0.0)
    progress.stalled_for = 0.0


@kernel
def note_turn(progress: Progress, metric: Floats, before: Floats, after: Floats) -> None:
    """That the arm was blocked one way says nothing about another."""
    if inner_by(metric, before, after) < _SAME_WAY * size_by(metric, before) * size_by(metric, after):
        forget_progress(progress)


@kernel
def is_progress(speed: float, asked: float, is_target: bool) -> bool:
    return asked > 1e-12 and speed >= min(_CRAWL, (_TARGET_SHARE if is_target else _TWIST_SHARE) * asked)


@kernel
def gains_ground(progress: Progress, part: int, gained: float, asked: float, is_target: bool, seconds: float) -> bool:
    """`gained` is the solved velocity's dot product with the requested one, whose size is `asked`."""
    speed = gained / asked if asked > 1e-12 else 0.0
    progress.speed[part] += min(1.0, seconds / _AVERAGING) * (speed - progress.speed[part])
    return is_progress(progress.speed[part], asked, is_target)


@kernel
def blocked_flag(progress: Progress, is_stalled: bool, seconds: float) -> int:
    progress.stalled_for = progress.stalled_for + seconds if is_stalled else 0.0
    return BLOCKED if progress.stalled_for >= _LASTING else 0
