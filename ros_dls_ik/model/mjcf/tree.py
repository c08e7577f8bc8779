"""An MJCF's bodies, joints and sites as a URDF's links and joints."""

import math
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import pinocchio as pin

from ...errors import DescriptionError, brief
from ..elements import ZERO
from ..poses import Matrix, pose_from_rpy
from ..writing import add_joint, written
from .document import Document, keyword, owner_of, vector
from .geoms import Geoms
from .placing import pose_of, unit

_COORDINATES = {"hinge": 1, "slide": 1, "ball": 4, "free": 7}  # in MuJoCo's qpos


class Part(NamedTuple):
    """Something in a body, with its class applied and the `<frame>`s around it multiplied out."""

    element: Element
    source: Element
    frame: Matrix
    child_class: str


class Body(NamedTuple):
    part: Part
    joints: list[Part]
    geoms: list[Part]
    sites: list[Part]
    bodies: "list[Body]"

    def walk(self) -> "Iterator[Body]":
        """Itself and all below it, in MuJoCo's order."""
        yield self
        for body in self.bodies:
            yield from body.walk()

    @property
    def is_loose(self) -> bool:
        return self.part.element.get("mocap") == "true" or any(_type_of(joint) == "free" for joint in self.joints)

    @property
    def is_mechanism(self) -> bool:
        return any(_COORDINATES[_type_of(joint)] == 1 for body in self.walk() for joint in body.joints)


def _type_of(joint: Part) -> str:
    return "free" if joint.element.tag == "freejoint" else keyword(joint.element, "type", *_COORDINATES)


def _parts(document: Document, parent: Element, frame: Matrix, child_class: str) -> Iterator[Part]:
    for source in document.children(parent):
        inner_class = source.get("childclass", child_class)
        element = document.resolved(source, inner_class)
        if source.tag == "frame":
            yield from _parts(document, source, frame @ pose_of(document, element), inner_class)
        else:
            yield Part(element, source, frame, inner_class)


def _read_body(document: Document, part: Part) -> Body:
    parts = list(_parts(document, part.source, np.eye(4), part.child_class))
    joints, geoms, sites, bodies = (
        [each for each in parts if each.element.tag.endswith(tag)] for tag in ("joint", "geom", "site", "body")
    )
    return Body(part, joints, geoms, sites, [_read_body(document, body) for body in bodies])


