"""What a cloud is filtered by, in plain numbers, as it can go to another process."""

import math
from typing import NamedTuple

from ...model.collision import Carried, CollisionModel
from ...model.poses import Matrix
from ...model.solids import Form, Solid


class Moment(NamedTuple):
    """How things stood when a cloud was taken."""

    time: float  # s
    pose: Matrix  # of the cloud's frame, in the base
    positions: Matrix  # of all the model's sources; NaN for one that was never reported
    floor: float = -math.inf  # the setting


class Part(NamedTuple):
    name: str
    link: str
    placement: Matrix  # in that link
    form: Form


def parts_of_robot(model: CollisionModel) -> list[Part]:
    return [Part(each.name, each.name, each.placement, each.form) for each in (*model.whole_solids, *model.stand_ins)]


def part_of_obstacle(name: str, obstacle: Solid | Carried, base: str) -> Part:
    solid, link = (obstacle.solid, obstacle.link) if isinstance(obstacle, Carried) else (obstacle, base)
    return Part(name, link, solid.placement, solid.form)
