"""Reading a URDF's elements, and finding what a reader would pass over in them."""

import difflib
from collections.abc import Collection, Iterator
from xml.etree.ElementTree import Element

import pinocchio as pin

from ..errors import DescriptionError, brief, unknown
from .poses import rigid

Vector = tuple[float, ...]
ZERO: Vector = (0.0, 0.0, 0.0)
# Attributes that URDF lacks and exporters write, with the only value at which they change nothing.
_IDLE = {"rpy": "0 0 0", "scale": "1 1 1"}
_PLACING = ("xyz", "rpy", "quat_xyzw")
_MOVING = (*_PLACING, "axis", "origin", "lower", "upper", "soft_lower_limit", "soft_upper_limit")


def numbers(element: Element | None, key: str, default: Vector, owner: str) -> Vector:
    """An attribute of as many finite numbers as `default` has."""
    text = None if element is None else element.get(key)
    if element is None or text is None or not (text.strip() or key in _PLACING):  # exporters leave others blank
        return default
    try:
        values = tuple(float(word) for word in text.split())
    except ValueError:
        values = ()
    if len(values) != len(default) or not all(abs(value) < 1e9 for value in values):
        wanted = "a finite number" if len(default) == 1 else f"{len(default)} finite numbers"
        raise DescriptionError(f"{owner}: <{element.tag} {key}> must be {wanted}, got {brief(text)}")
    return values


def unread_content(element: Element, attributes: Collection[str]) -> Iterator[str]:
    """What an element holds beside these attributes. A name with a prefix belongs to another program."""
    for key, text in element.attrib.items():
        if key not in attributes and ":" not in key and " ".join(text.split()) != _IDLE.get(key):
            yield f"<{element.tag}> has the {unknown('attribute', key, attributes)}"
    inside = [child.tag for child in element if ":" not in child.tag] or (element.text or "").split()
    if inside:
        yield f"<{element.tag}> takes only attributes, but holds {brief(inside[0])}"


def unread_children(element: Element, tags: Collection[str], once: bool = True) -> Iterator[str]:
    """Children that are misspelt `tags`, or that contradict an earlier one. Simulators' own tags look like neither."""
    first: dict[str, list[dict[str, str]]] = {}
    for child in element:
        if child.tag.startswith("xacro:") and element.tag in ("joint", "collision"):
            yield f"the macro call <{child.tag[:80]}> was never expanded"
        elif child.tag not in tags:
            as_long = [tag for tag in tags if abs(len(tag) - len(child.tag)) <= 2]
            if close := difflib.get_close_matches(child.tag.lower(), as_long, n=1, cutoff=0.75):
                yield f"unknown element <{child.tag}>; did you mean <{close[0]}>?"
        elif once:
            content = [each.attrib for each in child.iter()]
            if first.setdefault(child.tag, content) != content:
                yield f"<{child.tag}> is given twice, with different values"


def misplaced(element: Element, tags: Collection[str]) -> Iterator[str]:
    """Places and limits, other than zeros, on the element itself or on a child that is none of the `tags`."""
    for each in (element, *(child for child in element if child.tag not in tags and ":" not in child.tag)):
        for key in _MOVING:
            if each.get(key, "").strip("0. "):
                yield f"<{each.tag[:80]} {key}> is not URDF's, and would be ignored"


def refuse_any(faults: Iterator[str], owner: str) -> None:
    for fault in faults:
        raise DescriptionError(f"{owner}: {fault}")


def read_origin(element: Element, owner: str) -> tuple[Vector, Vector]:
    """The xyz and the rpy of a joint or a shape. A quaternion becomes rpy, as Pinocchio 3 reads nothing else."""
    if element.find("pose") is not None:
        raise DescriptionError(f"{owner}: <pose> is SDF's; a URDF needs <origin>")
    origin = element.find("origin")
    if origin is None:
        return ZERO, ZERO
    refuse_any(unread_content(origin, ("xyz", "rpy", "quat_xyzw")), owner)
    xyz = numbers(origin, "xyz", ZERO, owner)
    if "quat_xyzw" not in origin.attrib:
        return xyz, numbers(origin, "rpy", ZERO, owner)
    if "rpy" in origin.attrib:
        raise DescriptionError(f"{owner}: <origin> has both rpy and quat_xyzw; keep one")
    xyzw = numbers(origin, "quat_xyzw", (*ZERO, 0.0), owner)
    if max(map(abs, xyzw)) < 1e-5 or max(map(abs, xyzw)) > 1e5:
        raise DescriptionError(f"{owner}: <origin quat_xyzw> is no rotation: {brief(origin.get('quat_xyzw'))}")
    return xyz, tuple(pin.rpy.matrixToRpy(rigid(ZERO, xyzw)[:3, :3].copy()).tolist())
