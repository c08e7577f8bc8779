"""Text for a terminal."""

from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """With control characters spelt out, so that a name from a file cannot steer the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value + 0.0:.4g}" if isinstance(value, float) else printable(str(value))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