class Tree:
    """Writes into `robot`. Bodies and sites become links, under their own names where they can.

    `links` has the link of each ("body" or "site", name). `references` has each hinge's and slide's `ref`, and
    `addresses` its place in qpos. `pivots` are links made up to hold a joint that is not at its body's origin.
    `names` has those of all bodies and of all sites, even if they are left out.
    """

    def __init__(self, document: Document, robot: Element) -> None:
        self._document, self._robot, self._geoms = document, robot, Geoms(document)
        everything = Element("worldbody")
        everything.extend(document.root.iterfind("worldbody/*"))
        world = _read_body(document, Part(Element("body", name="world"), everything, np.eye(4), "main"))
        if world.joints:
            raise DescriptionError(f"{owner_of(world.joints[0].element)} is in <worldbody>, which cannot move")
        self.doubts: list[str] = []
        self._name_all(world)
        self.joints: dict[str, Element] = {}
        self.references: dict[str, float] = {}
        self.links: dict[tuple[str, str], str] = {}
        self.pivots: list[str] = []
        self._add_body(self._without_loose_parts(world), "")
        self.doubts += self._geoms.doubts

    def _name_all(self, world: Body) -> None:
        bodies = list(world.walk())
        sites, joints = ([part for body in bodies for part in getattr(body, kind)] for kind in ("sites", "joints"))
        named = {"site": sites, "body": [body.part for body in bodies]}
        self.names = {kind: {part.element.get("name", "") for part in parts} for kind, parts in named.items()}
        self._taken = {part.element.get("name") for part in (*sites, *joints, *(body.part for body in bodies))}
        for kind, parts in (("body", [body.part for body in bodies]), ("joint", joints)):
            for number, part in enumerate(parts):
                part.element.set("name", part.element.get("name") or self._unused(f"{kind}{number}"))
        starts = np.cumsum([0, *(_COORDINATES[_type_of(joint)] for joint in joints)]).tolist()
        self.addresses = {joint.element.attrib["name"]: start for joint, start in zip(joints, starts, strict=False)}

    def _unused(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _without_loose_parts(self, world: Body) -> Body:
        """No joint state tells where a loose object is, nor where the scenery is for a robot that is loose itself."""
        is_fixed = any(body.is_mechanism and not body.is_loose for body in world.bodies)
        kept = [body for body in world.bodies if (not body.is_loose if is_fixed else body.is_mechanism)]
        names = [brief(body.part.element.get("name")) for body in world.bodies if not any(body is k for k in kept)]
        if names := names + ["the world's geoms"] * (bool(world.geoms) and not is_fixed):
            self.doubts.append(f"left out what has no known place beside the robot: {', '.join(names[:10])}")
        return world._replace(bodies=kept, geoms=world.geoms if is_fixed else [])

    def _join(self, parent: str, child: str, pose: Matrix, name: str = "", kind: str = "fixed") -> Element:
        return add_joint(self._robot, name or self._unused(f"{child}_fixed"), kind, parent, child, pose)

    def _range(self, joint: Element, unit_size: float) -> tuple[float, float]:
        limited, (lower, upper) = keyword(joint, "limited", "auto", "true", "false"), vector(joint, "range", (0.0, 0.0))
        if limited == "auto" and (lower or upper) and not self._document.infers_limits:
            raise DescriptionError(f"{owner_of(joint)} has a range but no `limited`, and autolimits is false")
        if limited == "false" or (limited == "auto" and lower == upper):
            return -math.inf, math.inf
        return unit_size * lower, unit_size * upper

    def _add_joint(self, part: Part, parent: str, child: str, pose: Matrix) -> None:
        """`pose` has the body's axes at the joint's anchor, where the joint stands at its `ref`."""
        element, kind, name = part.element, _type_of(part), part.element.attrib["name"]
        if _COORDINATES[kind] > 1:
            self._join(parent, child, pose, name, "floating")
            return
        unit_size = self._document.radians if kind == "hinge" else 1.0
        axis = part.frame[:3, :3] @ unit(vector(element, "axis", (0.0, 0.0, 1.0)), element, "axis")
        reference = self.references[name] = unit_size * vector(element, "ref", (0.0,))[0]
        motion = np.r_[ZERO, axis] if kind == "hinge" else np.r_[axis, ZERO]
        lower, upper = self._range(element, unit_size)
        urdf_kind = "prismatic" if kind == "slide" else "revolute" if math.isfinite(lower) else "continuous"
        at_zero = pose @ pin.exp6(-reference * motion).homogeneous
        joint = self.joints[name] = self._join(parent, child, at_zero, name, urdf_kind)
        SubElement(joint, "axis", xyz=written(axis))
        if urdf_kind != "continuous":  # URDF asks for a speed and an effort; 0 is "not known"
            SubElement(joint, "limit", lower=repr(lower), upper=repr(upper), velocity="0", effort="0")

    def _link_of(self, body: Body) -> str:
        """A site keeps a name that both have, as a tip is usually a site."""
        name = link = body.part.element.attrib["name"]
        if name in self.names["site"]:
            link = self._unused(f"{name}_body")
            self.doubts.append(f"a site and a body are both named {brief(name)}; the body is called {brief(link)} here")
        self.links["body", name] = link
        return link

    def _add_body(self, body: Body, parent: str, is_scenery: bool = True) -> None:
        name, pose = self._link_of(body), body.part.frame @ pose_of(self._document, body.part.element)
        is_scenery = not parent or (is_scenery and not body.is_mechanism)
        for number, joint in enumerate(body.joints, start=1):
            anchor = (joint.frame @ (*vector(joint.element, "pos", ZERO), 1.0))[:3] * (_type_of(joint) == "hinge")
            child = name
            if anchor.any() or number < len(body.joints):
                child = self._unused(f"{joint.element.get('name')}_pivot")
                self.pivots.append(SubElement(self._robot, "link", name=child).attrib["name"])
            self._add_joint(joint, parent, child, pose @ pose_from_rpy(anchor))
            parent, pose = child, pose_from_rpy(-anchor)
        link = SubElement(self._robot, "link", name=name)
        if parent and not (body.joints and parent == name):
            self._join(parent, name, pose)
        for geom in body.geoms:
            self._geoms.add(link, geom.element, geom.frame, is_scenery)
        for site in body.sites:
            if site_name := site.element.get("name"):
                self.links["site", site_name] = SubElement(self._robot, "link", name=site_name).attrib["name"]
                self._join(name, site_name, site.frame @ pose_of(self._document, site.element))
        for child_body in body.bodies:
            self._add_body(child_body, name, is_scenery)
