"""What an SRDF says about self-collision, and about a mobile base."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from ..errors import DescriptionError, brief
from .files import parse_xml
from .macros import macro_tags, read_expanded


class Srdf(NamedTuple):
    disabled: set[frozenset[str]]  # pairs of links
    enabled: set[frozenset[str]]
    exempt: set[str]  # links that are checked only in enabled pairs
    wheeled_link: str | None  # the child of a planar virtual joint

    def wants_checked(self, a: str, b: str) -> bool:
        return {a, b} not in self.disabled and ({a, b} in self.enabled or not self.exempt & {a, b})

    @property
    def links(self) -> set[str]:
        return self.exempt.union(*self.disabled, *self.enabled)


def read_srdf(file: str | os.PathLike[str], xacro_args: Mapping[str, object]) -> Srdf:
    origin = brief(os.fspath(file))
    root = parse_xml(read_expanded(file, xacro_args)[0], origin)
    if root.tag != "robot" or root.find("link") is not None:
        raise DescriptionError(f"{origin} is not an SRDF")
    if calls := macro_tags(root):
        raise DescriptionError(f"{origin} calls the macro {brief(calls[0])}, which it neither defines nor includes")
    disabled, enabled = (
        {frozenset((entry.get("link1", ""), entry.get("link2", ""))) for entry in root.findall(tag)}
        for tag in ("disable_collisions", "enable_collisions")
    )
    exempt = {entry.get("link", "") for entry in root.findall("disable_default_collisions")}
    planar = root.find("virtual_joint[@type='planar']")
    return Srdf(disabled, enabled, exempt, None if planar is None else planar.get("child_link"))
