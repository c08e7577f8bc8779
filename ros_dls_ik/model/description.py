"""A URDF's links and joints, checked so that every refusal names its cause. Pinocchio's own does not."""

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from ..errors import DescriptionError, brief, unknown
from .control_tags import read_command_bounds
from .elements import ZERO, misplaced, numbers, read_origin, refuse_any, unread_children, unread_content
from .files import parse_xml, without_declaration
from .macros import is_xacro, macro_tags, read_expanded
from .mjcf.translation import translate
from .notes import Unread, is_translated, read_notes

MAX_JOINTS = 1000
_MOST_MOVABLE = 200  # Pinocchio takes 64 bytes times the cube of their number: 512 MB
MOVABLE = ("revolute", "continuous", "prismatic")
_TYPES = (*MOVABLE, "fixed", "floating", "planar")
# The elements of a joint that hold limits, and their attributes that are read.
_LIMITS = {
    "limit": ("lower", "upper", "velocity", "acceleration", "deceleration", "jerk"),
    "safety_controller": ("soft_lower_limit", "soft_upper_limit"),
    "position_based_velocity_limits": ("deceleration_limit", "velocity_offset"),  # Franka's
}
# The elements of a movable joint, and all their attributes. Those that are not read are about forces and motors.
_ATTRIBUTES = _LIMITS | {
    "axis": ("xyz",),
    "mimic": ("joint", "multiplier", "offset"),
    "limit": (*_LIMITS["limit"], "effort", "command_effort", "current", "gear_velocity", "k_velocity"),
    "safety_controller": (*_LIMITS["safety_controller"], "k_position", "k_velocity"),
}
_VERSIONS = ("1.0", "1.1", "1.2")
_LOOPS = ("loop_joint", "loop", "constraint", "drake:ball_constraint")  # what extensions of URDF close a loop with


class Coupling(NamedTuple):
    """position = multiplier * leader's position + offset; a joint that mimics none is its own leader."""

    leader: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Joint:
    name: str
    type: str
    parent: str
    child: str
    xyz: tuple[float, ...]
    rpy: tuple[float, ...]
    axis: tuple[float, ...]
    limits: dict[str, float]  # those of `_LIMITS` that are given
    mimics: Coupling | None


def _read_limits(joint: Element, tag: str, owner: str) -> dict[str, float]:
    limits, element = {}, joint.find(tag)
    for attribute, text in {} if element is None else element.attrib.items():
        key = attribute.rpartition(":")[2]  # Drake writes drake:acceleration
        if key in _LIMITS[tag]:
            try:
                limits[key] = float(text)
            except ValueError:
                limits[key] = math.nan
            if math.isnan(limits[key]):
                raise DescriptionError(f"{owner}: <{tag} {attribute}> must be a number, got {brief(text)}")
    return limits


def _unread_in_joint(element: Element) -> Iterator[str]:
    yield from unread_children(element, _ATTRIBUTES)
    for child in element:
        if child.tag in _ATTRIBUTES:
            yield from unread_content(child, _ATTRIBUTES[child.tag])
    yield from misplaced(element, ("origin", *_ATTRIBUTES))


