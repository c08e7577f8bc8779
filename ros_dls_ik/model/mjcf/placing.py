"""Where an MJCF element lies in its parent."""

import math
from xml.etree.ElementTree import Element

import numpy as np
import pinocchio as pin

from ...errors import DescriptionError
from ..elements import ZERO, Vector
from ..poses import Matrix, rigid
from .document import Document, owner_of, vector


def unit(direction: Vector | Matrix, element: Element, key: str) -> Matrix:
    if (length := np.linalg.norm(direction)) < 1e-9:
        raise DescriptionError(f"{owner_of(element)}: its {key} gives no direction")
    return np.array(direction) / length


def quaternion(element: Element, key: str) -> Matrix:
    w, *xyz = unit(vector(element, key, (1.0, *ZERO)), element, key)
    return rigid(ZERO, (*xyz, w))[:3, :3]


def _least_turn_onto(z: Matrix) -> Matrix:
    axis = np.cross((0.0, 0.0, 1.0), z)
    sine = float(np.linalg.norm(axis))
    if sine < 1e-7:  # MuJoCo's threshold; the rounding of a float32 is under it
        return np.eye(3) if z[2] > 0.0 else np.diag([1.0, -1.0, -1.0])
    return pin.exp3(math.atan2(sine, z[2]) * axis / sine)


def _rotation(document: Document, element: Element) -> Matrix:
    if "axisangle" in element.attrib:
        *axis, angle = vector(element, "axisangle", (*ZERO, 0.0))
        return pin.exp3(document.radians * angle * unit(tuple(axis), element, "axisangle"))
    if "euler" in element.attrib:
        rotation = np.eye(3)
        for letter, angle in zip(document.euler_axes, vector(element, "euler", ZERO), strict=True):
            turn = pin.exp3(document.radians * angle * np.eye(3)["xyz".index(letter.lower())])
            rotation = rotation @ turn if letter.islower() else turn @ rotation  # capitals are the fixed axes
        return rotation
    if "xyaxes" in element.attrib:
        x, y = np.reshape(vector(element, "xyaxes", ZERO + ZERO), (2, 3))
        x = unit(x, element, "xyaxes")
        y = unit(y - (x @ y) * x, element, "xyaxes")
        return np.column_stack([x, y, np.cross(x, y)])
    if "zaxis" in element.attrib:
        return _least_turn_onto(unit(vector(element, "zaxis", ZERO), element, "zaxis"))
    return quaternion(element, "quat")


def ends_of(element: Element) -> Matrix:
    return np.reshape(vector(element, "fromto", ZERO + ZERO), (2, 3))


def pose_of(document: Document, element: Element) -> Matrix:
    pose = np.eye(4)
    if "fromto" in element.attrib:
        start, end = ends_of(element)
        pose[:3, :3], pose[:3, 3] = _least_turn_onto(unit(start - end, element, "fromto")), 0.5 * (start + end)
    else:
        pose[:3, :3], pose[:3, 3] = _rotation(document, element), vector(element, "pos", ZERO)
    return pose
