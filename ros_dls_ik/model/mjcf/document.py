"""An MJCF as one tree: its includes in place, its compiler's settings, and its default classes."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from ...errors import DescriptionError, brief, unknown
from ..elements import Vector, numbers
from ..files import MAX_BYTES, parse_xml, read_text

_DEEPEST = 250  # levels of elements
_MOST_INCLUDES = 200
_SECTIONS = """compiler option size statistic visual default extension asset worldbody deformable contact tendon
    equality actuator sensor custom keyframe"""
_TURNS = ("quat", "axisangle", "xyaxes", "zaxis", "euler")
_PLACE = f"name pos {' '.join(_TURNS)}"
# All that MuJoCo allows where a slip would change the kinematics or a shape. Most are about forces or looks.
_ATTRIBUTES = {
    "compiler": """alignfree angle assetdir autolimits balanceinertia boundinertia boundmass conflict convexhull
        coordinate discardvisual eulerseq exactmeshinertia fitaabb fusestatic inertiafromgeom inertiagrouprange meshdir
        passthrough savecanonical savecompiled saveinertial settotalmass strippath texturedir usethread""",
    "body": f"{_PLACE} childclass fuse gravcomp mocap simple sleep user",
    "frame": f"{_PLACE} childclass",
    "joint": """name class type pos axis range limited ref actuatorfrclimited actuatorfrcrange actuatorgravcomp armature
        damping frictionloss group margin solimpfriction solimplimit solreffriction solreflimit springdamper springref
        springyield stiffness user""",
    "freejoint": "name align group",
    "geom": f"""{_PLACE} class type size fromto mesh hfield contype conaffinity group material rgba adhesion castshadow
        condim density fitscale fluidcoef fluidshape friction gap margin mass priority shellinertia solimp solmix solref
        surfacevel user""",
    "site": f"{_PLACE} class type size fromto group material mesh rgba user",
    "mesh": """name class file scale refpos refquat vertex builtin content_type face facetexcoord inertia material
        maxhullvert normal params smoothnormal texcoord""",
}
_IN_A_BODY = ("body", "frame", "joint", "freejoint", "geom", "site", "inertial", "camera", "light", "plugin")
_UNEXPANDED = ("attach", "replicate", "composite", "flexcomp")
_SAVE = "let MuJoCo compile the model, and save it as XML"


def owner_of(element: Element) -> str:
    name = element.get("name")
    return f"{element.tag} {brief(name)}" if name else f"a <{element.tag}>"


def keyword(element: Element, key: str, *choices: str) -> str:
    """The first choice is the default."""
    value = element.get(key, choices[0])
    if value not in choices:
        raise DescriptionError(f"{owner_of(element)}: {unknown(key, value, choices)}")
    return value


def vector(element: Element, key: str, default: Vector) -> Vector:
    return numbers(element, key, default, owner_of(element))


def padded(element: Element, key: str, default: Vector) -> Vector:
    """For an attribute that may leave out its last numbers."""
    count = min(len(element.get(key, "").split()), len(default))
    return (*vector(element, key, default[:count]), *default[count:])


def _overlay(below: dict[str, str], element: Element) -> dict[str, str]:
    """An element's attributes over those of its class."""
    if element.tag in _ATTRIBUTES:
        known = _ATTRIBUTES[element.tag].split()
        for key in sorted(element.attrib.keys() - known):
            raise DescriptionError(f"{owner_of(element)}: {unknown('attribute', key, known)}")
    if len(turns := [key for key in _TURNS if key in element.attrib]) > 1:
        raise DescriptionError(f"{owner_of(element)} has both {turns[0]} and {turns[1]}; keep one")
    if turns:
        below = {key: value for key, value in below.items() if key not in _TURNS}
    merged = below | element.attrib
    if "size" in below and (given := element.get("size", "").split()):
        merged["size"] = " ".join(given + below["size"].split()[len(given) :])
    return merged


