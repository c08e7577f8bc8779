"""Figures as HTML. Whatever comes from a description or a message goes through `escape`."""

import math
from html import escape

import numpy as np

from ..control.feedback import Feedback
from ..model.poses import Matrix
from ..model.robot import Robot
from . import palette, words
from .palette import Colour, css
from .servo_input import ServoInput


def _dot(colour: Colour) -> str:
    return f'<span class="dot" style="background:{css(colour)}"></span>'


def row(label: str, colour: Colour | None, *values: str) -> str:
    """Without a colour, the heading of a table."""
    kind = "row" if len(values) == 1 else "row columns" if colour else "row columns head"
    name = f'<span class="name">{_dot(colour) if colour else ""}{escape(label)}</span>'
    return f'<div class="{kind}">{name}{"".join(f"<b>{value}</b>" for value in values)}</div>'


def live(html: str) -> str:
    """Hidden, unless the tab hears from the viewer."""
    return f'<div class="dls live" hidden>{html}</div>' if html else ""


def note(text: str, colour: Colour) -> str:
    return live(f'<div style="color:{css(colour)}">{escape(text)}</div>' if text else "")


def status(servo: ServoInput, tip: str, now: float) -> str:
    chips = [
        f'<span class="chip" style="color:{css(colour)};background:{css(colour, 0.13)}">{text}</span>'
        for text, colour in words.chips(servo, tip)
    ]
    lines = [f"<div>{escape(line)}</div>" for line in words.explanations(servo, tip, now)]
    return live(f'<div class="status">{"".join(chips + lines)}</div>')


def figures(feedback: Feedback, controlled: np.ndarray, is_lag_measured: bool) -> str:
    """`controlled` has the tip's six axes."""
    rows = [row("", None, "moving", "turning")]
    for label, twist, colour in (
        ("Requested", feedback.requested, palette.REQUESTED),
        ("Achieved", feedback.achieved, palette.ACHIEVED),
        ("Residual", feedback.residual, palette.FAULT),
    ):
        moving = f"{math.hypot(*twist[:3]):.3f} m/s" if controlled[:3].any() else "free"
        turning = f"{math.hypot(*twist[3:]):.2f} rad/s" if controlled[3:].any() else "free"
        rows.append(row(label, colour, moving, turning))
    if math.isfinite(feedback.wrench[0]):
        force, torque = np.linalg.norm(feedback.wrench.reshape(2, 3), axis=1)
        rows.append(row("On the tool", palette.FORCE, f"{force:.1f} N", f"{torque:.2f} N m"))
    rows.append(row("Way to the target", palette.HANDLE, words.target_distance(feedback)))
    pair, distance = " to ".join(feedback.nearest_pair), f"{1e3 * feedback.distance:.0f} mm"
    rows.append(row(pair, palette.NEAREST, distance) if pair else row("Nearest shapes", palette.NEAREST, "none"))
    lag = f"Robot's lag, {'measured' if is_lag_measured else 'as set'}"
    rows.append(row(lag, palette.LAG, f"{1e3 * feedback.robot_lag:.0f} ms"))
    return live("".join(rows))


def joints(robot: Robot, positions: Matrix, limited: tuple[str, ...]) -> str:
    """Each joint as a dot between its limits; one without limits goes round, and a mobile base's x and y have none."""
    rows: list[str] = []
    for name, value, low, high in zip(robot.joint_names, positions, *robot.model.span, strict=False):
        index = len(rows)
        share = (value - low) / (high - low) if high > low else 0.5
        wraps = robot.model.wraps[index]
        share = share % 1.0 if wraps else min(max(share, 0.0), 1.0)
        near = not wraps and abs(share - 0.5) > 0.45
        colour = palette.FAULT if name in limited else palette.WARNING if near else palette.QUIET
        unit = "m" if robot.model.slides[index] else "rad"
        dot = f'<span class="dot" style="left:{100.0 * share:.1f}%;background:{css(colour)}"></span>'
        track = "" if index < robot.model.base_count and not wraps else f'<span class="track">{dot}</span>'
        rows.append(
            f'<div class="row joint"><span class="name">{escape(name)}</span>{track}'
            f"<b>{round(value, 2) + 0.0:.2f} {unit}</b></div>"
        )
    return live("".join(rows))
