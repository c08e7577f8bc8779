"""Which links are likely tips, and which joints move them."""

import re
from collections.abc import Sequence

from ..errors import DescriptionError, brief, unknown
from .description import MOVABLE, Description

_MOST_TIPS = 64  # a servo's memory grows with their cube
# Names that makers give to the tool's frame, the most telling first.
_TIP_NAMES = (
    r"tcp|grasp_center|tool_frame|gripper_frame",
    r"tool0",
    r"ee|eef|end_effector|flange|tool",
    r"tip|gripper|hand",
)
_SITE_NAMES = (r"pinch|grip|grasp", *_TIP_NAMES, r"attachment")  # an MJCF's, which come before its bodies


def _is_moved(description: Description, base: str, link: str) -> bool:
    return any(joint.type in MOVABLE for joint in description.path(base, link))


def likely_tips(description: Description, base: str) -> list[str]:
    """Links named like a tool; failing that, the last link of each movable branch."""
    searches = [(f"({pattern})(_site|_?frame)?", description.notes.sites) for pattern in _SITE_NAMES]
    for pattern, among in searches + [(f"({pattern})(_link)?", list(description.links)) for pattern in _TIP_NAMES]:
        ending = re.compile(rf"(^|[_/.]){pattern}$", re.IGNORECASE)
        named = [link for link in among if ending.search(link) and _is_moved(description, base, link)]
        if named:
            return named
    last_mover: dict[str, str | None] = {description.root: None}
    ends: dict[str | None, list[str]] = {}
    depth, passed = {description.root: 0}, set()
    for joint in description.joints.values():
        moves = joint.type in MOVABLE and joint.mimics is None
        if moves:
            passed.add(last_mover[joint.parent])
        mover = last_mover[joint.child] = joint.name if moves else last_mover[joint.parent]
        depth[joint.child] = depth[joint.parent] + 1
        ends.setdefault(mover, []).append(joint.child)
    tips = []
    for mover, links in ends.items():
        if mover is not None and mover not in passed:
            deepest = max(depth[link] for link in links)
            tips += [link for link in links if depth[link] == deepest]
    return [link for link in tips if _is_moved(description, base, link)]


def choose_tips(description: Description, base: str, tip: str | Sequence[str] | None) -> tuple[str, ...]:
    if tip is None:
        likely = likely_tips(description, base)
        if not likely:
            raise DescriptionError(f"no link moves relative to the base {brief(base)}")
        if len(likely) > 1:
            raise DescriptionError(f"name the tip; likely ones: {', '.join(map(brief, likely[:20]))}")
        return (likely[0],)
    tips = tuple(tip) if isinstance(tip, Sequence) and not isinstance(tip, str) else (tip,)
    if len(tips) > _MOST_TIPS:
        raise DescriptionError(f"{len(tips)} tips are too many; {_MOST_TIPS} are the most")
    for name in tips:
        if not isinstance(name, str) or name not in description.links:
            candidates = dict.fromkeys([*likely_tips(description, base), *description.links])
            raise DescriptionError(unknown("tip link", name, candidates))
    if not tips or len(set(tips)) < len(tips):
        raise DescriptionError(f"tip must name one link, or several different ones, got {brief(tip)}")
    return tips


def chain_joints(description: Description, base: str, tips: Sequence[str]) -> tuple[str, ...]:
    """The independent joints between the base and the tips; a mimic joint stands for its leader."""
    names: dict[str, None] = {}
    for tip in tips:
        for joint in description.path(base, tip):
            if joint.type in MOVABLE:
                leader = description.couplings[joint.name].leader
                if fault := description.unread.get(joint.name) or description.unread.get(leader):
                    raise DescriptionError(fault)
                names[leader] = None
            elif joint.type != "fixed":
                raise DescriptionError(
                    f"joint {brief(joint.name)} is {joint.type}, which cannot be servoed; choose a base past it, "
                    "or give `mobile` if it stands for a mobile base"
                )
        if not _is_moved(description, base, tip):
            raise DescriptionError(f"no joint moves the tip {brief(tip)} relative to the base {brief(base)}")
    return tuple(names)
