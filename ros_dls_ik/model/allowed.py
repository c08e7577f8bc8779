"""The pairs of links and obstacles that may touch."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..errors import CommandError, brief, unknown
from .robot import Robot
from .solids import Solid

Allowed = frozenset[frozenset[str]]


def may_touch(allowed: Allowed, first: Solid, second: Solid) -> bool:
    names = ((a, b) for a in (first.name, *first.aliases) for b in (second.name, *second.aliases))
    return any(frozenset(pair) in allowed for pair in names)


def partners_of(allowed: Allowed) -> dict[str, frozenset[str]]:
    """For each name, those that it may touch."""
    partners: dict[str, list[str]] = {}
    for first, second in (pair for pair in allowed if len(pair) == 2):
        partners.setdefault(first, []).append(second)
        partners.setdefault(second, []).append(first)
    return {name: frozenset(others) for name, others in partners.items()}


def read_contacts(pairs: Any, robot: Robot, obstacles: Iterable[str]) -> Allowed:
    """From pairs of names: of the robot's links, of these obstacles, or "floor"."""
    if isinstance(pairs, str) or not isinstance(pairs, Iterable):
        raise CommandError(f"allowed contacts must be a list of pairs of names, got {brief(pairs)}")
    known, allowed = dict.fromkeys([*obstacles, "floor", *robot.model.description.links]), set()
    for pair in pairs:
        if isinstance(pair, str) or not isinstance(pair, Sequence | set | frozenset) or len(pair) != 2:
            raise CommandError(f"an allowed contact must be two names, got {brief(pair)}")
        for name in pair:
            if not isinstance(name, str) or name not in known:
                raise CommandError(unknown("link or obstacle", name, known))
        if len(set(pair)) < 2:
            raise CommandError(f"an allowed contact must be two different names, got {brief(pair)}")
        allowed.add(frozenset(pair))
    return frozenset(allowed)
