"""The limits in a URDF's `<ros2_control>`, to which the controller manager cuts every command."""

import math
from typing import NamedTuple
from xml.etree.ElementTree import Element

from ..errors import brief


class Bounds(NamedTuple):
    """The `min` and `max` of one command interface."""

    interface: str
    low: float
    high: float


def _is_enabled(element: Element) -> bool:
    return all(each.get("enable", "").lower() != "false" for each in element.findall("limits"))


def _read_end(interface: Element, end: str, unset: float) -> float:
    """NaN if it is no number."""
    try:
        return float(interface.findtext(f"param[@name='{end}']", "").strip() or unset)
    except ValueError:
        return math.nan


def read_command_bounds(robot: Element) -> tuple[dict[str, list[Bounds]], list[str]]:
    """By joint; and doubts. Makers ship bounds that are no numbers, and ros2_control passes over those too."""
    found: dict[str, list[Bounds]] = {}
    unread = []
    for joint in filter(_is_enabled, robot.findall("ros2_control/joint")):
        name = joint.get("name", "")
        for interface in filter(_is_enabled, joint.findall("command_interface")):
            low, high = _read_end(interface, "min", -math.inf), _read_end(interface, "max", math.inf)
            if math.isnan(low) or math.isnan(high):
                unread.append(brief(name))
            else:
                found.setdefault(name, []).append(Bounds(interface.get("name", ""), low, high))
    listed = ", ".join(dict.fromkeys(unread))
    return found, [f"ignored a min or max in <ros2_control> that is no number, for {listed}"] if unread else []
