"""Measures how late the robot is. It is taken to delay its commands, and then to smooth them by a first-order lag.

With m the travel that the joints showed over a short window, and s the travel that such a robot would have made,

    delay, smoothing = those that minimise  sum |m - g * s|^2,  over the last seconds of motion

g is 1, unless a speed override explains the motion far better. Steady motion fits every lag alike, so the lag changes
only on clear evidence. Until a robot has first answered, it is as late as it has kept silent. Noise can pass for an
answer to the first microns, so an early answer is taken back once it explains nothing.
"""

from typing import Annotated

from ..maths.linear import clamp, dot, fill
from ..runtime.compiler import kernel
from ..runtime.quads import WIDTH, read, spread, times, times_plus, write
from ..runtime.struct import Floats, PerJoint, Struct, struct
from .history import ENTRIES, SPACING, History

LEAST_OVERRIDE = 0.05  # share of the commanded speed that a healthy robot shows at the least
_SMOOTHINGS = (0.0, 0.025, 0.05, 0.09, 0.14, 0.21, 0.3)  # s; a delay makes up for one that lies between
_LANES = 2 * WIDTH  # room for those, in whole quads
_SHARES = tuple(SPACING / (SPACING + each) for each in _SMOOTHINGS) + (0.0,) * (_LANES - len(_SMOOTHINGS))
_DELAYS = 104  # one for each entry of the history
_LONGEST = 0.4  # s of silence, after which a robot is not late but deaf
_WINDOW = 15  # entries
_MOST_WINDOWS = 25  # that one look takes in, after a gap
_THINNED = 6  # windows that the model explains exactly, for which one stands
_MEMORY = 2.0  # s of motion
_ENOUGH = 0.3  # s of it, after which a lag can be told from a speed override
_BRISK = 0.003  # rad or m in a window; slower motion counts for less, so that holding still forgets nothing
_CLEARLY = 0.9  # of the misfit of the present model at any g, which another must get under
_LEAP, _SURELY = 0.3, 0.3  # a change by this share of the lag may have to get under this share of that
_EXPLAINED = 0.5  # of the motion, which the misfit must get under too
_FAR_BETTER = 0.03  # of the misfit at full speed, which an override must get under
_WELL = 0.01  # of a window's motion, that a model which explains it may miss
_PROMPT = 1e-4  # share of a squared travel that may be missed by a model that is simply right

Model = tuple[int, int]  # the indices of a smoothing and a delay


@struct
class Fit(Struct):
    smoothing: int
    delay: int
    is_found: bool
    unanswered_for: float  # s since the first motion was sent; with an answer, it stops at `_LONGEST`
    undisturbed_for: float = _MEMORY  # s
    heard_for: float  # s of brisk motion that its models have explained
    last_entry: int  # of the history, at the last look

    # Rings of s and s . s, from `newest` back in time. All smoothings lie together, so a window takes few cache lines.
    windows: Annotated[Floats, _DELAYS, "joints", _LANES]
    squares: Annotated[Floats, _DELAYS, _LANES]
    newest: int

    # The sums of m . m, and for each model of m . s and s . s
    shown_square: float
    excused: float  # the misfit of the models in use, with the best g for each window
    product: Annotated[Floats, _DELAYS, _LANES]
    sent_square: Annotated[Floats, _DELAYS, _LANES]
    shown: PerJoint  # scratch: m


@kernel
def disturb(fit: Fit, forgets: bool) -> None:
    """The readings were no answer to what was sent."""
    fit.undisturbed_for = 0.0
    if forgets and fit.shown_square > 0.0:
        fit.shown_square = fit.excused = 0.0
        for delay in range(_DELAYS):
            fill(fit.product[delay], 0.0)
            fill(fit.sent_square[delay], 0.0)


@kernel
def sureness(fit: Fit) -> float:
    """From 0 to 1, of the lag. A deaf robot has none."""
    return min(fit.heard_for / _ENOUGH, 1.0) if fit.is_found or fit.unanswered_for <= _LONGEST else 1.0


@kernel
def _lag_of(model: Model) -> float:
    return _SMOOTHINGS[model[0]] + model[1] * SPACING


@kernel
def _least_misfit(shown_square: float, product: float, sent_square: float, least_gain: float) -> float:
    gain = clamp(product / (sent_square + 1e-300), least_gain, 1.0) if least_gain < 1.0 else 1.0
    return shown_square - gain * (2.0 * product - gain * sent_square)


@kernel
def _misfit(fit: Fit, model: Model, least_gain: float) -> float:
    smoothing, delay = model
    return _least_misfit(fit.shown_square, fit.product[delay, smoothing], fit.sent_square[delay, smoothing], least_gain)


@kernel
def _best_fit(fit: Fit, least_gain: float) -> tuple[Model, float]:
    """The simplest of equals, and its misfit."""
    best, least = (0, 0), _misfit(fit, (0, 0), least_gain)
    for smoothing in range(len(_SMOOTHINGS)):
        for delay in range(_DELAYS):
            misfit = _misfit(fit, (smoothing, delay), least_gain)
            if misfit < least - 1e-12 * fit.shown_square:
                best, least = (smoothing, delay), misfit
    return best, least


