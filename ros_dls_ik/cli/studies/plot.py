"""Draws a study's curves, on logarithmic axes."""

from pathlib import Path

from matplotlib.figure import Figure

from ..text import printable
from .findings import Findings, Row

# Curves often coincide, so they differ in dashes and width as well as in colour.
_DASHES = ("-", "--", "-.", ":")
_MARKED_UP_TO = 12  # points


def draw(findings: Findings, path: Path) -> None:
    curves: dict[str, list[Row]] = {}
    for row in findings.plotted or findings.rows:
        curves.setdefault(next(iter(row.values())), []).append(row)
    figure = Figure(figsize=(1.5 + 3.6 * len(findings.panels), 3.6), dpi=100, layout="constrained")
    figure.suptitle(printable(findings.title), fontsize=10, parse_math=False)
    x, x_label = findings.x
    for axes, (y, (label, least)) in zip(
        figure.subplots(1, len(findings.panels)), findings.panels.items(), strict=True
    ):
        for index, (name, rows) in enumerate(curves.items()):
            shown = [row for row in rows if row[x] > 0]
            axes.loglog(
                [row[x] for row in shown],
                [max(row[y], least) for row in shown],
                label=name,
                linestyle=_DASHES[index % len(_DASHES)],
                linewidth=max(2.6 - 0.3 * index, 1.2),
                marker="o" if len(rows) <= _MARKED_UP_TO else "",
                markersize=4,
            )
        if any(row[y] < least for rows in curves.values() for row in rows):
            label += f", floored at {least:g}"
        axes.set(xlabel=x_label, ylabel=label)
        axes.xaxis.set_inverted(findings.falling)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="center left", bbox_to_anchor=(1.02, 0.5), frameon=False, fontsize=9)
    figure.savefig(path)
