"""The panel's figures as HTML. Whatever comes from a description or a message goes through `escape`."""

import math
from collections import deque
from html import escape

import numpy as np

from ..control.feedback import Feedback
from ..control.status import Status
from ..model.poses import Matrix
from ..model.robot import Robot
from . import palette
from .palette import Colour

SPAN = 10.0  # s that the plots show

WORDS = {  # the gravest first
    Status.NOT_FOLLOWING: ("The joints do not follow", palette.FAULT),
    Status.STALE_STATE: ("No joint states", palette.FAULT),
    Status.BAD_INPUT: ("Bad input", palette.FAULT),
    Status.UNPROTECTED: ("Unprotected: collision shapes are missing", palette.FAULT),
    Status.PAUSED: ("Paused", palette.WARNING),
    Status.OVERLOADED: ("Slowed: the computer cannot keep up", palette.WARNING),
    Status.BLOCKED: ("Blocked", palette.WARNING),
    Status.COLLISION: ("Avoiding a collision", palette.NEAREST),
    Status.WORKSPACE_LIMIT: ("At the edge of its box or tilt", palette.WARNING),
    Status.DAMPED: ("Near a singularity", palette.DAMPING),
    Status.JOINT_LIMIT: ("At a joint limit", palette.WARNING),
    Status.SPEED_LIMIT: ("Speed limit", palette.QUIET),
    Status.ACCELERATION_LIMIT: ("Acceleration limit", palette.QUIET),
    Status.REACHED: ("Target reached", palette.ACHIEVED),
    Status.IDLE: ("Idle", palette.QUIET),
}

STYLE = """<style>
.dls {padding: 0 12px 8px; font-size: 12px; line-height: 1.45; font-variant-numeric: tabular-nums; color: #39414d}
.dls .row {display: flex; align-items: center; justify-content: space-between; gap: 8px; white-space: nowrap}
.dls .name {overflow: hidden; text-overflow: ellipsis}
.dls .joint .name {width: 36%; flex: none}
.dls .joint b {width: 60px; flex: none; text-align: right; font-weight: 400}
.dls .status {height: 48px; overflow: hidden; margin-bottom: 2px}
.dls .chip {display: inline-block; padding: 1px 8px; margin: 0 4px 4px 0; border-radius: 10px; font-weight: 600}
.dls .dot {display: inline-block; width: 8px; height: 8px; margin-right: 6px; border-radius: 4px}
.dls .track {position: relative; flex: 1; height: 4px; border-radius: 2px; background: #e3e7ec}
.dls .track .dot {position: absolute; top: -2px; margin-left: -4px}
.dls .plot {position: relative; margin: 1px 0 6px}
.dls .plot svg {display: block; width: 100%; height: 46px; border-radius: 4px; background: #f4f6f9}
.dls .plot small {position: absolute; top: 0; left: 4px; font-size: 10px; color: #7c8694}
</style>"""


def _css(colour: Colour, alpha: float = 1.0) -> str:
    return f"rgba({colour[0]},{colour[1]},{colour[2]},{alpha})"


def _row(label: str, value: str, colour: Colour) -> str:
    dot = f'<span class="dot" style="background:{_css(colour)}"></span>'
    return f'<div class="row"><span class="name">{dot}{escape(label)}</span><b>{value}</b></div>'


def note(text: str, colour: Colour = palette.QUIET) -> str:
    return f'<div class="dls" style="color:{_css(colour)}">{escape(text)}</div>' if text else ""