def _read_joint(element: Element, links: Mapping[str, Element]) -> Joint:
    name, kind = element.get("name", ""), element.get("type", "")
    owner = f"joint {brief(name)}"
    if kind not in _TYPES:
        raise DescriptionError(f"{owner}: {unknown('type', kind, _TYPES)}")
    ends = []
    for tag in ("parent", "child"):
        end = element.find(tag)
        link = None if end is None else end.get("link")
        if link is None:
            raise DescriptionError(f"{owner} has no <{tag} link=...>")
        if link not in links:
            raise DescriptionError(f"{owner}: {unknown(tag + ' link', link, links)}")
        ends.append(link)
    refuse_any(unread_children(element, ("parent", "child", "origin")), owner)
    mimic, (xyz, rpy) = element.find("mimic"), read_origin(element, owner)
    if kind not in MOVABLE:
        refuse_any(misplaced(element, ("origin", *_ATTRIBUTES)), owner)
        return Joint(name, kind, ends[0], ends[1], xyz, rpy, ZERO, {}, None)
    axis = numbers(element.find("axis"), "xyz", (1.0, 0.0, 0.0), owner)
    size = math.hypot(*axis)
    if size < 1e-9:
        raise DescriptionError(f"{owner} has an axis of zero length")
    mimics = None
    if mimic is not None:
        gear = (*numbers(mimic, "multiplier", (1.0,), owner), *numbers(mimic, "offset", (0.0,), owner))
        mimics = Coupling(mimic.get("joint", ""), *gear)
    limits = {key: value for tag in _LIMITS for key, value in _read_limits(element, tag, owner).items()}
    return Joint(name, kind, ends[0], ends[1], xyz, rpy, tuple(a / size for a in axis), limits, mimics)


def _named(root: Element, tag: str, most: int) -> dict[str, Element]:
    elements, found = root.findall(tag), {}
    if len(elements) > most:
        raise DescriptionError(f"the description has {len(elements)} {tag}s; {MAX_JOINTS} joints are the most")
    for element in elements:
        name = element.get("name")
        if not name or name in found:
            raise DescriptionError(f"two {tag}s are named {brief(name)}" if name else f"a {tag} has no name")
        found[name] = element
    return found


