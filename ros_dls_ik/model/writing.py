"""Writing a URDF's elements, for the descriptions that are made here: an MJCF's, and a mobile robot's."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement

import pinocchio as pin

from .poses import Matrix


def written(values: Iterable[float]) -> str:
    return " ".join(repr(float(value)) for value in values)


def add_origin(parent: Element, pose: Matrix) -> None:
    SubElement(parent, "origin", xyz=written(pose[:3, 3]), rpy=written(pin.rpy.matrixToRpy(pose[:3, :3].copy())))


def add_joint(robot: Element, name: str, kind: str, parent: str, child: str, pose: Matrix) -> Element:
    joint = SubElement(robot, "joint", name=name, type=kind)
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    add_origin(joint, pose)
    return joint