def status(feedback: Feedback | None) -> str:
    if feedback is None:
        chips = [("The servo is silent", palette.FAULT)]
    else:
        chips = [words for flag, words in WORDS.items() if flag in feedback.status] or [("Following", palette.ACHIEVED)]
    spans = (f'<span class="chip" style="color:{_css(c)};background:{_css(c, 0.13)}">{w}</span>' for w, c in chips)
    rows = f'<div class="status">{"".join(spans)}</div>'
    if feedback is not None:
        rows += _row("Requested speed", f"{math.hypot(*feedback.requested[:3]):.3f} m/s", palette.REQUESTED)
        rows += _row("Achieved speed", f"{math.hypot(*feedback.achieved[:3]):.3f} m/s", palette.ACHIEVED)
        pair, distance = " to ".join(feedback.nearest_pair), f"{1e3 * feedback.distance:.0f} mm"
        rows += _row(pair, distance, palette.NEAREST) if pair else _row("Nearest pair", "none", palette.NEAREST)
    return f'<div class="dls">{rows}</div>'


def _plot(label: str, unit: str, colour: Colour, ages: Matrix, values: Matrix, least: float, mark: float = 0.0) -> str:
    """The scale runs from zero to at least `least`; `mark` gets a dashed line."""
    values = np.nan_to_num(values, posinf=0.0)
    highest = max(least, 1.3 * float(values.max()), 1e-6)
    decade = 10.0 ** math.floor(math.log10(highest))
    top = next(step * decade for step in (1, 1.5, 2, 3, 5, 7, 10, 15) if step * decade >= highest)
    xs, ys = (300.0 * (1.0 - ages / SPAN)).tolist(), (45.0 - 44.0 * values / top).tolist()
    line = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
    dashed = f'<path d="M0,{45.0 - 44.0 * mark / top:.1f}H300" stroke="#9aa3af" stroke-dasharray="3 3"/>'
    return (
        f"{_row(label, f'{values[-1]:.4f} {unit}', colour)}"
        f'<div class="plot"><svg viewBox="0 0 300 46" preserveAspectRatio="none">{dashed if mark else ""}'
        f'<polygon points="{xs[0]:.1f},46 {line} {xs[-1]:.1f},46" fill="{_css(colour, 0.12)}"/>'
        f'<polyline points="{line}" fill="none" stroke="{_css(colour)}" stroke-width="1.5"/>'
        f"</svg><small>{top:g}</small></div>"
    )


class History:
    """One tip's recent figures."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, float, float, float]] = deque()

    def add(self, now: float, feedback: Feedback | None) -> None:
        if feedback is not None:
            self._samples.append((now, feedback.sigma_min, feedback.damping, feedback.residual_norm))
        while self._samples and now - self._samples[0][0] > SPAN:
            self._samples.popleft()

    def plots(self, now: float, threshold: float, most_damping: float) -> str:
        if not self._samples:
            return ""
        times, sigma_min, damping, residual = np.array(self._samples).T
        ages = now - times
        return (
            '<div class="dls">'
            + _plot("sigma_min", "m", palette.ELLIPSOID, ages, sigma_min, 2.0 * threshold, threshold)
            + _plot("Damping in force", "m", palette.DAMPING, ages, damping, max(most_damping, threshold))
            + _plot("Residual", "m/s", palette.FAULT, ages, residual, 0.1)
            + "</div>"
        )


def joints(robot: Robot, positions: Matrix, limited: tuple[str, ...]) -> str:
    """Each joint as a dot between its limits; one without limits goes round."""
    rows: list[str] = []
    for name, value, low, high in zip(robot.joint_names, positions, *robot.model.span, strict=False):
        index = len(rows)
        share = (value - low) / (high - low) if high > low else 0.5
        wraps = robot.model.wraps[index]
        share = share % 1.0 if wraps else min(max(share, 0.0), 1.0)
        near = not wraps and abs(share - 0.5) > 0.45
        colour = palette.FAULT if name in limited else palette.WARNING if near else palette.QUIET
        unit = "m" if robot.model.slides[index] else "rad"
        rows.append(
            f'<div class="row joint"><span class="name">{escape(name)}</span><span class="track">'
            f'<span class="dot" style="left:{100.0 * share:.1f}%;background:{_css(colour)}"></span></span>'
            f"<b>{round(value, 2) + 0.0:.2f} {unit}</b></div>"
        )
    return f'<div class="dls">{"".join(rows)}</div>'