class Description:
    """A checked tree of links and joints. `joints` is in depth-first order.

    `unread` has, by joint, something that may bear on its motion and that cannot be honoured.
    `text` is always URDF. If it was made from an MJCF, `mjcf` is that.
    """

    def __init__(self, text: str, origin: str = "the description", folder: Path | None = None) -> None:
        self.text, self.folder = without_declaration(text).strip(), folder
        self.element, self.mjcf = parse_xml(text, origin), ""
        if self.element.tag not in ("robot", "mujoco"):
            raise DescriptionError(f"{origin} is not a URDF or MJCF: its root element is <{self.element.tag[:80]}>")
        if is_xacro(self.element):
            raise DescriptionError(f"{origin} is xacro, which runs code and is expanded only from a file")
        if self.element.tag == "mujoco":
            self.text, self.mjcf = translate(self.element, origin, folder)
            self.element = parse_xml(self.text, origin)
        self.notes = read_notes(self.element)
        self.doubts = [f"ignored the leftover tag {brief(tag)} in {origin}" for tag in macro_tags(self.element)[:10]]
        self._check_version(origin)
        self.name = self.element.get("name", "robot")
        joint_elements = _named(self.element, "joint", MAX_JOINTS)
        self.links = _named(self.element, "link", 2 * MAX_JOINTS)
        if not self.links:
            raise DescriptionError(f"{origin} has no links")
        if self.element.find("joint/parent[@link='world']") is not None:
            self.links.setdefault("world", Element("link"))  # Drake leaves it undeclared
        self.joint_above: dict[str, Joint] = {}
        self.joints_below: dict[str, list[Joint]] = {link: [] for link in self.links}
        for element in joint_elements.values():
            joint = _read_joint(element, self.links)
            if joint.child in self.joint_above:
                both = f"{brief(self.joint_above[joint.child].name)} and {brief(joint.name)}"
                raise DescriptionError(f"links form a loop: {brief(joint.child)} is the child of joints {both}")
            self.joint_above[joint.child] = joint
            self.joints_below[joint.parent].append(joint)
        self.root, self.joints = self._walk()
        movable = sum(joint.type in MOVABLE for joint in self.joints.values())
        if movable > _MOST_MOVABLE:
            raise DescriptionError(f"{origin} has {movable} movable joints; {_MOST_MOVABLE} are the most")
        self.couplings = {name: self._couple(j) for name, j in self.joints.items() if j.type in MOVABLE}
        self.unread = {name: f"joint {brief(name)}: {fault}" for name, fault in self._find_unread(joint_elements)}
        self.command_bounds, doubts = read_command_bounds(self.element)
        self.doubts += [*doubts, *self.notes.doubts]

    def _check_version(self, origin: str) -> None:
        version = self.element.get("version", "1.0").strip()
        if version not in _VERSIONS:
            raise DescriptionError(f"{origin}: {unknown('URDF version', version, _VERSIONS)}")
        if version == "1.0" and self.element.find(".//origin[@quat_xyzw]") is not None:
            self.doubts.append('read quat_xyzw, which other programs ignore unless <robot> has version="1.1"')

    def _find_unread(self, elements: Mapping[str, Element]) -> Iterator[tuple[str, str]]:
        for name in self.couplings:
            yield from ((name, fault) for fault in _unread_in_joint(elements[name]))
        for entry in self.element.findall("ros2_control/joint/param[@name='mimic']/.."):
            if (name := entry.get("name", "")) in self.couplings and self.joints[name].mimics is None:
                yield name, "it mimics another only in <ros2_control>; give the joint a <mimic> too"
        unread = list(self.notes.unread)
        for loop in (element for element in self.element if element.tag in _LOOPS):
            named = (value for part in loop for key, value in part.attrib.items() if key in ("link", "name"))
            if len(ends := [link for link in named if link in self.links]) == 2:
                fault = f"it is in a loop that <{loop.tag}> closes; describe the loop with <mimic> instead"
                unread.append(Unread(fault, between=(ends[0], ends[1])))
        for fault, name, between in unread:
            joints = [joint.name for joint in self.path(*between)] if self.links.keys() >= set(between) else [name]
            yield from ((joint, fault) for joint in joints if joint in self.couplings)

    def _walk(self) -> tuple[str, dict[str, Joint]]:
        roots = [link for link in self.links if link not in self.joint_above]
        if len(roots) > 1:
            raise DescriptionError(f"links {brief(roots[0])} and {brief(roots[1])} are not joined: both are roots")
        joints = {}
        pending = self.joints_below[roots[0]][::-1] if roots else []
        while pending:
            joint = pending.pop()
            joints[joint.name] = joint
            pending.extend(self.joints_below[joint.child][::-1])
        for joint in self.joint_above.values():
            if joint.name not in joints:
                raise DescriptionError(f"links form a loop, at or above joint {brief(joint.name)}")
        return roots[0], joints

    def _couple(self, joint: Joint) -> Coupling:
        coupling, link = Coupling(joint.name), joint
        for _ in range(len(self.joints)):
            if link.mimics is None:
                return coupling
            leader, multiplier, offset = link.mimics
            if leader not in self.joints or self.joints[leader].type not in MOVABLE:
                raise DescriptionError(f"joint {brief(link.name)} mimics {brief(leader)}, which is no movable joint")
            coupling = Coupling(
                leader, coupling.multiplier * multiplier, coupling.multiplier * offset + coupling.offset
            )
            link = self.joints[leader]
        raise DescriptionError(f"joint {brief(joint.name)} mimics itself, in a loop")

    def path(self, start: str, end: str) -> list[Joint]:
        """The joints between two links, in order."""
        ways: list[list[Joint]] = [[], []]
        for way, link in zip(ways, (start, end), strict=True):
            while link in self.joint_above:
                way.append(self.joint_above[link])
                link = way[-1].parent
        up, down = ways
        while up and down and up[-1] is down[-1]:
            del up[-1], down[-1]
        return up + down[::-1]

    def are_separate(self, first: str, second: str) -> bool:
        """Whether only an MJCF's world joins two links, as it does an arm and the scenery."""
        return is_translated(self.element) and any(joint.parent == self.root for joint in self.path(first, second))


def read_description(file: str | os.PathLike[str], xacro_args: Mapping[str, object]) -> Description:
    text, folder = read_expanded(file, xacro_args)
    return Description(text, brief(os.fspath(file)), folder)
