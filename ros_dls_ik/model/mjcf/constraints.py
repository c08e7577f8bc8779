"""An MJCF's equalities and tendons. Joints that are tied linearly become mimic joints; the rest cannot be honoured."""

import itertools
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement

from ...errors import DescriptionError, unknown
from ..notes import Unread
from .document import Document, keyword, owner_of, padded, vector
from .tree import Tree

Tie = tuple[str, str, float, float]  # follower = gear * leader + offset

_KINDS = ("connect", "weld", "joint", "tendon", "flex", "flexvert", "flexstrain")
_KEYS = ["name", "class", "active", "solref", "solimp", "anchor", "relpose", "torquescale", "polycoef"]
_KEYS += [kind + end for kind in ("body", "site", "joint", "tendon") for end in "12"]


def _equalities(document: Document, *tags: str) -> Iterator[Element]:
    for source in document.root.iterfind("equality/*"):
        if source.tag not in _KINDS:
            raise DescriptionError(unknown("equality", source.tag, _KINDS))
        element = document.resolved(source, tag="equality")
        if source.tag in tags and keyword(element, "active", "true", "false") == "true":
            for key in sorted(source.attrib.keys() - _KEYS):
                raise DescriptionError(f"<equality> of {owner_of(element)}: {unknown('attribute', key, _KEYS)}")
            yield element


def _link(tree: Tree, element: Element, end: str) -> str:
    """Empty for a body that was left out."""
    kind = "site" if f"site{end}" in element.attrib else "body"
    if (name := element.get(kind + end, "world")) not in tree.names[kind]:
        raise DescriptionError(f"<equality> of {owner_of(element)}: {unknown(kind, name, tree.names[kind])}")
    return tree.links.get((kind, name), "")


def loops(document: Document, tree: Tree) -> Iterator[Unread]:
    for element in _equalities(document, "connect", "weld"):
        why = f"it is in a loop that <{element.tag}> closes; tie the loop's joints with <equality><joint> instead"
        yield Unread(why, between=(_link(tree, element, "1"), _link(tree, element, "2")))


def bound_tendons(document: Document, tree: Tree) -> Iterator[Unread]:
    tied = {element.get(key, "") for element in _equalities(document, "tendon") for key in ("tendon1", "tendon2")}
    for source in document.root.iterfind("tendon/*"):
        tendon = document.resolved(source, tag="tendon")
        limited = keyword(tendon, "limited", "auto", "true", "false")
        if (
            tendon.get("name") in tied
            or limited == "true"
            or (limited == "auto" and any(vector(tendon, "range", (0, 0))))
        ):
            why = f"the tendon {tendon.get('name', '')!r} has a range or an equality, which the servo cannot keep"
            yield from (Unread(why, each.get("joint", "")) for each in source.iterfind("joint"))
            sites = (tree.links.get(("site", each.get("site", "")), "") for each in source.iterfind("site"))
            yield from (Unread(why, between=ends) for ends in itertools.pairwise(sites))


def _add_mimics(document: Document, tree: Tree, ties: list[Tie]) -> Iterator[Unread]:
    """An equality has no direction, so the joint that has an actuator leads."""
    actuated = {each.get("joint") for each in document.root.iterfind("actuator/*")}
    followers = {tie[0] for tie in ties}
    joints = dict.fromkeys(name for tie in ties for name in tie[:2])
    for leader in sorted(joints, key=lambda name: (name not in actuated, name in followers)):
        reached = [leader]
        for name in reached:
            for tie in [tie for tie in ties if name in tie[:2]]:
                ties.remove(tie)
                first, second, gear, offset = tie
                other, gear, offset = (first, gear, offset) if name == second else (second, 1.0 / gear, -offset / gear)
                if other in reached:
                    yield Unread("it is tied to another joint by more than one equality", other)
                else:
                    reached.append(other)
                    SubElement(tree.joints[other], "mimic", joint=name, multiplier=repr(gear), offset=repr(offset))


def tie_joints(document: Document, tree: Tree) -> Iterator[Unread]:
    """MuJoCo's polynomial relates the joints' distances from their `ref`."""
    ties: list[Tie] = []
    for element in _equalities(document, "joint"):
        names = [element.get("joint1", ""), *filter(None, [element.get("joint2")])]
        for name in names:
            if name not in tree.addresses:
                raise DescriptionError(f"<equality> of {owner_of(element)}: {unknown('joint', name, tree.addresses)}")
        constant, gear, *higher = padded(element, "polycoef", (0.0, 1.0, 0.0, 0.0, 0.0))
        if not all(name in tree.joints for name in names):  # of a body that was left out
            continue
        if len(names) == 2 and any(higher):
            yield from (Unread("its <equality> has a polycoef that is not linear", name) for name in names)
        elif len(names) == 2 and gear:
            ties.append(
                (names[0], names[1], gear, tree.references[names[0]] + constant - gear * tree.references[names[1]])
            )
        else:
            joint, held = tree.joints[names[0]], repr(tree.references[names[0]] + constant)
            joint.set("type", joint.attrib["type"].replace("continuous", "revolute"))
            joint[:] = [child for child in joint if child.tag != "limit"]
            SubElement(joint, "limit", lower=held, upper=held, velocity="0", effort="0")
    yield from _add_mimics(document, tree, ties)
