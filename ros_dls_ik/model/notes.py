"""What an MJCF says and URDF cannot. It travels in the URDF, so a node that is sent the text has the same robot."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from .elements import numbers

_TAG = "from_mjcf"


class Unread(NamedTuple):
    """Why a joint cannot be servoed, or any joint between two links."""

    why: str
    joint: str = ""
    between: tuple[str, str] = ("", "")


def _links(element: Element) -> tuple[str, str]:
    return element.get("link1", ""), element.get("link2", "")


class Notes(NamedTuple):
    doubts: Sequence[str]
    unread: Sequence[Unread]
    excluded: Sequence[tuple[str, str]]  # links that need no self-collision check
    sites: Sequence[str]
    pivots: Sequence[str]  # links that only hold a joint's axis, and are no part of the robot's body
    home: Mapping[str, float]

    def write(self, robot: Element) -> None:
        notes = SubElement(robot, _TAG)
        for tag, texts in (("doubt", self.doubts), ("site", self.sites), ("pivot", self.pivots)):
            notes.extend(Element(tag, text=text) for text in texts)
        notes.extend(Element("unread", why=why, joint=joint, link1=a, link2=b) for why, joint, (a, b) in self.unread)
        notes.extend(Element("exclude", link1=a, link2=b) for a, b in self.excluded)
        notes.extend(Element("home", joint=joint, position=repr(position)) for joint, position in self.home.items())


def is_translated(robot: Element) -> bool:
    return robot.find(_TAG) is not None


def read_notes(robot: Element) -> Notes:
    """Empty for any other URDF."""

    def found(tag: str) -> list[Element]:
        return robot.findall(f"{_TAG}/{tag}")

    doubts, sites, pivots = ([each.get("text", "") for each in found(tag)] for tag in ("doubt", "site", "pivot"))
    unread = [Unread(each.get("why", ""), each.get("joint", ""), _links(each)) for each in found("unread")]
    home = {each.get("joint", ""): numbers(each, "position", (0.0,), f"<{_TAG}>")[0] for each in found("home")}
    return Notes(doubts, unread, list(map(_links, found("exclude"))), sites, pivots, home)
