"""The panel's plots, as SVG: one tip's recent past, and the methods side by side."""

import math
from collections import deque
from collections.abc import Mapping
from html import escape

import numpy as np

from ..apps.comparison import Comparison, Run
from ..control.feedback import Feedback
from ..control.settings import Settings
from ..model.poses import Matrix
from . import palette
from .palette import Colour, css
from .readout import live, row

_SPAN = 10.0  # s of history
_HEADROOM = 3.0  # times the fastest damped run; an undamped one leaves any scale
_MOST_POINTS = 120  # of a run's line
_MEANINGS = {
    "adaptive": "damped only below the threshold",
    "fixed": "damped everywhere",
    "truncated": "drops directions below the threshold",
    "pinv": "the pseudoinverse: no damping",
    "jparse": "J-PARSE: fades out weak directions",
}


def _round_up(value: float) -> float:
    decade = 10.0 ** math.floor(math.log10(max(value, 1e-6)))
    return next(step * decade for step in (1, 1.5, 2, 3, 5, 7, 10, 15) if step * decade >= value)


def _line(across: Matrix, up: Matrix, colour: Colour, width: float = 1.5) -> str:
    """Both coordinates are shares of the plot."""
    heights = np.minimum(np.nan_to_num(up, posinf=0.0), 2.0)
    points = " ".join(
        f"{100 * x:.1f},{98 - 96 * y:.1f}" for x, y in zip(across.tolist(), heights.tolist(), strict=True)
    )
    return f'<polyline points="{points}" fill="none" stroke="{css(colour)}" stroke-width="{width}"/>'


def _plot(lines: str, top: str, dashed: str = "") -> str:
    """`dashed` is an SVG path."""
    mark = f'<path d="{dashed}" stroke="#9aa3af" stroke-dasharray="3 3"/>' if dashed else ""
    picture = f'<svg viewBox="0 0 100 100" preserveAspectRatio="none">{mark}{lines}</svg>'
    return f'<div class="plot">{picture}<small>{top}</small></div>'


class History:
    """One tip's figures since its servo was last silent."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, float, float, float]] = deque()

    def add(self, at: float, feedback: Feedback | None) -> None:
        samples = self._samples
        if feedback is None:
            samples.clear()
        elif not samples or at > samples[-1][0]:
            samples.append((at, feedback.sigma_min, feedback.damping, math.hypot(*feedback.residual[:3])))
        while samples and at - samples[0][0] > _SPAN:
            samples.popleft()

    def plots(self, now: float, settings: Settings) -> str:
        if not self._samples:
            return ""
        times, sigma_min, damping, residual = np.array(self._samples).T

        def plot(label: str, unit: str, colour: Colour, values: Matrix, least: float, mark: float = 0.0) -> str:
            top = _round_up(max(least, 1.3 * float(np.nan_to_num(values, posinf=0.0).max())))
            line = _line(1.0 - (now - times) / _SPAN, values / top, colour)
            dashed = f"M0,{98 - 96 * mark / top:.1f}H100" if mark else ""
            return row(label, colour, f"{values[-1]:.3f} {unit}") + _plot(line, f"{top:g}", dashed)

        return live(
            plot("sigma_min", "m", palette.ELLIPSOID, sigma_min, 2.0 * settings.threshold, settings.threshold)
            + plot("Damping in force", "m", palette.DAMPING, damping, max(settings.damping, settings.threshold))
            + plot("Residual, moving", "m/s", palette.FAULT, residual, 0.1)
        )


def _thinned(run: Run, steps: int) -> Run:
    chosen = np.linspace(0, steps - 1, min(steps, _MOST_POINTS)).round().astype(int)
    return Run(*(column[chosen] for column in run))


def side_by_side(comparison: Comparison, played: Mapping[str, int]) -> str:
    """Joint speed beside residual, as sigma_min falls. `played` has the number of steps to show of each method."""
    runs = {method: _thinned(comparison.runs[method], steps) for method, steps in played.items()}
    widest = max(float(run.sigma_min.max()) for run in comparison.runs.values())
    top = _round_up(_HEADROOM * float(comparison.runs["adaptive"].joint_speed.max()))
    dashed = f"M{100 * (1.0 - comparison.threshold / widest):.1f},0V100"
    scale = f'<div class="row scale"><span>{widest:.2g}</span><span>sigma_min</span><span>0</span></div>'

    def plot(title: str, column: str, most: float, label: str) -> str:
        lines = (
            _line(1.0 - run.sigma_min / widest, getattr(run, column) / most, palette.METHODS[method], 2.0)
            for method, run in reversed(runs.items())
        )
        return f"<div>{title}{_plot(''.join(lines), label, dashed)}{scale}</div>"

    table = [row("", None, "top speed", "mean residual")]
    for method, steps in played.items():
        run = comparison.runs[method]
        lost = np.diff(run.times[:steps]) @ run.residual[: steps - 1] / max(run.times[steps - 1], 1e-9)
        table.append(row(method, palette.METHODS[method], f"{run.joint_speed[:steps].max():.1f} rad/s", f"{lost:.0%}"))
        table.append(f'<div class="meaning">{_MEANINGS[method]}</div>')
    return (
        f'<div class="dls comparison"><b>{escape(comparison.tip)}, damping {comparison.damping:g} m, threshold '
        f"{comparison.threshold:g} m</b><br>A simulated copy is asked for {comparison.speed:.2f} m/s straight outward, "
        "under each method alone, without limits. Less residual costs more joint speed."
        f'<div class="pair">{plot("Joint speed", "joint_speed", top, f"{top:g} rad/s")}'
        f"{plot('Residual', 'residual', 1.0, '100% of the request')}</div>{''.join(table)}</div>"
    )
