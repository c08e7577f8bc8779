"""The arms of a batch: their memory, and a `Servo` for each that needs one."""

import copy
import dataclasses
import functools
import math
from collections.abc import Set
from typing import Any

import numpy as np

from ...collector import without_collections
from ...kernel.arm import Arm
from ...kernel.guard.shapes.movers import Movers
from ...model.collision import CollisionModel
from ...model.kinematics import Kinematics
from ...model.robot import Robot
from ...model.solids import Solid
from ..core import OUTLIVES_RESET
from ..layout import Layouts
from ..pair_table import PairTable
from ..servo import Servo
from ..settings import Settings
from .clones import Changes, Clones
from .pages import Words, zero_rows

_CONSTANT = (Robot, Kinematics, Settings, Layouts, CollisionModel, Solid)
# Fields that a usual tick hardly uses. They lie after the others, so that those are read in one go.
_SELDOM = {"stop", "contacts", "joint_task", "touch", "grip", "ties", "curvature", "commanded", "idle"}
Pair = tuple[str, str] | None


class Arms:
    """All begin as clones of the `model`, which is never stepped and stands for their Python objects.

    An arm is its `own` once those may differ: it has obstacles, or the user has had its servo.
    """

    def __init__(self, model: Servo, count: int) -> None:
        self.__setstate__((model, count, {}, None))

    def __getstate__(self) -> tuple[Servo, int, dict[int, Servo], Changes | None]:
        return self.model, len(self.kernels), self.own, self.clones.changes(np.flatnonzero(~self._is_own))

    def __setstate__(self, state: tuple[Servo, int, dict[int, Servo], Changes | None]) -> None:
        self.model, count, self.own, changes = state
        self._servos, self._is_own = dict(self.own), np.isin(np.arange(count), list(self.own))
        self._told = np.full((count, len(self.model.robot.tips)), -1)  # when each was last arranged; -1 if unknown
        self._tables: dict[tuple[CollisionModel, Set[int]], Clones] = {}
        self._rooms: dict[str, Words] = {}
        self.clones = Clones(self.model, count, _CONSTANT, _SELDOM)
        self.clones.fill(np.flatnonzero(~self._is_own), changes)
        self.kernels: tuple[Arm, ...] = tuple(
            self.own[index].core.arm if index in self.own else self.clones.view(index, self.model.core.arm)
            for index in range(count)
        )
        self._renew_model()

    def _renew_model(self) -> None:
        """From now on it is what an arm is after a reset."""
        if not self.model.core.guard:
            self.model.reset()
            self.clones.look_again()

    def servo(self, index: int) -> Servo:
        """For a call that changes only the kernel's memory."""
        self._told[index] = -1
        if index not in self._servos:
            self._servos[index] = self.clones.copy(index)
        return self._servos[index]

    def own_servo(self, index: int) -> Servo:
        """For any call."""
        self.own[index], self._is_own[index] = self.servo(index), True
        return self.own[index]

    def standing_for(self, chosen: Words) -> list[Servo]:
        """Few servos that have all the different Python objects of these arms."""
        own = [self.own[index] for index in chosen[self._is_own[chosen]].tolist()]
        return own if len(own) == len(chosen) else [self.model, *own]

    def guarded_servo(self, index: int) -> Servo:
        """Its first table of pairs, which is most of its memory, is a clone too."""
        servo = self.own_servo(index)
        if not servo.core.guard:
            guard = servo.core.guarded(functools.partial(self._first_table, index))
            self._spare_room(index, guard.table.contacts.movers)
        return servo

    def _spare_room(self, index: int, movers: Movers) -> None:
        """A new guard has room for hundreds of obstacles. Move that to pages that take no memory while unused."""
        for name in (name for name, field in movers.fields.items() if "reports" in field.shape):
            if not (array := getattr(movers, name)).any():
                if name not in self._rooms:
                    self._rooms[name] = zero_rows(len(self.kernels), array.size, is_dense=False)
                movers.point_at(name, np.ndarray(array.shape, array.dtype, self._rooms[name][index]))

    def _first_table(
        self, index: int, robot: Robot, shapes: CollisionModel, carried: Any, unreported: Set[int], slots: int
    ) -> PairTable:
        if (key := (shapes, unreported)) not in self._tables:
            table = PairTable(robot, shapes, carried, unreported, slots)
            self._tables[key] = Clones(table, len(self.kernels), _CONSTANT, ())
        self._tables[key].fill(np.array([index]))
        return self._tables[key].copy(index)

    def arrange(self, chosen: Words, told: Words) -> None:
        """As `Core.accept` does after a negative number. That is slow, so not for what an arm was told last time."""
        is_new = (self._told[chosen] != told).any(axis=1) | self._is_own[chosen]
        self._told[chosen] = told
        for index in chosen[is_new].tolist():
            self.own.get(index, self.model).core.arrange(self.kernels[index])

    def nearest_pairs(self, numbers: Words) -> list[Pair] | None:
        """The names of the last step's. None if no arm has shapes."""
        guard, pairs = self.model.core.guard, None
        if guard and not self._is_own.all():
            names = {pair: guard.table.names(pair) for pair in np.unique(numbers[~self._is_own]).tolist() if pair >= 0}
            pairs = list(map(names.get, numbers.tolist()))
        for index, servo in self.own.items():
            if servo.core.guard:
                pairs = pairs or [None] * len(numbers)
                pairs[index] = servo.core.guard.nearest_pair()
        return pairs

    def reset(self, chosen: Words) -> None:
        is_plain = ~self._is_own[chosen] & (self.model.core.guard is None)
        if is_plain.any():
            self.clones.restore(chosen[is_plain], self.model.core.arm, OUTLIVES_RESET)
        self._told[chosen] = -1
        for index in chosen[~is_plain].tolist():
            self.servo(index).reset()

    @without_collections()
    def configure(self, fields: dict[str, Any]) -> None:
        """All is checked before any arm changes."""
        model, plans = self.model, {}
        for servo in (model, *self.own.values()):
            if servo.settings not in plans:
                plans[servo.settings] = servo.core.prepare(dataclasses.replace(servo.settings, **fields))
        settings = plans[model.settings].settings
        needs_shapes = settings.self_collision or math.isfinite(settings.floor)
        if needs_shapes and not model.core.guard:
            copy.deepcopy(model).configure(**fields)  # only a guard can tell whether the robot's shapes will do
        for index in range(len(self.kernels)):
            servo = self.guarded_servo(index) if needs_shapes or model.core.guard else self.servo(index)
            servo.core.apply(plans[servo.settings])
        model.core.apply(plans[model.settings])
        self._renew_model()
