"""What a study hands back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

Row = dict[str, Any]
Progress = Callable[[Sequence[Any]], Iterable[Any]]  # wraps a study's runs, to show how far it is


class Findings(NamedTuple):
    title: str
    summary: list[Row]  # the printed table
    rows: list[Row]  # the CSV file; the first column names the curve that a row belongs to
    x: tuple[str, str]  # the column that is plotted against, and its label
    panels: Mapping[str, tuple[str, float]]  # by column: its label, and the least value that is drawn
    falling: bool = False  # whether x runs from high to low
    plotted: list[Row] | None = None  # if not all rows
