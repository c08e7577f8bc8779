"""An MJCF's geoms as a URDF's shapes."""

from xml.etree.ElementTree import Element, SubElement

import numpy as np

from ...errors import DescriptionError, brief, unknown
from ..elements import ZERO
from ..poses import Matrix
from ..writing import add_origin, written
from .document import Document, keyword, owner_of, padded, vector
from .placing import ends_of, pose_of, quaternion

_TYPES = ("sphere", "capsule", "ellipsoid", "cylinder", "box", "mesh", "plane", "hfield", "sdf")
_SHOWN_GROUPS = 3  # MuJoCo's viewer hides the later ones, where collision shapes are usually put
_GREY = (0.5, 0.5, 0.5, 1.0)


def _primitive(geom: Element, kind: str) -> Element:
    x, y, z = padded(geom, "size", ZERO)
    if "fromto" in geom.attrib:
        half = 0.5 * float(np.linalg.norm(np.subtract(*ends_of(geom))))
        y, z = (x, half) if kind in ("box", "ellipsoid") else (half, z)
    needed = {"sphere": (x,), "capsule": (x, y), "cylinder": (x, y)}.get(kind, (x, y, z))
    if min(needed) <= 0.0:
        raise DescriptionError(f"{owner_of(geom)}: a {kind} needs {len(needed)} positive numbers as its size")
    if kind in ("box", "ellipsoid"):
        return Element(kind, size=written(2.0 * np.array(needed)))
    return Element(kind, dict(zip(("radius", "length"), (repr(x), repr(2.0 * y))[: len(needed)], strict=False)))


def _capsule_around(ellipsoid: Element, pose: Matrix) -> tuple[Element, Matrix]:
    sides = np.array(vector(ellipsoid, "size", ZERO))
    _, width, length = np.sort(sides).tolist()
    if length == width:
        return Element("sphere", radius=repr(0.5 * width)), pose
    turn = np.eye(4)
    turn[:3, :3] = np.roll(np.eye(3), int(sides.argmax()) + 1, axis=0)
    return Element("capsule", radius=repr(0.5 * width), length=repr(length - width)), pose @ turn


class Geoms:
    """A shape that cannot be told in a URDF gets a tag that says what it is, and so is refused like a missing mesh."""

    def __init__(self, document: Document) -> None:
        self._document, root = document, document.root
        self._meshes = {mesh.get("name", ""): document.resolved(mesh) for mesh in root.iterfind("asset/mesh")}
        self._materials = {each.get("name"): document.resolved(each) for each in root.iterfind("asset/material")}
        self._paired = {pair.get(key, "") for pair in root.iterfind("contact/pair") for key in ("geom1", "geom2")}
        self.doubts: dict[str, None] = {}

    def _mesh(self, geom: Element, pose: Matrix) -> tuple[Element, Matrix]:
        if (name := geom.get("mesh", "")) not in self._meshes:
            raise DescriptionError(f"{owner_of(geom)}: {unknown('mesh', name, self._meshes)}")
        mesh, shift = self._meshes[name], np.eye(4)
        scale, turn = np.array(vector(mesh, "scale", (1.0, 1.0, 1.0))), quaternion(mesh, "refquat").T
        if not np.allclose(scale[:, None] * turn, turn * scale, rtol=0.0, atol=1e-9 * np.abs(scale).max()):
            return Element("mesh_with_refquat_and_uneven_scale"), pose
        shift[:3, :3], shift[:3, 3] = turn, -scale * (turn @ vector(mesh, "refpos", ZERO))
        if "file" in mesh.attrib:
            return Element("mesh", filename=f"file://{mesh.get('file')}", scale=written(scale)), pose @ shift
        if not (count := len(mesh.get("vertex", "").split()) // 3):
            return Element("mesh_without_a_file"), pose
        points = scale * np.reshape(vector(mesh, "vertex", ZERO * count), (-1, 3))
        shift[:3, 3] += turn @ (0.5 * (points.min(axis=0) + points.max(axis=0)))
        self.doubts["a mesh that is given as vertices counts as the box around them"] = None
        return Element("box", size=written(np.ptp(points, axis=0))), pose @ shift

    def _form(self, geom: Element, kind: str, pose: Matrix) -> tuple[Element, Matrix]:
        if kind == "mesh":
            return self._mesh(geom, pose)
        if kind in ("plane", "hfield", "sdf"):
            return Element(kind), pose
        if geom.get("mesh"):
            self.doubts[f"a {kind} that MuJoCo would fit to a mesh counts as that mesh"] = None
            return self._mesh(geom, pose)
        if kind == "ellipsoid":
            self.doubts["an ellipsoid counts as the capsule around it"] = None
            return _capsule_around(_primitive(geom, kind), pose)
        return _primitive(geom, kind), pose

    def _colour(self, geom: Element) -> tuple[float, ...]:
        own, material = vector(geom, "rgba", _GREY), self._materials.get(geom.get("material"))
        return own if own != _GREY or material is None else vector(material, "rgba", (1.0, 1.0, 1.0, 1.0))

    def add(self, link: Element, geom: Element, frame: Matrix, is_scenery: bool) -> None:
        """Scenery that nothing can touch, such as a goal's marker, is left out: it would get a stand-in."""
        kind = keyword(geom, "type", *_TYPES)
        masks = (vector(geom, key, (1.0,))[0] for key in ("contype", "conaffinity"))
        collides, colour = any(masks) or geom.get("name") in self._paired, self._colour(geom)
        if kind == "plane" and is_scenery:
            if collides:
                self.doubts[f"left out the plane in {brief(link.get('name'))}; set `floor` to keep clear of it"] = None
            return
        is_shown = vector(geom, "group", (0.0,))[0] < _SHOWN_GROUPS and colour[3] > 0.0 and (collides or not is_scenery)
        for tag in ("collision",) * collides + ("visual",) * is_shown:
            form, pose = self._form(geom, kind, frame @ pose_of(self._document, geom))
            shape = SubElement(link, tag)
            add_origin(shape, pose)
            SubElement(shape, "geometry").append(form)
            if tag == "visual":
                SubElement(SubElement(shape, "material", name=written(colour)), "color", rgba=written(colour))