class Document:
    """`folder` is that of the main file. Text that has none may include nothing, as it may come from the network."""

    def __init__(self, root: Element, origin: str, folder: Path | None) -> None:
        self.root, self._origin, self.folder = root, origin, folder
        self._included: set[Path] = set()
        self._came_from: dict[Element, Path] = {}  # the folder of each element that was included
        root[:] = list(self._expand(root, folder, 0))
        for section in root:
            if section.tag not in _SECTIONS.split():
                raise DescriptionError(f"{origin}: {unknown('MJCF section', section.tag, _SECTIONS.split())}")
        self._read_compiler()
        self._classes: dict[str, dict[str, dict[str, str]]] = {"main": {}}
        for top in root.findall("default"):
            self._read_class(top, "main", self._classes["main"])
        for asset in root.iterfind("asset/*[@file]"):
            asset.attrib.setdefault("name", Path(asset.attrib["file"].replace("\\", "/")).stem)
            asset.set("file", self._locate(asset))

    def _expand(self, parent: Element, folder: Path | None, depth: int) -> Iterator[Element]:
        if depth > _DEEPEST:
            raise DescriptionError(f"{self._origin} is nested more than {_DEEPEST} deep")
        for child in parent:
            if child.tag == "include":
                path = self._include(child.get("file", ""), folder)
                yield from self._expand(parse_xml(read_text(path), brief(str(path))), path.parent, depth + 1)
                continue
            if folder is not None:
                self._came_from[child] = folder
            child[:] = list(self._expand(child, folder, depth + 1))
            yield child

    def _include(self, file: str, folder: Path | None) -> Path:
        """As in MuJoCo: beside the main file, or else beside the one that includes it; and only once."""
        if self.folder is None or folder is None:
            raise DescriptionError(f"{self._origin} has an <include>, which is followed only from a file")
        places = [Path(os.path.abspath(each / file.replace("\\", "/"))) for each in (self.folder, folder)]
        path = next(filter(os.path.isfile, places), places[0])
        if path in self._included:
            raise DescriptionError(f"{self._origin} includes {brief(file)} twice")
        if len(self._included) == _MOST_INCLUDES:
            raise DescriptionError(f"{self._origin} includes more than {_MOST_INCLUDES} files")
        self._included.add(path)
        if sum(map(os.path.getsize, filter(os.path.isfile, self._included))) > MAX_BYTES:
            raise DescriptionError(f"{self._origin} includes more than 16 MB")
        return path

    def _read_compiler(self) -> None:
        compiler = self._compiler = Element("compiler")
        for each in self.root.findall("compiler"):
            if "assetdir" in each.attrib:
                compiler.attrib |= dict.fromkeys(("meshdir", "texturedir"), each.attrib["assetdir"])
            compiler.attrib = _overlay(compiler.attrib, each)
        self.radians = math.pi / 180.0 if keyword(compiler, "angle", "degree", "radian") == "degree" else 1.0  # a unit
        self.infers_limits = keyword(compiler, "autolimits", "true", "false") == "true"
        self.euler_axes = compiler.get("eulerseq", "xyz")
        if len(self.euler_axes) != 3 or self.euler_axes.strip("xyzXYZ"):
            raise DescriptionError(f"<compiler eulerseq> must be three of xyzXYZ, got {brief(self.euler_axes)}")
        for key, value in (("coordinate", "global"), ("alignfree", "true")):
            if compiler.get(key) == value:
                raise DescriptionError(f'{self._origin}: <compiler {key}="{value}"> is not supported; {_SAVE}')

    def _read_class(self, element: Element, name: str, inherited: dict[str, dict[str, str]]) -> None:
        own = self._classes[name] = dict(inherited)
        for child in element:
            if child.tag != "default":
                own[child.tag] = _overlay(own.get(child.tag, {}), child)
        for child in element.findall("default"):
            if (inner := child.get("class", "main")) in self._classes:
                raise DescriptionError(f"{self._origin}: two default classes are named {brief(inner)}")
            self._read_class(child, inner, own)

    def _locate(self, asset: Element) -> str:
        file = asset.attrib["file"].replace("\\", "/")
        if keyword(self._compiler, "strippath", "false", "true") == "true":
            file = file.rpartition("/")[2]
        inside = self._compiler.get("texturedir" if asset.tag == "texture" else "meshdir", "").replace("\\", "/")
        places = [Path(self.folder or "", inside, file), Path(self._came_from.get(asset, ""), file)]
        return os.path.abspath(next(filter(os.path.isfile, places), places[0]))

    def resolved(self, element: Element, child_class: str = "main", tag: str = "") -> Element:
        """The element with what its class says of that `tag`, by default its own."""
        name = element.get("class", child_class)
        if name not in self._classes:
            raise DescriptionError(f"{owner_of(element)}: {unknown('class', name, self._classes)}")
        below = self._classes[name].get(tag or element.tag, {})
        return Element(element.tag, below | element.attrib if tag else _overlay(below, element))

    def children(self, body: Element) -> Iterator[Element]:
        """Of a body or a frame."""
        for child in body:
            if child.tag in _UNEXPANDED:
                raise DescriptionError(f"{owner_of(body)}: <{child.tag}> is not supported; {_SAVE}")
            if child.tag not in _IN_A_BODY:
                raise DescriptionError(f"{owner_of(body)}: {unknown('element', child.tag, _IN_A_BODY)}")
            yield child
