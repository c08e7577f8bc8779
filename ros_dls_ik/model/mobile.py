"""Puts a description on a mobile base: three joints from a new root, `odom`, to the link that the wheels carry."""

import copy
import functools
import math
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from ..errors import DescriptionError, brief
from .description import Description, Joint
from .notes import is_translated
from .poses import Matrix, pose_from_rpy
from .writing import add_joint

KINDS = ("differential", "omni")
ODOM = "odom"
BASE_JOINTS = ("base_x", "base_y", "base_yaw")
ENDLESS = 1e6  # m; URDF has no slide without ends
_WIDE = 4.0  # m; slides with less travel are a gantry, and part of the arm


def _placement(joints: Sequence[Joint]) -> Matrix:
    """Of the last one's child in the first one's parent, with all at zero."""
    return functools.reduce(np.matmul, (pose_from_rpy(joint.xyz, joint.rpy) for joint in joints), np.eye(4))


def _own_base(way: Sequence[Joint]) -> Sequence[Joint]:
    """The first joints on a way from the root, if they stand for a base: a planar or a floating one, or x, y, yaw."""
    first = [joint for joint in way if joint.type != "fixed"][:3]
    if first and first[0].type in ("planar", "floating"):
        return first[:1]
    slides = [joint for joint in first[:2] if joint.type == "prismatic"]
    is_wide = all(joint.limits.get("upper", math.inf) - joint.limits.get("lower", 0.0) >= _WIDE for joint in slides)
    axes = [int(np.argmax(np.abs(joint.axis))) for joint in first]
    is_planar = len(slides) == 2 and axes in ([0, 1, 2], [1, 0, 2]) and first[2].type != "prismatic"
    return first if is_planar and is_wide else []


def _add_base(robot: Element, height: float, top: str, link_in_top: Matrix) -> None:
    is_direct = np.array_equal(link_in_top, np.eye(4))
    links = [ODOM, "base_x_link", "base_y_link", top if is_direct else "base_yaw_link"]
    robot.extend(Element("link", name=name) for name in links[1:] if name != top)
    for index, name in enumerate(BASE_JOINTS):
        kind, origin = "continuous" if index == 2 else "prismatic", pose_from_rpy((0, 0, 0 if index else height))
        joint = add_joint(robot, name, kind, links[index], links[index + 1], origin)
        SubElement(joint, "axis", xyz=" ".join("1" if axis == index else "0" for axis in range(3)))
        if kind == "prismatic":
            SubElement(joint, "limit", lower=repr(-ENDLESS), upper=repr(ENDLESS), effort="0", velocity="0")
    if not is_direct:
        add_joint(robot, "base_mount", "fixed", links[-1], top, np.linalg.inv(link_in_top).astype(float))


def on_a_base(description: Description, tip: str, link: str | None) -> tuple[Description, str]:
    """The new description, and the link whose place in `odom` the base's joints are, if that `link` is not given.

    A base that the description has of its own is replaced. What stood in its world, such as an MJCF's scenery, stays.
    """
    root, way = description.root, description.path(description.root, tip)
    stands_in_a_world = way[0].type == "fixed" and (is_translated(description.element) or root == ODOM)
    replaced = _own_base(way) or way[: int(stands_in_a_world)]
    top = replaced[-1].child if replaced else root
    is_given = link not in (None, root)
    link = link if link and is_given else top
    mounts = description.path(top, link)
    if loose := [joint.name for joint in mounts if joint.type != "fixed" or joint in replaced]:
        raise DescriptionError(f"the base {brief(link)} must be fixed to the wheels, but joint {brief(loose[0])} moves")
    cut = description.path(replaced[0].parent, top) if replaced else []
    gone = {("joint", joint.name) for joint in cut} | {("link", joint.child) for joint in cut[:-1]}
    taken = {("joint", name) for name in description.joints} | {("link", name) for name in description.links}
    needed = {("joint", name) for name in BASE_JOINTS} | (set() if root == ODOM != top else {("link", ODOM)})
    if clash := (taken - gone) & needed:
        raise DescriptionError(f"`mobile` needs the name {brief(min(clash)[1])}, which a {min(clash)[0]} has already")

    robot = copy.deepcopy(description.element)
    robot[:] = [element for element in robot if (element.tag, element.get("name")) not in gone]
    own_height = _placement(description.path(root, link))[2, 3]
    height = 0.0 if is_given and root != ODOM else own_height  # odometry has its link at zero
    if root != ODOM:
        SubElement(robot, "link", name=ODOM)
    if root not in (ODOM, top):
        add_joint(robot, "odom_joint", "fixed", ODOM, root, pose_from_rpy((0, 0, height - own_height)))
    _add_base(robot, height, top, _placement(mounts))
    mobile = Description(tostring(robot, encoding="unicode"), folder=description.folder)
    mobile.doubts = description.doubts
    return mobile, link
