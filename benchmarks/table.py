"""Prints figures as a Markdown table."""

from collections.abc import Mapping


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if value != value:
        return ""
    return f"{value:.0f}" if abs(value) >= 1000 else f"{round(float(value), 3) + 0:.4g}"


def print_table(columns: Mapping[str, Mapping[str, object]]) -> None:
    rows = dict.fromkeys(row for column in columns.values() for row in column)
    print(f"\n| | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {row} | {' | '.join(_cell(column.get(row, '')) for column in columns.values())} |", flush=True)
