"""The unit of a COLLADA mesh. RViz applies it, and coal does not. Both ignore `<up_axis>`."""

import io
import json
import math
from pathlib import Path
from xml.etree.ElementTree import ParseError, iterparse

from ..errors import DescriptionError, brief
from .files import without_declaration


def _unit_text(text: str) -> str:
    """Of the whole file; its parts may have assets of their own, which no reader applies."""
    path: list[str] = []
    for event, element in iterparse(io.StringIO(without_declaration(text).lstrip()), ("start", "end")):
        if event == "start":
            path.append(element.tag.rpartition("}")[2])
            if path[1:] == ["asset", "unit"]:
                return element.get("meter", "1")
        elif path.pop() == "asset" and len(path) == 1:
            break
    return "1"


def metres_per_unit(mesh: Path, owner: str) -> float:
    """1 for the other formats, which have no unit."""
    if mesh.suffix.lower() != ".dae":
        return 1.0
    try:
        data = mesh.read_bytes()
        text = _unit_text(data.decode(json.detect_encoding(data), "replace"))
        unit = float(text.replace(",", "."))  # some exporters follow the locale, and RViz reads that
    except (OSError, ParseError, ValueError) as error:
        raise DescriptionError(f"{owner}: cannot read the <unit> of mesh {brief(str(mesh))}: {error}") from None
    if not 0.0 < unit < math.inf:
        raise DescriptionError(f"{owner}: mesh {brief(str(mesh))} has a <unit> of {unit:g} m")
    return unit
