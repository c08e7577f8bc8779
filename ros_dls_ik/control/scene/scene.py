"""All of the node's obstacles but its cameras': the parameter file's, the markers' and MoveIt's.

One that cannot be placed stays in the scene as a refusal, until it is replaced, deleted or can be placed.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ...errors import DlsError, brief
from ...model.collision import Carried
from ...model.obstacles import MAX_OBSTACLES
from ...model.shapes import Shape
from ...model.solids import Solid
from ..servo import Servo
from ..supervision.orders import Orders
from .builds import Builds, Submit
from .marks import Marks
from .moveit.planning_scene import PlanningScene
from .parts import Lookups, Part, Parts
from .readiness import Readiness

_MOST_CARRIED = 200  # shapes; each has a pair with every other
_NAMED = 3  # in a message
_NUMBERED = "\0"  # between a name and the number of a further shape; no message can have it in a name


def name_of(key: str) -> str:
    return key.partition(_NUMBERED)[0]


class Obstacles(NamedTuple):
    """The scene at one moment. Nothing in it changes afterwards. See `name_of` for the keys."""

    shapes: dict[str, Shape]
    solids: dict[str, Solid | Carried]
    refusal: str  # why these are not all that is there, and the way out


def _listed(items: list[str]) -> str:
    return "; ".join(items[:_NAMED]) + (f" (and {len(items) - _NAMED} more)" if len(items) > _NAMED else "")


class Scene:
    """`fixed` are the parameter file's obstacles, which no message can change.

    `obstacles` is what `place` last found. `lookups` and `builds` tell if another may differ with no message.
    """

    def __init__(self, fixed: Mapping[str, Shape], servo: Servo, orders: Orders, submit: Submit) -> None:
        model = servo.core.guarded().model
        self._model, self._orders = model, orders
        self._fixed = Obstacles(dict(fixed), {name: model.solid_for(name, shape) for name, shape in fixed.items()}, "")
        self.obstacles, self.lookups = self._fixed, Lookups(orders)
        self.marks, self.moveit = Marks(orders.frames), PlanningScene(servo, orders)
        self.builds = Builds(submit, servo.robot.model.description.folder)
        self.readiness = Readiness(self.builds)
        self._parts: dict[str, Part] = {}  # by the obstacles' keys

    def place(self, since: float) -> Iterator[None]:
        """What has come `since` then. Yields after each obstacle. What has not moved keeps its objects."""
        self.lookups = Lookups(self._orders)
        wanted: dict[str, Parts] = {}
        compounds: dict[str, Parts] = {}
        refusals: dict[str, str] = {}
        count, carried = len(self._fixed.shapes), 0
        for found in itertools.chain(self.marks.place(self.lookups), self.moveit.place(self.lookups)):
            yield
            if found is None:
                continue
            name, parts = found
            if isinstance(parts, str):
                refusals[name] = parts
            elif name in self._fixed.shapes:
                refusals[name] = "an obstacle of the parameter file has that name"
            elif name in wanted:
                refusals[name] = "a marker has that name"
            elif count + len(parts) > MAX_OBSTACLES:
                refusals[name] = f"{MAX_OBSTACLES} obstacles are the most"
            elif parts and parts[0].link and (carried := carried + len(parts)) > _MOST_CARRIED:
                refusals[name] = f"{_MOST_CARRIED} shapes are the most that can be carried"
            else:
                wanted[name], count = parts, count + len(parts)
                for part in parts:
                    if part.recipe:
                        compounds[name] = parts
        yield from self.readiness.update(wanted, compounds, since)
        yield from self._make_solids(self.readiness.standing.items(), refusals)

    def _make_solids(self, standing: Iterable[tuple[str, Parts]], refusals: dict[str, str]) -> Iterator[None]:
        old, before, self._parts = self.obstacles, self._parts, {}
        shapes, solids = dict(self._fixed.shapes), dict(self._fixed.solids)
        for name, parts in standing:
            for number, part in enumerate(parts):
                key = f"{name}{_NUMBERED}{number}" if number else name
                try:
                    if before.pop(key, None) == part:
                        shapes[key], solids[key] = old.shapes[key], old.solids[key]
                    else:
                        shapes[key] = part.shape(self.builds.result)
                        solids[key] = self._model.solid_for(name, shapes[key])
                    self._parts[key] = part
                except DlsError as error:
                    refusals[name] = str(error)
                yield
        self.obstacles = Obstacles(shapes, solids, self._explain(refusals))

    def _explain(self, refusals: dict[str, str]) -> str:
        if loss := self.marks.loss or self.moveit.doubt:
            return loss
        if refusals:
            what = "object" if self.moveit.has(next(iter(refusals))) else "marker"
            named = [f"{brief(name)}: {why}" for name, why in refusals.items()]
            return f"delete or replace the refused {what}{'s' * (len(named) > 1)} {_listed(named)}"
        if missing := self.readiness.missing:
            return f"waiting until the worker has read {_listed([*map(brief, missing)])}"
        return ""
