"""Measures the robot's lag: the time from a command to its effect in the joint states.

With m the travel that the joints showed over a short window, and s(d) the travel sent over the same window d earlier,

    lag = the d that minimises  sum |m - g * s(d)|^2,  over the last seconds of motion

g is 1, unless a speed override explains the motion far better. Steady motion fits every d alike, so the lag changes
only on clear evidence. Until a robot has first answered, it is as late as it has kept silent. Noise can pass for an
answer to the first microns, so an early answer is taken back once it explains nothing.
"""

from typing import Annotated

from ..maths.linear import clamp, dot, fill
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from .history import ENTRIES, SPACING, History

LEAST_OVERRIDE = 0.05  # share of the commanded speed that a healthy robot shows at the least
_CANDIDATES = 101  # one for each entry of the history, up to 0.4 s
_LONGEST = (_CANDIDATES - 1) * SPACING
_WINDOW = 15  # entries
_MOST_WINDOWS = 25  # that one look takes in, after a gap
_MEMORY = 2.0  # s of motion
_BRISK = 0.003  # rad or m in a window; slower motion counts for less, so that holding still forgets nothing
_CLEARLY = 0.9  # of the misfit at the present lag, which another must get under
_EXPLAINED = 0.5  # of the motion, which the misfit must get under too
_FAR_BETTER = 0.03  # of the misfit at full speed, which an override must get under
_PROMPT = 1e-4  # share of a tick's travel within which it was obeyed on that very tick


@struct
class Lag(Struct):
    """Times are in s."""

    fixed: float  # by the user; negative if it is to be measured
    found: float
    is_found: bool
    unanswered_for: float  # since the first motion was sent; with an answer, it stops at the longest lag
    in_use: float
    undisturbed_for: float
    last_entry: int  # of the history, at the last look

    # The sums of m . m, and for each candidate of m . s and s . s
    shown_square: float
    product: Annotated[Floats, _CANDIDATES]
    sent_square: Annotated[Floats, _CANDIDATES]
    briskness: float  # from 0 to 1
    shown: PerJoint  # scratch: m


@kernel
def disturb(lag: Lag, forgets: bool) -> None:
    """The readings were no answer to what was sent."""
    lag.undisturbed_for = 0.0
    if forgets:
        lag.shown_square = 0.0
        fill(lag.product, 0.0)
        fill(lag.sent_square, 0.0)


@kernel
def _misfit(lag: Lag, candidate: int, least_gain: float) -> float:
    product, square = lag.product[candidate], lag.sent_square[candidate]
    gain = clamp(product / (square + 1e-300), least_gain, 1.0)
    return lag.shown_square - gain * (2.0 * product - gain * square)


@kernel
def _best_fit(lag: Lag, least_gain: float) -> tuple[int, float]:
    """The shortest of equals, and its misfit."""
    best, least = 0, _misfit(lag, 0, least_gain)
    for candidate in range(1, _CANDIDATES):
        misfit = _misfit(lag, candidate, least_gain)
        if misfit < least - 1e-12 * lag.shown_square:
            best, least = candidate, misfit
    return best, least


@kernel
def _gather(lag: Lag, history: History, count: int) -> None:
    """Add the window that ends at this entry to the sums."""
    shown = lag.shown
    for joint in range(len(shown)):
        before = history.shown_entries[(count - _WINDOW) % ENTRIES, joint]
        shown[joint] = history.shown_entries[count % ENTRIES, joint] - before
    weight, most = lag.briskness * SPACING / _MEMORY, 1e-30
    lag.shown_square += weight * (dot(shown, shown) - lag.shown_square)
    for candidate in range(_CANDIDATES):
        later = history.sent_entries[(count - candidate) % ENTRIES]
        earlier = history.sent_entries[(count - candidate - _WINDOW) % ENTRIES]
        product = square = 0.0
        for joint in range(len(shown)):
            sent = later[joint] - earlier[joint]
            product, square = product + sent * shown[joint], square + sent * sent
        lag.product[candidate] += weight * (product - lag.product[candidate])
        lag.sent_square[candidate] += weight * (square - lag.sent_square[candidate])
        most = max(most, square)
    lag.briskness = min(1.0, most / _BRISK**2)


@kernel
def measure_lag(lag: Lag, history: History, seconds: float) -> None:
    """Call every few ticks, with the s since the last call."""
    fresh, lag.last_entry = history.count - lag.last_entry, history.count
    lag.undisturbed_for += seconds
    if lag.undisturbed_for < (_WINDOW + 1) * SPACING + seconds or history.quiet_for > _LONGEST + _WINDOW * SPACING:
        return
    # Every entry counts. Slow readings climb in stairs, and looks that keep step with them would misjudge their slope.
    for back in range(min(fresh, _MOST_WINDOWS) - 1, -1, -1):
        _gather(lag, history, history.count - back)
    present = min(round(lag.found / SPACING), _CANDIDATES - 1)
    is_right = lag.is_found and _misfit(lag, present, 1.0) <= 1e-9 * lag.shown_square
    if is_right or dot(lag.shown, lag.shown) == 0.0:
        return
    if lag.unanswered_for <= _LONGEST and _misfit(lag, present, LEAST_OVERRIDE) > lag.shown_square:
        lag.found, lag.is_found = 0.0, False
    best, misfit = _best_fit(lag, 1.0)
    slowed, slowed_misfit = _best_fit(lag, LEAST_OVERRIDE)
    least_gain = 1.0
    if slowed_misfit < _FAR_BETTER * misfit:
        best, misfit, least_gain = slowed, slowed_misfit, LEAST_OVERRIDE
    is_better = not lag.is_found or misfit < _CLEARLY * _misfit(lag, present, least_gain)
    if is_better and misfit < _EXPLAINED * lag.shown_square:
        lag.found, lag.is_found = best * SPACING, True


@kernel
def choose_lag(lag: Lag, history: History, velocity: Floats, moved: Floats, elapsed: float, is_open_loop: bool) -> None:
    """Set `in_use`, on every tick. The arguments are those that the history has just recorded."""
    if not lag.is_found:
        sent = elapsed**2 * dot(velocity, velocity)
        missed = sent - 2.0 * elapsed * dot(velocity, moved) + dot(moved, moved)
        lag.is_found = lag.unanswered_for == 0.0 and missed < _PROMPT * sent
    if not lag.is_found or lag.unanswered_for <= _LONGEST:
        lag.unanswered_for = lag.unanswered_for + elapsed if history.quiet_for < _LONGEST else 0.0
    is_waiting = not (lag.is_found or is_open_loop) and lag.unanswered_for <= _LONGEST
    lag.in_use = lag.fixed if lag.fixed >= 0.0 else lag.unanswered_for if is_waiting else lag.found