@kernel
def _add_window(fit: Fit, history: History, entry: int) -> bool:
    """The one that ends at this entry. Sets `shown`; true if the present model does not explain that."""
    end, start, before = entry % ENTRIES, (entry - _WINDOW) % ENTRIES, fit.newest
    fit.newest = newest = (before + _DELAYS - 1) % _DELAYS
    windows, squares, missed = fit.windows[newest], fit.squares[newest], 0.0
    fill(squares, 0.0)
    for joint in range(len(fit.shown)):
        sent = history.sent_entries[end, joint] - history.sent_entries[start, joint]
        for lane in range(_LANES):
            last = fit.windows[before, joint, lane]
            windows[joint, lane] = last + _SHARES[lane] * (sent - last)
            squares[lane] += windows[joint, lane] ** 2
        fit.shown[joint] = history.shown_entries[end, joint] - history.shown_entries[start, joint]
        missed += (fit.shown[joint] - fit.windows[(newest + fit.delay) % _DELAYS, joint, fit.smoothing]) ** 2
    return missed > 1e-9 * dot(fit.shown, fit.shown) + 1e-24 or not fit.is_found


@kernel
def _gather(fit: Fit, count: int) -> None:
    """Add the newest window to the sums, so many times."""
    most = 0.0
    for delay in range(_DELAYS):
        most = max(most, fit.squares[delay, 0])
    weight = min(1.0, most / _BRISK**2) * count * SPACING / _MEMORY
    present = (fit.newest + fit.delay) % _DELAYS
    shown, along, sent = dot(fit.shown, fit.shown), 0.0, fit.squares[present, fit.smoothing]
    for joint in range(len(fit.shown)):
        along += fit.shown[joint] * fit.windows[present, joint, fit.smoothing]
    fit.shown_square += weight * (shown - fit.shown_square)
    misfit = _least_misfit(shown, along, sent, 0.0)
    fit.excused += weight * (misfit - fit.excused)
    fit.heard_for += weight * _MEMORY * (misfit < _WELL * shown)
    kept, weights = spread(1.0 - weight), spread(weight)
    for delay in range(_DELAYS):
        at, products, squares = (fit.newest + delay) % _DELAYS, fit.product[delay], fit.sent_square[delay]
        for lane in range(0, _LANES, WIDTH):
            sums = spread(0.0)
            for joint in range(len(fit.shown)):
                sums = times_plus(spread(fit.shown[joint]), read(fit.windows[at, joint], lane), sums)
            write(products, lane, times_plus(weights, sums, times(kept, read(products, lane))))
            write(squares, lane, times_plus(weights, read(fit.squares[at], lane), times(kept, read(squares, lane))))


@kernel
def refit(fit: Fit, history: History, seconds: float) -> None:
    """Call every few ticks, with the s since the last call."""
    fresh, fit.last_entry, is_news = history.count - fit.last_entry, history.count, False
    fit.undisturbed_for += seconds
    is_heard = fit.undisturbed_for > (_WINDOW + 1) * SPACING + seconds
    # Every entry counts. Slow readings climb in stairs, and looks that keep step with them would misjudge their slope.
    for entry in range(history.count - min(fresh, _MOST_WINDOWS) * (history.quiet_for < _MEMORY), history.count):
        is_odd = _add_window(fit, history, entry + 1)
        if is_heard and (is_odd or entry % _THINNED == 0):
            _gather(fit, 1 if is_odd else _THINNED)
            is_news |= is_odd
    if not is_news or dot(fit.shown, fit.shown) == 0.0:
        return
    present = fit.smoothing, fit.delay
    if fit.unanswered_for <= _LONGEST and _misfit(fit, present, LEAST_OVERRIDE) > fit.shown_square:
        fit.smoothing, fit.delay, fit.is_found = 0, 0, False
    best, misfit = _best_fit(fit, 1.0)
    slowed, slowed_misfit = _best_fit(fit, LEAST_OVERRIDE)
    if slowed_misfit < _FAR_BETTER * misfit:
        best, misfit = slowed, slowed_misfit
    # An override that changes looks much like a longer lag. So a leap must explain more than it would, or nearly all.
    bar, lag = _CLEARLY * _misfit(fit, present, LEAST_OVERRIDE), _lag_of(present)
    if abs(_lag_of(best) - lag) > _LEAP * lag + 2.0 * SPACING:
        bar = min(bar, max(_CLEARLY * fit.excused, _SURELY * bar))
    is_better = not fit.is_found or misfit < bar
    if is_better and misfit < _EXPLAINED * fit.shown_square:
        (fit.smoothing, fit.delay), fit.is_found = best, True


@kernel
def choose_lag(fit: Fit, history: History, velocity: Floats, moved: Floats, elapsed: float) -> tuple[float, float]:
    """The delay and the smoothing, in s. Call on every tick, with what the history has just recorded."""
    if not fit.is_found:
        sent = elapsed**2 * dot(velocity, velocity)
        missed = sent - 2.0 * elapsed * dot(velocity, moved) + dot(moved, moved)
        fit.is_found = fit.unanswered_for == 0.0 and missed < _PROMPT * sent
        fit.heard_for += fit.is_found * _ENOUGH
    if not fit.is_found or fit.unanswered_for <= _LONGEST:
        fit.unanswered_for = fit.unanswered_for + elapsed if history.quiet_for < _LONGEST else 0.0
    if not fit.is_found and fit.unanswered_for <= _LONGEST:
        return fit.unanswered_for, 0.0
    return fit.delay * SPACING, _SMOOTHINGS[fit.smoothing]
