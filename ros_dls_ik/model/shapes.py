"""The shapes that a description gives its links, for collisions or for looks."""

from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from ..errors import DescriptionError, brief
from .collada import metres_per_unit
from .description import Description
from .elements import ZERO, misplaced, numbers, read_origin, refuse_any, unread_children, unread_content
from .packages import find_mesh
from .poses import Matrix, pose_from_rpy

_ATTRIBUTES = {
    "mesh": ("filename", "scale"),
    "box": ("size",),
    "sphere": ("radius",),
    "cylinder": ("radius", "length"),
    "capsule": ("radius", "length"),
}


class Index(NamedTuple):
    """A compound's items, less its `centre`, in a tree of boxes; as the kernel's `Pieces`. It never changes."""

    items: Matrix
    boxes: Matrix
    spans: np.ndarray
    padding: float
    extent: Matrix = np.zeros((3, 3))  # the lowest and the highest corner of the items as given, and their mean

    @property
    def centre(self) -> Matrix:
        return 0.5 * (self.extent[0] + self.extent[1])

    def __deepcopy__(self, memo: dict[int, object]) -> "Index":
        return self


class Shape(NamedTuple):
    """`size` is a box's sides, a radius, a radius and a length along z, or a mesh's scale to metres.

    A "mesh" counts as its hull. A "compound" is the items of its `index`, which are already scaled.
    """

    link: str
    kind: str
    size: tuple[float, ...]
    shape_in_link: Matrix
    mesh: Path | None = None
    rgba: tuple[float, ...] | None = None
    index: Index | None = None  # type: ignore[assignment]
    velocity: tuple[float, ...] | None = None  # m/s in the base's axes; None if it is to be estimated


def _colour(description: Description, element: Element, owner: str) -> tuple[float, ...] | None:
    material = element.find("material")
    if material is None:
        return None
    shared = [m for m in description.element.findall("material") if m.get("name") == material.get("name")]
    colours = [colour for m in (material, *shared) for colour in m.findall("color")]
    try:
        return numbers(colours[0], "rgba", (0.8, 0.8, 0.8, 1.0), owner) if colours else None
    except DescriptionError:  # a bad colour is no reason to lose the shape
        return None


def _read_form(element: Element, owner: str) -> tuple[str, Element]:
    """The kind of the one shape in a `collision` or `visual`, and its element."""
    refuse_any(unread_children(element, ("origin", "geometry")), owner)
    refuse_any(misplaced(element, ("origin",)), owner)
    # Drake puts a prefix on its capsule, and on hints that are no shapes.
    forms = [form for form in element.findall("geometry[1]/*") if form.tag != "drake:declare_convex"]
    if not forms:
        raise DescriptionError(f"{owner}: <{element.tag}> has no geometry")
    if len(forms) > 1:
        raise DescriptionError(f"{owner}: <geometry> takes one shape, but also holds <{forms[1].tag[:80]}>")
    kind = forms[0].tag.rpartition(":")[2]
    if kind not in _ATTRIBUTES:
        raise DescriptionError(f"{owner}: shape {brief(kind)} is not supported")
    refuse_any(unread_content(forms[0], (*_ATTRIBUTES[kind], "name")), owner)
    return kind, forms[0]


def _read_shape(description: Description, link: str, element: Element) -> Shape:
    owner, mesh = f"link {brief(link)}", None
    kind, form = _read_form(element, owner)
    if kind == "mesh":
        mesh = find_mesh(form.get("filename", ""), description.folder)
        if mesh is None:
            raise DescriptionError(f"{owner}: mesh {brief(form.get('filename', ''))} not found")
        unit = metres_per_unit(mesh, owner)
        size = tuple(unit * factor for factor in numbers(form, "scale", (1.0, 1.0, 1.0), owner))
    elif kind == "box":
        size = numbers(form, "size", ZERO, owner)
    else:
        size = tuple(numbers(form, key, (0.0,), owner)[0] for key in _ATTRIBUTES[kind])
    is_flat = (0.0 in size) if kind == "mesh" else (min(size) <= 0.0 and any(size))  # a negative scale is a mirror
    is_blank = kind != "mesh" and not all(form.get(key, "").strip() for key in _ATTRIBUTES[kind])
    if is_flat or is_blank:
        raise DescriptionError(f"{owner}: its {kind} has no size")
    pose = pose_from_rpy(*read_origin(element, owner))
    return Shape(link, kind, size, pose, mesh, _colour(description, element, owner))


def _merge_capsules(shapes: list[Shape]) -> list[Shape]:
    """URDF has no capsule, so people cap a cylinder with two spheres. As one shape it is far cheaper."""
    merged = dict(enumerate(shapes))
    for index, shape in enumerate(shapes):
        if shape.kind == "cylinder":
            centre, half = shape.shape_in_link[:3, 3], 0.5 * shape.size[1] * shape.shape_in_link[:3, 2]
            caps = [
                [
                    other
                    for other, sphere in merged.items()
                    if sphere.kind == "sphere"
                    and sphere.size[0] == shape.size[0]
                    and np.linalg.norm(sphere.shape_in_link[:3, 3] - end) < 1e-4
                ]
                for end in (centre + half, centre - half)
            ]
            if all(caps) and caps[0][0] != caps[1][0]:
                del merged[caps[0][0]], merged[caps[1][0]]
                merged[index] = shape._replace(kind="capsule")
    return list(merged.values())


def read_shapes(description: Description, tag: str) -> tuple[list[Shape], dict[str, str]]:
    """Every link's `collision` or `visual` shapes, and by link the reason why one could not be read."""
    shapes, problems = [], {}
    for link, link_element in description.links.items():
        found = []
        for fault in unread_children(link_element, (tag,), once=False):
            problems[link] = f"link {brief(link)}: {fault}"
        for element in link_element.findall(tag):
            try:
                found.append(_read_shape(description, link, element))
            except DescriptionError as error:
                problems[link] = str(error)
        shapes += _merge_capsules([shape for shape in found if any(shape.size)])  # makers give frames a box of 0 0 0
    return shapes, problems
